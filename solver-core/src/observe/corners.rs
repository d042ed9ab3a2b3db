//! Re-entrant corners of walls, at which the stresses are infinite.

use std::collections::HashMap;

use crate::mesh::plane::{cross, dot};
use crate::mesh::{Face, Mesh};
use crate::problem::Problem;

/// The least turn of a wall away from the fluid that makes a corner, in radians.
const LEAST_TURN: f64 = 0.3;

/// The places at which a no-slip wall turns sharply away from the fluid, the tips of plates included.
pub fn re_entrant_corners(mesh: &Mesh, problem: &Problem) -> Vec<[f64; 2]> {
    let boundaries = problem.boundaries.iter().filter_map(|boundary| {
        Some((mesh.boundary(&boundary.name)?, boundary.condition.is_wall()))
    });
    let faces: Vec<(Face, bool)> = boundaries
        .flat_map(|(index, is_wall)| mesh.boundary_faces(index).map(move |face| (face, is_wall)))
        .collect();
    let mut starting_at = HashMap::<u32, Vec<(Face, bool)>>::new();
    for &(face, is_wall) in &faces {
        starting_at.entry(mesh.face_nodes(face)[0]).or_default().push((face, is_wall));
    }
    let corner_after = |&(face, is_wall): &(Face, bool)| {
        let [_, end] = mesh.face_nodes(face);
        // Inside a thin plate, the face's other side starts there too.
        let &[(next, is_next_wall)] = starting_at.get(&end)?.as_slice() else { return None };
        let (before, after) = (mesh.face_tangent(face, 1.0), mesh.face_tangent(next, -1.0));
        let turn = cross(before, after).atan2(dot(before, after));
        // The fluid is on the left. At the tip of a plate, rounding gives the turn either sign.
        let is_corner = !(-LEAST_TURN..std::f64::consts::PI - 1e-3).contains(&turn);
        (is_corner && (is_wall || is_next_wall)).then(|| mesh.nodes()[end as usize])
    };
    faces.iter().filter_map(corner_after).collect()
}
