//! The generated kernels under Oclgrind, which checks each access to memory, and can simulate a
//! small device. Oclgrind replaces the OpenCL library, so each test runs again in a child process.

use std::process::Command;
use std::sync::Arc;

use backend_opencl::{Device, GroupShape};
use solver_core::backend::Kernel;
use solver_core::flow::{Flow, Quantity, Start};
use solver_core::mesh::{Grid, Sides, Tiling};

use crate::flows::{
    CPU, Hardware, NARROW, WAVEFRONT, WIDE, assert_within, max_magnitude, problem, read,
    relative_difference, shape,
};
use crate::patchwork::{self, SCALARS, SPONGE};
use crate::support::{Folder, Outcome};
use crate::{axis, motion};

const PLATFORM: &str = "Oclgrind";

/// The work-group shape of a CPU driver, with a buffer for each field.
const SERIAL: Option<GroupShape> = Some(GroupShape { pooled: false, ..GroupShape::SERIAL });

/// This mesh has all eight kinds of element, and too few of each to fill a GPU's work-group.
const CELLS: [usize; 2] = [4, 4];

const ONE_STAGE: &str = "time={ end = 0.32, step = 0.02, scheme = 'backward-euler' }";

const PSEUDO_TIME: [&str; 4] = [
    "inner.method=pseudo-time",
    "pseudo-time={ scheme = 'rk34', max-iterations = 1, control.tolerance = 1e-3 }",
    ONE_STAGE,
    "filter={ strength = 2, power = 4, cutoff = 0 }",
];

fn oclgrind(shape: Option<GroupShape>) -> Hardware {
    Hardware::OpenCl { platform: PLATFORM, shape, max_buffer: u64::MAX }
}

/// Oclgrind's output.
struct Findings {
    log: String,
    /// The standard output, which `--inst-counts` fills with the kernels that ran.
    counts: String,
}

/// Runs the calling test again under Oclgrind, with the macro `definition` in every kernel. In that
/// child process, this function does the `work` and returns `None`.
fn under_oclgrind(options: &[&str], definition: &str, work: impl FnOnce()) -> Option<Findings> {
    if std::env::var_os("OCLGRIND_LOG").is_some() {
        work();
        return None;
    }
    let (folder, thread) = (Folder::new(), std::thread::current());
    let mut command = Command::new("oclgrind");
    command.env("OPENCL_DYLIB_PATH", "/usr/lib/oclgrind/liboclgrind-rt.so").env("SOLVER_CACHE", "");
    command.args(["--check-api", "--data-races", "--max-errors", "10", "--num-threads", "1"]);
    // Oclgrind cannot run inlined functions with `restrict` pointers, so the keyword is removed.
    command.args(["--build-options", &format!("-Drestrict= {definition}")]);
    command.arg("--log").arg(folder.path("log")).args(options);
    command.arg(std::env::current_exe().unwrap());
    command.args(["--include-ignored", "--exact", thread.name().unwrap()]);
    // Oclgrind exits with 0 whatever it finds.
    let outcome = Outcome::of(&mut command).succeeds().prints("1 passed");
    Some(Findings { log: folder.read("log"), counts: outcome.stdout })
}

/// Takes a step, reads every quantity of the flow, and compares with the CPU.
fn assert_step_agrees(device: Hardware, changes: &[&str], tolerance: f64) {
    let (mesh, problem) = (patchwork::mesh_of_size(CELLS), patchwork::problem(changes));
    let [found, expected] = [device, CPU].map(|hardware| {
        let mut flow = hardware.start(&mesh, &problem);
        flow.step(problem.time.end).unwrap();
        read(&mut flow, Quantity::BoundaryFlux);
        [Quantity::State, Quantity::Gradient, Quantity::Residual]
            .map(|quantity| read(&mut flow, quantity))
    });
    for (found, expected) in found.iter().zip(&expected) {
        assert_within(relative_difference(found, expected), tolerance, format_args!("{changes:?}"));
    }
}

/// The same for one stage of the converged `solver`, with a tolerance that stops it after about three
/// iterations, as Oclgrind is slow.
fn assert_converged_step_agrees(device: Hardware, more: &[&str], solver: &str) {
    let solver = format!("inner.solver={solver}");
    // With a table for pseudo-time, no projection comes before the stage.
    let changes =
        [more, &[&solver, ONE_STAGE, "source.u=x*t", "pseudo-time.max-iterations=1"]].concat();
    let problem = patchwork::problem(&[&changes[..], &["inner.tolerance=1e-9"]].concat());
    let report =
        CPU.start(&patchwork::mesh_of_size(CELLS), &problem).step(problem.time.end).unwrap();
    let third = max_magnitude(report.unwrap().iterations[2].residual.unwrap());
    let tolerance = format!("inner.tolerance={}", 2.0 * third);
    assert_step_agrees(device, &[&changes[..], &[&tolerance]].concat(), 1e-4);
}

