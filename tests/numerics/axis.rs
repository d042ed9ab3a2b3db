//! Flows round an axis, against exact solutions on curved meshes that reach it.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use solver_core::flow::Quantity;
use solver_core::linear::Complex;
use solver_core::mesh::{Grid, Mesh, Sides, Tiling};
use solver_core::observe::ErrorMeter;
use solver_core::problem::Problem;

use crate::flows::{CPU, Hardware, POCL, assert_within, problem, read, relative_difference};

const CASE: &str = "mesh.axisymmetric = true\nfluid.viscosity = 0.1\nboundary.axis.type = 'axis'";

/// Makes a mesh with this many cells across.
type Mesher = fn(usize, Tiling) -> Arc<Mesh>;

/// The unit square, with wavy lines inside.
fn square(cells: usize, tiling: Tiling) -> Arc<Mesh> {
    let sides = [Sides::Named("outer", "outer"), Sides::Named("axis", "outer")];
    let wave = |[x, y]: [f64; 2]| 0.1 * (PI * x).sin() * (PI * y).sin();
    let grid = Grid { cells: [cells; 2], tiling, geometry_order: 4, sides };
    Arc::new(grid.mesh(|point| point.map(|part| part + wave(point))).unwrap())
}

/// The space between spheres of radius 0.5 and 1.
pub fn shell(cells: usize, tiling: Tiling) -> Arc<Mesh> {
    let sides = [Sides::Named("outer", "outer"), Sides::Named("axis", "axis")];
    let grid = Grid { cells: [cells, 3 * cells], tiling, geometry_order: 4, sides };
    Arc::new(
        grid.mesh(|[r, turn]| {
            [(PI * turn).cos(), (PI * turn).sin()].map(|part| 0.5 * (1.0 + r) * part)
        })
        .unwrap(),
    )
}

/// The problem whose initial and boundary values are the exact `[p, u, v]`. These may use R for the distance from 0.
fn exact(formulas: [&str; 3], changes: &[&str]) -> Problem {
    let [p, u, v] = formulas.map(|formula| formula.replace('R', "hypot(x, y)"));
    let values = format!(
        "{CASE}\ninitial = {{ p = '{p}', u = '{u}', v = '{v}' }}\nboundary.outer = {{ type = 'inflow', u = '{u}', v = '{v}' }}"
    );
    problem(&values, changes)
}

const POTENTIAL: [&str; 3] = [
    "-((1 + (1 - 3*x^2/R^2)/(16*R^3))^2 + (3*x*y/(16*R^5))^2)/2",
    "1 + (1 - 3*x^2/R^2)/(16*R^3)",
    "-3*x*y/(16*R^5)",
];

/// The potential of that flow, which a source keeps steady.
const POTENTIAL_SCALAR: [&str; 2] = [
    "scalar.T={ diffusivity = 0.2, initial = 'x + x/(16*hypot(x, y)^3)', source = 'u^2 + v^2' }",
    "boundary.outer.T=x + x/(16*hypot(x, y)^3)",
];

/// Asserts the order p + 1 for the velocity and any scalar, and p for the pressure. The r.m.s. weighs the axis
/// lightly, so the greatest errors count too. Half an order is allowed for meshes this coarse, and one for those.
fn assert_orders(
    hardware: Hardware,
    (name, formulas): (&str, [&str; 3]),
    mesher: Mesher,
    (tiling, degree): (Tiling, u8),
    changes: &[&str],
) {
    let problem = exact(formulas, &[changes, &[&format!("space.order={degree}")]].concat());
    let [coarse, fine] = [6, 12].map(|cells| {
        let mut flow = hardware.finish(&mesher(cells, tiling), &problem);
        let of_scalars = problem.scalars.iter().map(|scalar| scalar.initial.clone());
        let meter = ErrorMeter::new(
            &flow,
            problem.initial.values.clone().map(Some).into_iter().chain(of_scalars).collect(),
        );
        let norms = Vec::from_iter(
            meter
                .measure(&mut flow)
                .unwrap()
                .into_iter()
                .flatten()
                .map(|norms| [norms.l2, norms.max]),
        );
        [&[norms[0], [0, 1].map(|k| norms[1][k].hypot(norms[2][k]))], &norms[3..]].concat()
    });
    for (index, variable) in
        ["pressure", "velocity", "scalar"].into_iter().enumerate().take(fine.len())
    {
        let [rms, greatest] = [0, 1].map(|k| (coarse[index][k] / fine[index][k]).log2());
        let found = format!(
            "{name}, {tiling:?}, degree {degree}, {variable}: orders {rms:.2} and {greatest:.2}, to {:.1e}",
            fine[index][0]
        );
        println!("{found}");
        let design = f64::from(degree) + f64::from(index > 0);
        assert!(
            fine[index][1] < 1e-11 || rms >= design - 0.5 && greatest >= design - 1.0,
            "{found}"
        );
    }
}

