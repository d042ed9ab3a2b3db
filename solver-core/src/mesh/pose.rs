//! Where a mesh is after a rigid motion.

use std::sync::Arc;

use super::Mesh;
use super::plane::minus;
use crate::vector::Vector;

/// A rotation about a pivot, followed by a translation. It leads from the mesh's own axes to the fixed ones.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pose {
    /// The point of the mesh about which it turns.
    pub pivot: [f64; 2],
    /// How far the pivot has moved along x and y, and the anticlockwise angle in radians.
    pub displacement: [f64; 3],
}

impl Pose {
    /// Whether the mesh is where its file has it.
    pub fn is_identity(&self) -> bool {
        self.displacement == [0.0; 3]
    }

    /// The fixed position of a `point` of the mesh.
    pub fn place(&self, point: [f64; 2]) -> [f64; 2] {
        let arm = minus(point, self.pivot);
        let swing = minus(self.to_fixed(arm), arm);
        [0, 1].map(|d| point[d] + (self.displacement[d] + swing[d]))
    }

    /// The point of the mesh that is at a fixed `position`.
    pub fn point_at(&self, position: [f64; 2]) -> [f64; 2] {
        let shifted = [0, 1].map(|d| position[d] - self.displacement[d]);
        let arm = minus(shifted, self.pivot);
        let swing = minus(self.to_mesh(arm), arm);
        [0, 1].map(|d| shifted[d] + swing[d])
    }

    /// The fixed components of a `vector` that is given in the mesh's axes.
    pub fn to_fixed(&self, vector: [f64; 2]) -> [f64; 2] {
        turned(vector, self.displacement[2])
    }

    /// The inverse of [`Self::to_fixed`].
    pub fn to_mesh(&self, vector: [f64; 2]) -> [f64; 2] {
        turned(vector, -self.displacement[2])
    }
}

fn turned(vector: [f64; 2], angle: f64) -> [f64; 2] {
    if angle == 0.0 { vector } else { Vector(vector).turned([angle.cos(), angle.sin()]).0 }
}

impl Mesh {
    /// The mesh with its nodes where a `pose` puts them.
    pub fn placed(self: &Arc<Self>, pose: &Pose) -> Arc<Self> {
        let mut mesh = self.clone();
        if !pose.is_identity() {
            Arc::make_mut(&mut mesh).nodes.iter_mut().for_each(|node| *node = pose.place(*node));
        }
        mesh
    }
}
