//! `report.html`, from a run's [`ReportData`] and its newest state.

use std::io::Write;
use std::path::Path;

use solver_core::error::InputError;
use solver_core::flow::Flow;
use solver_core::mesh::MeshField;
use solver_io::case::Case;
use solver_io::files::replace_with;
use solver_io::snapshot::Snapshot;
use solver_report::report::{Figures, Page};

use super::{ReportData, modes};
use crate::console;
use crate::failure::Result;

/// The time with which a figure of `flow` is labelled. A steady case has none.
pub fn time_of(flow: &Flow) -> Option<f64> {
    (!flow.problem().is_steady()).then_some(flow.time())
}

/// [`time_of`] for a `snapshot`. A PyFR snapshot whose case cannot be read counts as unsteady.
pub fn snapshot_time(snapshot: &Snapshot) -> Option<f64> {
    let case = Case::from_stored(&snapshot.case, &snapshot.origin.file, &[]);
    let is_steady = case.is_ok_and(|case| case.problem.is_steady());
    (!is_steady).then_some(snapshot.time)
}

/// The pictures of the newest snapshot of the run in `folder`, or why there are none.
pub fn figures(data: &ReportData, folder: &Path) -> Result<Figures, String> {
    let name =
        data.snapshot_path.as_ref().ok_or("the run has saved no snapshot of the whole mesh")?;
    let draw = || -> Result<_, InputError> {
        let snapshot = Snapshot::read(&folder.join(name))?;
        let mesh = snapshot.read_named_mesh()?;
        let values = &snapshot.state(&mesh)?;
        let field =
            MeshField { mesh: &snapshot.placed_mesh(&mesh), bases: &snapshot.bases, values };
        Ok(modes::with_pictures(
            Figures::new(field, &snapshot.variables(), snapshot_time(&snapshot)),
            field,
            folder,
        ))
    };
    draw().map_err(|error| format!("{}: {}", error.origin, error.cause))
}

/// Writes the page to `file`, and prints the file's name.
pub fn write(file: &Path, data: &ReportData, figures: Result<Figures, String>) -> Result<()> {
    replace_with(file, |out| write!(out, "{}", Page { contents: &data.contents, figures }))?;
    console::say(format!("report: {}", file.display()));
    Ok(())
}
