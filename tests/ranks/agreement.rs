//! The number of ranks changes results only by round-off.

use crate::cases::{POISEUILLE, PULSATING, channel};
use crate::launch::{assert_agree, ranks, ranks_with_preludes};
use crate::periodic::{EULER, MORE_KERNELS, MULTIGRID, PERIODIC, periodic};
use crate::support::status::BAD_INPUT;
use crate::support::{CPU, Folder, POCL};

const ROUND_OFF: f64 = 1e-10;

/// Anderson acceleration amplifies round-off.
const INNER_TOLERANCE: f64 = 3e-7;

/// One rank would otherwise take the direct solver.
const ITERATIVE: &[&str] = &["--set=inner.solver=iterative"];

fn assert_ranks_agree(folder: &Folder, mesh: &str, flags: &[&str], tolerance: f64) {
    let arguments =
        |name| [&["run", "--threads", "1", mesh, "case.toml", "-o", name], flags].concat();
    folder.solver(arguments("1")).succeeds();
    for (count, name) in [(2, "2"), (3, "3")] {
        ranks(folder, count, &arguments(name)).succeeds().says(&format!("{count} ranks on"));
        assert_agree(folder, [name, "1"], tolerance);
        // With a wrongly distributed pressure correction, the solver would just take longer.
        let evaluations = |run| {
            folder.json(&format!("{run}/summary.json"))["residual_evaluations"].as_u64().unwrap()
        };
        // Round-off can move the end of a long solve.
        let [many, one] = [name, "1"].map(evaluations);
        assert!(many.abs_diff(one) <= one / 50, "{many} and {one}");
    }
}

#[test]
fn ranks_agree_in_pseudo_time_with_every_output() {
    let flags = [CPU, &["--set", "time.end=0.6"]].concat();
    assert_ranks_agree(&channel("case.toml", PULSATING), "channel.msh", &flags, ROUND_OFF);
}

#[test]
fn ranks_agree_with_multigrid_on_a_periodic_mesh() {
    assert_ranks_agree(
        &periodic([12, 7], &format!("{PERIODIC}{MORE_KERNELS}{MULTIGRID}")),
        "mesh.msh",
        CPU,
        ROUND_OFF,
    );
}

#[test]
fn ranks_agree_in_pseudo_time_on_a_periodic_mesh_through_opencl() {
    assert_ranks_agree(
        &periodic([6, 3], &format!("{PERIODIC}{EULER}")),
        "mesh.msh",
        POCL,
        ROUND_OFF,
    );
}

#[test]
fn ranks_agree_with_traces_in_several_buffers() {
    let folder = periodic([6, 3], &format!("{PERIODIC}{EULER}"));
    for (name, prelude) in [("whole", ""), ("cut", "export SOLVER_OPENCL_MAX_BUFFER=2048")] {
        let arguments = [&["run", "--threads", "1", "mesh.msh", "case.toml", "-o", name], POCL];
        ranks_with_preludes(&folder, &[prelude; 2], &arguments.concat()).succeeds();
    }
    assert_agree(&folder, ["cut", "whole"], 0.0);
}

/// The mesh has enough vertices for two levels of the pressure correction.
#[test]
fn ranks_agree_with_the_converged_solver_on_a_periodic_mesh() {
    assert_ranks_agree(
        &periodic([30, 15], &format!("{PERIODIC}{MORE_KERNELS}")),
        "mesh.msh",
        &[CPU, ITERATIVE].concat(),
        INNER_TOLERANCE,
    );
}

#[test]
fn ranks_agree_with_the_converged_solver_on_a_periodic_mesh_through_opencl() {
    let flags = [POCL, ITERATIVE, &["--set", "space.order=1", "--set", "time.end=0.02"]].concat();
    assert_ranks_agree(&periodic([30, 15], PERIODIC), "mesh.msh", &flags, INNER_TOLERANCE);
}

#[test]
fn ranks_agree_with_scalars_and_a_set_flow_rate() {
    let more = "[drive]\nflow-rate = '1 + 2*t'\n[scalar.T]\ndiffusivity = 0.02\ninitial = 'y + 0.3*sin(pi*x)'\nbuoyancy = [0, 2]\n\
                [scalar.c]\ndiffusivity = 0.01\ninitial = 'cos(pi*x)'\n";
    let flags = [
        CPU,
        ITERATIVE,
        &["--set=boundary.top.T=1", "--set=boundary.bottom.c={ flux = 0.1 }", "--inner-tol=1e-11"],
    ]
    .concat();
    assert_ranks_agree(
        &periodic([12, 7], &format!("{PERIODIC}{more}")),
        "mesh.msh",
        &flags,
        INNER_TOLERANCE,
    );
}

#[test]
fn ranks_agree_with_a_body_on_springs() {
    let case = format!(
        "{POISEUILLE}[motion]\nx = '0.1*(1 - cos(3*t))'\ny = {{ mass = 0.1, stiffness = 20, start = 0.05 }}\n\
         angle = {{ mass = 0.3, stiffness = 50, start = 2 }}\n[probes.one]\npoints = [[1, 0.5]]"
    );
    let flags = [CPU, ITERATIVE, &["--set=space.order=2", "--inner-tol=1e-12"]].concat();
    assert_ranks_agree(&channel("case.toml", &case), "channel.msh", &flags, INNER_TOLERANCE);
}

