//! Warns where a body stands in a tilted stream, and its drag is still taken along x.

use std::collections::{HashMap, HashSet};

use kurbo::Vec2;
use solver_core::error::Warning;
use solver_core::mesh::{Face, Mesh};
use solver_core::problem::{Boundary, Condition, Problem};
use solver_core::variables::{U, V};

use super::{Case, Forces};

/// Directions that differ by less than this, in radians, are the same.
const LEAST_TILT: f64 = 1e-6;

impl Case {
    /// A warning if forces on a body give no angle, although the stream is not along +x.
    pub(crate) fn warn_of_tilted_stream(&self, mesh: &Mesh) -> Option<Warning> {
        // A PyFR case has no key with which to follow the advice.
        let stream = uniform_stream(&self.problem).filter(|_| !self.is_from_pyfr)?;
        if stream.atan2().abs() < LEAST_TILT {
            return None;
        }
        let rim = rim_nodes(&self.problem, mesh);
        let is_on_rim = |face: &Face| rim.contains(&mesh.face_nodes(*face)[0]);
        let turns_stream = |face: Face| {
            let [from, to] = mesh.face_nodes(face).map(|node| mesh.nodes()[node as usize]);
            let edge = Vec2::new(to[0] - from[0], to[1] - from[1]);
            edge.normalize().cross(stream.normalize()).abs() > LEAST_TILT
        };
        // Past a bend or a junction, the inlet does not tell the direction of the flow at a body.
        let walls = self.problem.boundaries.iter().filter(|b| b.condition.is_wall());
        if walls.flat_map(|wall| faces(mesh, &wall.name)).filter(is_on_rim).any(turns_stream) {
            return None;
        }

        let is_on_body = |set: &&Forces| {
            !set.boundaries.iter().flat_map(|name| faces(mesh, name)).any(|face| is_on_rim(&face))
        };
        let mut sets = self.outputs.forces.iter().filter(|f| f.angle.is_none()).filter(is_on_body);
        let Forces { name, table, .. } = sets.next()?;
        let (others, likewise) = match sets.count() {
            0 => (String::new(), ""),
            count => (format!(" and of {count} more"), ", and the others likewise,"),
        };
        let angle = (stream.atan2().to_degrees() * 1e6).round() / 1e6;
        Some(table.origin.warn(
            format!("the stream is at {angle}° to x, but the drag of `{name}`{others} is along x"),
            format!(
                "set `forces.{name}.angle = {angle}`{likewise} for drag along the stream, or 0 to \
                 keep it along x"
            ),
        ))
    }
}

/// The velocity of all inflows and far fields, if they share one that is uniform and constant.
fn uniform_stream(problem: &Problem) -> Option<Vec2> {
    let gives_stream = |boundary: &&Boundary| {
        use Condition::{FarField, FixedVelocity, Inflow};
        matches!(boundary.condition, Inflow | FixedVelocity | FarField { .. })
    };
    let mut velocities = problem.boundaries.iter().filter(gives_stream).map(|boundary| {
        Some(Vec2::new(boundary.values[U].as_number()?, boundary.values[V].as_number()?))
    });
    let first = velocities.next()??;
    let is_same = |other: Vec2| (other - first).length() <= LEAST_TILT * first.length();
    (first.length() > 0.0 && velocities.all(|other| other.is_some_and(is_same))).then_some(first)
}

/// The boundary nodes that are joined to an opening or to a periodic side. The rest are on bodies.
pub(super) fn rim_nodes(problem: &Problem, mesh: &Mesh) -> HashSet<u32> {
    let (mut successors, mut pending) = (HashMap::<u32, Vec<u32>>::new(), Vec::new());
    let mut on_axis = Vec::new();
    for Boundary { name, condition, .. } in &problem.boundaries {
        for [from, to] in faces(mesh, name).map(|face| mesh.face_nodes(face)) {
            // An axis joins a body to the rim, but does not make it a part of that.
            if *condition == Condition::Axis {
                on_axis.push(to);
                continue;
            }
            successors.entry(from).or_default().push(to);
            pending.extend((!condition.is_solid()).then_some(from));
        }
    }
    // A curve that no face leads into starts at a periodic side.
    let ends: HashSet<_> = successors.values().flatten().chain(&on_axis).collect();
    pending.extend(successors.keys().filter(|node| !ends.contains(node)));
    let mut rim = HashSet::new();
    while let Some(node) = pending.pop() {
        if rim.insert(node) {
            pending.extend(successors.get(&node).into_iter().flatten());
        }
    }
    rim
}

pub(super) fn faces(mesh: &Mesh, name: &str) -> impl Iterator<Item = Face> {
    mesh.boundary(name).into_iter().flat_map(|boundary| mesh.boundary_faces(boundary))
}
