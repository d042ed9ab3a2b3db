//! What a history of force coefficients comes to: its transient, its periods and its extremes.

use super::signal::{Extreme, Signal};

/// A flow is steady when, over the last fifth of its history, no coefficient moves by more than
/// this share of the largest.
const STEADY_TOLERANCE: f64 = 1e-4;
/// Periods are alike when their lengths differ by less than this share, and their means and
/// extremes by less than this share of the amplitude.
const PERIODIC_TOLERANCE: f64 = 1e-3;
/// The cycles within a period must differ by more than this, or each is a period with some noise.
const DISTINCT: f64 = 2e-2;
/// A flow has settled when this many periods in a row are alike.
const SETTLED_PERIODS: usize = 3;
/// The most times that a signal may rise through its mean in one period.
const MAX_RISES: usize = 4;
/// Two rises make a period if this many samples lie between them, and if neither is steeper than
/// the other by more than this factor.
const FEWEST_SAMPLES: usize = 5;
const STEEPER: f64 = 5.0;

/// Drag, lift and moment coefficients at rising times.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ForceHistory {
    times: Vec<f64>,
    coefficients: [Vec<f64>; 3],
}

/// The least and the greatest value of a coefficient, found between the samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extremes {
    /// The least.
    pub min: Extreme,
    /// The greatest.
    pub max: Extreme,
}

/// One coefficient over whole periods.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moments {
    /// The mean.
    pub mean: f64,
    /// The root of the mean square of the departure from the mean.
    pub rms: f64,
    /// The extremes.
    pub extremes: Extremes,
}

/// Whole periods at the end of a history.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Periods {
    /// When the first begins and the last ends.
    pub span: [f64; 2],
    /// How many there are.
    pub count: usize,
    /// Drag, lift and moment over them.
    pub coefficients: [Moments; 3],
}

impl Periods {
    /// Periods per unit of time.
    pub fn frequency(&self) -> f64 {
        self.count as f64 / (self.span[1] - self.span[0])
    }
}

/// How a history ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Regime {
    /// The coefficients have come to rest.
    Steady,
    /// They repeat over these periods; what came before is the transient.
    Periodic(Periods),
    /// They are still changing. If they oscillate, this is the last whole period.
    Unsettled(Option<Periods>),
}

impl ForceHistory {
    /// Adds a sample, later than all others.
    pub fn push(&mut self, time: f64, coefficients: [f64; 3]) {
        self.times.push(time);
        self.coefficients.iter_mut().zip(coefficients).for_each(|(own, value)| own.push(value));
    }

    /// Each sample's time and coefficients.
    pub fn samples(&self) -> impl Iterator<Item = (f64, [f64; 3])> {
        self.times.iter().enumerate().map(|(i, &t)| (t, self.coefficients.each_ref().map(|c| c[i])))
    }

    /// The extremes over all of it, transient included.
    pub fn extremes(&self) -> Option<[Extremes; 3]> {
        (!self.times.is_empty()).then(|| self.signals().map(|own| extremes(own, own.span())))
    }

    /// How it ends.
    pub fn regime(&self) -> Regime {
        if self.times.len() < 3 {
            return Regime::Unsettled(None);
        }
        if self.is_steady() {
            return Regime::Steady;
        }
        let leader = self.leader();
        let (rises, amplitude) = self.rises(leader);
        let last = |stride: usize| {
            let span = [rises[rises.len().checked_sub(1 + stride)?], rises[rises.len() - 1]];
            is_cycle(leader, span).then_some(span)
        };
        let settled = self.repetition(&rises, amplitude);
        if let Some((stride, count)) = settled.filter(|&(stride, _)| last(stride).is_some()) {
            let ends = [stride * count, 0].map(|back| rises[rises.len() - 1 - back]);
            return Regime::Periodic(self.periods(ends, count));
        }
        let is_felt = 2.0 * amplitude > STEADY_TOLERANCE * self.largest();
        Regime::Unsettled(last(1).filter(|_| is_felt).map(|span| self.periods(span, 1)))
    }

