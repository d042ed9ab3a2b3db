//! The time and the count of steps, and where the next step may end.

use std::collections::BTreeMap;

use crate::problem::{Stepping, Time};

/// Two times count as equal if they differ by less than this fraction of the fixed step.
const TIME_TOLERANCE: f64 = 1e-6;

/// A last fixed step shorter than this fraction of a whole one is merged into the previous step, as
/// a tiny Δt amplifies the iteration error in p.
const SHORTEST_LAST_STEP: f64 = 0.2;

/// No output time makes an adaptive step shorter than this fraction of its usual length.
const SHORTEST_ADAPTIVE_STEP: f64 = 1e-3;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    pub time: f64,
    pub steps: u64,
    /// The run's start, end and kind of steps.
    pub settings: Time,
    /// The time and step number from which fixed steps count, so that round-off cannot accumulate.
    origin_time: f64,
    origin_steps: u64,
}

/// The time from now to `end`. For a fixed step, `length` is free of the rounding in `end`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Interval {
    pub length: f64,
    pub end: f64,
}

impl Clock {
    /// A clock at `time`. Reuses the origin saved in `scalars` if its fixed steps lead to `time`.
    pub fn new(settings: Time, time: f64, steps: u64, scalars: &BTreeMap<String, f64>) -> Self {
        let clock = Self { time, steps, settings, origin_time: time, origin_steps: steps };
        if let (Stepping::Fixed(step), Some(&origin_time), Some(&origin_steps)) =
            (settings.stepping, scalars.get("origin-time"), scalars.get("origin-steps"))
        {
            let saved = Self { origin_time, origin_steps: steps.min(origin_steps as u64), ..clock };
            if (saved.on_grid(steps, step) - time).abs() < TIME_TOLERANCE * step {
                return saved;
            }
        }
        clock
    }

    pub fn save(&self, scalars: &mut BTreeMap<String, f64>) {
        scalars.insert("origin-time".into(), self.origin_time);
        scalars.insert("origin-steps".into(), self.origin_steps as f64);
    }

    /// The next step of the fixed length `step`, fitted to the end of the run.
    pub(super) fn next_fixed_interval(&self, step: f64) -> Interval {
        let (next, end) = (self.on_grid(self.steps + 1, step), self.settings.end);
        if next < end - SHORTEST_LAST_STEP * step {
            return Interval { length: step, end: next };
        }
        let length =
            if (next - end).abs() > TIME_TOLERANCE * step { end - self.time } else { step };
        Interval { length, end }
    }

    /// The interval up to `next_output` or the run's end, for adaptive steps of the `usual` length.
    pub(super) fn interval_to_output(&self, next_output: f64, usual: f64) -> Interval {
        let (now, last, shortest) = (self.time, self.settings.end, SHORTEST_ADAPTIVE_STEP * usual);
        let wanted = if next_output > now { next_output.max(now + shortest) } else { last };
        let end = if wanted < last - shortest { wanted } else { last };
        Interval { length: end - now, end }
    }

    /// The time after `steps`, rounded to the decimal that the user means: 0.3, not 3 × 0.1.
    fn on_grid(&self, steps: u64, step: f64) -> f64 {
        let time = self.origin_time + (steps - self.origin_steps) as f64 * step;
        let rounded = format!("{time:.14e}").parse().unwrap_or(time);
        if (rounded - time).abs() < TIME_TOLERANCE * step { rounded } else { time }
    }
}
