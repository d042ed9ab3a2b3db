//! The stopping criteria of a stage: converged, stalled at the noise floor, or stalled above it.

use super::AndersonSettings;
use crate::problem::{Boundary, Condition, Precision};

/// A stage has stalled when its update has not shrunk by this factor in this many iterations.
const PROGRESS: f64 = 0.8;
const STALL_ITERATIONS: usize = 60;

/// Diffusive flow gets more iterations: it is slow at high orders, and a shorter Δt hardly helps.
const DIFFUSIVE_STALL_ITERATIONS: usize = 240;

/// The noise floor in single precision, or with PyFR's discontinuous far field, which may admit no
/// solution. A stall below the floor is accepted with a warning, as no shorter step would help.
const NOISE_FLOOR: f64 = 3e-5;

/// The noise floor in all other runs, from double-precision round-off.
const F64_NOISE_FLOOR: f64 = 1e-11;

/// Below the noise floor, a stage has stalled once it has gone without progress for as many
/// iterations as its progress took, plus this many.
const MIN_STALL_ITERATIONS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Continue,
    Converged,
    /// Stalled, at a size that no shorter step would lower.
    HarmlessStall,
    Stalled,
}

/// Follows the size of a stage's updates, relative to the flow's speed.
pub(super) struct StoppingRule {
    tolerance: f64,
    noise_floor: f64,
    stall_iterations: usize,
    /// The last iteration that counted as progress, and the size of its update.
    best_iteration: usize,
    best_size: f64,
}

impl StoppingRule {
    pub fn new(settings: AndersonSettings, boundaries: &[Boundary], diffusive: bool) -> Self {
        let single = settings.precision == Precision::Single;
        let jumps = |b: &Boundary| matches!(b.condition, Condition::FarField { sharp: true, .. });
        let default_tolerance = if single { 1e-5 } else { 3e-7 };
        let has_noise_floor = single || boundaries.iter().any(jumps);
        Self {
            tolerance: settings.tolerance.unwrap_or(default_tolerance),
            noise_floor: if has_noise_floor { NOISE_FLOOR } else { F64_NOISE_FLOOR },
            stall_iterations: if diffusive { DIFFUSIVE_STALL_ITERATIONS } else { STALL_ITERATIONS },
            best_iteration: 0,
            best_size: f64::INFINITY,
        }
    }

    /// Takes the `size` of the update of `iteration`, which counts from 0.
    pub fn judge(&mut self, iteration: usize, size: f64) -> Verdict {
        if size < PROGRESS * self.best_size {
            (self.best_iteration, self.best_size) = (iteration, size);
        }
        let waited = iteration - self.best_iteration;
        let floor_iterations = STALL_ITERATIONS.min(self.best_iteration + MIN_STALL_ITERATIONS);
        if size <= self.tolerance {
            Verdict::Converged
        } else if size <= self.noise_floor && waited >= floor_iterations {
            Verdict::HarmlessStall
        } else if waited < self.stall_iterations {
            Verdict::Continue
        } else {
            Verdict::Stalled
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn end_of(size: impl Fn(usize) -> f64) -> (usize, Verdict) {
        let settings = AndersonSettings {
            tolerance: Some(1e-7),
            precision: Precision::Single,
            speed: 1.0,
            length: 1.0,
        };
        let mut rule = StoppingRule::new(settings, &[], false);
        let mut verdicts =
            (0..).map(|iteration| (iteration, rule.judge(iteration, size(iteration))));
        verdicts.find(|(_, verdict)| *verdict != Verdict::Continue).unwrap()
    }

    #[test]
    fn a_stall_is_accepted_only_if_it_is_small() {
        let halving = |down_to: f64| move |iteration| 0.5f64.powi(iteration as i32).max(down_to);
        assert_eq!(end_of(halving(0.0)), (24, Verdict::Converged));
        assert_eq!(end_of(halving(0.5f64.powi(20))), (50, Verdict::HarmlessStall));
        assert_eq!(end_of(halving(0.5f64.powi(10))), (70, Verdict::Stalled));
        assert_eq!(end_of(|_| f64::NAN), (60, Verdict::Stalled));
    }
}
