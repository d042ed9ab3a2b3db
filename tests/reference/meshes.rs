//! One mesh in the forms that people save, their usual mistakes, and PyFR's flat layout.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{CPU, Folder, Outcome, reference};

const BAD_INPUT: i32 = 2;

fn variant(name: &str) -> PathBuf {
    reference("cases/mesh-variants").join(name)
}

fn run(mesh: &Path, case: &str) -> (Folder, Outcome) {
    let folder = Folder::new();
    let outcome = Outcome::of(folder.command().arg("run").args(CPU).arg(mesh).arg(variant(case)));
    (folder, outcome)
}

fn numbers(table: &Path) -> Vec<f64> {
    let text = fs::read_to_string(table).unwrap();
    text.lines().skip(1).flat_map(|row| row.split(',')).map(|cell| cell.parse().unwrap()).collect()
}

#[track_caller]
fn assert_close(got: &[f64], wanted: &[f64], tolerance: f64, what: &Path) {
    assert_eq!(got.len(), wanted.len(), "{what:?}");
    for (got, wanted) in got.iter().zip(wanted) {
        assert!((got - wanted).abs() <= tolerance, "{what:?}: {got} for {wanted}");
    }
}

/// Runs a mesh as it is, and again after `solver import`.
fn gives(mesh: &Path, case: &str, expected: &str, tolerance: f64) {
    let imports = Folder::new();
    Outcome::of(imports.command().arg("import").arg(mesh).arg("mesh.pyfrm")).succeeds();
    for form in [mesh, &imports.path("mesh.pyfrm")] {
        let (folder, outcome) = run(form, case);
        outcome.succeeds();
        for table in ["probes.csv", "forces.csv"] {
            let wanted = numbers(&variant(expected).join(table));
            assert_close(&numbers(&folder.path(table)), &wanted, tolerance, mesh);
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
        gives(&mesh, case, "expected", 1e-10);
    }
}

#[test]
fn both_kinds_of_periodic_mesh_give_pyfrs_result() {
    for mesh in ["near/periodic-named.msh", "near/periodic-gmsh.msh"] {
        gives(&variant(mesh), "near/periodic.ini", "near/expected-periodic", 1e-10);
    }
}

/// The tolerances are those by which PyFR's own results differ.
#[test]
fn other_geometry_gives_nearly_the_same() {
    for (mesh, tolerance) in
        [("quad8", 1e-10), ("order3", 3.5e-4), ("order4", 3.5e-4), ("order1", 0.32)]
    {
        gives(&variant(&format!("near/{mesh}.msh")), "case.ini", "expected", tolerance);
    }
    run(&variant("near/order1.msh"), "case.ini").1.says("`cylinder`").says("Mesh.ElementOrder");
}

#[test]
fn each_mistake_is_refused_with_its_cause() {
    let mistakes: [(&str, &[&str]); 14] = [
        ("no-groups", &["no physical groups", "Physical Curve"]),
        ("saveall-v22", &["empty", "4.1", "SaveAll"]),
        ("boundary-only", &["no 2D elements", "Physical Surface"]),
        ("unnamed-boundary", &["4 edges", "no physical group", "y = 2,"]),
        ("three-d", &["3D"]),
        ("inverted-curved", &["element 92 near (0.4", "inverted"]),
        ("duplicate-seam", &["12 edges with coincident nodes", "as at ("]),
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
fn the_flat_layout_runs_and_holds_the_state_that_we_reach() {
    let [mesh, snapshot] =
        ["flat.pyfrm", "flat-0.10.pyfrs"].map(|name| reference("cases/flat-layout").join(name));
    gives(&mesh, "case.ini", "expected", 1e-10);

    let (folder, outcome) = run(&mesh, "case.ini");
    outcome.succeeds();
    let ours = folder.list(".", ".pyfrs").pop().unwrap();
    Outcome::of(folder.command().args(["compare", "--tol", "1e-10", &ours]).arg(&snapshot))
        .succeeds();
    Outcome::of(folder.command().arg("export").args([&mesh, &snapshot]).arg("flat.vtu")).succeeds();
}