/// The same for a set flow rate through a periodic channel with a scalar.
fn assert_driven_step_agrees(device: Hardware, space: &str) {
    let case = "fluid.viscosity = 0.1\ndrive.flow-rate = 1\nboundary.walls = { type = 'wall', T = 'sin(2*pi*x)' }\n\
                scalar.T.diffusivity = 0.1\ninner.tolerance = 1e-2\npseudo-time.max-iterations = 1";
    let sides = [Sides::Periodic, Sides::Named("walls", "walls")];
    let mesh = Arc::new(
        Grid { cells: [2, 1], tiling: Tiling::Mixed, geometry_order: 1, sides }
            .mesh(|point| point)
            .unwrap(),
    );
    let problem =
        problem(case, &[space, "time={ end = 0.02, step = 0.02, scheme = 'backward-euler' }"]);
    let [found, expected] =
        [device, CPU].map(|hardware| read(&mut hardware.finish(&mesh, &problem), Quantity::State));
    assert_within(relative_difference(&found, &expected), 1e-4, "a driven step");
}

fn assert_every_kernel_is_clean(order: usize, shape: Option<GroupShape>, more_changes: &[&str]) {
    // Any `printf` must fail to build: it crashes some drivers in a kernel loaded from a binary.
    let definition = "-Dprintf=forbidden";
    let work = || {
        let space = format!("space.order={order}");
        let cycle =
            format!("pseudo-time.multigrid.cycle=[[{order}, 0], [{}, 1], [{order}, 1]]", order - 1);
        assert_step_agrees(
            oclgrind(shape),
            &[&PSEUDO_TIME[..], &[&space, &cycle], more_changes].concat(),
            1e-9,
        );
        for solver in ["direct", "iterative"] {
            assert_converged_step_agrees(oclgrind(shape), &[&space], solver);
        }
        assert_driven_step_agrees(oclgrind(shape), &space);
    };
    let Some(Findings { log, counts }) = under_oclgrind(&["--inst-counts"], definition, work)
    else {
        return;
    };
    assert!(log.is_empty(), "{log}");
    // A clean log says nothing of a kernel that did not run.
    for name in Kernel::NAMES.iter().chain(&["sparse_product", "dense_step"]) {
        assert!(counts.contains(&format!("kernel '{name}")), "`{name}` did not run");
    }
}

#[test]
fn every_kernel_of_a_gpu_is_clean_at_order_1() {
    assert_every_kernel_is_clean(1, WIDE, &["space.anti-alias=both", SPONGE]);
}

#[test]
fn every_kernel_of_a_gpu_is_clean_at_order_3() {
    assert_every_kernel_is_clean(3, NARROW, &[]);
}

#[test]
fn every_kernel_of_a_cpu_is_clean_at_order_1() {
    assert_every_kernel_is_clean(1, SERIAL, &[]);
}

#[test]
#[ignore = "long"]
fn every_kernel_of_a_cpu_is_clean_at_order_3() {
    assert_every_kernel_is_clean(3, SERIAL, &["space.anti-alias=both", SPONGE]);
}

#[test]
#[ignore = "long"]
fn every_kernel_for_wide_wavefronts_is_clean() {
    assert_every_kernel_is_clean(1, WAVEFRONT, &[]);
}

#[test]
#[ignore = "long"]
fn every_kernel_that_fills_wide_wavefronts_is_clean() {
    assert_every_kernel_is_clean(2, shape(16, 1, 64), &[]);
}

#[test]
fn the_kernels_of_scalars_are_clean() {
    let work = || {
        let changes = [&SCALARS[..], &["space={ order = 1, anti-alias = 'both' }"]].concat();
        assert_converged_step_agrees(oclgrind(WIDE), &changes, "direct");
        assert_converged_step_agrees(
            oclgrind(NARROW),
            &[&SCALARS[..], &["space.order=1"]].concat(),
            "iterative",
        );
    };
    if let Some(Findings { log, .. }) = under_oclgrind(&[], "", work) {
        assert!(log.is_empty(), "{log}");
    }
}

