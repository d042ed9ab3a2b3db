//! The initial state of a run in time that starts from the steady flow.

use solver_core::flow::{Checkpoint, Quantity, Start};
use solver_core::linear::Complex;
use solver_core::nodal::Elements;
use solver_core::problem::{Frame, Time};
use solver_core::stability::Wanted;
use solver_core::variables::{U, V};
use solver_io::case::Case;
use solver_io::mesh::MeshFile;
use solver_io::snapshot::{self, add_kick, set_initial_scalar};

use super::search;
use super::steady::SideFlow;
use crate::console;
use crate::failure::{Failure, Result, Status};
use crate::job::Options;
use crate::run::describe::four_digits;

/// A mode whose greatest speed is below this share of U may leave the forces as good as steady.
const LEAST_AMPLITUDE: f64 = 1e-3;

/// Where a fresh run of `case` starts. If it starts from the steady flow, its initial values or its
/// snapshot are only the first guess of that.
pub fn initial_state(case: &Case, mesh: &MeshFile, job: Option<&Options>) -> Result<Start> {
    let start = snapshot::initial_state(case, mesh)?;
    let Some(amplitude) = case.steady_start else { return Ok(start) };
    let SideFlow { flow, .. } =
        &mut SideFlow::from_start(&mesh.mesh, &case.problem.as_steady(), start, job)?;
    let (mut state, Frame { pose, rates }) =
        (flow.read(Quantity::State, Elements::All)?, flow.frame());
    let mut body = [pose.displacement, rates];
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
        tell(leading.mode.eigenvalue, amplitude, &case.problem.time);
        let (width, size) = (state.width(), amplitude * speed);
        for (values, terms) in
            state.values_mut().chunks_mut(width).zip(leading.mode.parts[0].values().chunks(width))
        {
            let mut terms = terms.to_vec();
            [terms[U], terms[V]] = pose.to_fixed([terms[U], terms[V]]);
            values.iter_mut().zip(terms).for_each(|(value, term)| *value += size * term);
        }
        for ((index, _), terms) in flow.problem().springs().zip(leading.mode.body.chunks(2)) {
            body.iter_mut().zip(terms).for_each(|(values, term)| values[index] += size * term.re);
        }
    }
    // A dye may be released into the steady flow.
    for (index, _) in case
        .problem
        .scalars
        .iter()
        .enumerate()
        .filter(|(index, scalar)| scalar.initial.is_some() && !case.problem.is_coupled(*index))
    {
        set_initial_scalar(
            &mut state,
            (&mesh.mesh, flow.bases()),
            &case.problem,
            index,
            case.problem.time.start,
        )?;
    }
    add_kick(&mut state, &mesh.mesh, flow.bases(), &case.problem)?;
    Ok(Start::Saved(
        Checkpoint::fresh(case.problem.time.start, state).with_body(flow.body().and(Some(body))),
    ))
}

/// Names the mode of a kick, and warns if the run may end before the forces show that it grows.
fn tell(eigenvalue: Complex, amplitude: f64, time: &Time) {
    let [growth, frequency] = [eigenvalue.re, eigenvalue.im].map(four_digits);
    console::say(format!(
        "the kick's mode has a growth rate of {growth} and an angular frequency of {frequency}"
    ));
    let duration = if time.stops_when_settled { 0.0 } else { time.end - time.start };
    if eigenvalue.re > 0.0 && amplitude.abs() * (eigenvalue.re * duration).exp() < LEAST_AMPLITUDE {
        console::warning(
            "the steady flow is unstable, but the kick is so small that the forces may be called steady at the end\n  \
             help: to reach the real flow, give `initial.kick.mode = 0.01`",
        );
    }
}
