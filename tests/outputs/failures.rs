//! Runs that cannot start or cannot continue.

use crate::cases::{POISEUILLE, channel, dataset, ini, run, stats, times};
use crate::support::status::{BAD_INPUT, DIVERGED, FAILED, SUCCESS};
use crate::support::{BACKENDS, SOLVER};

#[test]
fn a_run_that_blows_up_stops_and_keeps_its_last_good_state() {
    // There is no `nancheck`, and the source is NaN from t = 0.25 on.
    let case = ini("[solver-plugin-source]\np = 0\nu = sqrt(0.25 - t)\nv = 0\n");
    for backend in BACKENDS {
        let folder = channel("case.ini", &case);
        let outcome = folder.solver([&["run", "channel.msh", "case.ini"], backend].concat());
        outcome.exits(DIVERGED).says("step 3").says("(x, y)").says("last-good.pyfrs");
        let summary = folder.json("summary.json");
        assert_eq!(
            (summary["status"].as_str(), summary["time"].as_f64()),
            (Some("diverged"), Some(0.2))
        );
        assert_eq!(times(&folder, "forces-bottom.csv"), ["0.1", "0.2"]);
        assert!(stats(&folder, "last-good.pyfrs").contains("tcurr = 0.2\n"));
        assert!(dataset(&folder, "last-good.pyfrs", "soln/p2-tri").iter().all(|x| x.is_finite()));

        let repaired = ["--set", "solver-plugin-source.u=0", "channel.pyfrm", "last-good.pyfrs"];
        folder.solver([&["restart"], backend, &repaired].concat()).succeeds();
        assert_eq!(times(&folder, "forces-bottom.csv").len(), 10);
    }
}

#[test]
fn outputs_outside_the_mesh_are_refused_and_change_no_file() {
    let folder = channel("case.toml", POISEUILLE);
    run(&folder, "case.toml", &[]).succeeds();
    let summary = folder.read("summary.json");
    for (output, message) in [
        ("[probes.a]\npoints = [[1, 0.5], [2.5, 0.5]]", "point 2 of `a`, (2.5, 0.5)"),
        ("[probes.a]\npoints = 'rake'", "no set of points called `rake`"),
        ("[lines.a]\nfrom = [0, 2]\nto = [2, 2]", "no point of the line"),
        ("[snapshots.a]\nregion = 'circle((9, 9), 1)'", "holds no element"),
        (
            "[integrals.a]\nregion = 'circle((9, 9), 1)'\nvalues = { a = 1 }",
            "holds no quadrature point",
        ),
    ] {
        folder.write("bad.toml", [POISEUILLE, output].concat());
        run(&folder, "bad.toml", &[]).exits(BAD_INPUT).says("bad.toml:").says(message);
        assert!(folder.read("summary.json") == summary && !folder.path("previous-1").exists());
        if !output.contains("integrals") {
            folder.solver(["check", "channel.msh", "bad.toml"]).exits(BAD_INPUT).says(message);
        }
    }
}

#[test]
fn a_formula_that_is_not_finite_is_bad_input_and_not_a_divergence() {
    let folder = channel("case.toml", POISEUILLE);
    for (change, message) in [
        ("initial.v=log(x - 1)", "the initial v is NaN at (0."),
        ("boundary.inlet.u=log(y - 0.5)", "the boundary's u is NaN at (0, 0."),
        ("source.v=sqrt(1 - x)", "the source of v is NaN at (1."),
    ] {
        run(&folder, "case.toml", &["--set", change]).exits(BAD_INPUT).says(message);
        folder
            .solver(["check", "channel.msh", "case.toml", "--set", change])
            .exits(BAD_INPUT)
            .says(message);
    }
    run(&folder, "case.toml", &["--set", "boundary.inlet.u=4*y*(1 - y)*sin(t)/t"]).succeeds();
}

#[test]
fn no_output_replaces_an_input() {
    let folder = channel("case.toml", POISEUILLE);
    let mesh = folder.read("channel.msh");
    for file in ["../case.toml", "../channel.msh"] {
        let flags = ["-o", "out", "--overwrite", "--set", &format!("flow-rates.file={file}")];
        run(&folder, "case.toml", &flags).exits(BAD_INPUT).says("would replace it");
    }
    assert!(folder.read("case.toml") == POISEUILLE && folder.read("channel.msh") == mesh);
}

#[test]
fn an_unwritable_folder_is_reported_before_the_first_step() {
    let folder = channel("case.toml", &[POISEUILLE, "[snapshots.a]\nfolder = 'file/a'\n"].concat());
    folder.write("file", "");
    for flags in [&["-o", "file/out"][..], &[]] {
        run(&folder, "case.toml", flags).exits(FAILED).says("cannot write file/");
        assert!(folder.list(".", ".csv").is_empty());
    }
}

#[test]
fn a_full_disk_fails_the_run_and_the_other_files_are_still_written() {
    let probe = "[probes.a]\npoints = [[1, 0.5]]\nheader = false\n";
    let folder = channel("case.toml", &[POISEUILLE, probe].concat());
    std::os::unix::fs::symlink("/dev/full", folder.path("probes-a.csv")).unwrap();
    run(&folder, "case.toml", &[]).exits(FAILED).says("cannot write probes-a.csv: No space left");
    let summary = folder.json("summary.json");
    assert_eq!(summary["status"], "failed");
    assert_eq!(summary["steps"], times(&folder, "forces-bottom.csv").len());
}

#[test]
fn only_a_failed_blocking_command_stops_the_run() {
    for (program, wait, status) in
        [("false", true, FAILED), ("./missing", true, FAILED), ("false", false, SUCCESS)]
    {
        let series =
            format!("[snapshots.a]\nevery = 0.1\ncommand = ['{program}']\nwait = {wait}\n");
        let folder = channel("case.toml", &[POISEUILLE, &series].concat());
        run(&folder, "case.toml", &[])
            .exits(status)
            .says(&format!("the command `{program}` failed"));
        assert_eq!(folder.json("summary.json")["status"], if wait { "failed" } else { "finished" });
    }
}

#[test]
fn two_live_runs_cannot_share_a_folder() {
    let second = format!("['{SOLVER}', 'run', '-b', 'cpu', 'channel.msh', 'second.toml']");
    let series = format!("[snapshots.a]\nwait = false\ncommand = {second}\n");
    let folder = channel("case.toml", &[POISEUILLE, &series].concat());
    folder.write("second.toml", POISEUILLE);
    run(&folder, "case.toml", &[])
        .succeeds()
        .says("another run is writing")
        .says(&format!("exit status: {FAILED}"));
    run(&folder, "second.toml", &[]).succeeds();
}