#[test]
fn the_kernels_of_a_moving_mesh_and_of_an_axis_are_clean() {
    let work = || {
        for (shape, solver) in [(WIDE, "inner.solver=direct"), (NARROW, "inner.solver=iterative")] {
            let stage = "time={ end = 0.02, step = 0.02, scheme = 'backward-euler' }";
            let changes = [
                solver,
                stage,
                "space.order=1",
                "inner.tolerance=0.05",
                "pseudo-time.max-iterations=1",
            ];
            for (mesh, problem) in [
                (motion::ring(1, Tiling::Mixed), motion::short_run(&changes)),
                (axis::shell(2, Tiling::Mixed), axis::short_run(&changes)),
            ] {
                let [found, expected] = [oclgrind(shape), CPU]
                    .map(|hardware| read(&mut hardware.finish(&mesh, &problem), Quantity::State));
                assert_within(relative_difference(&found, &expected), 1e-4, solver);
            }
        }
    };
    if let Some(Findings { log, .. }) = under_oclgrind(&[], "", work) {
        assert!(log.is_empty(), "{log}");
    }
}

/// The limits cut every field, then the element blocks and a sparse matrix, and then the factors.
#[test]
fn arrays_in_several_buffers_are_clean() {
    let within =
        |max_buffer| Hardware::OpenCl { platform: PLATFORM, shape: shape(2, 1, 32), max_buffer };
    let work = || {
        assert_step_agrees(within(1600), &[&PSEUDO_TIME[..], &["space.order=1"]].concat(), 1e-9);
        assert_converged_step_agrees(within(4000), &["space.order=1"], "iterative");
        assert_converged_step_agrees(within(20_000), &["space.order=1"], "direct");
    };
    if let Some(Findings { log, .. }) = under_oclgrind(&[], "", work) {
        assert!(log.is_empty(), "{log}");
    }
}

/// The smallest case, since Oclgrind is slow to report each fault that it finds.
const SMALLEST_CASE: &str = "
fluid.viscosity = 0.1
space.order = 1
time = { end = 1, step = 1, scheme = 'backward-euler' }
inner.method = 'pseudo-time'
pseudo-time.scheme = 'euler'
initial.u = 'sin(2*pi*y)'
";

/// Evaluates a residual with kernels that the macro `definition` breaks. Expects the `message`.
fn assert_caught(definition: &str, message: &str) {
    let work = || {
        let sides = [Sides::Periodic; 2];
        let grid = Grid { cells: [1, 1], tiling: Tiling::Triangles, geometry_order: 1, sides };
        let mesh = Arc::new(grid.mesh(|point| point).unwrap());
        let hardware = oclgrind(shape(1, 1, 32));
        read(&mut hardware.start(&mesh, &problem(SMALLEST_CASE, &[])), Quantity::Residual);
    };
    if let Some(Findings { log, .. }) = under_oclgrind(&[], definition, work) {
        assert!(log.contains(message), "{log}");
    }
}

#[test]
fn a_planted_access_out_of_bounds_is_caught() {
    assert_caught("-Dget_group_id(axis)=(get_group_id(axis)+1)", "Invalid read");
}

#[test]
fn a_planted_race_is_caught() {
    assert_caught("-Dbarrier(fence)=", "data race");
}

#[test]
fn a_small_device_gets_kernels_that_fit() {
    let options = ["--local-mem-size", "2048", "--max-wgsize", "8"];
    let work = || {
        assert_step_agrees(oclgrind(None), &[&PSEUDO_TIME[..], &["space.order=2"]].concat(), 1e-9)
    };
    if let Some(Findings { log, .. }) = under_oclgrind(&options, "", work) {
        assert!(log.is_empty(), "{log}");
    }
}

#[test]
fn a_device_that_is_too_small_is_refused_with_both_numbers() {
    under_oclgrind(&["--local-mem-size", "256"], "", || {
        let problem = patchwork::problem(&[]);
        let device = Device::open(&PLATFORM.into(), problem.precision).unwrap();
        let backend = backend_opencl::open(device, problem.precision, None);
        let refusal = Flow::new(patchwork::mesh_of_size(CELLS), &problem, backend, Start::Initial);
        let message = refusal.err().unwrap().to_string();
        let needed = message.split(' ').skip_while(|&word| word != "needs").nth(1).unwrap();
        assert!(needed.parse::<u64>().unwrap() > 256, "{message}");
        assert!(message.contains("fluxes"), "{message}");
        assert!(message.contains("local memory") && message.contains("allows 256"), "{message}");
    });
}
