//! The times at which the files of a series are due.

/// The share of an interval within which a time counts as met.
pub const SLACK: f64 = 1e-9;

/// The times `origin + n·interval`. A step that lands on one or passes it is due.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub origin: f64,
    pub interval: f64,
}

impl Schedule {
    /// Whether the step from `before` to `now` is due.
    pub fn is_due(&self, before: f64, now: f64) -> bool {
        self.met(now) > self.met(before)
    }

    /// The first of its times after `now`.
    pub fn next(&self, now: f64) -> f64 {
        self.origin + (self.met(now) + 1.0) * self.interval
    }

    /// How many of its times after the origin are met at `time`.
    fn met(&self, time: f64) -> f64 {
        let rounding = 8.0 * f64::EPSILON * time.abs().max(self.origin.abs());
        ((time - self.origin + rounding) / self.interval + SLACK).floor().max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_delays_a_file() {
        for (origin, step) in [(0.0, 0.1), (0.7, 0.03), (1e6, 1e-3), (-3.0, 0.7)] {
            let schedule = Schedule { origin, interval: 3.0 * step };
            let time = |steps: u32| origin + f64::from(steps) * step;
            for steps in 1..3000 {
                let due = schedule.is_due(time(steps - 1), time(steps));
                assert_eq!(due, steps % 3 == 0, "from {origin}, step {steps} of {step}");
                assert!(schedule.next(time(steps)) > time(steps) + 0.5 * step);
            }
        }
    }
}
