//! A function of time, known at unevenly spaced samples and read between them by polynomials.

use std::ops::Range;

/// The samples through which the polynomial of an interval runs.
const STENCIL: usize = 6;

/// A value and when it occurs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extreme {
    /// The value.
    pub value: f64,
    /// The time.
    pub time: f64,
}

/// At least one sample, at rising times.
#[derive(Clone, Copy, Debug)]
pub(super) struct Signal<'a> {
    pub times: &'a [f64],
    pub values: &'a [f64],
}

impl Signal<'_> {
    /// The times of the first and the last sample.
    pub fn span(&self) -> [f64; 2] {
        [self.times[0], self.times[self.times.len() - 1]]
    }

    /// The samples within `span`.
    pub fn within(&self, [from, to]: [f64; 2]) -> Range<usize> {
        self.times.partition_point(|&t| t < from)..self.times.partition_point(|&t| t <= to)
    }

    /// The least and the greatest sample within `span`.
    pub fn bounds(&self, span: [f64; 2]) -> [f64; 2] {
        let values = self.values[self.within(span)].iter();
        values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], &v| [low.min(v), high.max(v)])
    }

    /// The mean of `function` of the signal over `span`.
    pub fn mean_of(&self, span: [f64; 2], function: impl Fn(f64) -> f64) -> f64 {
        let gauss = [(-0.6f64.sqrt(), 5.0 / 18.0), (0.0, 8.0 / 18.0), (0.6f64.sqrt(), 5.0 / 18.0)];
        let inside = self.within(span);
        let intervals = inside.start.saturating_sub(1)..inside.end.min(self.times.len() - 1);
        let integral = |interval: usize| {
            let (from, to) =
                (self.times[interval].max(span[0]), self.times[interval + 1].min(span[1]));
            let at = |x: f64| self.between(interval, 0.5 * (from + to + x * (to - from)));
            (to - from) * gauss.iter().map(|&(x, weight)| weight * function(at(x))).sum::<f64>()
        };
        intervals.map(integral).sum::<f64>() / (span[1] - span[0])
    }

    /// When it rises through `level`, each time after it has been more than `margin` below.
    pub fn rises(&self, level: f64, margin: f64) -> Vec<f64> {
        let (mut rises, mut armed) = (Vec::new(), false);
        for (interval, pair) in self.values.windows(2).enumerate() {
            armed |= pair[0] < level - margin;
            if armed && pair[1] >= level {
                armed = false;
                let span = [self.times[interval], self.times[interval + 1]];
                rises.push(bisect(span, |t| self.between(interval, t) < level));
            }
        }
        rises
    }

    /// The slope from the sample before `time` to the one after it; there are at least two.
    pub fn slope(&self, time: f64) -> f64 {
        let after = self.times.partition_point(|&t| t < time).clamp(1, self.times.len() - 1);
        (self.values[after] - self.values[after - 1]) / (self.times[after] - self.times[after - 1])
    }

    /// The greatest (`sign` 1) or least (`sign` −1) value within `span`, which holds a sample.
    pub fn extreme(&self, span: [f64; 2], sign: f64) -> Extreme {
        let inside = self.within(span);
        let candidate = |i: usize| {
            let sample = Extreme { value: self.values[i], time: self.times[i] };
            self.summit(i, sign)
                .filter(|top| (span[0]..=span[1]).contains(&top.time))
                .unwrap_or(sample)
        };
        let best =
            inside.map(candidate).max_by(|a, b| (sign * a.value).total_cmp(&(sign * b.value)));
        best.expect("the span holds a sample")
    }

    /// The turning point beside sample `i`, if that tops its neighbours and the signal is smooth
    /// there. Next to a jump, such as an impulsive start, a polynomial would invent a peak.
    fn summit(&self, i: usize, sign: f64) -> Option<Extreme> {
        let &[before, here, after] = self.values.get(i.checked_sub(1)?..i + 2)? else {
            return None;
        };
        let first = i.saturating_sub(2).min(self.values.len().checked_sub(5)?);
        let around = first..first + 5;
        let drops = [sign * (here - before), sign * (here - after)];
        if drops[0] <= 0.0 || drops[1] < 0.0 {
            return None;
        }
        // A smooth peak also bends at a sample beside it; a kink does not.
        let bend = |k: usize| {
            let slope = |k: usize| {
                (self.values[k + 1] - self.values[k]) / (self.times[k + 1] - self.times[k])
            };
            sign * (slope(k - 1) - slope(k)) / (self.times[k + 1] - self.times[k - 1])
        };
        if !(first + 1..first + 4).any(|k| k != i && bend(k) >= 0.25 * bend(i)) {
            return None;
        }
        let span = [self.times[i - 1], self.times[i + 1]];
        let (quartic, nudge) = (|t| self.through(around.clone(), t), 1e-3 * (span[1] - span[0]));
        let time = bisect(span, |t| sign * (quartic(t + nudge) - quartic(t - nudge)) > 0.0);
        let value = quartic(time);
        let doubt = (value - self.through(i - 1..i + 2, time)).abs();
        (doubt <= 0.1 * (drops[0] + drops[1]) && sign * (value - here) >= 0.0)
            .then_some(Extreme { value, time })
    }

    fn between(&self, interval: usize, time: f64) -> f64 {
        let count = self.times.len();
        let first = (interval + 1).saturating_sub(STENCIL / 2).min(count.saturating_sub(STENCIL));
        self.through(first..count.min(first + STENCIL), time)
    }

    /// The polynomial through `samples`, at `time`.
    fn through(&self, samples: Range<usize>, time: f64) -> f64 {
        let term = |i: usize| {
            let others = samples.clone().filter(|&j| j != i).map(|j| self.times[j]);
            others
                .fold(self.values[i], |term, other| term * (time - other) / (self.times[i] - other))
        };
        samples.clone().map(term).sum()
    }
}

/// Where in `span` the answer of `is_early` turns to no.
fn bisect(mut span: [f64; 2], is_early: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..40 {
        let middle = 0.5 * (span[0] + span[1]);
        span[usize::from(!is_early(middle))] = middle;
    }
    0.5 * (span[0] + span[1])
}
