//! Which boundaries move with the mesh, and the motions that a mesh and its boundaries do not allow.

use std::collections::{BTreeMap, BTreeSet};

use super::{ANGLE, Boundary, Condition, Frame, Motion, Problem, is_on_axis, sampled_times};
use crate::error::{InputError, Warning};
use crate::expression::Expression;
use crate::linear::components::Components;
use crate::mesh::plane::{cross, minus};
use crate::mesh::{Face, Mesh};
use crate::variables::{U, V};

/// An outlet that turns by more than this, in radians, may come to face the stream.
const OUTLET_TURN: f64 = 1.0;

const LIST_ALL_WALLS: &str = "a wall that is to stay at rest needs the type `inflow`, with `u = 0`; if all walls are to move, list them under `motion.boundaries`";

/// A connected curve of boundary faces. An axis belongs to none, and closes those that end on it.
struct Outline {
    /// The index among the problem's boundaries of each face's.
    boundaries: Vec<usize>,
    /// Whether it is closed, with the fluid outside.
    is_hole: bool,
    is_closed: bool,
}

impl Boundary {
    /// Where its formulas are evaluated for a `point` of the mesh: on the body if it moves, and else in the fixed frame.
    pub fn place(&self, point: [f64; 2], frame: &Frame) -> [f64; 2] {
        if self.moves { point } else { frame.pose.place(point) }
    }

    /// The velocity that it gives a `point` of the mesh at `time`, in the mesh's axes.
    pub fn velocity(&self, point: [f64; 2], time: f64, frame: &Frame) -> [f64; 2] {
        let [x, y] = self.place(point, frame);
        let given = [U, V].map(|variable| self.values[variable].evaluate(&[x, y, time]));
        let carried = frame.velocity_at(point);
        if self.moves { [0, 1].map(|d| given[d] + carried[d]) } else { frame.pose.to_mesh(given) }
    }
}

impl Problem {
    /// Marks the boundaries that move with the mesh: the walls, what shares a body with them, and slip surfaces that
    /// bound a body or a tank.
    pub(super) fn mark_body(&mut self, mesh: &Mesh) -> Result<(), InputError> {
        let Some(motion) = self.motion.clone() else { return Ok(()) };
        let outlines = self.outlines(mesh);
        for &Outline { ref boundaries, is_hole, is_closed } in &outlines {
            let conditions =
                Vec::from_iter(boundaries.iter().map(|&index| self.boundaries[index].condition));
            let is_body = is_hole && conditions.iter().any(|condition| condition.is_solid());
            let is_tank = is_closed && conditions.iter().all(|condition| condition.is_solid());
            for (&index, condition) in boundaries.iter().zip(conditions) {
                let boundary = &mut self.boundaries[index];
                let is_listed =
                    motion.boundaries.iter().flatten().any(|name| *name == boundary.name);
                let can_move = !condition.sets_pressure() && condition != Condition::Axis;
                boundary.moves |=
                    can_move && (condition.is_wall() || is_body || is_tank || is_listed);
            }
        }
        self.check_body(&motion, mesh, &outlines)?;
        self.check_paths(&motion)?;
        if self.is_steady() { self.check_steady_motion(&motion, mesh) } else { Ok(()) }
    }

    fn outlines(&self, mesh: &Mesh) -> Vec<Outline> {
        let of_boundary = |(index, boundary): (usize, &Boundary)| {
            let faces = mesh
                .boundary(&boundary.name)
                .into_iter()
                .flat_map(|found| mesh.boundary_faces(found));
            faces
                .filter(|&face| !(self.is_axisymmetric && is_on_axis(mesh, face)))
                .map(move |face| (index, face))
        };
        let faces: Vec<(usize, Face)> =
            self.boundaries.iter().enumerate().flat_map(of_boundary).collect();
        let (mut curves, mut at_node) =
            (Components::new(faces.len()), BTreeMap::<u32, Vec<usize>>::new());
        for (number, &(_, face)) in faces.iter().enumerate() {
            mesh.face_nodes(face)
                .into_iter()
                .for_each(|node| at_node.entry(node).or_default().push(number));
        }
        at_node
            .values()
            .flat_map(|joined| joined.windows(2))
            .for_each(|pair| curves.join([pair[0], pair[1]]));
        let axis = self
            .boundaries_in(mesh)
            .flat_map(|(_, faces)| faces)
            .filter(|&face| self.is_axisymmetric && is_on_axis(mesh, face));
        let on_axis = BTreeSet::from_iter(axis.flat_map(|face| mesh.face_nodes(face)));
        let outline = |members: Vec<usize>| {
            let members = || members.iter().map(|&number| faces[number]);
            let is_closed = members()
                .flat_map(|(_, face)| mesh.face_nodes(face))
                .all(|node| at_node[&node].len() > 1 || on_axis.contains(&node));
            let ends = Vec::from_iter(members().map(|(_, face)| mesh.face_ends(face)));
            let origin = [ends[0][0][0], if self.is_axisymmetric { 0.0 } else { ends[0][0][1] }];
            let sectors =
                ends.iter().map(|&[from, to]| cross(minus(from, origin), minus(to, origin)));
            // A plate has no area, and only rounding gives that a sign.
            let is_hole = is_closed && sectors.sum::<f64>() < mesh.area();
            Outline { boundaries: members().map(|(index, _)| index).collect(), is_hole, is_closed }
        };
        curves.into_sets().into_iter().map(outline).collect()
    }

