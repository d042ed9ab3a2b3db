//! One mesh in each form that Gmsh saves, the usual mistakes in meshes, and the legacy layout
//! of PyFR 1.12 to 2.1.

use std::fs;
use std::path::{Path, PathBuf};

use solver_core::element::Basis;
use solver_core::mesh::{Location, Locator};
use solver_io::case::Case;
use solver_io::mesh::{MeshOptions, read_mesh};
use solver_io::snapshot::Snapshot;

use crate::support::status::BAD_INPUT;
use crate::support::{CPU, Folder, Outcome, reference};

fn variant(name: &str) -> PathBuf {
    reference("cases/mesh-variants").join(name)
}

fn run(mesh: &Path, case: &str) -> (Folder, Outcome) {
    let folder = Folder::new();
    let mut command = folder.command();
    command.args(["run", "--threads", "1"]).args(CPU).arg(mesh).arg(variant(case));
    let outcome = Outcome::of(&mut command);
    (folder, outcome)
}

fn numbers(table: &Path) -> Vec<f64> {
    let text = fs::read_to_string(table).unwrap();
    text.lines().skip(1).flat_map(|row| row.split(',')).map(|cell| cell.parse().unwrap()).collect()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, source: &Path) {
    assert_eq!(found.len(), expected.len(), "{source:?}");
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= tolerance, "{source:?}: {found} for {expected}");
    }
}

/// Asserts that a mesh gives the `expected` tables, both as it is and after `solver import`.
fn assert_gives_tables(mesh: &Path, case: &str, expected: &str, tolerance: f64) {
    let imports = Folder::new();
    Outcome::of(imports.command().arg("import").arg(mesh).arg("mesh.pyfrm")).succeeds();
    for form in [mesh, &imports.path("mesh.pyfrm")] {
        let (folder, outcome) = run(form, case);
        outcome.succeeds();
        for table in ["probes.csv", "forces.csv"] {
            let expected = numbers(&variant(expected).join(table));
            assert_close(&numbers(&folder.path(table)), &expected, tolerance, mesh);
        }
    }
}

fn meshes_in(folder: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(variant(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "msh")).collect()
}

#[test]
fn each_form_of_the_mesh_gives_pyfrs_result() {
    let meshes = meshes_in("same");
    assert_eq!(meshes.len(), 24);
    for mesh in meshes.into_iter().chain([variant("clean.msh")]) {
        let case =
            if mesh.ends_with("names-utf8.msh") { "same/names-utf8.ini" } else { "case.ini" };
        assert_gives_tables(&mesh, case, "expected", 1e-10);
    }
}

#[test]
fn both_kinds_of_periodic_mesh_give_pyfrs_result() {
    for mesh in ["near/periodic-named.msh", "near/periodic-gmsh.msh"] {
        assert_gives_tables(&variant(mesh), "near/periodic.ini", "near/expected-periodic", 1e-10);
    }
}

/// The tolerances are the differences between PyFR's results on these meshes.
#[test]
fn other_geometry_orders_give_nearly_the_same_result() {
    for (mesh, tolerance) in
        [("quad8", 1e-10), ("order3", 3.5e-4), ("order4", 3.5e-4), ("order1", 0.32)]
    {
        assert_gives_tables(
            &variant(&format!("near/{mesh}.msh")),
            "case.ini",
            "expected",
            tolerance,
        );
    }
    let (_, outcome) = run(&variant("near/order1.msh"), "case.ini");
    outcome.says("`cylinder`").says("Mesh.ElementOrder");
}

#[test]
fn each_mistake_is_refused_with_its_cause() {
    let mistakes: [(&str, &[&str]); 14] = [
        ("no-groups", &["no physical groups", "Physical Curve"]),
        ("saveall-v22", &["empty", "4.1", "SaveAll"]),
        ("boundary-only", &["no 2D elements", "Physical Surface"]),
        ("unnamed-boundary", &["4 edges", "no physical group", "y = 2 "]),
        ("three-d", &["3D"]),
        ("inverted-curved", &["element 92 near (0.4", "inverted"]),
        ("duplicate-seam", &["12 edges with duplicate nodes", "as at ("]),
        ("periodic-count", &["`periodic_0_l` and `periodic_0_r`", "4 and 5 edges"]),
        ("periodic-spacing", &["`periodic_0_l` and `periodic_0_r`", "has no partner"]),
        ("cut-short", &["ends early", "$Elements"]),
        ("cut-short-binary", &["ends early", "$Elements"]),
        ("empty", &["the file is empty"]),
        ("geo-script", &["not an MSH file", "mesh it with Gmsh"]),
        ("huge-count", &["$Elements", "999999999999999"]),
    ];
    assert_eq!(meshes_in("bad").len(), mistakes.len());
    for (name, parts) in mistakes {
        let case = if name.starts_with("periodic") { "near/periodic.ini" } else { "case.ini" };
        let (folder, outcome) = run(&variant(&format!("bad/{name}.msh")), case);
        parts.iter().fold(outcome.exits(BAD_INPUT).says(name), |outcome, part| outcome.says(part));
        assert!(folder.list(".", ".csv").is_empty(), "{name}");
    }
}

#[test]
fn a_flat_mesh_gives_pyfrs_result() {
    assert_gives_tables(&reference("cases/flat-layout/flat.pyfrm"), "case.ini", "expected", 1e-10);
}

/// PyFR 2.0.3 wrote the snapshot. Its results differ from 3.1's, so its own probes are compared.
#[test]
fn a_flat_snapshot_holds_what_pyfr_sampled_and_restarts() {
    let [mesh, snapshot, probes] = ["flat.pyfrm", "flat-0.10.pyfrs", "probes.csv"]
        .map(|name| reference("cases/flat-layout").join(name));
    let problem = Case::load(&variant("case.ini"), &[]).unwrap().problem;
    let file = read_mesh(&mesh, &MeshOptions::default()).unwrap();
    let state = Snapshot::read(&snapshot).unwrap().into_checkpoint(&file, &problem).unwrap().state;
    let (locator, rows) = (Locator::new(&file.mesh), numbers(&probes));
    assert_eq!(rows.len(), 8 * 6, "eight probes, each with t, x, y, p, u and v");
    let (rows, _) = rows.as_chunks();
    for &[_, x, y, p, u, v] in rows {
        let Location { element, reference } = locator.locate([x, y]).unwrap();
        let shape = file.mesh.elements()[element].shape;
        let basis = Basis::new(shape, 2, problem.space.solution_points[shape]).unwrap();
        let values = basis.interpolation(&[reference]).row(0).dot(&state.matrix(element));
        assert_close(&values.to_vec(), &[p, u, v], 1e-10, &snapshot);
    }

    let folder = Folder::new();
    let case = fs::read_to_string(variant("case.ini")).unwrap();
    folder.write("later.ini", case.replace("tend = 0.1", "tend = 0.2"));
    let mut restart = folder.command();
    Outcome::of(restart.arg("restart").args(CPU).args([&mesh, &snapshot]).arg("later.ini"))
        .succeeds();
    let forces = numbers(&folder.path("forces.csv"));
    let times: Vec<f64> = forces.as_chunks().0.iter().map(|&[t, _px, _py, _vx, _vy]| t).collect();
    assert_close(&times, &[0.15, 0.2], 1e-12, &snapshot);
}
