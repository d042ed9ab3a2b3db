//! The corners of an outline at which the stresses are infinite, and how small their triangles must be.

use std::collections::HashMap;
use std::f64::consts::{FRAC_PI_2, PI};

use solver_core::problem::{Boundary, Condition, Problem, sampled_times};
use solver_core::variables::{U, V};
use solver_mesher::{Corner, coordinates};

/// A smaller turn, in radians, is within the error of the outline's tangents.
const LEAST_TURN: f64 = 2e-3;
/// A difference of velocities counts as a jump above this share of the greatest given speed.
const LEAST_JUMP: f64 = 1e-4;
/// The least size of a triangle, over that of its loop.
const LEAST_SIZE: f64 = 1e-9;

/// A corner with the conditions that meet there. A periodic side has none.
pub struct Junction<'a> {
    pub corner: Corner<'a>,
    pub boundaries: [Option<&'a Boundary>; 2],
    /// Whether the given velocity jumps, which makes the forces and pressures on both sides infinite.
    pub has_jump: bool,
}

pub fn junctions<'a>(
    corners: impl Iterator<Item = Corner<'a>>,
    problem: &'a Problem,
) -> Vec<Junction<'a>> {
    let by_name: HashMap<_, _> =
        problem.boundaries.iter().map(|b| (b.name.to_lowercase(), b)).collect();
    let times = sampled_times(problem);
    let times = || times.iter().copied();
    let velocity = |boundary: &Boundary, [x, y]: [f64; 2], t| {
        [U, V].map(|k| boundary.values[k].evaluate(&[x, y, t]))
    };
    let junction = |corner: Corner<'a>| {
        let boundaries = corner.names.map(|name| by_name.get(&name.to_lowercase()).copied());
        let has_jump = boundaries[0].zip(boundaries[1]).is_some_and(|(a, b)| {
            let [place, before, after] =
                [corner.position, corner.middles[0], corner.middles[1]].map(coordinates);
            let speeds = times().flat_map(|t| {
                [
                    velocity(a, before, t),
                    velocity(b, after, t),
                    velocity(a, place, t),
                    velocity(b, place, t),
                ]
            });
            let speed = speeds.map(|[u, v]| u.hypot(v)).fold(0.0, f64::max);
            let jump = |t| {
                let ([u_a, v_a], [u_b, v_b]) = (velocity(a, place, t), velocity(b, place, t));
                let through = |side: usize| {
                    (corner.tangents[side].x * (v_a - v_b) - corner.tangents[side].y * (u_a - u_b))
                        .abs()
                };
                match [a, b]
                    .map(|boundary| (boundary.condition.imposes_full_velocity(), is_slip(boundary)))
                {
                    [(true, _), (true, _)] => (u_a - u_b).hypot(v_a - v_b),
                    [(_, true), (true, _)] => through(0),
                    [(true, _), (_, true)] => through(1),
                    _ => 0.0,
                }
            };
            times().any(|t| jump(t) > LEAST_JUMP * speed)
        });
        Junction { corner, boundaries, has_jump }
    };
    corners.map(junction).collect()
}

fn is_slip(boundary: &Boundary) -> bool {
    matches!(boundary.condition, Condition::Slip | Condition::Mirror)
}

impl Junction<'_> {
    /// The corner's singularity, if it has one.
    pub fn singularity(&self) -> Option<Singularity> {
        let is_no_slip = self
            .boundaries
            .map(|boundary| boundary.is_some_and(|b| b.condition.imposes_full_velocity()));
        let turn = match is_no_slip {
            _ if self.has_jump => FRAC_PI_2,
            // A free or periodic side acts as a mirror, which doubles the angle.
            [true, false] | [false, true] => 2.0 * self.corner.angle - PI,
            _ => self.corner.angle - PI,
        };
        (turn > LEAST_TURN).then(|| Singularity {
            power: 2.0 * (1.0 + 0.55 * turn).recip().max(0.5),
            strength: (turn / FRAC_PI_2).min(1.0).powi(2),
            length: self.corner.length,
        })
    }
}

/// A model of a corner's error: `strength` (h / `length`)^`power`, with triangles of size h.
///
/// The velocity varies as r^λ, so the error in a force falls as h^2λ. λ is 1 on a smooth wall, and
/// falls to ½ as the wall turns away from the fluid.
pub struct Singularity {
    power: f64,
    strength: f64,
    length: f64,
}

impl Singularity {
    pub fn error(&self, size: f64) -> f64 {
        self.strength * (size / self.length).powf(self.power)
    }

    pub fn size(&self, error: f64) -> f64 {
        self.length * (error / self.strength).powf(self.power.recip()).max(LEAST_SIZE)
    }
}