    fn check_body(
        &self,
        motion: &Motion,
        mesh: &Mesh,
        outlines: &[Outline],
    ) -> Result<(), InputError> {
        let refuse = |cause: String, remedy: &str| Err(motion.origin.refuse(cause, remedy));
        let present = || self.boundaries_in(mesh).map(|(boundary, _)| boundary);
        if let Some(listed) = &motion.boundaries {
            if let Some(Boundary { name, .. }) =
                present().find(|other| other.moves && !listed.contains(&other.name))
            {
                return refuse(
                    format!(
                        "`{}` would move against `{name}`, and bodies cannot move against each other, as the mesh is rigid",
                        listed[0]
                    ),
                    LIST_ALL_WALLS,
                );
            } else if let Some(Boundary { name, .. }) =
                present().find(|other| !other.moves && listed.contains(&other.name))
            {
                return refuse(
                    format!("`{name}` cannot be a part of a body"),
                    "list only walls, slip surfaces and inflows",
                );
            }
        }
        let is_fixed_slip = |boundary: &&Boundary| {
            !boundary.moves && matches!(boundary.condition, Condition::Slip | Condition::Mirror)
        };
        if motion.springs().next().is_some() && !present().any(|boundary| boundary.moves) {
            refuse(
                "the springs hold no body, as the case has no wall".into(),
                "give the body the type `wall`",
            )
        } else if let Some(wall) =
            motion.springs().next().and_then(|_| self.unlisted_outer_wall(motion, outlines))
        {
            refuse(format!("{wall}, so the springs would bear the force on both"), LIST_ALL_WALLS)
        } else if motion.uses(ANGLE) && mesh.has_period() {
            refuse("a mesh with periodic sides cannot turn".into(), "leave `motion.angle` out")
        } else if let Some(Boundary { name, .. }) =
            present().find(is_fixed_slip).filter(|_| motion.uses(ANGLE))
        {
            refuse(
                format!(
                    "the slip boundary `{name}` would turn with the mesh, and turn the stream too"
                ),
                "give it the stream, as an `inflow` or a `far-field`",
            )
        } else {
            Ok(())
        }
    }

    /// Says so if a wall round the fluid moves with a body inside, which the case may not mean.
    fn unlisted_outer_wall(&self, motion: &Motion, outlines: &[Outline]) -> Option<String> {
        let moving = |is_hole: bool| {
            let chosen = outlines.iter().filter(|outline| outline.is_hole == is_hole);
            chosen
                .flat_map(|outline| &outline.boundaries)
                .map(|&index| &self.boundaries[index])
                .find(|boundary| boundary.moves)
        };
        let (body, wall) =
            moving(true).zip(moving(false)).filter(|_| motion.boundaries.is_none())?;
        Some(format!(
            "the outer wall `{}` moves with `{}`, as the whole mesh does",
            wall.name, body.name
        ))
    }

    fn has_fixed_stream(&self) -> bool {
        let is_stream =
            |formula: &Expression| formula.as_number().is_some_and(|speed| speed != 0.0);
        self.boundaries
            .iter()
            .any(|boundary| !boundary.moves && boundary.values[U..].iter().any(is_stream))
    }

    /// Warns of walls that the user may have meant to stay at rest, and of an outlet that turns far.
    pub fn warn_of_moving_rim(&self, mesh: &Mesh) -> Vec<Warning> {
        let Some(motion) = &self.motion else { return Vec::new() };
        let (outlines, mut warnings) = (self.outlines(mesh), Vec::new());
        let rim = || {
            outlines
                .iter()
                .filter(|outline| !outline.is_hole)
                .flat_map(|outline| &outline.boundaries)
                .map(|&index| &self.boundaries[index])
        };
        if let Some(wall) = self.unlisted_outer_wall(motion, &outlines) {
            warnings.push(motion.origin.warn(wall, LIST_ALL_WALLS));
        }
        let turns_far = sampled_times(self)
            .into_iter()
            .any(|time| self.given_frame(time).pose.displacement[ANGLE].abs() > OUTLET_TURN);
        let is_outlet = |boundary: &&Boundary| {
            boundary.condition.sets_pressure()
                && !matches!(boundary.condition, Condition::FarField { .. })
        };
        if let Some(outlet) = rim().find(is_outlet).filter(|_| turns_far && self.has_fixed_stream())
        {
            warnings.push(outlet.origin.warn(
                format!("the outlet `{}` turns with the mesh, so the stream may come to enter through it", outlet.name),
                "make it a `far-field` with the stream's velocity",
            ));
        }
        warnings
    }
}
