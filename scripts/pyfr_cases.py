"""The cases on which pyfr_exchange.py compares the solver with PyFR.

Each takes a few steps with a few pseudo-steps, far from converged, so that every detail of the
method shows in the result. Starting PyFR is slow, so each case varies several options at once.
"""

from dataclasses import dataclass, field

Sections = dict[str, dict[str, object]]

STEP = 0.0625  # exact in binary, so that PyFR's summed times are exact too
TIME = "solver-time-integrator"
MULTIGRID = "solver-dual-time-integrator-multip"
# The first two lie in curved cells.
PROBES = [(0.55, 1.07), (1.21, 1.52), (2.3, 0.4), (0.1, 1.9)]

BASE: Sections = {
    "constants": {"nu": 0.02, "ac-zeta": 3.0},
    "solver": {"system": "ac-navier-stokes", "order": 3},
    TIME: {
        "formulation": "dual",
        "scheme": "sdirk33",
        "controller": "none",
        "pseudo-scheme": "rk45",
        "pseudo-controller": "none",
        "tend": 4 * STEP,
        "dt": STEP,
        "pseudo-dt": 0.002,
        "pseudo-niters-min": 2,
        "pseudo-niters-max": 5,
        "pseudo-resid-tol": 1e-14,
    },
    "solver-interfaces": {"riemann-solver": "rusanov", "ldg-beta": 0.5, "ldg-tau": 0.1},
    "solver-interfaces-line": {"flux-pts": "gauss-legendre"},
    "solver-elements-tri": {"soln-pts": "williams-shunn"},
    "solver-elements-quad": {"soln-pts": "gauss-legendre"},
    "soln-ics": {"p": "1 + 0.1*x", "u": "1 + 0.2*sin(pi*y)", "v": "0.1*cos(x)"},
    "soln-bcs-inlet": {"type": "ac-in-fv", "u": "1 + 0.2*sin(pi*y + t)", "v": "0.1"},
    "soln-bcs-outlet": {"type": "ac-out-fp", "p": "1.3"},
    "soln-bcs-bottom": {"type": "slp-wall"},
    "soln-bcs-top": {"type": "slp-wall"},
    "soln-bcs-post": {"type": "no-slp-wall"},
    "soln-plugin-sampler": {"nsteps": 1, "samp-pts": PROBES, "file": "probes.csv"},
    "soln-plugin-pseudostats": {"file": "iterations.csv"},
    "soln-plugin-fluidforce-post": {
        "nsteps": 1,
        "quad-deg": 7,
        "morigin": (1.1, 0.9),
        "file": "forces.csv",
    },
    "soln-plugin-writer": {"dt-out": 2 * STEP, "basename": "state-{t:.3f}"},
}


@dataclass(frozen=True)
class Case:
    """Changes to the base case."""

    changes: Sections = field(default_factory=dict)
    periodic: bool = False
    tolerance: float = 1e-9
    # PyFR's sdirk43 reports the pressure of another time.
    same_pressure: bool = True
    # PyFR's residual over ours: PyFR divides the change by Δτ², Δτ or 1, depending on the scheme.
    residual_scale: float | None = 1.0

    def text(self) -> str:
        """Return the INI file."""
        lines = []
        for section in BASE | self.changes:
            lines.append(f"[{section}]")
            keys = BASE.get(section, {}) | self.changes.get(section, {})
            lines += [f"{key} = {value}" for key, value in keys.items()]
        return "\n".join(lines) + "\n"


AVERAGES: dict[str, object] = {
    "dt-out": 2 * STEP,
    "precision": "double",
    "std-mode": "all",
    "avg-u": "u",
    "avg-uu": "u*u",
    "avg-shear": "grad_u_y",
    "fun-avg-upup": "uu - u*u",
}
PLUGINS: Sections = {
    # With all of a shape's elements in one SIMD vector, PyFR's `residual` reads the state instead.
    "backend-openmp": {"alignb": 32, "n-soa": 2},
    "soln-plugin-nancheck": {"nsteps": 1},
    "soln-plugin-residual": {"nsteps": 1, "file": "residual.csv"},
    "soln-plugin-residual-max": {"nsteps": 2, "norm": "inf", "file": "residual-max.csv"},
    "soln-plugin-sampler": {"sample-gradients": "true"},
    "soln-plugin-sampler-binary": {
        "nsteps": 2,
        "samp-pts": PROBES,
        "file": "tables.h5",
        "file-format": "hdf5",
        "file-dataset": "probes",
    },
    "soln-plugin-fluidforce-bottom": {
        "nsteps": 1,
        "quad-deg": 5,
        "file": "tables.h5",
        "file-format": "hdf5",
        "file-dataset": "forces",
    },
    "soln-plugin-integrate": {
        "nsteps": 1,
        "file": "integrals.csv",
        "int-energy": "0.5*(u*u + v*v)",
        "int-mixed": "x*grad_v_x - t*grad_p_y",
    },
    "soln-plugin-integrate-norm": {
        "nsteps": 2,
        "file": "norms.csv",
        "quad-deg": 8,
        "norm": 3,
        "region": "box((0.3, 0.2), (2.5, 1.7)) - cone((0, 1), (2, 1.2), 0.3)",
        "int-u": "u - 1",
    },
    "soln-plugin-writer-part": {
        "dt-out": 4 * STEP,
        "basename": "part-{n:02d}",
        "region": "post",
        "region-expand": 1,
        "write-gradients": "true",
    },
    "soln-plugin-writer-rim": {
        "dt-out": 4 * STEP,
        "basename": "rim-{n}",
        "region": "box((0.2, 0), (3, 1.1))",
        "region-type": "surface",
    },
    "soln-plugin-tavg": AVERAGES | {"nsteps": 1, "basename": "mean-{n}"},
    "soln-plugin-tavg-all": AVERAGES | {"nsteps": 3, "basename": "all-{n}", "mode": "continuous"},
}
FAR_FIELD: dict[str, object] = {"type": "ac-char-riem-inv", "ac-zeta": 9, "p": 1, "u": 1, "v": 0.1}

