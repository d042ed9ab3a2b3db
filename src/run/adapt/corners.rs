//! The corners of an outline at which the stresses or the fluxes are infinite, and how small their triangles must be.

use std::collections::HashMap;
use std::f64::consts::{FRAC_PI_2, PI};

use solver_core::expression::Expression;
use solver_core::problem::{Boundary, Condition, Problem, ScalarCondition, sampled_times};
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
    /// For each scalar, whether its given value jumps, which makes its fluxes on both sides infinite.
    pub scalar_jumps: Vec<bool>,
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
        let [place, before, after] =
            [corner.position, corner.middles[0], corner.middles[1]].map(coordinates);
        let pair = boundaries[0].zip(boundaries[1]);
        // A developed profile takes the velocity of the walls at its ends.
        let has_jump = pair
            .filter(|(a, b)| a.flow_rate.is_none() && b.flow_rate.is_none())
            .is_some_and(|(a, b)| {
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
                        (corner.tangents[side].x * (v_a - v_b)
                            - corner.tangents[side].y * (u_a - u_b))
                            .abs()
                    };
                    match [a, b].map(|boundary| {
                        (boundary.condition.imposes_full_velocity(), is_slip(boundary))
                    }) {
                        [(true, _), (true, _)] => (u_a - u_b).hypot(v_a - v_b),
                        [(_, true), (true, _)] => through(0),
                        [(true, _), (_, true)] => through(1),
                        _ => 0.0,
                    }
                };
                times().any(|t| jump(t) > LEAST_JUMP * speed)
            });
        let scalar_jumps = |index: usize| {
            let Some((ScalarCondition::Value(a), ScalarCondition::Value(b))) =
                pair.map(|(a, b)| (&a.scalars[index], &b.scalars[index]))
            else {
                return false;
            };
            times().any(|t| {
                let value = |formula: &Expression, [x, y]: [f64; 2]| formula.evaluate(&[x, y, t]);
                let (first, second) = (value(a, place), value(b, place));
                let range = (value(a, before) - first).abs().max((value(b, after) - second).abs());
                (first - second).abs() > (LEAST_JUMP * range).max(1e-12 * first.abs())
            })
        };
        Junction {
            corner,
            boundaries,
            has_jump,
            scalar_jumps: (0..problem.scalars.len()).map(scalar_jumps).collect(),
        }
    };
    corners.map(junction).collect()
}

fn is_slip(boundary: &Boundary) -> bool {
    matches!(boundary.condition, Condition::Slip | Condition::Mirror)
}

impl Junction<'_> {
    /// The corner's singularity, if it has one.
    pub fn singularity(&self) -> Option<Singularity> {
        let turn = |has_jump: bool, is_fixed: &dyn Fn(&Boundary) -> bool| match self
            .boundaries
            .map(|boundary| boundary.is_some_and(is_fixed))
        {
            _ if has_jump => FRAC_PI_2,
            // A free or periodic side acts as a mirror, which doubles the angle.
            [true, false] | [false, true] => 2.0 * self.corner.angle - PI,
            _ => self.corner.angle - PI,
        };
        let of_scalar = |(index, &jumps): (usize, &bool)| {
            turn(jumps, &|boundary| matches!(boundary.scalars[index], ScalarCondition::Value(_)))
        };
        let of_flow = turn(self.has_jump, &|boundary| boundary.condition.imposes_full_velocity());
        let turn = self.scalar_jumps.iter().enumerate().map(of_scalar).fold(of_flow, f64::max);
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