    fn signals(&self) -> [Signal<'_>; 3] {
        self.coefficients.each_ref().map(|values| Signal { times: &self.times, values })
    }

    /// The last `share` of the time that it covers.
    fn tail(&self, share: f64) -> [f64; 2] {
        let [first, last] = self.signals()[0].span();
        [last - share * (last - first), last]
    }

    /// The size of the coefficients over the last fifth.
    fn largest(&self) -> f64 {
        let bounds = self.signals().map(|signal| signal.bounds(self.tail(0.2)));
        bounds.as_flattened().iter().fold(0.0, |most, v| v.abs().max(most))
    }

    fn is_steady(&self) -> bool {
        let (tail, limit) = (self.tail(0.2), STEADY_TOLERANCE * self.largest());
        let bounds = self.signals().map(|signal| signal.bounds(tail));
        self.signals()[0].within(tail).len() >= 3
            && bounds.iter().all(|[low, high]| high - low <= limit)
    }

    /// The coefficient that marks the periods: the lift, as the drag of a symmetric body has twice
    /// the frequency, unless it hardly moves.
    fn leader(&self) -> Signal<'_> {
        let signals = self.signals();
        let swings = signals.map(|own| own.bounds(self.tail(0.5))).map(|[low, high]| high - low);
        let widest = swings.into_iter().fold(0.0, f64::max);
        signals[[1, 0].into_iter().find(|&i| swings[i] >= 0.1 * widest).unwrap_or(2)]
    }

    /// When the `leader` rises through its middle, and its amplitude.
    fn rises(&self, leader: Signal) -> (Vec<f64>, f64) {
        let through_middle_of = |span| {
            let [low, high] = leader.bounds(span);
            (leader.rises(0.5 * (low + high), 0.1 * (high - low)), 0.5 * (high - low))
        };
        // A first look at the second half may still see the transient; a second one does not.
        let (mut rises, mut amplitude) = through_middle_of(self.tail(0.5));
        if let Some(&first) = rises.iter().rev().nth(MAX_RISES) {
            (rises, amplitude) =
                through_middle_of([first.max(self.tail(0.5)[0]), leader.span()[1]]);
        }
        // An oscillation that has died away says nothing about the end.
        let longest = rises
            .windows(2)
            .rev()
            .take(MAX_RISES)
            .map(|pair| pair[1] - pair[0])
            .fold(0.0, f64::max);
        if rises.last().is_some_and(|last| leader.span()[1] - last > 2.0 * longest) {
            rises.clear();
        }
        (rises, amplitude)
    }

    /// The rises in a period and the count of settled periods, if there are enough.
    fn repetition(&self, rises: &[f64], amplitude: f64) -> Option<(usize, usize)> {
        let alike = |stride, tolerance| self.alike(rises, stride, amplitude, tolerance);
        let mut counts = (1..=MAX_RISES).map(|stride| (stride, alike(stride, PERIODIC_TOLERANCE)));
        let (stride, count) = counts.find(|&(_, count)| count >= SETTLED_PERIODS)?;
        let mut parts = (1..stride).filter(|part| stride % part == 0);
        let part = parts.find(|&part| part * alike(part, DISTINCT) >= stride).unwrap_or(stride);
        Some((part, count * stride / part))
    }

    /// How many periods in a row, of `stride` rises each, are like the last one.
    fn alike(&self, rises: &[f64], stride: usize, amplitude: f64, tolerance: f64) -> usize {
        let ends: Vec<f64> = rises.iter().rev().step_by(stride).copied().collect();
        let mut periods = ends.windows(2).map(|pair| self.periods([pair[1], pair[0]], 1));
        let Some(last) = periods.next() else { return 0 };
        let is_like_last = |other: &Periods| {
            let marks = |own: &Moments| [own.mean, own.extremes.min.value, own.extremes.max.value];
            let [own, others] = [&last, other].map(|p| p.coefficients.iter().flat_map(marks));
            (other.frequency() / last.frequency() - 1.0).abs() <= tolerance
                && own.zip(others).all(|(a, b)| (a - b).abs() <= tolerance * amplitude)
        };
        1 + periods.take_while(is_like_last).count()
    }

    fn periods(&self, span: [f64; 2], count: usize) -> Periods {
        let coefficients = self.signals().map(|signal| {
            let mean = signal.mean_of(span, |value| value);
            let rms = signal.mean_of(span, |value| (value - mean).powi(2)).sqrt();
            Moments { mean, rms, extremes: extremes(signal, span) }
        });
        Periods { span, count, coefficients }
    }
}

