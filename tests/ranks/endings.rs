//! A stop or an error on one rank ends all ranks cleanly, with one message and one status.

use crate::cases::{PULSATING, channel};
use crate::launch::{assert_fails_once, ranks, ranks_with_preludes};
use crate::periodic::{EULER, PERIODIC, periodic};
use crate::support::status::{BAD_INPUT, DIVERGED, FAILED, PANICKED, STOPPED};
use crate::support::trace::{ALL_OBJECT_KINDS, Trace};
use crate::support::{CPU, Folder, Outcome, POCL, SOLVER};

fn run_arguments(flags: &str) -> Vec<&str> {
    let words = ["run", "--threads", "1", "channel.msh", "case.toml"].into_iter();
    words.chain(CPU.iter().copied()).chain(flags.split_whitespace()).collect()
}

#[test]
fn a_signal_to_one_rank_stops_all_ranks() {
    let command = "command = ['sh', '-c', 'kill -TERM $(cat pid)']";
    let folder = channel("case.toml", &format!("{PULSATING}{command}\n"));
    let outcome =
        ranks_with_preludes(&folder, &["", "", "echo $$ > pid"], &run_arguments("")).exits(STOPPED);
    assert_eq!(outcome.stderr.matches("stopped at t").count(), 1, "{}", outcome.stderr);
    assert_eq!(folder.json("summary.json")["status"], "stopped");
    assert!(folder.list(".", ".pyfrs").iter().any(|name| name.starts_with("checkpoint")));
}

#[test]
fn a_command_that_a_run_starts_is_not_taken_for_a_rank() {
    let command = format!("command = ['{SOLVER}', 'compare', '{{soln}}', '{{soln}}']");
    let folder = channel("case.toml", &format!("{PULSATING}{command}\n"));
    ranks(&folder, 2, &run_arguments("--set time.end=0.6")).succeeds().prints("0.000e0");
}

#[test]
fn bad_input_is_reported_once() {
    let folder = channel("case.toml", PULSATING);
    for (count, flags, text) in [
        (3, "--set fluid.viscosty=1", "viscosty"),
        (2, "--set initial.u=sqrt(x-1)", "the initial u is NaN"),
        (2, "--set probes.text.points=[[9,9]]", "1 probe lies outside"),
        (2, "--no-such-flag", "unexpected argument"),
        (2, "--profile", "--profile measures on one"),
        (7, "", "12 elements are too few for 7 MPI ranks"),
    ] {
        assert_fails_once(ranks(&folder, count, &run_arguments(flags)), BAD_INPUT, text);
    }
    assert_fails_once(ranks(&folder, 2, &["devices"]), BAD_INPUT, "commands other than `run`");
}

#[test]
fn an_input_that_one_rank_lacks_names_the_rank() {
    let folder = channel("case.toml", PULSATING);
    let outcome =
        ranks_with_preludes(&folder, &["", "mkdir empty; cd empty", ""], &run_arguments(""));
    assert_fails_once(outcome.says("case.toml"), BAD_INPUT, "rank 1 on ");
}

#[test]
fn a_divergence_saves_the_last_good_state() {
    let folder = channel("case.toml", PULSATING);
    let flags = "--set boundary.inlet.v=0*sqrt(0.11-t)";
    assert_fails_once(ranks(&folder, 3, &run_arguments(flags)), DIVERGED, "v is NaN");
    folder.solver(run_arguments(&format!("{flags} -o serial"))).exits(DIVERGED);
    folder
        .solver(["compare", "last-good.pyfrs", "serial/last-good.pyfrs", "--tol=1e-10"])
        .succeeds();
}

#[test]
fn a_write_error_ends_all_ranks() {
    let folder = channel("case.toml", PULSATING);
    std::fs::create_dir(folder.path("summary.json")).unwrap();
    assert_fails_once(
        ranks(&folder, 2, &run_arguments("--set time.end=0.1")),
        FAILED,
        "summary.json",
    );
}

/// Runs two ranks, injects `fault` into the rank `faulty`, and returns each rank's trace too.
fn run_traced(folder: &Folder, faulty: usize, fault: &str) -> (Outcome, [Trace; 2]) {
    let mut preludes = [0, 1].map(|rank| format!(": > {rank}; export SOLVER_OPENCL_TRACE={rank}"));
    if !fault.is_empty() {
        preludes[faulty] += &format!(" SOLVER_OPENCL_FAULT={fault}");
    }
    let arguments =
        [&["run", "--threads=1", "--overwrite", "mesh.msh", "case.toml"], POCL].concat();
    let outcome = ranks_with_preludes(folder, &preludes.each_ref().map(String::as_str), &arguments);
    (outcome, ["0", "1"].map(|name| Trace::read(&folder.path(name))))
}

#[test]
fn a_device_that_fails_on_one_rank_is_named_and_all_are_released() {
    let folder = periodic([6, 3], &format!("{PERIODIC}{EULER}"));
    // The first run fills the cache of programs, so that later runs all make the same calls.
    let [_, (outcome, traces)] = [(); 2].map(|()| run_traced(&folder, 0, ""));
    outcome.succeeds();
    let [root, other_rank] = traces.each_ref().map(|trace| trace.calls().collect::<Vec<_>>());
    let first = |calls: &[&str], name| calls.iter().position(|&call| call == name).unwrap();
    let launch_near = |calls: &[&str], from| from + first(&calls[from..], "clEnqueueNDRangeKernel");
    for (rank, position) in [
        (1, first(&other_rank, "clCreateBuffer")),
        (1, launch_near(&other_rank, other_rank.len() / 2)),
        (0, launch_near(&root, root.len() / 2)),
        (1, first(&other_rank, "clReleaseContext")),
    ] {
        let (outcome, traces) = run_traced(&folder, rank, &(position + 1).to_string());
        let name = [&root, &other_rank][rank][position];
        let outcome = outcome.says(&format!("error: rank {rank} on "));
        assert_eq!(outcome.stderr.matches(" failed with ").count(), 1, "{}", outcome.stderr);
        assert_fails_once(outcome, FAILED, &format!("{name} failed"));
        assert_eq!(traces[1 - rank].assert_clean_teardown().last(), ALL_OBJECT_KINDS.last());
        assert_eq!(traces[rank].assert_clean_teardown().last(), ALL_OBJECT_KINDS.last());
    }

    let fault = format!("panic:{}", other_rank.len() / 2);
    let (outcome, traces) = run_traced(&folder, 1, &fault);
    outcome.exits(PANICKED);
    assert_eq!(traces[1].assert_clean_teardown(), ALL_OBJECT_KINDS);
}
