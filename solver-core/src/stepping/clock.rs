//! Which steps a run takes.

use std::collections::BTreeMap;

use crate::problem::{Stepping, Time};

/// A step that ends within this part of its length from a target lands on it.
const SLACK: f64 = 1e-6;

/// A last step shorter than this part of a whole one joins the one before. Its pressure would
/// magnify what the inner solver left.
const SHORTEST_LAST_STEP: f64 = 0.2;

/// The time and the count of steps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    pub time: f64,
    pub steps: u64,
    /// Whether a steady state has been found. A saved one is not trusted: the case may differ.
    pub settled: bool,
    span: Time,
    /// The time and the count from which fixed steps are counted, so that no rounding adds up.
    origin: (f64, u64),
}

/// One step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interval {
    pub length: f64,
    pub end: f64,
}

impl Clock {
    pub fn new(span: Time) -> Self {
        Self { time: span.start, steps: 0, settled: false, span, origin: (span.start, 0) }
    }

    /// Goes on from a saved time, on the saved grid of steps if the time is still on it.
    pub fn resumed(span: Time, time: f64, steps: u64, numbers: &BTreeMap<String, f64>) -> Self {
        let mut clock = Self { time, steps, origin: (time, steps), ..Self::new(span) };
        if let (Stepping::Fixed(step), Some(&from), Some(&count)) =
            (span.stepping, numbers.get("origin-time"), numbers.get("origin-steps"))
        {
            let saved = Self { origin: (from, (count as u64).min(steps)), ..clock };
            if (saved.on_grid(steps, step) - time).abs() < SLACK * step {
                clock = saved;
            }
        }
        clock
    }

    pub fn save(&self, numbers: &mut BTreeMap<String, f64>) {
        numbers.insert("origin-time".into(), self.origin.0);
        numbers.insert("origin-steps".into(), self.origin.1 as f64);
    }

    pub fn finished(&self) -> bool {
        if self.span.stepping == Stepping::Steady {
            self.settled
        } else {
            self.time >= self.span.end
        }
    }

    /// The next step of the fixed length `step`, fitted to the end of the run.
    pub fn fixed(&self, step: f64) -> Interval {
        let (next, end) = (self.on_grid(self.steps + 1, step), self.span.end);
        if next < end - SHORTEST_LAST_STEP * step {
            return Interval { length: step, end: next };
        }
        Interval {
            length: if (next - end).abs() > SLACK * step { end - self.time } else { step },
            end,
        }
    }

    /// The time after `steps`, rounded to the decimal that the user means: 0.3, not 3 × 0.1.
    fn on_grid(&self, steps: u64, step: f64) -> f64 {
        let time = self.origin.0 + (steps - self.origin.1) as f64 * step;
        let rounded = format!("{time:.14e}").parse().unwrap_or(time);
        if (rounded - time).abs() < SLACK * step { rounded } else { time }
    }
}
