//! The stopping criteria of a stage: converged, stalled at the noise floor, or stalled above it.

use crate::implicit::Accuracy;
use crate::variables::{NVARS, P, U, V};

/// The pressure's error counts for this much beside the velocity's. It does not build up from step
/// to step, and a short step magnifies it.
pub(super) const PRESSURE_WEIGHT: f64 = 0.05;

/// An inexact preconditioner's updates understate the slowest errors by at least this factor.
const HIDDEN_ERROR: f64 = 3.0;

/// With an inexact preconditioner, no update above this share of the speed is put down to rounding.
const MOST_NOISE: f64 = 0.03;

/// A stage has stalled when its update has not shrunk by this factor for some iterations.
const PROGRESS: f64 = 0.8;

/// The rate of convergence is a mean over at most this many iterations, and is taken as at most this.
const RATE_ITERATIONS: usize = 4;
pub(super) const WORST_RATE: f64 = 0.9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Continue,
    Converged,
    /// Stalled, at a size that no shorter step would lower.
    HarmlessStall,
    Stalled,
}

/// What a stage is to reach, relative to the flow's scales.
#[derive(Clone, Copy)]
pub(super) enum Target {
    /// An update of this size.
    Update(f64),
    /// The first of these errors, or the second if the iteration stalls.
    Error([f64; 2]),
}

/// Follows the size of a stage's updates.
pub(super) struct StoppingRule {
    pub target: Target,
    pub accuracy: Accuracy,
    /// The most to which the first update can raise the speed in `accuracy`.
    pub most_speed: f64,
    /// The pressure that changes the velocity by 1 within the step.
    pub pressure_per_speed: f64,
    /// The pressure's error is judged against at most this pressure per speed. Upwinding turns a jump δp
    /// into a flow δp/√ζ through a face, which a flow rate shows.
    pub most_pressure_per_speed: f64,
    /// The velocity that rounding can cause in an update which no longer shrinks, as multiples of the
    /// flow's pressure and of its speed.
    pub noise: [f64; 2],
    /// Whether the preconditioner is so near the inverse that such an update is the whole error.
    pub is_exact: bool,
    /// Whether there is no better preconditioner to try.
    pub is_strong: bool,
    /// Whether the better one is so cheap that a stall at the level of rounding should try it.
    pub prefers_strong: bool,

    /// Whether noise in the pressure is to be expected, as in single precision. The forces show it.
    pub accepts_noise: bool,
    /// The velocity's update below which a stall is accepted, with a warning.
    pub noise_floor: f64,
    /// How many iterations without progress make a stall.
    pub stall_iterations: usize,
    /// The factor by which an iteration lowers the error, at first as an earlier solve found it.
    pub rate: f64,
    /// No rate is believed below this, which is that of the slowest errors.
    pub least_rate: f64,
    /// The size of each scalar, and the share of it by which rounding changes an update.
    pub scalars: Vec<f64>,
    pub scalar_rounding: f64,
    /// The size of each update so far.
    pub sizes: Vec<f64>,
}

impl StoppingRule {
    /// The r.m.s. of an update's p, u and v, relative to the flow's scales.
    pub fn relative(&self, update: &[f64]) -> [f64; NVARS] {
        let Accuracy { speed, pressure, .. } = self.accuracy;
        let [pressure, speed] = [pressure, speed].map(|scale| scale.max(f64::MIN_POSITIVE));
        [update[P] / pressure, update[U] / speed, update[V] / speed]
    }

    /// The size of the last update.
    pub fn size(&self) -> f64 {
        self.sizes[self.sizes.len() - 1]
    }

