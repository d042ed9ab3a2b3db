//! When a stage's iteration ends: converged, stalled where that does no harm, or given up.

use crate::problem::{Boundary, Condition, Precision};
use crate::stepping::System;

/// A stage has stalled when its update has not shrunk by this factor in this many iterations.
const PROGRESS: f64 = 0.8;
const PATIENCE: usize = 60;

/// A viscous flow converges slowly at high orders, and hardly faster in a shorter step.
const VISCOUS_PATIENCE: usize = 240;

/// A stall below this size stands, with a warning, where no shorter step would help: in the
/// rounding of single precision, and at the jump in PyFR's far field, which may admit no solution.
const HARMLESS_STALL: f64 = 3e-5;

/// The same in the rounding of double precision.
const ROUNDED_STALL: f64 = 1e-11;

/// An update that gets that small within the first iterations had a good guess and will not gain:
/// it waits only as long as it took, and this many more.
const LEAST_PATIENCE: usize = 10;

/// How an iteration stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    GoOn,
    Converged,
    /// Stalled, at a size that no shorter step would lower.
    Floored,
    Stalled,
}

/// Follows the size of a stage's updates, relative to the flow's speed.
pub(super) struct Progress {
    tolerance: f64,
    floor: f64,
    patience: usize,
    /// The last iteration that counted as progress, and its size.
    best: (usize, f64),
}

impl Progress {
    pub fn new(system: &System, viscous: bool) -> Self {
        let single = system.problem.precision == Precision::Single;
        let jumps =
            |own: &Boundary| matches!(own.condition, Condition::FarField { sharp: true, .. });
        let rough = single || system.cells.boundaries.iter().any(jumps);
        Self {
            tolerance: system.problem.inner.tolerance.unwrap_or(if single { 1e-5 } else { 3e-7 }),
            floor: if rough { HARMLESS_STALL } else { ROUNDED_STALL },
            patience: if viscous { VISCOUS_PATIENCE } else { PATIENCE },
            best: (0, f64::INFINITY),
        }
    }

    /// Takes the `size` of the update of `iteration`, which counts from 0.
    pub fn judge(&mut self, iteration: usize, size: f64) -> Verdict {
        if size < PROGRESS * self.best.1 {
            self.best = (iteration, size);
        }
        let waited = iteration - self.best.0;
        if size <= self.tolerance {
            Verdict::Converged
        } else if size <= self.floor && waited >= PATIENCE.min(self.best.0 + LEAST_PATIENCE) {
            Verdict::Floored
        } else if waited < self.patience {
            Verdict::GoOn
        } else {
            Verdict::Stalled
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn end_of(size: impl Fn(usize) -> f64) -> (usize, Verdict) {
        let best = (0, f64::INFINITY);
        let mut progress = Progress { tolerance: 1e-7, floor: 1e-5, patience: PATIENCE, best };
        let mut verdicts =
            (0..).map(|iteration| (iteration, progress.judge(iteration, size(iteration))));
        verdicts.find(|(_, verdict)| *verdict != Verdict::GoOn).unwrap()
    }

    #[test]
    fn a_stall_stands_only_below_the_floor() {
        let halving = |down_to: f64| move |iteration| 0.5f64.powi(iteration as i32).max(down_to);
        assert_eq!(end_of(halving(0.0)), (24, Verdict::Converged));
        assert_eq!(end_of(halving(0.5f64.powi(20))), (50, Verdict::Floored));
        assert_eq!(end_of(halving(0.5f64.powi(10))), (70, Verdict::Stalled));
        assert_eq!(end_of(|_| f64::NAN), (60, Verdict::Stalled));
    }
}
