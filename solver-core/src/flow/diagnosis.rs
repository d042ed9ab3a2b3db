//! The likely cause of a failed step or steady solve, from the case and the last good state.

use super::Flow;
use super::speed::greatest_speed;
use super::start::{NotFinite, check_formulas};
use crate::error::{Divergence, Result};
use crate::mesh::plane::distance;
use crate::mesh::{Face, Mesh};
use crate::nodal::Elements;
use crate::problem::{Boundary, Condition, InnerMethod, LinearSolver, Precision, Scheme};
use crate::state::Quantity;
use crate::variables::P;

/// A failure lies at a boundary if it is within this many of the boundary's faces of it.
const NEAR_FACES: f64 = 3.0;

/// Above this cell Reynolds number, between neighbouring points, a finer mesh may help.
const UNDER_RESOLVED: f64 = 10.0;

/// Above this aspect ratio, a cell is thin enough to be blamed.
const THIN: f64 = 20.0;

/// `failure`, with the first cause that fits it.
pub(super) fn explain(flow: &mut Flow, mut failure: Divergence) -> Result<Divergence> {
    let (problem, mesh) = (flow.problem.clone(), flow.mesh().clone());
    failure.mesh_size = mesh.size();
    let state = flow.read(Quantity::State, Elements::All)?;
    // Two stages of `sdirk43` lie outside their step.
    let outside: &[f64] =
        if problem.time.scheme == Scheme::Sdirk43 { &[1.069, -0.069] } else { &[] };
    for share in [0.25, 0.5, 0.75, 1.0].iter().chain(outside) {
        let time = failure.time + share * (failure.until - failure.time);
        let checked = check_formulas(&flow.local.equations, &problem, time, Some(&state));
        if let Err(NotFinite { error, position }) = checked {
            failure.cause =
                format!("{}: at t = {time} {}, so the run ends", error.origin, error.cause);
            return Ok(Divergence { remedy: error.remedy, position, ..failure });
        }
    }
    let distances = (0..mesh.elements().len()).map(|e| distance(mesh.centre(e), failure.position));
    let (element, _) =
        distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).expect("it has elements");
    let aspect = mesh.aspect_ratios(element).into_iter().fold(0.0, f64::max);
    let is_pseudo_time = problem.inner.method == InnerMethod::PseudoTime;
    let entered = backflow(flow, &mesh, failure.position)?;
    if let Some(Boundary { name, condition, .. }) = &entered {
        failure.cause = format!(
            "fluid enters through `{name}`, which holds the pressure fixed, and {}",
            failure.cause
        );
        failure.remedy = match condition {
            Condition::Pressure => "at this Reynolds number a pressure does not hold the profile that enters: refine the mesh there, or give an inlet its velocity with `inflow` and an outlet the type `outflow`",
            _ => "move that boundary downstream, or give it the TOML type `outflow`, which survives backflow; for an inlet, use `pressure`",
        }.into();
    }
    if problem.precision == Precision::Single && !is_pseudo_time {
        failure.remedy =
            format!("rounding may be the cause: use `--precision double`; or {}", failure.remedy);
    } else if entered.is_some() {
        return Ok(failure);
    } else if problem.space.order == 0 && !is_pseudo_time {
        failure.remedy = "at order 0 this solver can fail on any mesh: raise `space.order`, or use `--inner pseudo-time`".into();
    } else if aspect > THIN && flow.linear_solver() == Some(LinearSolver::Iterative) {
        failure.remedy = format!(
            "the cells there are {aspect:.0} times as long as thick: use fewer ranks, or on one rank `--set inner.solver=direct`"
        );
    } else if cell_reynolds_number(flow, &mesh, element)? > UNDER_RESOLVED {
        failure.remedy =
            format!("the flow may be under-resolved there: refine the mesh; or {}", failure.remedy);
    }
    Ok(failure)
}

/// The boundary near `position` at a fixed pressure through which fluid enters, if there is one.
fn backflow(flow: &mut Flow, mesh: &Mesh, position: [f64; 2]) -> Result<Option<Boundary>> {
    let (boundaries, per_face) =
        (flow.problem.boundaries.clone(), flow.local.equations.level.points_per_face);
    let types = [Condition::FixedPressure, Condition::Pressure];
    for boundary in boundaries.iter().filter(|b| types.contains(&b.condition)) {
        let is_near = |&face: &Face| {
            let [from, to] = mesh.face_ends(face);
            distance(from, position) < NEAR_FACES * distance(from, to)
        };
        let faces: Vec<_> = mesh
            .boundary(&boundary.name)
            .into_iter()
            .flat_map(|b| mesh.boundary_faces(b))
            .filter(is_near)
            .collect();
        let elements: Vec<_> = faces.iter().map(|face| face.element).collect();
        let fluxes = flow.read(Quantity::BoundaryFlux, Elements::Only(&elements))?;
        let enters = |(index, face): (usize, &Face)| {
            let points = fluxes.element(index).chunks_exact(fluxes.width());
            points
                .skip(usize::from(face.number) * per_face)
                .take(per_face)
                .any(|flux| flux[P] < 0.0)
        };
        if faces.iter().enumerate().any(enters) {
            return Ok(Some(boundary.clone()));
        }
    }
    Ok(None)
}

fn cell_reynolds_number(flow: &mut Flow, mesh: &Mesh, element: usize) -> Result<f64> {
    let state = flow.read(Quantity::ReducedState, Elements::Only(&[element as u32]))?;

    let size = 2.0 * distance(mesh.corner(element, 0), mesh.centre(element));
    let spacing = size / (flow.problem.space.order + 1) as f64;
    Ok(greatest_speed(&state).max(flow.scales().speed) * spacing / flow.problem.viscosity)
}
