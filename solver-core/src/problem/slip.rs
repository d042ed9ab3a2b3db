//! Finds slip boundaries that are curved, on which the condition is not that of no shear stress.

use super::{Boundary, Condition, Problem};
use crate::error::Warning;
use crate::mesh::plane::{cross, dot, minus};
use crate::mesh::{Face, Mesh};

/// The least distance of a face's middle from its chord that counts, over the chord's length.
const NOTICEABLE: f64 = 1e-4;

impl Problem {
    /// A warning for each curved slip boundary in a viscous flow.
    pub fn warn_of_curved_slip(&self, mesh: &Mesh) -> Vec<Warning> {
        let is_curved = |&face: &Face| {
            let [from, to] = mesh.face_ends(face);
            let (chord, bulge) = (minus(to, from), minus(mesh.on_face(face, 0.0), from));
            cross(chord, bulge).abs() > NOTICEABLE * dot(chord, chord)
        };
        let slipping = self
            .boundaries_in(mesh)
            .filter(|(b, _)| b.condition == Condition::Slip && self.viscosity > 0.0);
        let warn = |(boundary, _): (&Boundary, _)| {
            boundary.origin.warn(
                format!(
                    "the slip boundary `{}` is curved, so the shear stress on it is not 0, but the viscosity \
                     times the speed along it over its radius",
                    boundary.name
                ),
                "do not use it as the surface of a bubble or a drop; on a distant boundary this hardly matters",
            )
        };
        slipping.filter(|(_, faces)| faces.iter().any(is_curved)).map(warn).collect()
    }
}
