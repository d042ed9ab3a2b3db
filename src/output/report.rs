//! `report.html`, from a run's notes and its newest state.

use std::io::Write;
use std::path::Path;

use solver_core::error::InputError;
use solver_core::mesh::Field;
use solver_io::files::{WriteError, replace_with};
use solver_io::snapshot::Snapshot;
use solver_report::report::{Figures, Page};

use super::Notes;

/// Its name in the folder of the results.
pub const FILE: &str = "report.html";

/// The pictures of the newest snapshot of the run in `folder`, or why there are none.
pub fn figures(notes: &Notes, folder: &Path) -> Result<Figures, String> {
    let file = notes.state(folder).ok_or("the run has saved no snapshot of the whole mesh")?;
    let draw = || -> Result<_, InputError> {
        let snapshot = Snapshot::read(&file)?;
        let mesh = snapshot.own_mesh()?;
        let field =
            Field { mesh: &mesh.mesh, bases: snapshot.bases(), values: &snapshot.state(&mesh)? };
        Ok(Figures::new(field, snapshot.time))
    };
    draw().map_err(|error| format!("{}: {}", error.origin, error.cause))
}

/// Writes the page to `file`.
pub fn write(
    file: &Path,
    notes: &Notes,
    figures: Result<Figures, String>,
) -> Result<(), WriteError> {
    replace_with(file, |out| write!(out, "{}", Page { contents: &notes.contents, figures }))
}
