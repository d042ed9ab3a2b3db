//! A batch job that is stopped, and resumed by the same command line.

use crate::cases::{PULSATING, adaptive, assert_same_results, channel, run};
use crate::kills::assert_survives_kills;
use crate::support::status::{BAD_INPUT, STOPPED};
use crate::support::{BACKENDS, Folder};

/// The number of steps of [`PULSATING`].
const STEPS: u64 = 24;

fn checkpoints(folder: &Folder) -> Vec<String> {
    folder.list(".", ".pyfrs").into_iter().filter(|name| name.starts_with("checkpoint")).collect()
}

#[test]
fn a_signal_stops_the_run_after_its_step() {
    // Both backends are tested, as PoCL's compiler installs signal handlers of its own.
    let with_each_signal = |backend| ["TERM", "INT", "USR1"].map(|signal| (signal, backend));
    for (signal, backend) in BACKENDS.into_iter().flat_map(with_each_signal) {
        // `command` goes into `[averages.mean]`, so it signals the run after the first average.
        let case = format!(
            "{PULSATING}command = ['sh', '-c', 'test -e sent || (kill -{signal} $PPID; sleep 0.5); : > sent']\n"
        );
        let [uninterrupted, stopped] = [(); 2].map(|()| channel("case.toml", &case));
        uninterrupted.write("sent", "");
        let arguments = [&["run", "--resume", "channel.msh", "case.toml"], backend].concat();
        uninterrupted.solver(&arguments).succeeds();
        stopped.solver(&arguments).exits(STOPPED).says("stopped at t = 0.6");
        assert_eq!(stopped.json("summary.json")["status"], "stopped");
        assert_eq!(checkpoints(&stopped), ["checkpoint-step-12.pyfrs"]);
        stopped.solver(&arguments).succeeds().says("checkpoint-step-12.pyfrs at t = 0.6");
        assert_same_results(&stopped, &uninterrupted);
    }
}

#[test]
fn a_wall_time_of_zero_allows_one_step_each_time_the_run_starts() {
    let [uninterrupted, stopped] = [(); 2].map(|()| channel("case.toml", PULSATING));
    run(&uninterrupted, "case.toml", &[]).succeeds();
    assert!(checkpoints(&uninterrupted).is_empty());
    let flags = ["--resume", "--wall-time", "0:00:00"];
    for _ in 1..STEPS {
        run(&stopped, "case.toml", &flags).exits(STOPPED);
    }
    // The second time, there is nothing left to do.
    for _ in 0..2 {
        run(&stopped, "case.toml", &flags).succeeds();
        assert_same_results(&stopped, &uninterrupted);
    }
    assert_eq!(checkpoints(&stopped), ["checkpoint-step-23.pyfrs", "checkpoint-step-24.pyfrs"]);
    assert!(!stopped.path("previous-1").exists());
}

#[test]
fn a_damaged_checkpoint_is_skipped_for_the_previous_one() {
    let [uninterrupted, stopped] = [(); 2].map(|()| channel("case.toml", PULSATING));
    run(&uninterrupted, "case.toml", &[]).succeeds();
    for _ in 0..2 {
        run(&stopped, "case.toml", &["--resume", "--wall-time", "0s"]).exits(STOPPED);
    }
    stopped.write("checkpoint-step-2.pyfrs", "cut short");
    run(&stopped, "case.toml", &["--resume"]).succeeds().says("checkpoint-step-1.pyfrs at t");
    assert_same_results(&stopped, &uninterrupted);
}

#[test]
fn a_fresh_run_leaves_no_earlier_checkpoint_to_resume() {
    let folder = channel("case.toml", PULSATING);
    run(&folder, "case.toml", &["--wall-time", "0s"]).exits(STOPPED);
    run(&folder, "case.toml", &[]).succeeds();
    assert!(
        checkpoints(&folder).is_empty()
            && folder.path("previous-1/checkpoint-step-1.pyfrs").exists()
    );
}

#[test]
fn a_killed_run_resumes_and_gives_the_same_results() {
    let (kills, seed) = (10, 1);
    assert_survives_kills(PULSATING, kills, seed);
    assert_survives_kills(&adaptive(), kills, seed + 1);
}

#[test]
fn a_resumed_run_still_counts_its_unconverged_steps() {
    let folder = channel("case.toml", PULSATING);
    run(&folder, "case.toml", &["--resume", "--wall-time", "0:00:00"]).exits(STOPPED);
    for _ in 0..2 {
        run(&folder, "case.toml", &["--resume"]).succeeds().says("not converged");
        assert_eq!(folder.json("summary.json")["unconverged_steps"], STEPS);
    }
}

#[test]
fn a_checkpoint_of_another_flow_is_not_resumed() {
    let folder = channel("case.toml", PULSATING);
    run(&folder, "case.toml", &["--resume"]).succeeds();
    let flow_changes = ["fluid.viscosity=0.04", "space.order=3", "boundary.top.u=1", "source.u=1"];
    for change in flow_changes.into_iter().chain(["mesh.scale=1.01", "initial.snapshot=a.pyfrs"]) {
        run(&folder, "case.toml", &["--resume", "--set", change])
            .exits(BAD_INPUT)
            .says("another case");
    }
    run(&folder, "case.toml", &["--resume", "--set", "time.end=1.3"]).succeeds().says("2 steps");
}
