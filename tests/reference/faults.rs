//! Cases that once gave a wrong number or none, with the values that are right.

use serde_json::Value;

use crate::support::{CPU, Folder, Outcome, reference};

/// Runs the `files` of the case `name`, with each of `changes` as a `--set`.
fn run(folder: &Folder, name: &str, files: [&str; 2], changes: &[&str]) -> Outcome {
    let mut command = folder.command();
    command
        .arg("run")
        .args(CPU)
        .args(files.map(|file| reference(&format!("cases/faults/{name}/{file}"))));
    Outcome::of(command.args(changes.iter().flat_map(|change| ["--set", change])))
}

const USUAL: [&str; 2] = ["mesh.msh", "case.toml"];

fn summary(name: &str) -> Value {
    let folder = Folder::new();
    run(&folder, name, USUAL, &[]).succeeds();
    folder.json("summary.json")
}

#[test]
fn drag_is_right_at_default_settings() {
    for (name, wall, drag, tolerance) in [
        ("first-step", "plate", -354.5, 0.7),
        ("gravity", "body", 1.36, 0.01),
        ("never-settled", "wall", 3.2, 1e-5),
        ("outlet-pressure", "wall", 0.695, 1e-4),
        ("single", "wall", 0.695, 1e-4),
        ("two-regions", "wall", 0.64, 1e-5),
        ("two-regions", "lid", -0.54, 0.01),
        ("wall-layers", "body", 1.531, 1e-3),
    ] {
        let found = summary(name)["forces"][wall]["cd"].as_f64().unwrap();
        assert!((found - drag).abs() <= tolerance, "{name}: Cd = {found}");
    }
}

#[test]
fn steady_flow_is_called_steady() {
    assert_eq!(summary("never-settled")["forces"]["wall"]["regime"], "steady");
    let (folder, files) = (Folder::new(), ["sq.msh", "sq.toml"]);
    run(&folder, "square-noise", files, &["constants.Re=30"]).succeeds();
    folder.copy(folder.path("fields-0000.pyfrs"), "base.pyfrs");
    let start = format!("initial.snapshot={}", folder.path("base.pyfrs").display());
    let changes = ["constants.Re=30", "time.steady=false", "time.end=100", "time.step=0.4", &start];
    run(&folder, "square-noise", files, &changes).succeeds();
    assert_eq!(folder.json("summary.json")["forces"]["body"]["regime"], "steady");
}

#[test]
fn creeping_flow_through_an_array_is_found_in_any_units() {
    for (case, mean) in [("cell.toml", 1.9407e-4), ("si.toml", 1.9407e-15)] {
        let folder = Folder::new();
        run(&folder, "creeping-array", ["cell.msh", case], &[]).succeeds();
        let table = folder.read("integrals-mean.csv");
        let mut pairs =
            table.lines().next().unwrap().split(',').zip(table.lines().last().unwrap().split(','));
        let found: f64 = pairs.find(|(name, _)| *name == "int-u").unwrap().1.parse().unwrap();
        assert!((found / mean - 1.0).abs() < 1e-3, "{case}: {found}");
    }
}

#[test]
fn vortices_from_a_snapshot_go_on_decaying() {
    let folder = Folder::new();
    run(&folder, "snapshot-start", USUAL, &[]).succeeds();
    folder.copy(folder.path(&folder.list(".", ".pyfrs").pop().unwrap()), "start.pyfrs");
    let start = format!("initial.snapshot={}", folder.path("start.pyfrs").display());
    let changes = ["initial.u=0", "initial.v=0", &start, "exact.u=exp(-0.08)*sin(x)*cos(y)"];
    run(&folder, "snapshot-start", USUAL, &changes).succeeds();
    let error = folder.json("summary.json")["errors"]["u"]["l2"].as_f64().unwrap();
    assert!(error < 2e-3, "{error}");
}

#[test]
fn backflow_through_a_fixed_pressure_is_survived_or_named() {
    let (folder, files) = (Folder::new(), ["mesh.msh", "case.ini"]);
    let files = files.map(|file| reference(&format!("cases/faults/outlet-backflow/{file}")));
    let outcome =
        Outcome::of(folder.command().args(["run", "--inner", "converged"]).args(CPU).args(files));
    if outcome.status != Some(0) {
        outcome.says("fluid enters through `outlet`").says("`outflow`");
    }
}

#[test]
fn a_pressure_drop_warns_between_outflows_and_is_right_between_pressures() {
    let folder = Folder::new();
    let rate = || folder.json("summary.json")["flow_rates"]["outlet"].as_f64().unwrap();
    run(&folder, "pressure-drop", USUAL, &[]).succeeds().says("the type `pressure`");
    assert!((rate() - 0.3958).abs() < 1e-4, "{}", rate());
    run(&folder, "pressure-drop", USUAL, &["boundary.inlet.type=pressure"]).succeeds();
    assert!((rate() - 2.0 / 3.0).abs() < 1e-9, "{}", rate());
}

#[test]
fn a_short_pulse_is_not_missed() {
    let folder = Folder::new();
    run(&folder, "missed-pulse", USUAL, &[]).succeeds();
    let table = folder.read("flow-rates.csv");
    let rates = table.lines().skip(1).flat_map(|row| row.split(',').skip(1));
    let peak = rates.map(|rate| rate.parse().unwrap()).fold(0.0, f64::max);
    assert!((peak - 2.0 / 3.0).abs() < 0.01, "{peak}");
}
