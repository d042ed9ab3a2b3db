//! `--resume` after the case, the mesh or the results have changed.

use std::collections::BTreeMap;

use crate::cases::{PULSATING, assert_same_results, channel, grid, ini, run, times};
use crate::support::status::{BAD_INPUT, STOPPED};
use crate::support::{Folder, Outcome};

/// A case with a value for nearly every key.
const FULL: &str = r#"
constants = { A = 0.5, B = 2 }
mesh.scale = 1
fluid = { viscosity = 0.05, compressibility = 3 }
scales = { speed = 1, length = 1 }
space = { order = 2, bias = 0.5, penalty = 0.1, anti-alias = "both" }
time = { start = 0, end = 0.2, step = 0.05, scheme = "sdirk33" }
initial = { p = 0, u = "4*y*(1 - y)", v = 0 }
source = { u = "A*y", v = 0 }
filter = { strength = 1, power = 8, cutoff = 2, every-steps = 2 }
boundary.inlet = { type = "inflow", u = "4*y*(1 - y)*(1 + A*sin(9*t))", v = 0 }
boundary.outlet = { type = "far-field", p = 0, u = 0.7, v = 0 }
boundary.bottom = { type = "wall", u = 0 }
boundary.top.type = "wall"
output.fields-every = 0.1
forces.a = { boundaries = ["bottom"], length = 1, speed = 1, centre = [0, 0] }
pyfr-forces.a = { boundary = "top", centre = [0, 0], header = false }
probes.a = { points = [[0.4, 0.3]] }
residuals.a.norm = 2
iterations.a = {}
integrals.a = { values = { e = "B*u*u" }, region = "box((0, 0), (1, 1))" }
flow-rates = {}
exact.u = "4*y*(1 - y)"
distributions.a = { boundaries = ["bottom"], speed = 1 }
lines.a = { from = [1, 0], to = [1, 1], points = 3 }
averages.a = { means = { u = "u" }, region = "box((0.1, 0.1), (0.4, 0.4))", precision = "double" }
"#;

const REFUSED: &str = "constants.A=1 mesh.scale=1.01 fluid.viscosity=0.06 fluid.compressibility=4 \
    scales.speed=2 scales.length=2 space.order=3 space.bias=0 space.penalty=0.2 \
    space.anti-alias=none space.triangle.points=alpha-opt space.triangle.rule=9 \
    space.quadrilateral.points=gauss-legendre-lobatto space.quadrilateral.rule=9 \
    space.face.points=gauss-legendre-lobatto space.face.rule=9 time.end=0.1 initial.p=1 initial.u=1 \
    initial.v=1 initial.kick.v=1 initial.snapshot=a.pyfrs source.p=1 source.u=1 source.v=1 \
    filter.strength=2 filter.power=4 filter.cutoff=1 filter.every-steps=1 boundary.inlet.u=1 \
    boundary.inlet.v=1 boundary.inlet.type=fixed-velocity boundary.outlet.p=1 boundary.outlet.u=1 \
    boundary.outlet.compressibility=9 boundary.outlet.iterations=3 boundary.outlet.sharp=true \
    boundary.bottom.u=1 boundary.top.type=slip motion={y=0.1}";

/// Changes of the way in which the flow is solved, after which all tables but `iterations` go on.
const NUMERICS: &str = "time.step=0.025 time.scheme=sdirk43 time.start=0.05 time.tolerance=1e-3 \
    time.stop=settled inner.method=pseudo-time inner.solver=iterative inner.tolerance=1e-9 \
    pseudo-time.max-iterations=9 backend.precision=single initial.rule=8";

