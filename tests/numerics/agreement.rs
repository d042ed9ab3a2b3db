//! The backends give the same numbers, however their work is divided.

use solver_core::flow::Quantity;
use solver_core::nodal::Nodal;

use crate::flows::{CPU, Hardware, POCL, assert_within, read, relative_difference};
use crate::patchwork::{self, SCALARS, SPONGE};

/// The solver with the fewest kernels to compile, for tests that take no step.
const FEWEST_KERNELS: [&str; 3] = [
    "inner.method=pseudo-time",
    "pseudo-time.scheme=euler",
    "time={ step = 0.02, scheme = 'backward-euler' }",
];

const PSEUDO_TIME: [&str; 6] = [
    "time.step=0.02",
    "space.order=2",
    "inner.method=pseudo-time",
    "pseudo-time.max-iterations=3",
    "pseudo-time.multigrid.cycle=[[2, 1], [1, 2], [2, 1]]",
    "filter={ strength = 2, power = 4, cutoff = 1 }",
];

const CONVERGED: [&str; 3] = ["time.step=0.02", "space.order=2", "inner.tolerance=1e-11"];

fn residual(hardware: Hardware, changes: &[&str]) -> Nodal {
    let problem = patchwork::problem(&[&FEWEST_KERNELS, changes].concat());
    read(&mut hardware.start(&patchwork::mesh(), &problem), Quantity::Residual)
}

fn assert_residuals_agree(hardware: Hardware, changes: &[&str]) {
    let error = relative_difference(&residual(hardware, changes), &residual(CPU, changes));
    assert_within(error, 1e-12, format_args!("residuals with {changes:?}"));
}

#[test]
fn residuals_agree_at_each_order() {
    for order in 0..=6 {
        assert_residuals_agree(POCL, &[&format!("space.order={order}")]);
    }
}

#[test]
fn residuals_agree_with_anti_aliasing_and_a_source_that_depends_on_the_state() {
    assert_residuals_agree(
        POCL,
        &["space={ order = 2, anti-alias = 'both', bias = -0.2 }", SPONGE],
    );
}

/// Differentiating amplifies f32 round-off (6e-8) by about order².
fn single_precision_agrees_with_double_to_round_off(hardware: Hardware) {
    let error = relative_difference(
        &residual(hardware, &["backend.precision=single"]),
        &residual(CPU, &[]),
    );
    assert_within(error, 1e-5, "residuals in single and double precision");
    assert!(error > 1e-9, "the error is too small for single precision: {error:e}");
}
on_every_backend!(single_precision_agrees_with_double_to_round_off);

fn state_and_gradient_after_a_short_run(hardware: Hardware, changes: &[&str]) -> [Nodal; 2] {
    let mut flow = hardware.finish(&patchwork::mesh(), &patchwork::problem(changes));
    assert_eq!(flow.steps(), 3, "the case runs from t = 0.3 to 0.36 in steps of 0.02");
    [Quantity::State, Quantity::Gradient].map(|quantity| read(&mut flow, quantity))
}

fn assert_runs_agree(changes: &[&str]) {
    let [found, expected] =
        [POCL, CPU].map(|hardware| state_and_gradient_after_a_short_run(hardware, changes));
    for (name, (found, expected)) in ["states", "gradients"].iter().zip(found.iter().zip(&expected))
    {
        let error = relative_difference(found, expected);
        assert_within(error, 1e-9, format_args!("{name} with {changes:?}"));
    }
}

#[test]
fn short_runs_agree_in_pseudo_time() {
    assert_runs_agree(&PSEUDO_TIME);
}

#[test]
fn short_runs_agree_with_the_converged_solver() {
    assert_runs_agree(&CONVERGED);
}

/// Rounding can make the backends stop at different iterations. The iterative solver's gradients then
/// differ by about a thousand times the inner tolerance.
#[test]
fn short_runs_agree_with_scalars() {
    for solver in ["inner.solver=direct", "inner.solver=iterative"] {
        assert_runs_agree(&[&CONVERGED[..], &SCALARS, &[solver, "inner.tolerance=1e-13"]].concat());
    }
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    let mesh = patchwork::mesh_of_size([28, 15]);
    let with_local_steps =
        [&PSEUDO_TIME[..], &["pseudo-time.control.tolerance=1e-3", SPONGE]].concat();
    for changes in [&with_local_steps[..], &["space.order=2", "time={ end = 0.32, step = 0.02 }"]] {
        let problem = patchwork::problem(changes);
        let final_checkpoint =
            |threads| Hardware::Cpu { threads }.finish(&mesh, &problem).checkpoint().unwrap();
        let single_threaded = final_checkpoint(1);
        for threads in [2, 5] {
            assert!(
                final_checkpoint(threads) == single_threaded,
                "{threads} threads with {changes:?}"
            );
        }
    }
}
