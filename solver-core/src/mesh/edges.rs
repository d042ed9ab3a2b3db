//! Look-up tables for faces, by their end nodes or by their position.

use super::plane::{distance, dot, minus};
use super::{Across, Face, Mesh};
use crate::error::InputError;

/// Marks a face whose neighbour or boundary is not yet known, while a mesh is being built.
pub(super) const UNASSIGNED: Across = Across::Boundary(u32::MAX);

/// How far two faces may be from coinciding, relative to their length.
const MATCH_TOLERANCE: f64 = 1e-3;

/// All faces, sorted by the [`key`] of their end nodes.
pub(super) struct FacesByNodes {
    sorted: Vec<(u64, Face)>,
}

fn key([a, b]: [u32; 2]) -> u64 {
    u64::from(a.min(b)) << 32 | u64::from(a.max(b))
}

impl FacesByNodes {
    /// Joins the faces that share both end nodes.
    pub fn connect(mesh: &mut Mesh) -> Result<Self, InputError> {
        let mut faces: Vec<_> = mesh.faces().map(|f| (key(mesh.face_nodes(f)), f)).collect();
        faces.sort_unstable();
        for shared in faces.chunk_by(|(a, _), (b, _)| a == b) {
            match *shared {
                [_] => {}
                [(_, a), (_, b)] if mesh.face_nodes(a) != mesh.face_nodes(b) => mesh.join([a, b]),
                _ => return Err(overlap_error(mesh, shared)),
            }
        }
        Ok(Self { sorted: faces })
    }

    /// The faces between two nodes: none, one on the boundary of the domain, or two inside it.
    pub fn faces(&self, ends: [u32; 2]) -> impl Iterator<Item = Face> {
        let wanted = key(ends);
        let from = &self.sorted[self.sorted.partition_point(|&(key, _)| key < wanted)..];
        from.iter().take_while(move |&&(key, _)| key == wanted).map(|&(_, face)| face)
    }
}

fn overlap_error(mesh: &Mesh, shared: &[(u64, Face)]) -> InputError {
    let tag = |(_, face): &(u64, Face)| mesh.elements[face.element as usize].tag.to_string();
    let tags: Vec<String> = shared.iter().take(3).map(tag).collect();
    let (_, first) = shared[0];
    mesh.origin.refuse(
        format!("elements {} overlap at {}", tags.join(" and "), mesh.describe_face(first)),
        "check that no two surfaces cover the same area and that each hole is cut out of its \
         surface; if the mesh is tangled there, refine it",
    )
}

impl Mesh {
    pub(super) fn unassigned_faces(&self) -> Vec<Face> {
        self.faces().filter(|&face| self.across(face) == UNASSIGNED).collect()
    }

    /// Whether `face`, moved by `shift`, lies on `other` and runs the other way.
    pub(super) fn coincides(&self, face: Face, shift: [f64; 2], other: Face) -> bool {
        // Compares the ends, and two inner points in case the faces are curved.
        [-1.0, -0.4, 0.4, 1.0].into_iter().all(|along| {
            let moved_back = minus(self.on_face(other, -along), shift);
            distance(self.on_face(face, along), moved_back) <= self.match_tolerance(face)
        })
    }

    pub(super) fn match_tolerance(&self, face: Face) -> f64 {
        let [from, to] = self.face_ends(face);
        MATCH_TOLERANCE * distance(from, to)
    }
}

/// Faces, sorted by the projection of their start onto [`Self::AXIS`].
pub(super) struct FacesByPosition {
    sorted: Vec<(f64, Face)>,
}

impl FacesByPosition {
    /// The unit vector (cos 1, sin 1), to which no boundary is likely to be perpendicular.
    const AXIS: [f64; 2] = [0.540_302_305_868_139_8, 0.841_470_984_807_896_5];

    pub fn new(mesh: &Mesh, faces: &[Face]) -> Self {
        let with_key = |&face: &Face| (dot(mesh.face_ends(face)[0], Self::AXIS), face);
        let mut sorted: Vec<_> = faces.iter().map(with_key).collect();
        sorted.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        Self { sorted }
    }

    /// The face that coincides with `face` moved by `shift`.
    pub fn partner(&self, mesh: &Mesh, face: Face, shift: [f64; 2]) -> Option<Face> {
        let start = dot(mesh.face_ends(face)[1], Self::AXIS) + dot(shift, Self::AXIS);
        let tolerance = mesh.match_tolerance(face);
        let from = &self.sorted[self.sorted.partition_point(|&(at, _)| at < start - tolerance)..];
        let near = from.iter().take_while(|&&(at, _)| at <= start + tolerance);
        near.map(|&(_, other)| other).find(|&other| mesh.coincides(face, shift, other))
    }
}
