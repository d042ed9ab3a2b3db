//! Meshes that were once refused, or refused for the wrong cause.

use std::process::Command;

use serde_json::Value;

use crate::support::status::BAD_INPUT;
use crate::support::{CPU, Folder, Outcome, reference};

/// A folder with `mesh` and `case.toml` of the case `name`.
fn folder_of(name: &str, mesh: &str) -> Folder {
    let folder = Folder::new();
    for file in [mesh, "case.toml"] {
        folder.copy(reference(&format!("cases/faults/{name}/{file}")), file);
    }
    folder
}

fn summary(folder: &Folder, mesh: &str) -> Value {
    Outcome::of(folder.command().arg("run").args(CPU).args([mesh, "case.toml"])).succeeds();
    folder.json("summary.json")
}

/// At order 2 the convective flux is aliased, which leaves an error of 5e-5.
#[track_caller]
fn assert_gives_poiseuille_flow(folder: &Folder, mesh: &str) {
    let error = summary(folder, mesh)["errors"]["u"]["l2"].as_f64().unwrap();
    assert!(error < 1e-4, "{mesh}: {error}");
}

#[test]
fn a_body_in_group_zero_has_its_drag() {
    let summary = summary(&folder_of("group-zero", "mesh.msh"), "mesh.msh");
    let drag = summary["forces"]["0"]["cd"].as_f64().unwrap();
    assert!((drag - 1.925163).abs() < 1e-6, "{drag}");
}

#[test]
fn a_channel_runs_with_unnamed_walls_in_version_4_0_and_packed() {
    assert_gives_poiseuille_flow(&folder_of("unnamed-rim", "mesh.msh"), "mesh.msh");
    assert_gives_poiseuille_flow(&folder_of("other-formats", "mesh-4.0.msh"), "mesh-4.0.msh");
    let folder = folder_of("other-formats", "mesh.msh");
    Outcome::of(Command::new("gzip").arg(folder.path("mesh.msh"))).succeeds();
    assert_gives_poiseuille_flow(&folder, "mesh.msh.gz");
}

#[test]
fn an_su2_mesh_and_a_rotation_are_named() {
    for (name, mesh, cause) in [
        ("other-formats", "mesh.su2", "an SU2 mesh"),
        ("rotated-periodic", "mesh.msh", "of `right` by a rotation"),
    ] {
        folder_of(name, mesh).solver(["check", mesh, "case.toml"]).exits(BAD_INPUT).says(cause);
    }
}

#[test]
fn a_default_condition_does_not_hide_a_seam() {
    let folder = folder_of("unnamed-rim", "mesh.msh");
    folder.copy(reference("cases/mesh-variants/bad/duplicate-seam.msh"), "seam.msh");
    folder.solver(["check", "seam.msh", "case.toml"]).exits(BAD_INPUT).says("duplicate nodes");
}