#[test]
fn ranks_agree_round_an_axis() {
    let axis = [
        "--set=mesh.axisymmetric=true",
        "--set=boundary.bottom={ type = 'axis' }",
        "--inner-tol=1e-11",
    ];
    assert_ranks_agree(
        &periodic([12, 7], &PERIODIC.replacen("type = \"wall\"\nu = 1\n", "", 1)),
        "mesh.msh",
        &[CPU, ITERATIVE, &axis].concat(),
        INNER_TOLERANCE,
    );
}

#[test]
fn ranks_agree_with_adaptive_steps_and_an_outlet() {
    let case = POISEUILLE.replace("step = 0.1", "");
    let changes = [
        "--set=space.order=2",
        "--set=time.end=2",
        "--set=initial.v=0.1*y*(1-y)",
        "--inner-tol=1e-11",
    ];
    let flags = [CPU, ITERATIVE, &changes].concat();
    assert_ranks_agree(&channel("case.toml", &case), "channel.msh", &flags, INNER_TOLERANCE);
}

#[test]
fn ranks_agree_with_several_threads_per_rank() {
    let folder = periodic([30, 15], &format!("{PERIODIC}{MULTIGRID}"));
    let arguments = |threads, name| ["run", "-bcpu", threads, "mesh.msh", "case.toml", "-o", name];
    folder.solver(arguments("--threads=1", "1")).succeeds();
    ranks(&folder, 2, &arguments("--threads=2", "2")).succeeds();
    assert_agree(&folder, ["2", "1"], ROUND_OFF);
}

#[test]
fn a_checkpoint_of_three_ranks_resumes_on_one_and_the_other_way_round() {
    for (inner, tolerance) in
        [("inner.solver = 'iterative'\n", INNER_TOLERANCE), (MULTIGRID, ROUND_OFF)]
    {
        let case = if inner == MULTIGRID { [PERIODIC, inner] } else { [inner, PERIODIC] };
        let folder = periodic([6, 3], &case.concat());
        let run = ["run", "-b", "cpu", "--threads", "1", "--set", "time.end=0.08", "--resume"];
        let files = ["--set", "output.fields-every=0.02", "mesh.msh", "case.toml"];
        let line = |more: &[&'static str]| [&run[..], &files, more].concat();
        folder.solver(line(&["-o", "whole"])).succeeds();
        // A wall time would not do: on a busy machine it drops a step of three ranks.
        let until = |end| line(&["-o", "pieces", "--set", end]);
        ranks(&folder, 3, &until("time.end=0.02")).succeeds();
        folder.solver(until("time.end=0.04")).succeeds().says("checkpoint-step-1.pyfrs at t");
        ranks(&folder, 3, &until("time.end=0.06")).succeeds().says("checkpoint-step-2.pyfrs at t");
        folder.solver(line(&["-o", "pieces"])).succeeds().says("checkpoint-step-3.pyfrs at t");
        assert_agree(&folder, ["pieces", "whole"], tolerance);
    }
}

/// Unlike PoCL, Oclgrind gets a GPU's work-groups, with many elements in each.
#[test]
#[ignore = "long"]
fn ranks_agree_under_oclgrind_and_it_finds_no_fault() {
    let folder = periodic([4, 2], PERIODIC);
    let run = "run --set=space.order=1 --set=time.end=0.02 --set=time.scheme=backward-euler \
               --set=inner.solver=iterative --set=pseudo-time.max-iterations=1 \
               --inner-tol=1e-3 mesh.msh case.toml -o";
    let arguments = |more: &'static str| run.split(' ').chain(more.split(' ')).collect::<Vec<_>>();
    folder.solver(arguments("1 -b cpu")).succeeds();
    let preludes = [0, 1].map(|rank| {
        format!(
            "export OPENCL_DYLIB_PATH=/usr/lib/oclgrind/liboclgrind-rt.so SOLVER_CACHE=
             exec oclgrind --build-options -Drestrict= --data-races --num-threads 1 --log log-{rank} \"$0\" \"$@\""
        )
    });
    let preludes = preludes.each_ref().map(String::as_str);
    ranks_with_preludes(&folder, &preludes, &arguments("2 -b opencl"))
        .succeeds()
        .says("on Oclgrind");
    assert_eq!([folder.read("log-0"), folder.read("log-1")], ["", ""]);
    assert_agree(&folder, ["2", "1"], INNER_TOLERANCE);
}

#[test]
fn each_rank_on_a_node_takes_the_next_device() {
    let folder = channel("case.toml", PULSATING);
    // The bad initial value ends the run once the devices are open, before any kernel is built.
    let arguments =
        [&["run", "channel.msh", "case.toml", "--set=initial.u=log(-x)"], POCL].concat();
    let two_devices = "export POCL_DEVICES='basic pthread'";
    let outcome = ranks_with_preludes(&folder, &[two_devices; 3], &arguments).exits(BAD_INPUT);
    outcome.says("2 ranks on ").says("1 rank on ");
}
