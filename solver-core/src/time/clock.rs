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
    /// A calling program's limit on automatic steps.
    pub max_step: f64,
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

impl Interval {
    /// The length and the end of the first of the equal parts, none longer than `max_dt`, that fill
    /// it from `now`.
    pub fn first_part(self, now: f64, max_dt: f64) -> (f64, f64) {
        // The 1e-9 keeps round-off from adding a part.
        let parts = (self.length / max_dt - 1e-9).ceil().max(1.0);
        (self.length / parts, if parts == 1.0 { self.end } else { now + self.length / parts })
    }

    /// The part from `now` to `until`. It counts as reaching the end if that is `close` enough.
    pub fn cut(self, now: f64, until: f64, close: f64) -> Self {
        Self { length: until - now, end: if self.end - until < close { self.end } else { until } }
    }
}

impl Clock {
    /// A clock at `time`. Reuses the origin saved in `scalars` if its fixed steps lead to `time`,
    /// or if `time` lies within the next of the same steps.
    pub fn new(settings: Time, time: f64, steps: u64, scalars: &BTreeMap<String, f64>) -> Self {
        let clock = Self {
            time,
            steps,
            settings,
            max_step: f64::MAX,
            origin_time: time,
            origin_steps: steps,
        };
        if let (Stepping::Fixed(step), Some(&origin_time), Some(&origin_steps)) =
            (settings.stepping, scalars.get("origin-time"), scalars.get("origin-steps"))
        {
            let saved = Self { origin_time, origin_steps: steps.min(origin_steps as u64), ..clock };
            let fraction = (time - saved.on_grid(steps, step)) / step;
            let is_within = scalars.get("fixed-step") == Some(&step)
                && (0.0..1.0 - TIME_TOLERANCE).contains(&fraction);
            if fraction.abs() < TIME_TOLERANCE || is_within {
                return saved;
            }
        }
        clock
    }

    pub fn save(&self, scalars: &mut BTreeMap<String, f64>) {
        scalars.insert("origin-time".into(), self.origin_time);
        scalars.insert("origin-steps".into(), self.origin_steps as f64);
        if let Stepping::Fixed(step) = self.settings.stepping {
            scalars.insert("fixed-step".into(), step);
        }
    }

    /// What is left of the next step of the fixed length `step`, fitted to the end of the run.
    pub(super) fn next_fixed_interval(&self, step: f64) -> Interval {
        let (next, last) = (self.on_grid(self.steps + 1, step), self.settings.end);
        let end = if next < last - SHORTEST_LAST_STEP * step { next } else { last };
        let is_whole = ((end - self.time) - step).abs() <= TIME_TOLERANCE * step;
        Interval { length: if is_whole { step } else { end - self.time }, end }
    }

    /// Whether a fixed step has reached its end, but is not yet counted.
    pub fn is_at_end_of_step(&self) -> bool {
        matches!(self.settings.stepping, Stepping::Fixed(step) if self.time >= self.next_fixed_interval(step).end)
    }

    /// `time`, if it needs an interpolated state: if it lies between `now` and the fixed step's end.
    pub fn output_between_steps(&self, now: f64, time: f64) -> Option<f64> {
        let Stepping::Fixed(step) = self.settings.stepping else { return None };
        let is_between =
            time > now && time < self.next_fixed_interval(step).end - TIME_TOLERANCE * step;
        (is_between && !self.settings.follows_pyfr).then_some(time)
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