fn shapes_and_degrees() -> impl Iterator<Item = (Tiling, u8)> {
    [Tiling::Triangles, Tiling::Quadrilaterals]
        .into_iter()
        .flat_map(|tiling| (1..=4).map(move |degree| (tiling, degree)))
}

const STEADY: [&str; 2] = ["time.steady=true", "inner.tolerance=1e-9"];

#[test]
fn stagnation_flow_and_pipe_flow_have_the_design_order() {
    for space in shapes_and_degrees() {
        assert_orders(CPU, ("stagnation", ["-2*x^2 - y^2/2", "-2*x", "y"]), square, space, &STEADY);
        assert_orders(CPU, ("pipe", ["-x", "(1 - y^2)/0.4", "0"]), square, space, &STEADY);
    }
}

/// The viscosity is so high that convection plays no part.
#[test]
fn creeping_flow_past_a_sphere_has_the_design_order() {
    let formulas = [
        "1e9*x*(-186/R^3 - 720)/34",
        "(14/R^3 - 186/R + 278 - 72*R^2 + y^2*(93/R^3 - 21/R^5 - 72))/34",
        "-x*y*(93/R^3 - 21/R^5 - 72)/34",
    ];
    let changes = [&STEADY[..], &["fluid.viscosity=1e9"]].concat();
    shapes_and_degrees()
        .for_each(|space| assert_orders(CPU, ("Stokes", formulas), shell, space, &changes));
}

/// u = Re[(1 − J₀(ky)/J₀(k)) exp(ist)/(is)], with J₀ as a series in k²y² = −i s y²/ν.
#[test]
fn womersleys_flow_has_the_design_order() {
    let next = |term: &mut Complex, m: i32| {
        *term *= Complex::new(0.0, TAU / 0.4) / f64::from(m * m);
        Some(*term)
    };
    let terms = Vec::from_iter((1..24).scan(Complex::ONE, next));
    let scale = (Complex::ONE + terms.iter().sum::<Complex>()) * Complex::new(0.0, TAU);
    let wave = |(m, term): (i32, &Complex)| {
        let Complex { re, im } = term / scale;
        format!("({re:e}*cos(2*pi*t) - {im:e}*sin(2*pi*t))*(1 - y^{})", 2 * m)
    };
    let u = Vec::from_iter((1..).zip(&terms).map(wave)).join(" + ");
    let changes = ["time={ end = 0.1, step = 0.005, tolerance = 1e-9 }", "inner.tolerance=1e-11"];
    for space in shapes_and_degrees().filter(|&(_, degree)| degree % 2 == 1) {
        assert_orders(
            CPU,
            ("Womersley", ["(0.5 - x)*cos(2*pi*t)", &u, "0"]),
            square,
            space,
            &changes,
        );
    }
}

fn a_potential_flow_and_its_scalar_have_the_design_order(hardware: Hardware) {
    let changes = [&STEADY[..], &POTENTIAL_SCALAR].concat();
    assert_orders(hardware, ("potential", POTENTIAL), shell, (Tiling::Mixed, 3), &changes);
}
on_every_backend!(a_potential_flow_and_its_scalar_have_the_design_order);

/// A short run that is far from steady, with a scalar.
pub fn short_run(changes: &[&str]) -> Problem {
    let run = ["time={ end = 0.04, step = 0.02 }", "space.order=2", "initial.u=cos(3*x*y)"];
    exact(POTENTIAL, &[&run[..], &POTENTIAL_SCALAR, changes].concat())
}

#[test]
fn the_backends_and_the_solvers_agree() {
    let state = |hardware: Hardware, solver| {
        let problem = short_run(&["inner.tolerance=1e-12", solver]);
        read(&mut hardware.finish(&shell(3, Tiling::Mixed), &problem), Quantity::State)
    };
    let expected = state(CPU, "inner.solver=direct");
    for (hardware, solver) in [(POCL, "inner.solver=direct"), (CPU, "inner.solver=iterative")] {
        assert_within(relative_difference(&state(hardware, solver), &expected), 1e-8, solver);
    }
}
