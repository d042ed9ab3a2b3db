//! Transported scalars, against exact solutions.

use std::f64::consts::TAU;
use std::sync::Arc;

use solver_core::expression::{Expression, SPACE_AND_TIME};
use solver_core::flow::{Checkpoint, Flow, Quantity, Start};
use solver_core::mesh::{Grid, Sides, Tiling};
use solver_core::observe::ErrorMeter;
use solver_core::variables::NVARS;

use crate::convergence::{TAYLOR_GREEN, periodic_square};
use crate::flows::{
    CPU, Hardware, assert_within, max_magnitude, problem, read, relative_difference,
};
use crate::patchwork;

/// The L2 error of the first scalar.
fn error(mut flow: Flow, exact: &str) -> f64 {
    let mut formulas = vec![None; flow.problem().variable_names().len()];
    formulas[NVARS] = Some(Expression::parse(exact, SPACE_AND_TIME, &Default::default()).unwrap());
    ErrorMeter::new(&flow, formulas).measure(&mut flow).unwrap()[NVARS].unwrap().l2
}

/// Half an order is allowed for meshes this coarse.
#[track_caller]
fn assert_order([coarse, fine]: [f64; 2], degree: u8, label: impl std::fmt::Debug) {
    let order = (coarse / fine).log2();
    println!("{label:?}, degree {degree}: order {order:.2} from {coarse:.2e} and {fine:.2e}");
    assert!(order >= f64::from(degree) + 0.5, "{label:?}, degree {degree}: order {order:.2}");
}

/// A function of the stream function is carried along with the vortices, and only diffuses.
fn assert_order_in_vortices(hardware: Hardware, tiling: Tiling, degree: u8) {
    let exact = "2 + cos(x - t)*cos(y - 0.5*t)*exp(-0.1*t)";
    let [space, scalar] = [
        format!("space.order={degree}"),
        format!("scalar.T={{ diffusivity = 0.05, initial = '{exact}' }}"),
    ];
    let problem = problem(
        TAYLOR_GREEN,
        &[&space, &scalar, "time={ end = 0.1, step = 0.0125, tolerance = 1e-9 }"],
    );
    let errors = [6, 12]
        .map(|cells| error(hardware.finish(&periodic_square(cells, tiling, 0.2), &problem), exact));
    assert_order(errors, degree, tiling);
}

fn a_scalar_has_the_design_order_on_a_curved_mixed_mesh(hardware: Hardware) {
    assert_order_in_vortices(hardware, Tiling::Mixed, 2);
}

#[test]
fn a_scalar_has_the_design_order_on_each_curved_shape() {
    for tiling in [Tiling::Triangles, Tiling::Quadrilaterals] {
        (1..=4).for_each(|degree| assert_order_in_vortices(CPU, tiling, degree));
    }
}

/// T = ln r in a turning ring from r = 1 to 2, where κ ∂T/∂r is 0.1 and 0.05.
#[test]
fn each_kind_of_condition_has_the_design_order_on_curved_walls() {
    let case = "fluid.viscosity = 0.1\ntime.steady = true\nscalar.T.diffusivity = 0.1\n\
                boundary = { inner = { type = 'wall', u = '-y', v = 'x' }, outer.type = 'wall' }";
    let conditions = [
        ["boundary.inner.T=0", "boundary.outer.T={ flux = 0.05 }"],
        [
            "boundary.inner.T={ flux = -0.1 }",
            "boundary.outer.T={ transfer = 0.5, ambient = 'log(2) + 0.1' }",
        ],
    ];
    for (tiling, [inner, outer]) in [Tiling::Triangles, Tiling::Quadrilaterals]
        .into_iter()
        .flat_map(|tiling| conditions.map(|pair| (tiling, pair)))
    {
        let errors = [2, 4].map(|rows| {
            let sides = [Sides::Named("inner", "outer"), Sides::Periodic];
            let ring = Grid { cells: [rows, 8 * rows], tiling, geometry_order: 3, sides };
            let mesh = ring
                .mesh(|[r, turn]| [(1.0 + r) * (TAU * turn).cos(), (1.0 + r) * (TAU * turn).sin()]);
            error(
                CPU.finish(
                    &Arc::new(mesh.unwrap()),
                    &problem(case, &["space.order=3", inner, outer]),
                ),
                "log(x*x + y*y)/2",
            )
        });
        assert_order(errors, 3, (tiling, outer));
    }
}

/// The state is planted, as the solver would take a constant that the case states off the scalar.
fn a_constant_stays_constant_in_a_flow_that_is_far_from_free_of_divergence(hardware: Hardware) {
    let problem =
        patchwork::problem(&["space.order=2", "time.step=0.02", "scalar.T.diffusivity=1e-3"]);
    let mesh = patchwork::mesh();
    let mut state = read(&mut CPU.start(&mesh, &problem), Quantity::State);
    state.values_mut().iter_mut().skip(NVARS).step_by(NVARS + 1).for_each(|value| *value = 7.0);
    let start = Start::Saved(Checkpoint::fresh(problem.time.start, state));
    let mut flow = Flow::new(mesh, &problem, hardware.open(problem.precision), start).unwrap();
    while !flow.finished() {
        flow.step(problem.time.end).unwrap();
    }
    assert_eq!(flow.offsets().levels, [0.0]);
    let values = read(&mut flow, Quantity::State).select(&[NVARS]);
    assert_within(
        max_magnitude(values.values().iter().map(|value| value - 7.0)),
        1e-10,
        "the constant",
    );
}
on_every_backend!(
    a_scalar_has_the_design_order_on_a_curved_mixed_mesh,
    a_constant_stays_constant_in_a_flow_that_is_far_from_free_of_divergence
);

#[test]
fn a_passive_scalar_leaves_the_flow_as_it_is() {
    let fixed = [
        "space.order=2",
        "time={ start = 0.3, end = 0.36, step = 0.02, scheme = 'sdirk33' }",
        "inner.tolerance=1e-11",
    ];
    let state = |more: &[&str]| {
        read(
            &mut CPU.finish(&patchwork::mesh(), &patchwork::problem(&[&fixed, more].concat())),
            Quantity::State,
        )
    };
    let with_dye = state(&["scalar.c={ diffusivity = 0.01, initial = 'x*y' }"]).select(&[0, 1, 2]);
    assert_within(relative_difference(&with_dye, &state(&[])), 1e-8, "the flow");
}
