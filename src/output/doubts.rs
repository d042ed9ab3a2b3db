//! The warnings that a case and its mesh earn before they run.

use solver_core::error::InputError;
use solver_io::case::{Case, Severity};
use solver_io::mesh::MeshFile;

/// Those of the case, of the mesh, and of the two together.
pub fn doubts(case: &Case, file: &MeshFile) -> Result<Vec<String>, InputError> {
    let remarks = case.remarks.iter().filter(|own| own.severity == Severity::Warning);
    let of_balance = case.problem.check_balance(&file.mesh)?;
    let others = file.warnings.iter().chain(&of_balance).map(ToString::to_string);
    Ok(remarks.map(ToString::to_string).chain(others).collect())
}