/// Changes of outputs alone.
const OUTPUTS: &str = "constants.B=3 output.fields-every=0.15 output.vtu=false \
    output.force-formula=pyfr forces.a.boundaries=['top'] forces.a.boundaries=['top','bottom'] \
    forces.a.length=2 forces.a.speed=10 forces.a.centre=[1,0] forces.a.angle=30 forces.a.file=b.csv \
    forces.a.file=forces-top.csv forces.a.header=false forces.a.every-steps=2 \
    pyfr-forces.a.boundary=bottom pyfr-forces.a.centre=[1,1] pyfr-forces.a.rule=1 \
    pyfr-forces.a.dataset=a pyfr-forces.a.header=true probes.a.points=[[0.5,0.3]] \
    probes.a.points=[[0.4,0.3],[1,0.5]] probes.a.gradients=true probes.a.dataset=a \
    probes.b.points=[[1,0.5]] residuals.a.norm=1 iterations.a.header=false integrals.a.values.e=v \
    integrals.a.values.f=v integrals.a.norm=2 integrals.a.rule=8 \
    integrals.a.region=box((0,0),(2,1)) flow-rates.every-steps=2 exact.u=1 exact.v=0 \
    distributions.a.speed=2 distributions.a.pressure=1 distributions.a.boundaries=['top'] \
    lines.a.from=[0.5,0] lines.a.to=[2,1] lines.a.points=2 lines.a.gradients=true \
    averages.a.means.u=v averages.a.start=0.3 averages.a.every=0.1 averages.a.folder=b \
    averages.a.name=b averages.a.deviations=true snapshots.c.gradients=true";

const LONGER: [&str; 3] = ["--resume", "--set", "time.end=0.4"];

/// The lines of each CSV file in the subfolder `name`.
fn tables(folder: &Folder, name: &str) -> BTreeMap<String, Vec<String>> {
    let lines = |file: String| {
        let text = folder.read(&format!("{name}/{file}"));
        (file, text.lines().map(String::from).collect())
    };
    let files = if folder.path(name).exists() { folder.list(name, ".csv") } else { Vec::new() };
    files.into_iter().map(lines).collect()
}

fn copy_of(folder: &Folder) -> Folder {
    let copy = Folder::new();
    folder.list(".", "").iter().for_each(|name| copy.copy(folder.path(name), name));
    copy
}

fn first_half() -> Folder {
    let folder = channel("case.toml", FULL);
    run(&folder, "case.toml", &["--resume"]).succeeds();
    folder
}

/// Resumes a copy of `half` with `change`, and asserts that each of its tables is still whole.
fn resumed(half: &Folder, change: &str) -> Folder {
    let folder = copy_of(half);
    run(&folder, "case.toml", &[&LONGER[..], &["--set", change]].concat()).succeeds();
    let places = [".", "previous-1"].map(|name| tables(&folder, name));
    for (name, before) in tables(half, ".") {
        let mut found = places.iter().filter_map(|tables| tables.get(&name));
        assert!(found.any(|rows| rows.starts_with(&before)), "{change}: {name} has lost rows");
    }
    assert!(!folder.json("summary.json")["warnings"].to_string().contains("gap"), "{change}");
    folder
}

#[test]
fn a_change_of_the_flow_is_refused_by_its_key() {
    let folder = first_half();
    let before = tables(&folder, ".");
    for change in REFUSED.split(' ') {
        let (key, _) = change.split_once('=').unwrap();
        let outcome = run(&folder, "case.toml", &["--resume", "--set", change]);
        outcome.exits(BAD_INPUT).says(&format!("`{key}`"));
    }
    assert_eq!(tables(&folder, "."), before);
}

#[test]
fn a_change_of_the_solver_continues_the_tables() {
    let half = first_half();
    for change in NUMERICS.split(' ') {
        let folder = resumed(&half, change);
        let found = times(&folder, "forces-a.csv");
        assert!(found[0] == "0.05" && found[found.len() - 1] == "0.4", "{change}: {found:?}");
        let starts_again = folder.path("previous-1/iterations-a.csv").exists();
        assert_eq!(starts_again, change.starts_with("inner.method"), "{change}");
    }
    assert_eq!(times(&resumed(&half, "time.steady=true"), "forces-a.csv").len(), 1);
}

