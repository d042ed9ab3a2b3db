//! A device whose largest allocation is small gives the same bits, from arrays in several buffers.

use solver_core::flow::{Flow, Start};

use crate::flows::{Hardware, POCL, POCL_PLATFORM};
use crate::patchwork;

fn pocl_with(max_buffer: u64) -> Hardware {
    Hardware::OpenCl { platform: POCL_PLATFORM, shape: None, max_buffer }
}

fn assert_same_bits(max_buffer: u64, changes: &[&str]) {
    let problem = patchwork::problem(&[&["time.step=0.02", "space.order=2"], changes].concat());
    let [cut, whole] = [pocl_with(max_buffer), POCL]
        .map(|hardware| hardware.finish(&patchwork::mesh(), &problem).checkpoint().unwrap());
    assert!(cut == whole, "{changes:?}");
}

/// A state takes 25 kB.
#[test]
fn states_and_traces_may_be_cut() {
    assert_same_bits(12_000, &["inner.method=pseudo-time", "pseudo-time.max-iterations=3"]);
}

#[test]
fn element_blocks_and_sparse_matrices_may_be_cut() {
    assert_same_bits(40_000, &["inner.solver=iterative"]);
}

#[test]
fn factors_may_be_cut() {
    assert_same_bits(200_000, &["inner.solver=direct"]);
}

#[test]
fn a_limit_below_one_block_is_refused_with_both_numbers() {
    let problem = patchwork::problem(&["space.order=6", "inner.solver=iterative"]);
    let backend = pocl_with(20_000).open(problem.precision);
    let refusal = Flow::new(patchwork::mesh(), &problem, backend, Start::Initial).err().unwrap();
    let message = refusal.to_string();
    assert!(message.contains("allows 20000") && message.contains("a lower order"), "{message}");
}