CASES = {
    "plugins": Case(PLUGINS, residual_scale=1 / 0.002),
    "point-sets": Case(
        {
            "solver": {"order": 2},
            TIME: {"scheme": "backward-euler", "pseudo-scheme": "euler", "pseudo-dt": 0.001},
            "solver-interfaces": {"ldg-beta": 0.0},
            "solver-interfaces-line": {"flux-pts": "gauss-legendre-lobatto"},
            "solver-elements-tri": {"soln-pts": "alpha-opt"},
            "solver-elements-quad": {"soln-pts": "gauss-legendre-lobatto"},
        }
    ),
    "sponge": Case(
        {
            "solver": {"anti-alias": "flux"},
            TIME: {"scheme": "sdirk43", "pseudo-scheme": "tvd-rk3", "pseudo-dt": 0.0003}
            | {"dt": STEP / 64, "tend": STEP / 16},
            "soln-plugin-writer": {"dt-out": STEP / 32},
            "solver-plugin-source": {"p": "0.1*x*(1 - p)", "u": "x*(1 - u)", "v": "t - x*v"},
        },
        periodic=True,
        same_pressure=False,
    ),
    "multigrid": Case(
        {
            "solver": {"order": 4, "anti-alias": "surf-flux"},
            TIME: {"pseudo-scheme": "rk4", "pseudo-dt": 0.0001, "pseudo-niters-max": 2},
            MULTIGRID: {
                "pseudo-dt-fact": 1.5,
                "cycle": [(4, 1), (3, 1), (2, 2), (3, 0), (2, 1), (3, 1), (4, 2)],
            },
            "solver-interfaces": {"ldg-beta": -0.5},
            "solver-elements-quad-mg-p2": {"soln-pts": "gauss-legendre-lobatto"},
            "soln-bcs-inlet": FAR_FIELD,
            "soln-bcs-outlet": FAR_FIELD | {"niters": 2},
            "soln-bcs-post": {"u": "1 - y", "v": "x - 1"},
        },
        residual_scale=0.0001,
    ),
    "local-pi": Case(
        {
            "solver": {"order": 2},
            TIME: {
                "pseudo-scheme": "rk34",
                "pseudo-controller": "local-pi",
                "atol": 1e-1,
                "max-fact": 1.05,
                "pseudo-resid-norm": "uniform",
                "tend": 2 * STEP,
            },
            MULTIGRID: {"cycle": [(2, 1), (1, 1), (0, 2), (1, 1), (2, 1)], "pseudo-dt-fact": 1.3},
        },
        tolerance=1e-6,  # this controller amplifies rounding
    ),
    "inviscid": Case(
        {
            "solver": {"system": "ac-euler", "anti-alias": "flux, surf-flux"},
            "solver-elements-tri": {"quad-pts": "witherden-vincent", "quad-deg": 9},
            "solver-elements-quad": {"quad-pts": "gauss-legendre", "quad-deg": 9},
            "solver-interfaces-line": {"quad-deg": 9},
            "soln-ics": {"quad-deg": 8},
            "soln-bcs-post": {"type": "slp-wall"},
            "soln-bcs-outlet": FAR_FIELD,
        },
        residual_scale=None,  # here PyFR's residuals grow without bound, though its state is sound
    ),
    # One step only: PyFR filters what it reports, but steps on from the unfiltered state.
    # The stages stop at their tolerance, in the same iteration as PyFR's.
    "filter": Case(
        {
            TIME: {
                "pseudo-scheme": "rk34",
                "pseudo-dt": 0.001,
                "tend": STEP,
                "pseudo-niters-max": 200,
                "pseudo-resid-tol": 500,
            },
            "soln-filter": {"nsteps": 1, "alpha": 3, "order": 4, "cutoff": 1},
            "soln-plugin-writer": {"dt-out": STEP},
        },
        residual_scale=0.001 / (0.001**2 + 1e-8),
    ),
}

# A TOML case, whose snapshots PyFR must be able to read too.
TOML_CASE = f"""
[fluid]
viscosity = 0.02
[time]
end = {STEP}
step = {STEP}
[space]
order = 3
[initial]
u = 1
[boundary]
inlet = {{ type = "inflow", u = 1 }}
outlet = {{ type = "outflow" }}
bottom = {{ type = "slip" }}
top = {{ type = "slip" }}
post = {{ type = "wall" }}
[probes.all]
points = {[list(point) for point in PROBES]}
"""