#[test]
fn a_change_of_an_output_leaves_no_column_of_mixed_meaning() {
    let half = first_half();
    for change in OUTPUTS.split(' ') {
        // A run that has the changed output from its start shows what each row should be.
        let whole = channel("case.toml", FULL);
        let in_every_step = if change.contains("every-steps") { "mesh.scale=1" } else { change };
        run(&whole, "case.toml", &[&LONGER[..], &["--set", in_every_step]].concat()).succeeds();
        let (folder, expected) = (resumed(&half, change), tables(&whole, "."));
        for (name, rows) in tables(&folder, ".") {
            let Some(expected) = expected.get(&name) else { continue };
            let is_right = |row: &String| row.starts_with(['t', 'n']) || expected.contains(row);
            assert!(rows.iter().all(is_right), "{change}: {name} has {rows:#?}");
            assert_eq!(rows.last(), expected.last(), "{change}: {name}");
        }
        let [found, expected] = [&folder, &whole].map(|run| run.json("summary.json"));
        if !folder.path("previous-1/forces-a.csv").exists() {
            assert_eq!(found["forces"]["a"], expected["forces"]["a"], "{change}");
        }
    }
}

#[test]
fn averages_over_another_region_of_the_same_size_begin_again() {
    let folder = resumed(&first_half(), "averages.a.region=box((0.1,0.6),(0.4,0.9))");
    assert!(crate::cases::stats(&folder, "a-0001.pyfrs").contains("range = [(0.2, 0.4)]"));
}

#[test]
fn swapped_boundary_groups_are_refused() {
    let folder = first_half();
    let swapped = grid([4, 2], &["Top", "bottom", "inlet", "outlet"], |a, b| [2.0 * a, b]);
    folder.write("channel.msh", swapped);
    run(&folder, "case.toml", &LONGER).exits(BAD_INPUT).says("`bottom`, `top` now hold other");
    // A new run must not leave its snapshots with the mesh of the old one.
    run(&folder, "case.toml", &["--overwrite"]).succeeds();
    let restart = ["restart", "-b", "cpu", "channel.pyfrm", "fields-0001.pyfrs"];
    assert!(!folder.solver(restart).succeeds().stderr.contains("other edges"));
}

#[test]
fn a_gap_in_a_table_is_warned_of() {
    let folder = channel("case.toml", PULSATING);
    run(&folder, "case.toml", &["--resume", "--set", "time.end=0.6"]).succeeds();
    std::fs::remove_file(folder.path("flow-rates.csv")).unwrap();
    folder.write("forces-top.csv", &folder.read("forces-top.csv")[..500]);
    folder.write("probes-binary.h5", "damaged");
    // The warnings last until the run's final summary.
    run(&folder, "case.toml", &["--resume", "--wall-time", "0s"]).exits(STOPPED);
    let said = run(&folder, "case.toml", &["--resume"]).succeeds().stderr;
    let gaps: Vec<_> = said.lines().filter(|line| line.contains("has a gap")).collect();
    for name in ["flow-rates.csv", "forces-top.csv"] {
        assert!(gaps.len() == 2 && gaps.concat().contains(name), "{said}");
    }
    assert!(said.contains("probes-binary.h5 does not hold the rows"), "{said}");
    assert_eq!(folder.read("previous-1/probes-binary.h5"), "damaged");
}