/// Whether a signal that rises at both ends of `span` has come round. The jolt of a start and a slow
/// drift after it cross the same level too, but at very different rates.
fn is_cycle(signal: Signal, span: [f64; 2]) -> bool {
    let [first, last] = span.map(|time| signal.slope(time));
    signal.within(span).len() >= FEWEST_SAMPLES && first.max(last) <= STEEPER * first.min(last)
}

fn extremes(signal: Signal, span: [f64; 2]) -> Extremes {
    Extremes { min: signal.extreme(span, -1.0), max: signal.extreme(span, 1.0) }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Samples to `end`, in steps that vary by 30 % about `step`.
    fn history(end: f64, step: f64, coefficients: impl Fn(f64) -> [f64; 3]) -> ForceHistory {
        let mut history = ForceHistory::default();
        let times = (1..).map(|n| step * (f64::from(n) + 0.3 * f64::from(n).sin()));
        times.take_while(|&t| t <= end).for_each(|t| history.push(t, coefficients(t)));
        history
    }

    /// Shedding at a frequency of 0.2 that sets in around t = 20, after a spike in the drag.
    fn shedding(t: f64) -> [f64; 3] {
        let (growth, phase) = (1.0 / (1.0 + (0.5 * (20.0 - t)).exp()), 0.2 * TAU * t);
        let drag =
            1.1 + growth * (0.3 + 0.05 * (2.0 * phase + 1.0).sin()) + 50.0 * (-20.0 * t).exp();
        [drag, 0.7 * growth * phase.sin(), 0.0]
    }

    #[test]
    fn the_transient_is_left_out() {
        let Regime::Periodic(periods) = history(75.0, 0.05, shedding).regime() else { panic!() };
        let [drag, lift, _] = periods.coefficients;
        assert!((30.0..40.1).contains(&periods.span[0]), "{periods:?}");
        let errors = [
            periods.frequency() - 0.2,
            drag.mean - 1.4,
            drag.extremes.max.value - 1.45,
            lift.mean,
            lift.rms - 0.7 / 2f64.sqrt(),
            lift.extremes.min.value + 0.7,
        ];
        assert!(errors.iter().all(|error| error.abs() < 5e-5), "{errors:?}");
    }

    #[test]
    fn a_growing_oscillation_gives_its_last_period() {
        let regime = history(26.0, 0.05, shedding).regime();
        let Regime::Unsettled(Some(last)) = regime else { panic!("{regime:?}") };
        assert!((last.span[0] - 20.0).abs() < 0.5 && (last.span[1] - 25.0).abs() < 0.5, "{last:?}");
    }

    #[test]
    fn a_decay_is_unsettled_until_it_is_steady() {
        let decay = |t: f64| [2.0 + (-t).exp(), 1e-9 * (9.0 * t).sin(), 0.0];
        assert_eq!(history(5.0, 0.05, decay).regime(), Regime::Unsettled(None));
        assert_eq!(history(20.0, 0.05, decay).regime(), Regime::Steady);
    }

    #[test]
    fn a_jolt_and_a_drift_are_no_period() {
        let jolt = |t: f64| 40.0 * (-25.0 * t).exp() * (40.0 * t).cos();
        let drifts: [fn(f64) -> f64; 3] =
            [|t| 0.1 * t, |t| -(-t).exp(), |t| 0.5 * (-3.0 * t).exp() + 0.05 * t];
        for (drift, end) in drifts.into_iter().flat_map(|own| [1.0, 2.5, 6.0].map(|end| (own, end)))
        {
            let regime = history(end, 0.05, |t| [1.0 + jolt(t) + drift(t), 0.0, 0.0]).regime();
            assert_eq!(regime, Regime::Unsettled(None), "to {end}");
        }
    }

    #[test]
    fn a_doubled_period_is_found_whole() {
        let lift = |t: f64| (TAU * t).sin() + 0.2 * (0.5 * TAU * t + 0.4).sin();
        let regime = history(30.0, 0.02, |t| [1.0, lift(t), 0.0]).regime();
        let Regime::Periodic(periods) = regime else { panic!("{regime:?}") };
        assert!((periods.frequency() - 0.5).abs() < 1e-7, "{periods:?}");
    }

    #[test]
    fn a_faint_beat_does_not_lengthen_the_period() {
        for beat in [2.0, 3.0, 4.0] {
            let lift = |t: f64| (TAU * t).sin() + 3e-3 * (TAU * t / beat + 0.4).sin();
            let regime = history(30.0, 0.02, |t| [1.0, lift(t), 0.0]).regime();
            let Regime::Periodic(periods) = regime else { panic!("{beat}: {regime:?}") };
            assert!((periods.frequency() - 1.0).abs() < 1e-7, "{beat}: {periods:?}");
        }
    }

    #[test]
    fn noise_has_no_period() {
        let faint = |t: f64| [1.0 + 4e-5 * t, 4e-5 * (TAU * t).sin(), 0.0];
        assert_eq!(history(16.0, 0.05, faint).regime(), Regime::Unsettled(None));
        let mut jitter = ForceHistory::default();
        (0..100).for_each(|n| jitter.push(n.into(), [1.0, 0.01 * f64::from(n % 2), 0.0]));
        assert_eq!(jitter.regime(), Regime::Unsettled(None));
    }

    #[test]
    fn extremes_converge_at_fourth_order() {
        for step in [0.4, 0.2, 0.1, 0.05] {
            let peak =
                history(3.0, step, |t| [t * (-t).exp(), 0.0, 0.0]).extremes().unwrap()[0].max;
            assert!((peak.value - (-1f64).exp()).abs() < 0.02 * step.powi(4), "{step}: {peak:?}");
            assert!((peak.time - 1.0).abs() < 0.2 * step.powi(3), "{step}: {peak:?}");
        }
    }

    #[test]
    fn an_impulsive_start_invents_no_extreme() {
        for (drags, expected) in [
            ([48.0, 1.3, 1.0, 1.1, 1.15, 1.2], (1.0, 48.0)),
            ([-94.55, 6.01, 5.28, 4.88, 4.6, 4.4], (-94.55, 6.01)),
        ] {
            let mut history = ForceHistory::default();
            (1..).zip(drags).for_each(|(t, drag)| history.push(f64::from(t), [drag, 0.0, 0.0]));
            let Extremes { min, max } = history.extremes().unwrap()[0];
            assert_eq!((min.value, max.value), expected);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_history_has_statistics(samples in prop::collection::vec((1e-3..1.0, -2i8..3), 0..40)) {
            let (mut history, mut time) = (ForceHistory::default(), 0.0);
            for (step, value) in samples {
                time += step;
                history.push(time, [1.0, f64::from(value), 0.0]);
            }
            if let Regime::Periodic(periods) | Regime::Unsettled(Some(periods)) = history.regime() {
                prop_assert!(periods.frequency() > 0.0 && periods.coefficients[1].rms.is_finite());
            }
            prop_assert!(history.extremes().is_none_or(|all| all[1].min.value <= all[1].max.value));
        }
    }
}
