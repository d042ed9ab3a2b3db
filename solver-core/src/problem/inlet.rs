//! The developed profile of an inflow that is given by its flow rate.

use super::{Boundary, Problem};
use crate::error::InputError;
use crate::expression::Expression;
use crate::mesh::plane::{cross, distance, dot, minus};
use crate::mesh::{Face, Mesh};
use crate::variables::{U, V};

/// An inlet is straight within this share of its width.
const STRAIGHT: f64 = 1e-4;

/// The two sides of an inlet are parallel within this angle, in radians.
const PARALLEL: f64 = 1e-2;

/// Sides that meet an inlet at less than this angle do not lead away from it.
const GRAZING: f64 = 0.1;

/// The boundary that adjoins one end of an inlet.
struct Side<'a> {
    boundary: &'a Boundary,
    /// The unit vector along it, away from the inlet.
    away: [f64; 2],
}

fn unit([x, y]: [f64; 2]) -> [f64; 2] {
    [x, y].map(|part| part / x.hypot(y))
}

impl Problem {
    /// The problem with the velocity of each inflow that has a flow rate worked out for `mesh`.
    pub fn with_profiles(&self, mesh: &Mesh) -> Result<Self, InputError> {
        let mut problem = self.clone();
        for inlet in &mut problem.boundaries {
            if let (Some(rate), Some(index)) = (&inlet.flow_rate, mesh.boundary(&inlet.name)) {
                let faces = Vec::from_iter(mesh.boundary_faces(index));
                [inlet.values[U], inlet.values[V]] =
                    self.profile(mesh, &faces, rate).ok_or_else(|| {
                        let cause = format!(
                            "`flow-rate` needs a straight inlet in one piece, and `{}` is not one",
                            inlet.name
                        );
                        inlet
                            .origin
                            .refuse(cause, "give each piece a name of its own, or give `u` and `v`")
                    })?;
            }
        }
        Ok(problem)
    }

    /// The velocity of parallel flow between the boundaries at the two ends of the `faces`.
    fn profile(&self, mesh: &Mesh, faces: &[Face], rate: &Expression) -> Option<[Expression; 2]> {
        let nodes = |end: usize| faces.iter().map(move |&face| mesh.face_nodes(face)[end]);
        let only_end = |end: usize| {
            let others = std::collections::BTreeSet::from_iter(nodes(1 - end));
            let [node] = Vec::from_iter(nodes(end).filter(|node| !others.contains(node)))[..]
            else {
                return None;
            };
            Some(node)
        };
        let ends = [only_end(0)?, only_end(1)?];
        let places @ [from, to] = ends.map(|node| mesh.nodes()[node as usize]);
        let (along, width) = (unit(minus(to, from)), distance(from, to));
        let is_on_line = |&face: &Face| {
            [-1.0, 0.0, 0.5].iter().all(|&at| {
                cross(along, minus(mesh.on_face(face, at), from)).abs() <= STRAIGHT * width
            })
        };
        faces.iter().all(is_on_line).then_some(())?;

        let (sides, inwards) =
            ([0, 1].map(|end| self.side(mesh, ends[end], end)), [-along[1], along[0]]);
        // A channel that is cut at a slant still carries its fluid along its walls.
        let direction = match &sides {
            [Some(a), Some(b)]
                if distance(a.away, b.away) < PARALLEL && dot(a.away, inwards) > GRAZING =>
            {
                unit([0, 1].map(|d| a.away[d] + b.away[d]))
            }
            _ => inwards,
        };
        let mean = rate.clone() * (width * dot(direction, inwards)).recip();
        let [first, last] = [0, 1].map(|end| {
            let side = sides[end]
                .as_ref()
                .map(|side| side.boundary)
                .filter(|side| side.condition.imposes_full_velocity())?;
            let part = |d: usize| {
                side.values[U + d].fixing(0, places[end][0]).fixing(1, places[end][1])
                    * direction[d]
            };
            Some(if side.condition.is_wall() { part(0) + part(1) } else { Expression::number(0.0) })
        });

        let number = Expression::number;
        let coordinate =
            |d: usize| (Expression::variable(d) - number(from[d])) * (along[d] / width);
        let s = coordinate(0) + coordinate(1);
        let rest = number(1.0) - s.clone();
        let half = |wall: Expression, s: Expression| {
            wall.clone() + (mean.clone() - wall) * s.clone() * (number(2.0) - s) * 1.5
        };
        let speed = match (first, last) {
            (Some(a), Some(b)) => {
                let excess = mean.clone() - (a.clone() + b.clone()) * 0.5;
                excess * s.clone() * rest.clone() * 6.0 + a * rest + b * s
            }
            (Some(wall), None) => half(wall, s),
            (None, Some(wall)) => half(wall, rest),
            (None, None) => mean.clone(),
        };
        Some(direction.map(|part| speed.clone() * part))
    }

    /// The boundary at the `node` where an inlet starts, or with an `end` of 1 where it ends.
    fn side(&self, mesh: &Mesh, node: u32, end: usize) -> Option<Side<'_>> {
        let sign = if end == 0 { -1.0 } else { 1.0 };
        self.boundaries_in(mesh).find_map(|(boundary, faces)| {
            let face = faces.into_iter().find(|&face| mesh.face_nodes(face)[1 - end] == node)?;
            Some(Side {
                boundary,
                away: unit(mesh.face_tangent(face, -sign)).map(|part| sign * part),
            })
        })
    }
}
