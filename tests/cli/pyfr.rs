//! Job scripts that were written for PyFR.

use crate::short_run::{self, LAST_SNAPSHOT, solver};
use crate::support::status::BAD_INPUT;

#[test]
fn a_script_for_pyfr_3_runs_unchanged() {
    let folder = short_run::folder();
    for line in [
        "import -t gmsh -l 1e-6 channel.msh channel.pyfrm",
        "partition add -e balanced --popt ufactor:10 channel.pyfrm 1 serial",
        "-v -p run -b openmp -P serial channel.pyfrm case.ini",
        "--progress restart --backend openmp channel.pyfrm flow-0.1.pyfrs",
        "-p export volume -p double --eopt order:2 channel.pyfrm flow-0.2.pyfrs flow.vtu",
    ] {
        solver(&folder, line, &[]).succeeds();
    }
    assert!(folder.path("flow.vtu").exists());
}

#[test]
fn a_script_for_pyfr_1_runs_unchanged() {
    let folder = short_run::folder();
    solver(&folder, "import channel.msh channel.pyfrm", &[]).succeeds();
    solver(&folder, "partition 1 channel.pyfrm .", &[]).succeeds().says("needs no partitioning");
    let run = "run -b openmp -p channel.pyfrm case.ini";
    solver(&folder, run, &[]).succeeds().says("-b openmp means -b cpu");
    let restart = "restart -b openmp -p -o again channel.pyfrm flow-0.1.pyfrs case.ini";
    solver(&folder, restart, &[]).succeeds();
    solver(&folder, &format!("compare {LAST_SNAPSHOT} again/{LAST_SNAPSHOT}"), &[]).succeeds();
    solver(&folder, &format!("export channel.pyfrm {LAST_SNAPSHOT} flow.vtu -d 4 -g"), &[])
        .succeeds();
}

#[test]
fn the_other_commands_say_that_they_are_not_supported() {
    let folder = short_run::folder();
    for (name, rest) in [
        ("sampler", "sample -p points.csv mesh soln"),
        ("tavg", "merge a b out"),
        ("region", "--help"),
        ("export stl", "mesh soln out.vtu name"),
    ] {
        let outcome = solver(&folder, &format!("{name} {rest}"), &[]);
        outcome.exits(BAD_INPUT).says(&format!("`{name}` is not supported"));
    }
}
