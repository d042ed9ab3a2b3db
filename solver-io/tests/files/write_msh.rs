//! Writing Gmsh files.

use std::fs;

use solver_core::mesh::{Grid, RawMesh, Sides, Tiling};
use solver_io::mesh::{MeshFile, read_mesh, write_msh};

use crate::support::{assert_contains, face_signatures, options};

const WALLS: [&str; 2] = ["lower wall", "Düse $1 <a>"];

fn channel(geometry_order: u8) -> RawMesh {
    let sides = [Sides::Named("periodic_x_l", "periodic_x_r"), Sides::Named(WALLS[0], WALLS[1])];
    Grid { cells: [4, 3], tiling: Tiling::Mixed, geometry_order, sides }
        .raw(|[x, y]| [x / 3e7, (y + 0.1 * x * (1.0 - x)) / 7e7])
}

#[test]
fn a_written_mesh_reads_back_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let (path, options) = (folder.path().join("mesh.msh"), options(&WALLS));
    for order in 1..=10 {
        let raw = channel(order);
        write_msh(&path, &raw).unwrap();
        let read = read_mesh(&path, &options).unwrap();
        let built = MeshFile::new(raw.clone().build(&options.build).unwrap().0);
        assert_eq!((&read.uuid, read.mesh.elements()), (&built.uuid, built.mesh.elements()));
        assert_eq!(read.mesh.boundaries(), WALLS);
        assert_eq!(read.mesh.periodic(), built.mesh.periodic());
        assert_eq!(read.mesh.periodic()[0].name, "x");
        assert_eq!(face_signatures(&read.mesh), face_signatures(&built.mesh));

        // The first line of the lower wall holds the first nodes of the grid: its ends come first.
        let between: String = (2..=order).map(|node| format!(" {node}")).collect();
        let line = format!(" 2 3 3 1 {}{between}\n", order + 1);
        assert_contains(&fs::read_to_string(&path).unwrap(), &[&line]);
    }
}

#[test]
fn what_the_format_cannot_hold_is_refused_and_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |raw: &RawMesh| write_msh(&folder.path().join("mesh.msh"), raw).unwrap_err();
    for name in ["", " wall", "a\"b", "a\n$EndPhysicalNames", &"x".repeat(200)] {
        let mut raw = channel(2);
        raw.groups[2].name = name.into();
        assert_contains(&refusal(&raw), &["a Gmsh file cannot store"]);
    }
    let mut raw = channel(2);
    raw.cell_nodes.pop();
    assert_contains(&refusal(&raw), &["do not match its nodes"]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
