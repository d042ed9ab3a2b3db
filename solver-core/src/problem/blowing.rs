//! Finds walls through which fluid is blown or sucked, where the user may have meant them to move.

use super::balance::{face_quadrature, sampled_times};
use super::{Boundary, Problem};
use crate::error::Warning;
use crate::mesh::plane::cross;
use crate::mesh::{Face, Mesh};
use crate::variables::{U, V};

/// The least flow through a wall that counts, as a fraction of ∮|u| ds.
const NOTICEABLE: f64 = 3e-3;

impl Problem {
    /// A warning for each wall whose given velocity has a normal part.
    pub fn warn_of_blowing(&self, mesh: &Mesh) -> Vec<Warning> {
        let is_moving =
            |wall: &Boundary| [U, V].iter().any(|&i| wall.values[i].as_number() != Some(0.0));
        let walls = self.boundaries_in(mesh).filter(|(b, _)| b.condition.is_wall() && is_moving(b));
        let warn = |(wall, _): (&Boundary, _)| {
            wall.origin.warn(
                format!(
                    "the velocity of the wall `{}` has a normal part, which is blowing or \
                     suction",
                    wall.name
                ),
                "to move a body, give its path under [motion]; if blowing is meant, the type `inflow` gives the same flow",
            )
        };
        walls.filter(|(wall, faces)| self.blows(mesh, wall, faces)).map(warn).collect()
    }

    fn blows(&self, mesh: &Mesh, wall: &Boundary, faces: &[Face]) -> bool {
        let faces: Vec<_> = faces.iter().map(|&face| face_quadrature(mesh, &[face])).collect();
        sampled_times(self).into_iter().any(|time| {
            let (mut through, mut speed_integral) = (0.0, 0.0);
            for points in &faces {
                // Only a face's net flow counts: a turning circle cuts through each of its chords.
                let mut net = 0.0;
                for &[[x, y], tangent] in points {
                    let [u, v] = [U, V].map(|i| wall.values[i].evaluate(&[x, y, time]));
                    net += cross([u, v], tangent);
                    speed_integral += u.hypot(v) * tangent[0].hypot(tangent[1]);
                }
                through += f64::abs(net);
            }
            through > NOTICEABLE * speed_integral
        })
    }
}
