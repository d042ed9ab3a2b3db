//! The paths that a body cannot take, and those that leave no flow steady.

use std::f64::consts::TAU;

use super::given::{Place, evaluate_at, first_break};
use super::{ANGLE, COORDINATES, Coordinate, Motion, Problem, sampled_times};
use crate::error::InputError;
use crate::mesh::Mesh;
use crate::mesh::plane::{distance, dot, minus};
use crate::range::range_of;

/// A path jumps if it changes at once by this share of its range. At most this many of its breaks are tested.
const JUMP: f64 = 1e-4;
const MAX_BREAKS: usize = 200;

/// A boundary's velocity has not changed within this share of the greatest.
const SAME: f64 = 1e-6;

/// A body is round if its normals point at the pivot within this many radians.
const ROUND: f64 = 0.02;

impl Problem {
    /// Refuses a path that is not finite, that jumps, or that cannot have a steady flow.
    pub(super) fn check_paths(&self, motion: &Motion) -> Result<(), InputError> {
        let (times, place) = (
            [vec![self.time.start], sampled_times(self), vec![self.time.end]].concat(),
            &Place::default(),
        );
        for (index, (name, coordinate)) in COORDINATES.iter().zip(&motion.coordinates).enumerate() {
            let Coordinate::Given([path, rate]) = coordinate else { continue };
            let refuse = |cause: String, remedy| {
                Err(motion.origin.refuse(format!("`motion.{name}` {cause}"), remedy))
            };
            let at = |time: f64| evaluate_at(path, place, time);
            if let Some(time) = times.iter().find(|&&time| !at(time).is_finite()) {
                return refuse(
                    format!("is {} at t = {time}", at(*time)),
                    "look for a division by 0, or the root of a negative",
                );
            } else if let Some(time) = times.iter().find(|&&time| {
                // The rate of t √t comes out as NaN at the very start, where no step uses it.
                let rate = evaluate_at(rate, place, time);
                rate.is_infinite() || rate.is_nan() && time > self.time.start
            }) {
                return refuse(
                    format!("has no finite rate at t = {time}"),
                    "simplify it, and keep roots and logarithms to positive numbers",
                );
            } else if self.is_steady() && rate.depends_on_time() {
                return refuse(
                    "changes its rate, so the flow cannot be steady".into(),
                    "give `time.end` in place of `steady`",
                );
            }
            let ([low, high], mut from) =
                (range_of(times.iter().map(|&time| at(time))), self.time.start);
            for _ in 0..MAX_BREAKS {
                let Some([before, after]) = first_break(path, place, [from, self.time.end])
                    .filter(|_| from < self.time.end)
                else {
                    break;
                };
                let change = at(after.min(self.time.end)) - at(before.max(self.time.start));
                let change =
                    if index == ANGLE { change - TAU * (change / TAU).round() } else { change };
                if change.abs() > JUMP * (high - low) || change.is_nan() {
                    return refuse(
                        format!("jumps at t = {}", after as f32),
                        "give a path without jumps; a repeated table must end as it starts",
                    );
                }
                from = after;
            }
        }
        Ok(())
    }

    /// Refuses a steady problem in which the motion changes what the mesh meets, or nothing sets the body's angle.
    pub(super) fn check_steady_motion(
        &self,
        motion: &Motion,
        mesh: &Mesh,
    ) -> Result<(), InputError> {
        let refuse = |cause: &str, remedy: &str| Err(motion.origin.refuse(cause, remedy));
        let (time, first) = (self.time.start, self.given_frame(self.time.start));
        let [u, v, spin] = first.rates;
        let rate = spin.abs().max(u.hypot(v) / mesh.size());
        let later = self.given_frame(time + if rate > 0.0 { rate.recip() } else { 0.0 });
        let (mut speed, mut change, mut is_round) = (0.0f64, 0.0f64, true);
        for (boundary, faces) in self.boundaries_in(mesh) {
            for [point, tangent] in self.swept_quadrature(mesh, &faces) {
                let [before, after] =
                    [first, later].map(|frame| boundary.velocity(point, time, &frame));
                (speed, change) =
                    (speed.max(distance(before, [0.0; 2])), change.max(distance(before, after)));
                let arm = minus(point, motion.pivot);
                is_round &= !boundary.moves
                    || dot(arm, tangent).powi(2)
                        <= ROUND.powi(2) * dot(arm, arm) * dot(tangent, tangent);
            }
        }
        let turns_under_gravity =
            spin != 0.0 && self.scalars.iter().any(|scalar| scalar.buoyancy != [0.0; 2]);
        if change > SAME * speed || turns_under_gravity {
            refuse(
                "the body meets a changing flow as it moves, so the flow cannot be steady",
                "give `time.end` in place of `steady`; or, for a circle that turns, give its wall a velocity",
            )
        } else if is_round
            && motion.springs().any(|(index, spring)| index == ANGLE && spring.stiffness == 0.0)
        {
            refuse(
                "a round body with no stiffness has no angle at which to rest",
                "to find its rate of spin, give `time.end` in place of `steady`",
            )
        } else {
            Ok(())
        }
    }
}