#[test]
fn rows_after_the_checkpoint_have_a_copy_until_they_are_written_again() {
    let [whole, folder] = [(); 2].map(|()| channel("case.toml", PULSATING));
    run(&whole, "case.toml", &[]).succeeds();
    // As after a kill, the tables run on past the last checkpoint.
    let rewind = || {
        let names = folder.list(".", ".pyfrs").into_iter().filter(|name| name.contains("step-2"));
        names.for_each(|name| std::fs::remove_file(folder.path(&name)).unwrap());
    };
    run(&folder, "case.toml", &["--resume", "--wall-time", "0s"]).exits(STOPPED);
    run(&folder, "case.toml", &["--resume"]).succeeds();
    rewind();
    run(&folder, "case.toml", &["--resume"]).succeeds().says("previous-1/ keeps");
    assert!(!folder.path("previous-1").exists());
    assert_same_results(&folder, &whole);
    rewind();
    run(&folder, "case.toml", &["--resume", "--overwrite", "--wall-time", "0s"]).exits(STOPPED);
    assert_eq!(folder.read("previous-1/forces-top.csv"), whole.read("forces-top.csv"));
}

#[test]
fn a_checkpoint_with_a_block_of_zeros_is_passed_over() {
    let [whole, stopped] = [(); 2].map(|()| channel("case.toml", PULSATING));
    let short = ["--resume", "--set", "time.end=0.25"];
    run(&whole, "case.toml", &short).succeeds();
    for _ in 0..4 {
        run(&stopped, "case.toml", &[&short[..], &["--wall-time", "0s"]].concat()).exits(STOPPED);
    }
    let name = "checkpoint-step-4.pyfrs";
    let intact = std::fs::read(stopped.path(name)).unwrap();
    for start in (0..intact.len()).step_by(4096) {
        let (folder, mut bytes) = (copy_of(&stopped), intact.clone());
        bytes[start..intact.len().min(start + 4096)].fill(0);
        folder.write(name, bytes);
        run(&folder, "case.toml", &short).succeeds();
        assert_same_results(&folder, &whole);
    }
}

#[test]
fn a_change_of_an_environment_variable_counts_as_one_of_the_case() {
    let case = ini("[soln-plugin-integrate]\nnsteps = 1\nfile = e.csv\nint-e = $SCALE*u*u\n");
    let folder = channel("case.ini", &case.replace("nu = 0.1", "nu = $NU"));
    let resume = |nu: &str, scale: &str| {
        let line = "run -b cpu --resume --wall-time 0s channel.msh case.ini".split(' ');
        Outcome::of(folder.command().args(line).env("NU", nu).env("SCALE", scale))
    };
    resume("0.1", "1").exits(STOPPED);
    resume("0.2", "1").exits(BAD_INPUT).says("`fluid.viscosity`");
    resume("0.1", "9").exits(STOPPED);
    assert_eq!([times(&folder, "e.csv").len(), times(&folder, "previous-1/e.csv").len()], [1, 2]);
}

#[test]
fn a_restart_does_not_append_to_the_table_of_another_run() {
    let folder = first_half();
    run(&folder, "case.toml", &["--set", "forces.a.speed=10"]).succeeds();
    let line = "restart -b cpu channel.msh previous-1/fields-0002.pyfrs --set time.end=0.3";
    folder.solver(line.split(' ')).succeeds().says("forces-a.csv does not hold the rows");
    assert_eq!(times(&folder, "forces-a.csv"), ["0.25", "0.3"]);
    assert_eq!(times(&folder, "previous-2/forces-a.csv").len(), 4);
    assert_eq!(times(&folder, "flow-rates.csv").len(), 6);
}

#[test]
fn a_table_with_a_foreign_start_or_edited_columns_starts_again() {
    let edits: [fn(&str) -> String; 2] =
        [|text| text.replacen("\n0.05,", "\n0.04,", 1), |text| text.replace(',', ";")];
    for edit in edits {
        let folder = first_half();
        let edited = edit(&folder.read("forces-a.csv"));
        folder.write("forces-a.csv", &edited);
        run(&folder, "case.toml", &["--resume"])
            .succeeds()
            .says("forces-a.csv does not hold the rows");
        assert_eq!(folder.read("previous-1/forces-a.csv"), edited);
    }
}
