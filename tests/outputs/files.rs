//! Which files a run writes, and what happens to an earlier run's files.

use std::process::{Command, Stdio};

use crate::cases::{POISEUILLE, channel, run, times};
use crate::support::{Outcome, SOLVER};

fn channel_with(outputs: &str) -> crate::support::Folder {
    channel("case.toml", &[POISEUILLE, outputs].concat())
}

#[test]
fn the_summary_has_its_keys() {
    let folder = channel_with("");
    run(&folder, "case.toml", &["-o", "new/results"]).succeeds().says("finished at t = 0.3");
    let summary = folder.json("new/results/summary.json");
    let expected = serde_json::json!({
        "format_version": 1, "status": "finished", "backend": "cpu", "steps": 3, "time": 0.3,
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&summary[key], value));
    for key in ["residual_evaluations", "setup_seconds", "stepping_seconds"] {
        assert!(summary[key].as_f64().is_some_and(|value| value > 0.0), "{key}: {summary}");
    }
    assert!(summary["device"].is_string());
    for key in ["cd", "cl", "cd_mean", "cd_max", "cl_max", "cl_rms", "strouhal", "settled"] {
        assert!(summary["forces"]["bottom"].get(key).is_some(), "{key}: {summary}");
    }
}

#[test]
fn the_index_lists_each_vtu_file_with_its_time() {
    let folder = channel_with("[snapshots.a]\nevery = 0.2\nname = 'a&b-{t:.1f}'\nfolder = 'out'\n");
    run(&folder, "case.toml", &[]).succeeds();
    assert_eq!(folder.list("out", ".vtu"), ["a&b-0.0.vtu", "a&b-0.2.vtu", "a&b-0.3.vtu"]);
    let index = folder.read("out/a&b.pvd");
    assert_eq!(index.matches("<DataSet").count(), 3, "{index}");
    assert!(index.contains("timestep=\"0.2\"") && index.contains("a&#38;b-0.2.vtu"), "{index}");
}

#[test]
fn a_fresh_run_moves_earlier_results_aside() {
    let folder = channel_with("[snapshots.a]\nevery = 0.1\nname = 'a-{t:.1f}'\n");
    folder.write("notes.csv", "mine");
    run(&folder, "case.toml", &[]).succeeds();
    let (mut first_run_files, forces) = (folder.list(".", ""), folder.read("forces-bottom.csv"));
    run(&folder, "case.toml", &["--set", "time.end=0.1"]).succeeds().says("previous-1/");
    first_run_files.retain(|name| {
        !["case.toml", "channel.msh", "notes.csv", ".solver.lock"].contains(&&**name)
    });
    assert_eq!(folder.list("previous-1", ""), first_run_files);
    assert_eq!(folder.read("previous-1/forces-bottom.csv"), forces);
    assert_eq!(times(&folder, "forces-bottom.csv"), ["0.1"]);
    assert!(!folder.path("a-0.2.pyfrs").exists() && folder.path("channel.pyfrm").exists());

    run(&folder, "case.toml", &[]).succeeds().says("previous-2/");
    run(&folder, "case.toml", &["--overwrite", "--set", "time.end=0.2"]).succeeds();
    assert!(!folder.path("previous-3").exists());
    assert_eq!(times(&folder, "forces-bottom.csv"), ["0.1", "0.2"]);
}

#[test]
fn a_mesh_that_was_given_as_pyfrm_is_not_written_again() {
    let folder = channel_with("");
    folder.solver(["import", "channel.msh", "given.pyfrm"]).succeeds();
    folder.solver(["run", "-b", "cpu", "-o", "out", "given.pyfrm", "case.toml"]).succeeds();
    assert!(folder.list("out", ".pyfrm").is_empty());
}

#[test]
fn names_that_collide_are_reported() {
    let folder = channel_with("[snapshots.a]\nevery = 0.1\nname = 'a-{t:.0f}'\n");
    run(&folder, "case.toml", &[]).succeeds().says("a-0.pyfrs is written again");
}

#[test]
fn the_command_runs_after_each_file() {
    for wait in [true, false] {
        let folder = channel_with(&format!(
            "[snapshots.a]\nevery = 0.2\nwait = {wait}\ncommand = ['sh', '-c', \
             'test -s \"$0\" && test -s \"$1\" && echo $2 >> log', '{{mesh}}', '{{soln}}', '{{t:.2f}}']\n"
        ));
        run(&folder, "case.toml", &["-o", "with space"]).succeeds();
        assert_eq!(folder.read("log"), "0.00\n0.20\n0.30\n");
    }
}

#[test]
fn a_log_gets_plain_lines_and_a_terminal_a_bar() {
    let folder = channel_with("");
    let log = run(&folder, "case.toml", &[]).succeeds().says(" 33%  t = 0.1").says(" left");
    assert!(!log.stderr.contains(['\x1b', '\r']) && log.stdout.is_empty(), "{log:?}");

    let mut script = Command::new("script");
    script.args(["-qec", "\"$SOLVER\" run -b cpu channel.msh case.toml", "/dev/null"]);
    script.env("SOLVER", SOLVER).env("TERM", "xterm").current_dir(folder.path(""));
    Outcome::of(&mut script).succeeds().prints("█").prints("\x1b[").prints("finished at");
}

#[test]
fn a_run_succeeds_with_a_closed_pipe_and_no_home_folder() {
    let (folder, (reader, writer)) = (channel_with(""), std::io::pipe().unwrap());
    drop(reader);
    let mut command = folder.command();
    command.args(["run", "channel.msh", "case.toml"]).env_clear().stdin(Stdio::null());
    assert!(command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().success());
    assert_eq!(folder.json("summary.json")["status"], "finished");
}
