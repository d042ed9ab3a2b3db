//! The initial state of a run in time that starts from the steady flow.

use solver_core::flow::{Checkpoint, Quantity, Start};
use solver_core::nodal::Elements;
use solver_core::stability::Wanted;
use solver_io::case::Case;
use solver_io::mesh::MeshFile;
use solver_io::snapshot::{self, add_kick};

use super::search;
use super::steady::SideFlow;
use crate::failure::{Failure, Result, Status};
use crate::job::Options;

/// Where a fresh run of `case` starts. If it starts from the steady flow, its initial values or its
/// snapshot are only the first guess of that.
pub fn initial_state(case: &Case, mesh: &MeshFile, job: Option<&Options>) -> Result<Start> {
    let start = snapshot::initial_state(case, mesh)?;
    let Some(amplitude) = case.steady_start else { return Ok(start) };
    let SideFlow { flow, .. } =
        &mut SideFlow::from_start(&mesh.mesh, &case.problem.as_steady(), start, job)?;
    let mut state = flow.read(Quantity::State, Elements::All)?;
    if amplitude != 0.0 {
        let (speed, spectrum) = (flow.typical_speed()?, search(flow, Wanted::Leading(1))?);
        let disturbances = flow.disturbances()?;
        let leading = spectrum
            .modes
            .first()
            .map(|mode| disturbances.follow(mode, false))
            .transpose()?
            .flatten();
        let cause = "the steady flow has no converged mode to be kicked with";
        let leading = leading.ok_or_else(|| {
            Failure::with_help(Status::Diverged, cause, "give `initial.kick.v` in place of `mode`")
        })?;
        let terms = state.values_mut().iter_mut().zip(leading.mode.parts[0].values());
        terms.for_each(|(value, term)| *value += amplitude * speed * term);
    }
    add_kick(&mut state, &mesh.mesh, flow.bases(), &case.problem)?;
    Ok(Start::Saved(Checkpoint::fresh(case.problem.time.start, state)))
}
