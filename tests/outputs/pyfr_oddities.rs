//! Odd INI cases that PyFR 3.1 runs give its numbers.

use crate::cases::{PROBE_LABELS, assert_near, table};
use crate::support::{CPU, Folder, repository};

const C_FUNCTIONS: &str = "soln-bcs-inlet.u=1+0.1*(erf(y)+erfc(y*y)+cbrt(y)+expm1(y)\
    +log1p(y)+exp2(y)+asinh(y)+acosh(1+y)+atanh(y/2)+tgamma(1+y)\
    +lgamma(3+y)+rint(3*y)+nearbyint(y)+fdim(y,0.5)+remainder(y,0.3)+fma(y,y,t))";

/// A mesh, changes to the case, and the last p, u and v that `pyfr run -b openmp` sampled.
const CASES: &[(&str, &[&str], [f64; 3])] = &[
    (
        "quad",
        &[
            "constants.nu=0",
            "solver-dual-time-integrator-multip.cycle=[(2,1),(1,1),(2,1)]",
            "solver-interfaces-mg-p1.riemann-solver=rusanov",
            "solver-interfaces-mg-p1.ldg-beta=0.5",
            "solver-interfaces-mg-p1.ldg-tau=0.7",
        ],
        [-0.065296045412, 0.888472125343, 0.170104810617],
    ),
    (
        "quad",
        &["solver.order=9", "solver-time-integrator.pseudo-dt=0.0002"],
        [0.048239476327, 0.903588124408, 0.161623054203],
    ),
    (
        "mixed",
        &[
            "solver.anti-alias=flux",
            "solver-elements-tri.quad-deg=7",
            "solver-elements-quad.quad-deg=7",
        ],
        [0.016973075651, 0.951584434459, 0.174889555797],
    ),
    (
        "quad",
        &[
            "solver.anti-alias=flux",
            "solver-elements-quad.quad-deg=3",
            "solver-elements-quad.quad-pts=[(-0.6, -0.6, 1), (0.6, -0.6, 1), (-0.6, 0.6, 1), (0.6, 0.6, 1)]",
        ],
        [0.003819053433, 0.924743769873, 0.172527122455],
    ),
    (
        "tri",
        &[
            "solver-elements-tri.soln-pts=[(-0.8, -0.8), (0.6, -0.8), (-0.8, 0.6), (-0.1, -0.8), (-0.1, -0.1), (-0.8, -0.1)]",
            "soln-plugin-writer.dt-out=0.0625",
            "soln-plugin-writer.basename=s-{t:.3f}",
        ],
        [0.016963436091, 0.951367518604, 0.174969375312],
    ),
    (
        "quad",
        &["solver-interfaces-line.flux-pts=[(-0.7), (0.0), (0.7)]"],
        [0.016930814034, 0.928862090632, 0.173918319911],
    ),
    ("quad", &["solver-interfaces.ldg-beta=0.8"], [0.016994977465, 0.929588075893, 0.173946858152]),
    (
        "quad",
        &[
            "soln-filter.nsteps=2",
            "soln-filter.alpha=3",
            "soln-filter.order=4",
            "soln-filter.cutoff=-1",
        ],
        [0.012871614325, 0.898391166029, 0.158958480069],
    ),
    (
        "quad",
        &[
            "solver-plugin-source.p=0",
            "solver-plugin-source.u=fmax(0,sqrt(x-0.5))*(1-u)",
            "solver-plugin-source.v=0",
        ],
        [0.017338631635, 0.930998427320, 0.173924669863],
    ),
    (
        "mixed",
        &[
            "solver-plugin-source.p=-p*(1+tanh(x-1))",
            "solver-plugin-source.u=(1-tanh(t))*(1-u)*(1+tanh(x-1))+v",
            "solver-plugin-source.v=-exp(x*t)*v*hypot(u,v)",
            "solver-dual-time-integrator-multip.cycle=[(2,1),(1,2),(2,1)]",
        ],
        [-0.111807424149, 0.918080073683, 0.150586590514],
    ),
    ("quad", &["soln-bcs-top.type=no-slp-wall"], [0.016939885315, 0.928841861955, 0.173901359554]),
    (
        "quad",
        &[
            "soln-plugin-writer.dt-out=0.0625",
            "soln-plugin-writer.basename=s-{t:.3f}",
            "soln-plugin-writer.region=box((5,5),(6,6))",
        ],
        [0.016939885315, 0.928841861955, 0.173901359554],
    ),
    (
        "quad",
        &[
            "constants.t=3",
            "soln-bcs-inlet.u=1+0.1*t",
            "solver-plugin-source.v=t",
            "soln-ics.v=0.1*t",
        ],
        [0.035572579904, 0.926746317785, 0.366370329717],
    ),
    ("quad", &[C_FUNCTIONS], [0.016631281878, 0.928477153919, 0.173913049996]),
];

#[test]
fn odd_cases_give_the_numbers_of_pyfr() {
    for (mesh, changes, expected) in CASES {
        let folder = Folder::new();
        folder.copy(repository(&format!("tests/outputs/oddities/{mesh}.msh")), "mesh.msh");
        folder.copy(repository("tests/outputs/oddities/case.ini"), "case.ini");
        let flags: Vec<_> = changes.iter().flat_map(|&change| ["--set", change]).collect();
        println!("{changes:?}");
        folder.solver([&["run", "mesh.msh", "case.ini"], CPU, &flags].concat()).succeeds();
        let (_, rows) = table(&folder, "probes.csv");
        assert_near(&rows[rows.len() - 1][PROBE_LABELS..], expected, 1e-10);
    }
}