    /// Takes the r.m.s. of the next update's variables.
    pub fn judge(&mut self, update: &[f64]) -> Verdict {
        let velocity = update[U].hypot(update[V]);
        if self.sizes.is_empty() {
            // A flow that starts from rest has no scales but those of this update, which may overshoot.
            let most_pressure = self.most_speed * self.pressure_per_speed;
            self.accuracy.speed = self.accuracy.speed.max(velocity.min(self.most_speed));
            self.accuracy.pressure = self.accuracy.pressure.max(update[P].min(most_pressure));
            self.scalars
                .iter_mut()
                .zip(&update[NVARS..])
                .for_each(|(scale, &size)| *scale = scale.max(size));
        }
        let [p, u, v] = self.relative(update);
        let of_scalars = self
            .scalars
            .iter()
            .zip(&update[NVARS..])
            .map(|(scale, size)| size / scale.max(f64::MIN_POSITIVE));
        let scalars = of_scalars.fold(0.0, f64::hypot);
        self.sizes.push(u.hypot(v).hypot(PRESSURE_WEIGHT * p).hypot(scalars));
        let (size, span) = (self.size(), RATE_ITERATIONS.min(self.sizes.len() - 1));
        if span > 0 {
            let earlier = &self.sizes[self.sizes.len() - 1 - span..];
            let mean = (size / earlier[0]).powf((span as f64).recip());
            self.rate = mean.max(size / earlier[span - 1]).max(self.least_rate).min(WORST_RATE);
        }
        let (remaining, [wanted, harmless]) = match self.target {
            Target::Update(tolerance) => (1.0, [tolerance; 2]),
            Target::Error(errors) => (self.remainder(), errors),
        };
        let Accuracy { speed, pressure, rounding, .. } = self.accuracy;
        let are_within = |tolerance: f64, factor: f64, rounding: f64| {
            let for_pressure = tolerance / PRESSURE_WEIGHT
                * pressure.min(self.most_pressure_per_speed * speed)
                + rounding * self.pressure_per_speed;
            // The flow's own noise stirs a scalar.
            let for_scalars = tolerance
                + self.scalar_rounding
                + (rounding / speed.max(f64::MIN_POSITIVE)).min(self.noise_floor);
            [
                factor * velocity <= tolerance * speed + rounding
                    && factor * scalars <= for_scalars,
                factor * update[P] <= for_pressure,
            ]
        };
        // An inexact preconditioner also stalls on errors that its updates hardly show.
        let noise = self.noise[0] * pressure + self.noise[1] * speed;
        let (harmless, noise) = match (self.is_strong, self.is_exact) {
            (true, true) => (harmless, rounding + noise),
            (true, false) => (harmless, rounding + noise.min(MOST_NOISE * speed)),
            (false, _) => (harmless / remaining, if self.prefers_strong { 0.0 } else { rounding }),
        };
        let [is_velocity_harmless, is_pressure_harmless] = are_within(harmless, 1.0, noise);
        let (progress, waited) = self.last_progress();
        // A tolerance that the user gives may lie below rounding, which no stronger solver would mend.
        let may_stall = self.is_strong || matches!(self.target, Target::Update(_));
        let has_slowed = waited >= 2 + progress / 2;
        let has_stopped = waited >= self.stall_iterations.min(progress + 10);
        if !size.is_finite() {
            Verdict::Stalled
        } else if are_within(wanted, remaining, rounding) == [true; 2]
            || (has_slowed
                && is_velocity_harmless
                && (is_pressure_harmless || (self.accepts_noise && self.is_strong)))
        {
            Verdict::Converged
        } else if has_stopped
            && may_stall
            && (is_velocity_harmless || u.hypot(v).hypot(scalars) <= self.noise_floor)
        {
            Verdict::HarmlessStall
        } else if waited < self.stall_iterations {
            Verdict::Continue
        } else {
            Verdict::Stalled
        }
    }

    /// The error that remains, as a multiple of the last update.
    fn remainder(&self) -> f64 {
        if self.is_exact {
            return self.rate / (1.0 - self.rate);
        }
        // Anderson acceleration, like a Krylov method, converges at a rate r where the least eigenvalue
        // is about (1 − r)². It does so in fits and starts, so the later half of the solve counts too.
        let later = &self.sizes[self.sizes.len() / 2..];
        let mean = (self.size() / later[0]).powf((later.len() as f64 - 1.0).max(1.0).recip());
        let rate = if later.len() > RATE_ITERATIONS { self.rate.max(mean) } else { self.rate };
        let rate = rate.min(WORST_RATE);
        HIDDEN_ERROR.max(rate / (1.0 - rate).powi(2))
    }

    /// The last iteration that counted as progress, from 0, and how many have followed it.
    fn last_progress(&self) -> (usize, usize) {
        let mut best = 0;
        for (iteration, &size) in self.sizes.iter().enumerate() {
            best = if size < PROGRESS * self.sizes[best] { iteration } else { best };
        }
        (best, self.sizes.len() - 1 - best)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn end_of(target: Target, size: impl Fn(i32) -> f64) -> (i32, Verdict) {
        let mut rule = StoppingRule {
            target,
            accuracy: Accuracy { speed: 1.0, pressure: 1.0, rounding: 0.0, errors: None },
            most_speed: 1.0,
            pressure_per_speed: 1.0,
            most_pressure_per_speed: 1.0,
            noise: [0.0; 2],
            is_exact: true,
            is_strong: true,
            prefers_strong: false,

            accepts_noise: false,
            noise_floor: 3e-5,
            stall_iterations: 60,
            rate: WORST_RATE,
            least_rate: 0.0,
            scalars: Vec::new(),
            scalar_rounding: 0.0,
            sizes: Vec::new(),
        };
        let mut verdicts = (0..).map(|n| (n, rule.judge(&[0.0, size(n), 0.0])));
        verdicts.find(|(_, verdict)| *verdict != Verdict::Continue).unwrap()
    }

    #[test]
    fn a_stall_is_accepted_only_if_it_is_small() {
        let halving = |down_to: f64| move |iteration| 0.5f64.powi(iteration).max(down_to);
        let target = Target::Update(1e-7);
        assert_eq!(end_of(target, halving(0.0)), (24, Verdict::Converged));
        assert_eq!(end_of(target, halving(0.5f64.powi(20))), (50, Verdict::HarmlessStall));
        assert_eq!(end_of(target, halving(0.5f64.powi(10))), (70, Verdict::Stalled));
        assert_eq!(end_of(target, |_| f64::NAN), (0, Verdict::Stalled));
    }

    #[test]
    fn a_first_update_that_overshoots_does_not_loosen_the_tolerance() {
        let (last, _) = end_of(Target::Update(2e-6), |n| 1e10 * 0.1f64.powi(n));
        assert_eq!(last, 16);
    }

    #[test]
    fn the_error_that_remains_follows_from_the_rate() {
        for rate in [0.02f64, 0.3, 0.7] {
            let (last, _) = end_of(Target::Error([1e-6; 2]), |n| rate.powi(n));
            let remaining = |last: i32| rate.powi(last + 1) / (1.0 - rate);
            assert!(remaining(last) <= 1e-6 && remaining(last - 1) > 1e-6, "{rate}: {last}");
        }
    }
}
