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

/// The profiles of parallel flow across an inlet, where `s` runs from 0 to 1: that which a pressure drives, at any
/// scale, and those which the wall at each end drags along at a speed of 1.
fn plane_shapes(s: Expression, has_wall: [bool; 2]) -> [Expression; 3] {
    let number = Expression::number;
    let (rest, half) = (number(1.0) - s.clone(), |s: Expression| s.clone() * (number(2.0) - s));
    match has_wall {
        [true, true] => [s.clone() * rest.clone(), rest, s],
        [true, false] => [half(s), number(1.0), number(0.0)],
        [false, true] => [half(rest), number(0.0), number(1.0)],
        [false, false] => [1.0, 0.0, 0.0].map(number),
    }
}

/// The same along an axis, between two `radii`. Each profile is a + b y² + c ln y.
fn annular_shapes(radii: [f64; 2], has_wall: [bool; 2]) -> [Expression; 3] {
    let (number, y) = (Expression::number, Expression::variable(1));
    let parabola = |wall: f64| number(wall * wall) - y.clone() * y.clone();
    let logarithm = |wall: f64| (y.clone() * wall.recip()).ln();
    // A free side has no shear. On the axis that leaves no logarithm.
    let beside = |wall: f64, free: f64| {
        parabola(wall)
            + logarithm(wall) * if free > STRAIGHT * wall { 2.0 * free * free } else { 0.0 }
    };
    let [a, b] = radii;
    match has_wall {
        [true, true] if a.min(b) > STRAIGHT * a.max(b) => {
            let share = logarithm(a) * (b / a).ln().recip();
            [parabola(a) + share.clone() * (b * b - a * a), number(1.0) - share.clone(), share]
        }
        [true, has_other] if !has_other || a > b => [beside(a, b), number(1.0), number(0.0)],
        [_, true] => [beside(b, a), number(0.0), number(1.0)],
        _ => [1.0, 0.0, 0.0].map(number),
    }
}

impl Problem {
    /// The problem with the velocity of each inflow that has a flow rate worked out for `mesh`.
    pub(crate) fn with_profiles(&self, mesh: &Mesh) -> Result<Self, InputError> {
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
        let (s, walls) = (coordinate(0) + coordinate(1), [first, last]);
        let is_along_axis =
            self.is_axisymmetric && direction[1].abs() < PARALLEL && along[1].abs() > GRAZING;
        let has_wall = walls.each_ref().map(Option::is_some);
        let [bulge, shares @ ..] = if is_along_axis {
            annular_shapes([from[1], to[1]], has_wall)
        } else {
            plane_shapes(s, has_wall)
        };
        let points = self.swept_quadrature(mesh, faces);
        let rate_of = |shape: &Expression| -> f64 {
            points
                .iter()
                .map(|&[[x, y], tangent]| shape.evaluate(&[x, y]) * cross(tangent, direction))
                .sum()
        };
        let (mut dragged, mut rest) = (number(0.0), rate.clone());
        for (wall, share) in
            walls.into_iter().zip(shares).filter_map(|(wall, share)| Some((wall?, share)))
        {
            (rest, dragged) = (rest - wall.clone() * rate_of(&share), dragged + wall * share);
        }
        let speed = rest * rate_of(&bulge).recip() * bulge + dragged;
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
