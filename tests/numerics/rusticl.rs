//! The kernels of a GPU on Mesa's Rusticl, with llvmpipe. Its compiler is the one that Mesa uses for
//! AMD's and Intel's GPUs. Each test runs again in a child process, whose only driver is Rusticl.

use std::process::Command;

use backend_opencl::GroupShape;
use solver_core::flow::Quantity;

use crate::flows::{
    CPU, Hardware, NARROW, WAVEFRONT, WIDE, assert_within, read, relative_difference,
};
use crate::patchwork::{self, SPONGE};
use crate::support::{Outcome, RUSTICL};

const SOLVERS: [&[&str]; 3] = [
    &["inner.method=pseudo-time", "pseudo-time.max-iterations=3"],
    &["inner.solver=direct"],
    &["inner.solver=iterative"],
];

fn assert_runs_agree(order: usize, shape: Option<GroupShape>, max_buffers: [u64; 3]) {
    if std::env::var("OCL_ICD_VENDORS").as_deref() != Ok(RUSTICL[0].1) {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.args(["--include-ignored", "--nocapture", "--exact"]);
        again.arg(std::thread::current().name().unwrap()).envs(RUSTICL).env("SOLVER_CACHE", "");
        return print!("{}", Outcome::of(&mut again).succeeds().prints("1 passed").stdout);
    }
    for (solver, max_buffer) in SOLVERS.into_iter().zip(max_buffers) {
        let order = format!("space.order={order}");
        let state = |hardware: Hardware, precision: &str| {
            let changes = [&[precision, &order, "time.step=0.02", SPONGE], solver].concat();
            let mut flow = hardware.finish(&patchwork::mesh(), &patchwork::problem(&changes));
            read(&mut flow, Quantity::State)
        };
        // Debian 12's Rusticl has only single precision, whose rounding the CPU backend shows.
        let exact = state(CPU, "backend.precision=double");
        let [error, rounding] = [Hardware::OpenCl { platform: "rusticl", shape, max_buffer }, CPU]
            .map(|hardware| {
                relative_difference(&state(hardware, "backend.precision=single"), &exact)
            });
        assert_within(error, 4.0 * rounding, format_args!("{solver:?}, {rounding:.1e} on the CPU"));
    }
}

#[test]
#[ignore = "long"]
fn the_groups_of_a_small_mesh_agree_with_the_cpu() {
    assert_runs_agree(3, NARROW, [u64::MAX; 3]);
}

#[test]
#[ignore = "long"]
fn the_groups_of_a_large_mesh_agree_with_the_cpu_in_small_buffers() {
    assert_runs_agree(2, WIDE, [24_000, 400_000, 200_000]);
}

#[test]
#[ignore = "long"]
fn groups_of_wide_wavefronts_agree_with_the_cpu() {
    assert_runs_agree(1, WAVEFRONT, [u64::MAX; 3]);
}
