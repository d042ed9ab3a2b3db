//! At equal steps, no coefficient depends on how a case is put.

use std::f64::consts::PI;

use crate::support::{CPU, Folder};

/// The DFG channel under an oscillating inflow, in units of L and U, with gravity G and a level P.
const CASE: &str = r#"
constants = { L = 1, U = 1, G = 0, P = 0 }
mesh.scale = "L"
fluid.viscosity = "0.001*U*L"
space.order = 2
time = { end = "0.3*L/U", step = "0.01*L/U" }
source.v = "-G*U^2/L"
boundary.inlet = { type = "inflow", u = "U*(1 + 0.3*sin(9*t*U/L))*6*(y/L)*(0.41 - y/L)/0.41^2" }
boundary.outlet = { type = "outflow", p = "U^2*(P - G*y/L)" }
boundary.cylinder.type = "wall"
output.fields = false
forces.cylinder = { length = "0.1*L", speed = "U" }
"#;

/// The rows of Cd and Cl in `table`.
fn coefficients(folder: &Folder, files: [&str; 2], changes: &[&str], table: &str) -> Vec<[f64; 2]> {
    let changes = changes.iter().flat_map(|change| ["--set", change]);
    folder.solver([&["run"], CPU, &files].concat().into_iter().chain(changes)).succeeds();
    let table = folder.read(table);
    let mut rows = table.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let names = rows.next().unwrap();
    let columns = ["cd", "cl"].map(|name| names.iter().position(|&other| other == name).unwrap());
    rows.map(|row| columns.map(|column| row[column].parse().unwrap())).collect()
}

#[track_caller]
fn assert_same(found: &[[f64; 2]], expected: &[[f64; 2]], extra_lift: f64, label: &str) {
    assert!(expected.len() == 30 && found.len() >= 30, "{label}");
    let misses =
        found.iter().zip(expected).map(|(a, b)| (a[0] - b[0]).hypot(a[1] - extra_lift - b[1]));

    let miss = misses.max_by(f64::total_cmp).unwrap();
    println!("{label}: {miss:.1e}");
    assert!(miss <= 1e-5, "{label}: {miss:.1e}");
}

#[test]
fn units_level_gravity_end_and_grouping_move_no_coefficient() {
    let folder = Folder::new();
    folder.solver(["example", "dfg-2d3"]).succeeds();
    folder.write("two.toml", format!("{CASE}boundary.walls.type = 'wall'\n"));
    let run = |changes: &[&str]| {
        coefficients(&folder, ["dfg.msh", "two.toml"], changes, "forces-cylinder.csv")
    };
    let plain = run(&[]);
    let buoyancy = 9.81 * PI * 0.05f64.powi(2) / 0.05;
    for (changes, extra_lift) in [
        (&["constants.L=1e-5", "constants.U=3e-3"][..], 0.0),
        (&["constants.L=700", "constants.U=40"], 0.0),
        (&["constants.P=101325"], 0.0),
        (&["constants.G=9.81"], buoyancy),
        (&["time.end=0.47"], 0.0),
    ] {
        assert_same(&run(changes), &plain, extra_lift, &changes.join(" "));
    }

    let apart = run(&["forces.cylinder.boundaries=['cylinder', 'walls']"]);
    folder.write("one.msh", folder.read("dfg.msh").replace("\"walls\"", "\"cylinder\""));
    folder.write("one.toml", CASE);
    let together = coefficients(&folder, ["one.msh", "one.toml"], &[], "forces-cylinder.csv");
    assert_same(&together, &apart, 0.0, "one group of walls");
}
