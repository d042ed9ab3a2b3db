//! The times at which the files of a series are due.

/// An output time counts as reached within this fraction of the interval.
const TOLERANCE: f64 = 1e-9;

/// The output times `start + n·interval`.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub start: f64,
    pub interval: f64,
}

impl Schedule {
    /// Whether the step from `before` to `now` lands on an output time or passes one.
    pub fn is_due(&self, before: f64, now: f64) -> bool {
        self.times_reached(now) > self.times_reached(before)
    }

    /// The first output time after `now`.
    pub fn next(&self, now: f64) -> f64 {
        self.start + (self.times_reached(now) + 1.0) * self.interval
    }

    /// The number of output times after `start`, up to `time`.
    fn times_reached(&self, time: f64) -> f64 {
        let round_off = 8.0 * f64::EPSILON * time.abs().max(self.start.abs());
        ((time - self.start + round_off) / self.interval + TOLERANCE).floor().max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn round_off_never_delays_a_file() {
        for (start, step) in [(0.0, 0.1), (0.7, 0.03), (1e6, 1e-3), (-3.0, 0.7)] {
            let schedule = Schedule { start, interval: 3.0 * step };
            let time = |steps: u32| start + f64::from(steps) * step;
            for steps in 1..3000 {
                let due = schedule.is_due(time(steps - 1), time(steps));
                assert_eq!(due, steps % 3 == 0, "from {start}, step {steps} of {step}");
                assert!(schedule.next(time(steps)) > time(steps) + 0.5 * step);
            }
        }
    }
}
