//! What the `solver` binary and the Python package are built on. It is no part of the library's
//! interface, and changes without notice.

use std::path::{Path, PathBuf};

pub use solver_core::element::Shape;
use solver_core::error::{InputError, Origin};
use solver_core::mesh::BuildOptions;
pub use solver_core::mesh::{Extent, Triangulation};
pub use solver_io::mesh::MeshArrays;
use solver_io::mesh::write_msh;
use solver_io::snapshot::Snapshot;

pub use crate::cli::embedded::{Call, Figure};
pub use crate::cli::main;
pub use crate::console::Event;
use crate::failure::Result;
pub use crate::failure::{Failure, Status};
pub use crate::fields::{Fields, grid_points, line_points};
use crate::gallery::{self, EXAMPLES};
pub use crate::library::{Saved, Steered};
use crate::output::ReportData;
pub use crate::pool::Pool;

/// Checks the `arrays` of a mesh, and writes them as a Gmsh file.
pub fn write_mesh(arrays: &MeshArrays, file: &Path) -> Result<()> {
    let raw = arrays.to_raw(&Origin::file("mesh"))?;
    let remedy = "list each cell's corners in turn round it, and let neighbouring cells share their points and whole edges";
    raw.clone().build(&BuildOptions::default()).map_err(|error| InputError {
        remedy: format!("{remedy}; or in Gmsh, {}", error.remedy),
        ..error
    })?;
    Ok(write_msh(file, &raw)?)
}

/// Writes the example with this `name`, and returns the paths of its case and of any mesh.
pub fn write_example(name: &str, folder: &Path) -> Result<Vec<PathBuf>> {
    let names = || Vec::from_iter(EXAMPLES.iter().map(|example| example.name)).join(", ");
    let unknown = || {
        Failure::usage(format!("there is no example `{name}`"), format!("use one of: {}", names()))
    };
    gallery::find(name).ok_or_else(unknown)?.write(folder)
}

/// The newest snapshot of the whole mesh among the results in a `folder`.
pub fn last_snapshot(folder: &Path) -> Result<PathBuf> {
    let missing = || {
        Origin::file(folder).refuse(
            "the run has saved no snapshot of the whole mesh",
            "give the case `output.fields = true`",
        )
    };
    Ok(folder.join(ReportData::read(folder)?.snapshot_path.ok_or_else(missing)?))
}

/// The file of the mesh that a `snapshot` names.
pub fn mesh_of(snapshot: &Path) -> Result<PathBuf> {
    Ok(Snapshot::read(snapshot)?.read_named_mesh()?.mesh.origin().file.clone())
}
