//! `report.html`, from a run's data and its newest state.

use std::io::Write;
use std::path::Path;

use solver_core::error::InputError;
use solver_core::flow::Flow;
use solver_core::mesh::MeshField;
use solver_io::case::Case;
use solver_io::files::{WriteError, replace_with};
use solver_io::snapshot::Snapshot;
use solver_report::report::{Figures, Page};

use super::ReportData;

/// The time that a figure of `flow` shows. A steady case has none.
pub fn time_of(flow: &Flow) -> Option<f64> {
    (!flow.problem().is_steady()).then_some(flow.time())
}

/// The same for a `snapshot`. PyFR's may hold a case that we cannot run, and still have a time.
pub fn stored_time(snapshot: &Snapshot) -> Option<f64> {
    let case = Case::from_stored(&snapshot.case, &snapshot.origin.file, &[]);
    let is_steady = case.is_ok_and(|own| own.problem.is_steady());
    (!is_steady).then_some(snapshot.time)
}

/// The pictures of the newest snapshot of the run in `folder`, or why there are none.
pub fn figures(data: &ReportData, folder: &Path) -> Result<Figures, String> {
    let file = data.state(folder).ok_or("the run has saved no snapshot of the whole mesh")?;
    let draw = || -> Result<_, InputError> {
        let snapshot = Snapshot::read(&file)?;
        let mesh = snapshot.read_named_mesh()?;
        let field = MeshField {
            mesh: &mesh.mesh,
            bases: snapshot.bases(),
            values: &snapshot.state(&mesh)?,
        };
        Ok(Figures::new(field, stored_time(&snapshot)))
    };
    draw().map_err(|error| format!("{}: {}", error.origin, error.cause))
}

/// Writes the page to `file`.
pub fn write(
    file: &Path,
    data: &ReportData,
    figures: Result<Figures, String>,
) -> Result<(), WriteError> {
    replace_with(file, |out| write!(out, "{}", Page { contents: &data.contents, figures }))
}
