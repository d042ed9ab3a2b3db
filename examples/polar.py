"""The polar of a NACA 0012 at Re 1000, and the flow at its last angle, with matplotlib.

python examples/polar.py
"""

from collections.abc import Iterable

import matplotlib.pyplot as plt
import pandas as pd

import solver

CASE = {
    "constants": {"alpha": 0},
    "geometry": {"wing": {"naca": "0012"}},
    "fluid": {"viscosity": 1e-3},
    "space": {"order": 3},
    "time": {"steady": True},
    "boundary": {
        "stream": {"type": "inflow", "u": "cos(alpha*pi/180)", "v": "sin(alpha*pi/180)"},
    },
    "forces": {"wing": {"length": 1, "speed": 1, "angle": "alpha"}},
    "accuracy": {"wing": {"cd": 1e-3, "cl": 1e-3}},
}


def main(angles: Iterable[float] = range(0, 8, 2), file: str = "polar.pdf") -> pd.DataFrame:
    sweep = solver.sweep(CASE, vary={"constants.alpha": angles})
    polar = pd.DataFrame(sweep.table).rename(columns=lambda name: name.removeprefix("forces.wing."))

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3), width_ratios=[1, 2])
    left.errorbar(polar.cd, polar.cl, polar.cl_error, polar.cd_error, marker="o")
    left.set(xlabel="$C_d$", ylabel="$C_l$")
    if last := sweep.runs[-1]:
        triangles, values = last.fields.triangulation()
        figure.colorbar(right.tricontourf(triangles, values["speed"], 20), label="speed")
        right.set(xlim=(-0.3, 1.7), ylim=(-0.4, 0.6), aspect="equal", xlabel="$x$", ylabel="$y$")
    figure.savefig(file, bbox_inches="tight")
    return polar


if __name__ == "__main__":
    print(main()[["constants.alpha", "cd", "cl"]])
