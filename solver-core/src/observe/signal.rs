//! A function of time, sampled at uneven intervals and interpolated by local polynomials.

use std::ops::Range;

use crate::range::range_of;

/// How many samples the interpolating polynomial of an interval passes through.
const STENCIL: usize = 6;
/// A stencil takes its next sample from the other side if the usual one would add more than the first share of
/// the term before, and that many times as much as the other.
const CONVERGING: f64 = 0.1;
const SMOOTHER: f64 = 4.0;
/// A peak is smooth, not a kink, if curvature nearby is at least this fraction of the peak's.
const MIN_CURVATURE_RATIO: f64 = 0.25;
/// The error allowed in an interpolated peak, relative to `rise + fall` in `peak_near`.
const MAX_PEAK_ERROR: f64 = 0.1;
/// Enough to locate a time to 1e-12 of the interval that brackets it.
const BISECTIONS: usize = 40;

/// A minimum or maximum, and when it occurs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extreme {
    /// The value.
    pub value: f64,
    /// The time.
    pub time: f64,
}

/// A time series with at least one sample, in ascending order of time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Signal<'a> {
    pub times: &'a [f64],
    pub values: &'a [f64],
}

impl Signal<'_> {
    /// The indices of the samples within `span`.
    pub fn within(&self, [from, to]: [f64; 2]) -> Range<usize> {
        self.times.partition_point(|&t| t < from)..self.times.partition_point(|&t| t <= to)
    }

    /// The least and the greatest sample within `span`.
    pub fn bounds(&self, span: [f64; 2]) -> [f64; 2] {
        range_of(self.values[self.within(span)].iter().copied())
    }

    /// The time average over `span` of `function` applied to the signal.
    pub fn mean_of(&self, span @ [start, end]: [f64; 2], function: impl Fn(f64) -> f64) -> f64 {
        let gauss = [(-0.6f64.sqrt(), 5.0 / 18.0), (0.0, 8.0 / 18.0), (0.6f64.sqrt(), 5.0 / 18.0)];
        let inside = self.within(span);
        let intervals = inside.start.saturating_sub(1)..inside.end.min(self.times.len() - 1);
        let integral = |interval: usize| {
            let (from, to) = (self.times[interval].max(start), self.times[interval + 1].min(end));
            let polynomial = self.interpolant(interval);
            let at = |x: f64| polynomial(0.5 * (from + to + x * (to - from)));
            (to - from) * gauss.iter().map(|&(x, weight)| weight * function(at(x))).sum::<f64>()
        };
        intervals.map(integral).sum::<f64>() / (end - start)
    }

    /// The times at which the signal crosses `level` upwards, each after a dip of more than
    /// `margin` below that level.
    pub fn upward_crossings(&self, level: f64, margin: f64) -> Vec<f64> {
        let (mut crossings, mut has_dipped) = (Vec::new(), false);
        for (interval, pair) in self.values.windows(2).enumerate() {
            has_dipped |= pair[0] < level - margin;
            if has_dipped && pair[1] >= level {
                has_dipped = false;
                let span = [self.times[interval], self.times[interval + 1]];
                let polynomial = self.interpolant(interval);
                crossings.push(bisect(span, |t| polynomial(t) < level));
            }
        }
        crossings
    }

    /// The slope between the samples on either side of `time`. Needs at least two samples.
    pub fn slope(&self, time: f64) -> f64 {
        let after = self.times.partition_point(|&t| t < time).clamp(1, self.times.len() - 1);
        (self.values[after] - self.values[after - 1]) / (self.times[after] - self.times[after - 1])
    }

    /// The greatest (`sign` 1) or least (`sign` −1) value within `span`, which holds a sample.
    pub fn extreme(&self, span @ [from, to]: [f64; 2], sign: f64) -> Extreme {
        let candidate = |i: usize| {
            let peak = self.peak_near(i, sign).filter(|peak| (from..=to).contains(&peak.time));
            peak.unwrap_or(Extreme { value: self.values[i], time: self.times[i] })
        };
        let by_height = |a: &Extreme, b: &Extreme| (sign * a.value).total_cmp(&(sign * b.value));
        self.within(span).map(candidate).max_by(by_height).expect("the span holds a sample")
    }

    /// The interpolated peak near sample `i`, if that sample is a local extreme and the signal is
    /// smooth there. Next to a jump, such as an impulsive start, a polynomial would overshoot.
    fn peak_near(&self, i: usize, sign: f64) -> Option<Extreme> {
        let &[before, here, after] = self.values.get(i.checked_sub(1)?..i + 2)? else {
            return None;
        };
        let first = i.saturating_sub(2).min(self.values.len().checked_sub(5)?);
        let quartic_stencil = first..first + 5;
        let (rise, fall) = (sign * (here - before), sign * (here - after));
        if rise <= 0.0 || fall < 0.0 {
            return None;
        }
        let (times, values) = (self.times, self.values);
        let slope = |k: usize| (values[k + 1] - values[k]) / (times[k + 1] - times[k]);
        let curvature = |k: usize| sign * (slope(k - 1) - slope(k)) / (times[k + 1] - times[k - 1]);
        let is_curved = |k: usize| curvature(k) >= MIN_CURVATURE_RATIO * curvature(i);
        if !(first + 1..first + 4).any(|k| k != i && is_curved(k)) {
            return None;
        }
        let span = [times[i - 1], times[i + 1]];
        let quartic = |t| self.polynomial(quartic_stencil.clone(), t);
        let step = 1e-3 * (span[1] - span[0]); // For the central difference of the quartic.
        let time = bisect(span, |t| sign * (quartic(t + step) - quartic(t - step)) > 0.0);
        let value = quartic(time);
        let error_estimate = (value - self.polynomial(i - 1..i + 2, time)).abs();
        (error_estimate <= MAX_PEAK_ERROR * (rise + fall) && sign * (value - here) >= 0.0)
            .then_some(Extreme { value, time })
    }

    /// The polynomial of an `interval`. Its samples lie to both sides, except that it grows away from a jump or a
    /// kink, as Harten's essentially non-oscillatory interpolation does. Across those, uneven steps would make it swing wildly.
    fn interpolant(&self, interval: usize) -> impl Fn(f64) -> f64 + use<> {
        let (times, middle) = (self.times, 0.5 * (self.times[interval] + self.times[interval + 1]));
        // Newton's form, and the size of each of its terms in the middle of the interval.
        let (mut nodes, mut coefficients, mut sizes) =
            ([times[interval]; STENCIL], [0.0; STENCIL], [0.0; STENCIL]);
        let (mut samples, mut product) = (interval..interval + 1, 1.0);
        coefficients[0] = self.values[interval];
        for degree in 1..STENCIL {
            product *= middle - nodes[degree - 1];
            let grown = |is_later: bool| {
                let range = if is_later {
                    samples.start..samples.end + 1
                } else {
                    samples.start.checked_sub(1)?..samples.end
                };
                let node = *times.get(if is_later { samples.end } else { range.start })?;
                Some((self.divided_difference(range.clone()), node, range))
            };
            let is_later = samples.end - 1 - interval <= interval - samples.start;
            let size = |(coefficient, ..): &(f64, f64, _)| (coefficient * product).abs();
            let Some(mut chosen) = grown(is_later).or_else(|| grown(!is_later)) else { break };
            if degree > 1 && size(&chosen) > CONVERGING * sizes[degree - 1] {
                chosen = grown(!is_later)
                    .filter(|other| SMOOTHER * size(other) < size(&chosen))
                    .unwrap_or(chosen);
            }
            if degree > 2 && size(&chosen) > sizes[1] + sizes[2] {
                break;
            }
            sizes[degree] = size(&chosen);
            (coefficients[degree], nodes[degree], samples) = chosen;
        }
        move |time| {
            nodes
                .iter()
                .zip(coefficients)
                .rev()
                .fold(0.0, |sum, (node, coefficient)| sum * (time - node) + coefficient)
        }
    }

    fn divided_difference(&self, samples: Range<usize>) -> f64 {
        // Without the level, a small variation keeps its digits.
        let term = |i: usize| {
            let gaps = samples.clone().filter(|&j| j != i).map(|j| self.times[i] - self.times[j]);
            (self.values[i] - self.values[samples.start]) / gaps.product::<f64>()
        };
        samples.clone().skip(1).map(term).sum()
    }

    /// The value at `time` of the Lagrange polynomial through `samples`.
    fn polynomial(&self, samples: Range<usize>, time: f64) -> f64 {
        let term = |i: usize| {
            let others = samples.clone().filter(|&j| j != i).map(|j| self.times[j]);
            others.fold(self.values[i], |term, t_j| term * (time - t_j) / (self.times[i] - t_j))
        };
        samples.clone().map(term).sum()
    }
}

/// The time within `span` at which `is_early` changes from true to false.
fn bisect(mut span: [f64; 2], is_early: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..BISECTIONS {
        let middle = 0.5 * (span[0] + span[1]);
        span[usize::from(!is_early(middle))] = middle;
    }
    0.5 * (span[0] + span[1])
}
