//! The results and exit statuses of each command.

use std::fs::{self, File};

use solver_core::mesh::{Grid, Sides, Tiling};
use solver_io::mesh::MeshFile;

use crate::short_run::{self, LAST_SNAPSHOT, run, solver};
use crate::support::status::{BAD_INPUT, DIFFERENT, FAILED};
use crate::support::{Folder, Outcome, repository};

#[test]
fn help_and_version_succeed_and_a_usage_error_does_not() {
    let folder = Folder::new();
    solver(&folder, "", &[]).succeeds().prints("Exit statuses");
    solver(&folder, "-V", &[]).succeeds().prints(concat!("solver ", env!("CARGO_PKG_VERSION")));
    solver(&folder, "restrat", &[]).exits(BAD_INPUT).says("'restart'");
    solver(&folder, "run -b metal a b", &[]).exits(BAD_INPUT).says("cpu, opencl");
}

#[test]
fn each_example_passes_its_check_in_an_empty_folder() {
    let listing = solver(&Folder::new(), "example", &[]).succeeds().prints("cylinder").stdout;
    for name in listing.lines().map(|line| line.split(' ').next().unwrap()) {
        let folder = Folder::new();
        let advice =
            solver(&folder, &format!("example {name} -o new/place"), &[]).succeeds().stderr;
        let files = &advice[advice.rfind("solver ").unwrap()..];
        let files = &files[files.find("new/place").unwrap()..];
        solver(&folder, &format!("check {files}"), &[]).succeeds().prints("Reynolds number");
    }
}

#[test]
fn an_example_never_replaces_a_file_that_differs() {
    let folder = Folder::new();
    solver(&folder, "example cylinder", &[]).succeeds();
    solver(&folder, "example cylinder", &[]).succeeds();
    let case = fs::read_to_string(repository("configs/cylinder.toml")).unwrap();
    assert_eq!(folder.read("cylinder.toml"), case);
    folder.write("cylinder.toml", "mine");
    fs::remove_file(folder.path("cylinder.msh")).unwrap();
    solver(&folder, "example cylinder", &[]).exits(BAD_INPUT).says("cylinder.toml exists");
    assert_eq!(folder.list(".", ""), ["cylinder.geo", "cylinder.toml"]);
    assert_eq!(folder.read("cylinder.toml"), "mine");
}

#[test]
fn check_describes_a_case_and_writes_nothing() {
    let folder = short_run::folder();
    let before = folder.list(".", "");
    let mesh = solver(&folder, "check channel.msh", &[]).succeeds();
    mesh.prints("8 triangles and 4 quadrilaterals; 0 curved")
        .prints("inlet: 2 edges")
        .prints("x = 0 to 2, y = 0 to 1")
        .prints("0.816 (1 is best)");
    let case = solver(&folder, "check channel.msh case.ini --set solver.order=3", &[]).succeeds();
    case.prints("order 3").prints("solution points  144").prints("memory");
    assert_eq!(folder.list(".", ""), before);

    solver(&folder, "example cylinder", &[]).succeeds();
    let cylinder = "check cylinder.msh cylinder.toml";
    solver(&folder, cylinder, &[]).succeeds().prints("Reynolds number  200,");
    solver(&folder, &format!("{cylinder} --set time.scheme=sdirk43"), &[]).succeeds();
    let probe_in_body = format!("{cylinder} --set probes.wake.points=[[0.0,0.0]]");
    solver(&folder, &probe_in_body, &[]).exits(BAD_INPUT).says("lies outside");
    solver(&folder, "check channel.msh cylinder.toml", &[])
        .exits(BAD_INPUT)
        .says("bottom")
        .says("wall");
}

#[test]
fn a_converted_case_gives_the_same_result() {
    let folder = short_run::folder();
    folder.write("case.toml", solver(&folder, "convert case.ini", &[]).succeeds().stdout);
    run(&folder, "-b cpu -o ini", &[]).succeeds();
    solver(&folder, "run -b cpu -o toml channel.msh case.toml", &[]).succeeds();
    solver(&folder, &format!("compare ini/{LAST_SNAPSHOT} toml/{LAST_SNAPSHOT}"), &[]).succeeds();
}

