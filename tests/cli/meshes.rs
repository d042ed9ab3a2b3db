//! Meshes and files that are exchanged with other programs.

use std::process::Command;

use crate::short_run::{self, solver};
use crate::support::status::BAD_INPUT;
use crate::support::{Folder, Outcome, SOLVER, repository};

/// Poiseuille flow in the channel, whose walls are in no group.
const CASE: &str = r#"
fluid.viscosity = 0.125
space.order = 4
time = { end = 0.02, step = 0.01 }
initial = { p = "2 - x", u = "4*y*(1 - y)" }
boundary.inlet = { type = "inflow", u = "4*y*(1 - y)" }
boundary.outlet = { type = "outflow" }
boundary.default = { type = "wall" }
forces.default = { length = 1, speed = 1 }
[flow-rates]
"#;

/// The Python into which `scripts/test` installs meshio.
fn python(folder: &Folder) -> Command {
    let mut command = Command::new(repository(".tools/venv/bin/python"));
    command.current_dir(folder.path("."));
    command
}

/// A folder with [`CASE`], and the channel without the groups of its walls as `rim.msh`.
fn folder() -> Folder {
    let folder = short_run::folder();
    let mut mesh = folder.read("channel.msh").replace("5\n1 1 \"bottom\"\n1 2 \"Top\"\n", "3\n");
    // A quadratic line (type 8) with its two tags becomes one without tags.
    for tags in [" 8 2 1 1 ", " 8 2 2 2 "] {
        mesh = mesh.replace(tags, " 8 0 ");
    }
    folder.write("rim.msh", mesh);
    folder.write("case.toml", CASE);
    folder
}

/// The walls bear the pressure drop of 2.
#[track_caller]
fn assert_poiseuille_drag(folder: &Folder, summary: &str) {
    let drag = folder.json(summary)["forces"]["default"]["cd"].as_f64().unwrap();
    assert!((drag - 4.0).abs() < 1e-6, "{drag}");
}

#[test]
fn edges_in_no_group_serve_as_any_boundary_does() {
    let folder = folder();
    solver(&folder, "run -b cpu -o a rim.msh case.toml", &[]).succeeds().says("8 edges");
    assert_poiseuille_drag(&folder, "a/summary.json");
    assert!(folder.read("a/flow-rates.csv").contains("rate_default"));

    solver(&folder, "import rim.msh rim.pyfrm", &[]).succeeds().says("`default`");
    for mesh in ["rim.msh", "rim.pyfrm"] {
        let restart = format!("restart -b cpu -o {mesh}.out --set time.end=0.04 {mesh}");
        solver(&folder, &format!("{restart} a/fields-0000.pyfrs"), &[]).succeeds();
        assert_poiseuille_drag(&folder, &format!("{mesh}.out/summary.json"));
        let export = format!("export boundary {mesh} a/fields-0000.pyfrs wall.vtu default");
        solver(&folder, &export, &[]).succeeds();
    }
    solver(&folder, "check rim.msh case.ini", &[]).exits(BAD_INPUT).says("[boundary.default]");
    solver(&folder, "check channel.msh case.toml", &[]).exits(BAD_INPUT).says("only for the edges");
}

#[test]
fn another_format_is_refused_with_the_way_to_convert_it() {
    let folder = folder();
    folder.write("mesh.su2", "NDIME= 2\nNELEM= 1\n5 0 1 2 0\n");
    solver(&folder, "check mesh.su2", &[]).exits(BAD_INPUT).says("SU2").says("Mesh.read");
}

#[test]
fn meshio_reads_each_kind_of_vtu_file() {
    let script = repository("scripts/check_vtu.py");
    Outcome::of(python(&Folder::new()).arg(script).arg(SOLVER)).succeeds().prints("43 files");
}

#[test]
fn small_mistakes_are_named_with_their_remedy() {
    let folder = folder();
    let many = format!("probes.a.points = [{}]", "[3, 0], ".repeat(52));
    let mistakes: [(&str, &[&str]); 6] = [
        (
            "probes.a.points = [[3, 0.5]]\nprobes.b.points = [[1, 0.5], [1, -1e-2]]",
            &["2 probes lie outside", "point 1 of `a`, (3, 0.5)", "point 2 of `b`", "at (1, 0)"],
        ),
        (&many, &["point 50 of", "and 2 more"]),
        ("constants.a = .01", &["case.toml:1:", "write `0.01`"]),
        ("constants = { a = 1.5, b = \"1. + .5\", c = 100. }", &["write `100.0`"]),
        ("probes.a.points = [\n[1, -.5e-1]]", &["case.toml:2:", "write `-0.5e-1`"]),
        ("integrals.a = { values.p = \"p\", region = \"inlet\" }", &["cannot take a boundary"]),
    ];
    for (lines, parts) in mistakes {
        folder.write("case.toml", format!("{lines}{CASE}"));
        let outcome = solver(&folder, "check rim.msh case.toml", &[]).exits(BAD_INPUT);
        parts.iter().fold(outcome, |outcome, part| outcome.says(part));
    }
    folder.write("forces.csv", "t,cd\n0,1\n");
    solver(&folder, "plot forces.csv", &[]).exits(BAD_INPUT).says("draws snapshots (.pyfrs)");
}

#[test]
fn the_mesh_settles_which_spelling_of_a_boundary_is_blamed() {
    let folder = folder();
    for (right, wrong, line) in
        [("boundary.default", "boundary.defalt", 8), ("forces.default", "forces.defalt", 9)]
    {
        folder.write("case.toml", CASE.replace(right, wrong));
        let outcome = solver(&folder, "run -b cpu rim.msh case.toml", &[]).exits(BAD_INPUT);
        outcome.says(&format!("case.toml:{line}:")).says("did you mean `default`?");
    }
}