#[test]
fn flags_override_the_case_and_compare_detects_the_change() {
    let folder = short_run::folder();
    run(&folder, "-b cpu", &[]).succeeds().says("double precision, pseudo-time inner solver");
    let compare = |tolerance| {
        solver(
            &folder,
            &format!("compare {LAST_SNAPSHOT} b/{LAST_SNAPSHOT} --tol {tolerance}"),
            &[],
        )
    };
    run(&folder, "-b cpu -o b --precision single", &[]).succeeds().says("single precision");
    compare("1e-12").exits(DIFFERENT).prints("u  ").says("more than 1e-12");
    compare("1e-5").succeeds();
    compare("nan").exits(BAD_INPUT);
    run(&folder, "-b cpu -o b --set constants.nu=0.2", &[]).succeeds();
    compare("1e-5").exits(DIFFERENT);
    solver(&folder, &format!("compare {LAST_SNAPSHOT} flow-0.1.pyfrs"), &[])
        .exits(DIFFERENT)
        .says("t = 0.1");
    let converted = solver(&folder, "convert case.ini --inner converged --inner-tol 1e-7", &[]);
    converted.succeeds().prints("1e-7");
    // The pseudo-time solver has no steady mode, so `time.steady` needs `--inner converged`.
    solver(&folder, "convert case.ini --set time.steady=true", &[]).exits(BAD_INPUT);
    let steady = solver(&folder, "convert case.ini --set time.steady=true --inner Converged", &[]);
    steady.succeeds().prints("steady = true");
}

#[test]
fn a_case_starts_from_the_snapshot_of_another_mesh() {
    let folder = short_run::folder();
    run(&folder, "-b cpu -o first --set soln-ics.v=0.25", &[]).succeeds();
    let sides = [Sides::Named("inlet", "outlet"), Sides::Named("bottom", "top")];
    let grid = Grid { cells: [6, 3], tiling: Tiling::Mixed, geometry_order: 1, sides };
    let fine = MeshFile::new(grid.mesh(|[a, b]| [2.0 * a, b]).unwrap());
    fine.write_pyfrm(&folder.path("fine.pyfrm")).unwrap();
    let case = solver(&folder, "convert case.ini", &[]).succeeds().stdout;
    folder.write("case.toml", case + "\n[probes.one]\npoints = [[0.7, 0.4]]\n");
    let line = "run -b cpu fine.pyfrm case.toml --set initial.snapshot=first/flow-0.0.pyfrs";
    solver(&folder, line, &[]).succeeds();
    let probes = folder.read("probes-one.csv");
    let v: f64 = probes.lines().nth(1).unwrap().rsplit(',').next().unwrap().parse().unwrap();
    assert!((v - 0.25).abs() < 1e-12, "{probes}");
}

#[test]
fn bad_input_is_named_in_the_error_and_writes_nothing() {
    let folder = short_run::folder();
    run(&folder, "-b cpu -o first", &[]).succeeds();
    let before = folder.list(".", "");
    for (line, cause) in [
        ("run absent.msh case.ini", "absent.msh"),
        ("run channel.msh absent.toml", "absent.toml"),
        ("run case.ini channel.msh", "channel.msh"),
        ("run channel.msh case.ini --set solver.order=14", "order"),
        ("run channel.msh case.ini --inner-tol -1", "--inner-tol"),
        ("run channel.msh case.ini --wall-time 90", "90m"),
        ("restart channel.msh case.ini", "case.ini"),
        ("restart channel.msh first/flow-0.2.pyfrs --set solver-time-integrator.tend=0.1", "past"),
        ("import case.ini out.pyfrm", "case.ini"),
        ("compare first/flow-0.2.pyfrs channel.msh", "channel.msh"),
    ] {
        solver(&folder, line, &[]).exits(BAD_INPUT).says("error: ").says(cause);
    }
    assert_eq!(folder.list(".", ""), before);
}

#[test]
fn a_write_error_fails_the_command_but_a_closed_pipe_does_not() {
    let folder = short_run::folder();
    solver(&folder, "import channel.msh case.ini/out.pyfrm", &[]).exits(FAILED).says("out.pyfrm");
    let mut convert = folder.command();
    convert.args(["convert", "case.ini"]);
    let full = File::options().write(true).open("/dev/full").unwrap();
    Outcome::of(convert.stdout(full)).exits(FAILED).says("standard output");
    let (_, closed) = std::io::pipe().unwrap();
    Outcome::of(convert.stdout(closed)).succeeds();
}
