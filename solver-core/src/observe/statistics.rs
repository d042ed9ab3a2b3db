//! Statistics of force coefficients over time: steadiness, periods and extremes.
//!
//! Periods are marked by crossings: the times at which one coefficient rises through the middle of
//! its range. A period may hold several crossings, as after a period doubling.

use super::drift::geometric_tail;
use super::signal::{Extreme, Signal};

/// A flow is steady when, over the last `STEADY_TAIL` of its history, no coefficient varies by more
/// than this fraction of the largest coefficient. A hydrostatic load does not count towards that.
const STEADY_TOLERANCE: f64 = 1e-4;
const STEADY_TAIL: f64 = 0.2;
/// A coefficient is used to detect periods only if its range is at least this share of the widest.
const MIN_TIMING_RANGE: f64 = 0.1;
/// A crossing counts only after a dip by this fraction of the range, so that noise adds none.
const HYSTERESIS: f64 = 0.1;
/// Two periods match when their lengths differ by less than this fraction, and their means and
/// extremes by less than this fraction of the amplitude.
const PERIODIC_TOLERANCE: f64 = 1e-3;
/// A period is split into shorter ones if those match to this looser tolerance.
const NOISE_TOLERANCE: f64 = 2e-2;
/// A flow is periodic when this many periods in a row match.
const SETTLED_PERIODS: usize = 3;
/// A drift is hardly slowing if its rate keeps this share from one half of that tail to the next.
const SLOWING: f64 = 0.7;
/// A drift is judged from this many single periods.
pub const LAST_PERIODS: usize = 5;
/// A jump takes this share of the time between two samples.
const JUMP_WIDTH: f64 = 1e-4;
/// The most crossings in one period.
const MAX_CROSSINGS: usize = 4;
/// The fewest samples in a period.
const MIN_SAMPLES: usize = 5;
/// The greatest ratio between the slopes at the two ends of a period.
const MAX_SLOPE_RATIO: f64 = 5.0;

/// Drag, lift and moment coefficients, in ascending order of time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ForceHistory {
    times: Vec<f64>,
    coefficients: [Vec<f64>; 3],
    /// The hydrostatic part of each coefficient, or any other level that does not count towards its size.
    pub hydrostatic: [f64; 3],
    /// The most periods over which statistics are taken, if not all that match.
    pub max_periods: Option<usize>,
}

/// The least and the greatest value of a coefficient, interpolated between the samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extremes {
    /// The minimum.
    pub min: Extreme,
    /// The maximum.
    pub max: Extreme,
}

/// The statistics of one coefficient over whole periods.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PeriodStatistics {
    /// The mean.
    pub mean: f64,
    /// The root mean square of the departure from the mean.
    pub rms: f64,
    /// The extremes.
    pub extremes: Extremes,
}

/// Whole periods at the end of a history.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Periods {
    /// The start of the first period and the end of the last.
    pub span: [f64; 2],
    /// The number of periods.
    pub count: usize,
    /// The statistics of drag, lift and moment.
    pub coefficients: [PeriodStatistics; 3],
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
    /// The coefficients no longer change.
    Steady,
    /// The coefficients repeat over these periods; what came before is the transient.
    Periodic(Periods),
    /// The coefficients are still changing. If they oscillate, this holds the last whole period.
    Unsettled(Option<Periods>),
}

impl Regime {
    /// The periods over which statistics are taken, if there is an oscillation.
    pub fn periods(&self) -> Option<&Periods> {
        match self {
            Self::Periodic(periods) | Self::Unsettled(Some(periods)) => Some(periods),
            Self::Steady | Self::Unsettled(None) => None,
        }
    }

    /// Its name in outputs.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Steady => "steady",
            Self::Periodic(_) => "periodic",
            Self::Unsettled(_) => "unsettled",
        }
    }
}

impl ForceHistory {
    /// Adds a sample, later than all others.
    pub fn push(&mut self, time: f64, coefficients: [f64; 3]) {
        self.times.push(time);
        self.coefficients.iter_mut().zip(coefficients).for_each(|(list, value)| list.push(value));
    }

    /// The same in a flow whose scheme last started at `start`. The coefficients may have jumped then, so if that
    /// was since the last sample, each side of the jump gets a copy of its nearest sample.
    pub fn push_since(&mut self, start: f64, time: f64, coefficients: [f64; 3]) {
        if let Some(&last) = self.times.last().filter(|&&last| (last..time).contains(&start)) {
            let margin = JUMP_WIDTH * (time - last);
            if start > last + margin {
                self.push(
                    start,
                    self.coefficients.each_ref().map(|values| values[values.len() - 1]),
                );
            }
            if start + 2.0 * margin < time && start + margin > start {
                self.push(start + margin, coefficients);
            }
        }
        self.push(time, coefficients);
    }

    /// Each sample's time and coefficients.
    pub fn samples(&self) -> impl Iterator<Item = (f64, [f64; 3])> {
        self.times.iter().enumerate().map(|(i, &t)| (t, self.coefficients.each_ref().map(|c| c[i])))
    }

    /// The extremes over the whole history, transient included.
    pub fn extremes(&self) -> Option<[Extremes; 3]> {
        let span = [*self.times.first()?, *self.times.last()?];
        Some(self.signals().map(|signal| extremes(signal, span)))
    }

    /// Whether the history ends steady, periodic or unsettled.
    pub fn regime(&self) -> Regime {
        self.regime_against(0.0)
    }

    /// The same, with variations judged against at least `least_size`.
    pub fn regime_against(&self, least_size: f64) -> Regime {
        if self.times.len() < 3 {
            return Regime::Unsettled(None);
        }
        let (signal, [from, to]) = (self.period_signal(), self.tail(STEADY_TAIL));
        // Long steps may leave too few samples in the tail.
        let tail = [from.min(self.times[self.times.len() - 3]), to];
        let bounds = self.signals().map(|signal| signal.bounds(tail));
        let of_flow =
            bounds.iter().zip(self.hydrostatic).flat_map(|(ends, load)| ends.map(|end| end - load));
        let largest = of_flow.fold(least_size, |most, value| value.abs().max(most));
        let round_off = self.hydrostatic.iter().map(|load| 1e-14 * load.abs()).fold(0.0, f64::max);
        let negligible = STEADY_TOLERANCE * largest + round_off;
        if bounds.iter().all(|[low, high]| high - low <= negligible) {
            return Regime::Steady;
        }
        let (crossings, amplitude) = self.crossings(signal);
        // The time between the last crossing and the one `back` crossings before it.
        let span = |back: usize| Some([*crossings.iter().nth_back(back)?, *crossings.last()?]);
        let last_period = |stride| span(stride).filter(|&span| is_cycle(signal, span));
        if let Some((stride, count)) = self.settled_periods(&crossings, amplitude)
            && let count = count.min(self.max_periods.unwrap_or(count))
            && let (Some(_), Some(span)) = (last_period(stride), span(stride * count))
        {
            return Regime::Periodic(self.periods(span, count));
        }
        let oscillates = 2.0 * amplitude > negligible;
        Regime::Unsettled(last_period(1).filter(|_| oscillates).map(|span| self.periods(span, 1)))
    }

    /// Whether the first coefficient's mean over this `period` of another oscillation has stopped drifting, beside its `size`.
    pub fn has_steady_mean(&self, period: f64, size: f64) -> bool {
        let [from, to] = self.tail(STEADY_TAIL);
        let [Some(before), Some(last)] =
            [from.min(to - period), to].map(|end| self.over([end - period, end]))
        else {
            return false;
        };
        (before.mean - last.mean).abs() <= STEADY_TOLERANCE * size + PERIODIC_TOLERANCE * last.rms
    }

    /// The statistics of the first coefficient over a `span`, if the history covers that.
    pub fn over(&self, span @ [from, to]: [f64; 2]) -> Option<PeriodStatistics> {
        let is_covered = self.times.first()? <= &from
            && self.times.last()? >= &to
            && !self.signals()[0].within(span).is_empty();
        is_covered.then(|| self.periods(span, 1).coefficients[0])
    }

    /// How far the first coefficient would move in this `duration` if it is drifting one way and hardly slowing, and else 0.
    pub fn creep(&self, duration: f64) -> f64 {
        let (values, Some(last)) =
            (&self.coefficients[0], self.times.len().checked_sub(1).filter(|&last| last > 1))
        else {
            return 0.0;
        };
        let at = |fraction: f64| self.times.partition_point(|&time| time < self.tail(fraction)[0]);
        let middle = at(0.5 * STEADY_TAIL).clamp(1, last - 1);
        let slope = |from: usize, to: usize| {
            (values[to] - values[from]) / (self.times[to] - self.times[from])
        };
        let (early, late) = (slope(at(STEADY_TAIL).min(middle - 1), middle), slope(middle, last));
        let is_rounding = (values[last] - values[middle]).abs() < 1e-13 * values[last].abs();
        if (SLOWING..2.0).contains(&(late / early)) && !is_rounding {
            late.abs() * duration
        } else {
            0.0
        }
    }

    /// The range of each coefficient, without the spike of a sudden start.
    pub fn late_ranges(&self) -> [f64; 3] {
        let bounds = |signal: Signal| {
            if self.times.len() < 3 { [0.0; 2] } else { signal.bounds(self.tail(0.9)) }
        };
        self.signals().map(bounds).map(|[low, high]| high - low)
    }

    /// The last few single periods of an oscillation that ends in `periods`, the newest first.
    pub fn last_periods(&self, periods: &Periods) -> Vec<Periods> {
        let (crossings, _) = self.crossings(self.period_signal());
        let stride =
            crossings.iter().filter(|&&time| time > periods.span[0]).count() / periods.count;
        let ends: Vec<_> =
            crossings.into_iter().rev().step_by(stride.max(1)).take(LAST_PERIODS + 1).collect();
        ends.windows(2).map(|pair| self.periods([pair[1], pair[0]], 1)).collect()
    }

    /// How far each coefficient may yet move, if it is coming to rest as it has been.
    pub fn tail_drifts(&self) -> [f64; 3] {
        let [.., before, middle, last] = self.times[..] else { return [0.0; 3] };
        // Long steps may leave too few samples in the tail.
        let half = (last - self.tail(0.5 * STEADY_TAIL)[0]).max(last - middle).max(middle - before);
        self.signals().map(|signal| {
            let spans = [2.0, 1.0].map(|back| [last - back * half, last - (back - 1.0) * half]);
            let [early, late] = spans.map(|span| signal.bounds(span)).map(|[low, high]| high - low);
            geometric_tail(early, late)
        })
    }

    /// Whether a coefficient varies more and more, however little so far, as at an instability's onset.
    pub fn is_growing(&self) -> bool {
        let ([from, to], [middle, _]) = (self.tail(STEADY_TAIL), self.tail(0.5 * STEADY_TAIL));
        let last = self.coefficients.iter().filter_map(|values| values.last());
        let noise = 1e-9 * last.fold(0.0, |most, value| value.abs().max(most));
        self.signals().into_iter().any(|signal| {
            let [early, late] = [[from, middle], [middle, to]]
                .map(|span| signal.bounds(span))
                .map(|[low, high]| high - low);
            late > early.max(noise)
        })
    }

    fn signals(&self) -> [Signal<'_>; 3] {
        self.coefficients.each_ref().map(|values| Signal { times: &self.times, values })
    }

    /// The last `fraction` of the history's span of time.
    fn tail(&self, fraction: f64) -> [f64; 2] {
        let (first, last) = (self.times[0], self.times[self.times.len() - 1]);
        [last - fraction * (last - first), last]
    }

    /// The coefficient whose crossings mark the periods. It is the lift unless that hardly varies,
    /// because the drag of a symmetric body has twice the frequency.
    fn period_signal(&self) -> Signal<'_> {
        let [drag, lift, moment] = self.signals();
        let range = |signal: &Signal| {
            let [low, high] = signal.bounds(self.tail(0.5));
            high - low
        };
        let widest = [drag, lift, moment].iter().map(range).fold(0.0, f64::max);
        [lift, drag].into_iter().find(|s| range(s) >= MIN_TIMING_RANGE * widest).unwrap_or(moment)
    }

    /// The times of the crossings of `signal`, and its amplitude.
    fn crossings(&self, signal: Signal) -> (Vec<f64>, f64) {
        let with_range_of = |span| {
            let [low, high] = signal.bounds(span);
            let (middle, range) = (0.5 * (low + high), high - low);
            (signal.upward_crossings(middle, HYSTERESIS * range), 0.5 * range)
        };
        // The second half may still hold the transient, so look again at the last few cycles.
        let [middle, end] = self.tail(0.5);
        let (mut crossings, mut amplitude) = with_range_of([middle, end]);
        if let Some(&first) = crossings.iter().nth_back(MAX_CROSSINGS) {
            (crossings, amplitude) = with_range_of([first.max(middle), end]);
        }
        // Ignore an oscillation that has decayed: one with no crossing for two cycles.
        let last_cycles = crossings.windows(2).rev().take(MAX_CROSSINGS);
        let longest = last_cycles.map(|pair| pair[1] - pair[0]).fold(0.0, f64::max);
        if crossings.last().is_some_and(|last| end - last > 2.0 * longest) {
            crossings.clear();
        }
        (crossings, amplitude)
    }

    /// The number of crossings per period and of matching periods, if `SETTLED_PERIODS` match.
    fn settled_periods(&self, crossings: &[f64], amplitude: f64) -> Option<(usize, usize)> {
        let matching = |stride, tolerance| self.matching(crossings, stride, amplitude, tolerance);
        let (stride, count) = (1..=MAX_CROSSINGS)
            .map(|stride| (stride, matching(stride, PERIODIC_TOLERANCE)))
            .find(|&(_, count)| count >= SETTLED_PERIODS)?;
        // Prefer a divisor of the period, if its cycles differ only by noise.
        let repeats = |&n: &usize| stride % n == 0 && n * matching(n, NOISE_TOLERANCE) >= stride;
        let shortest = (1..stride).find(repeats).unwrap_or(stride);
        Some((shortest, count * stride / shortest))
    }

    /// How many periods in a row, of `stride` crossings each, match the last period.
    fn matching(&self, crossings: &[f64], stride: usize, amplitude: f64, tolerance: f64) -> usize {
        let ends: Vec<f64> = crossings.iter().rev().step_by(stride).copied().collect();
        let mut periods = ends.windows(2).map(|pair| self.periods([pair[1], pair[0]], 1));
        let Some(last) = periods.next() else { return 0 };
        let levels = |s: &PeriodStatistics| [s.mean, s.extremes.min.value, s.extremes.max.value];
        let matches_last = |other: &Periods| {
            let [late, early] = [&last, other].map(|p| p.coefficients.iter().flat_map(levels));
            (other.frequency() / last.frequency() - 1.0).abs() <= tolerance
                && late.zip(early).all(|(a, b)| (a - b).abs() <= tolerance * amplitude)
        };
        1 + periods.take_while(matches_last).count()
    }

    fn periods(&self, span: [f64; 2], count: usize) -> Periods {
        let coefficients = self.signals().map(|signal| {
            let mean = signal.mean_of(span, |value| value);
            let rms = signal.mean_of(span, |value| (value - mean).powi(2)).sqrt();
            PeriodStatistics { mean, rms, extremes: extremes(signal, span) }
        });
        Periods { span, count, coefficients }
    }
}

/// Whether the `span` between two crossings is a true cycle. The spike of an impulsive start and a
/// slow drift after it also cross the same level, but with very different slopes.
fn is_cycle(signal: Signal, span: [f64; 2]) -> bool {
    let [first, last] = span.map(|time| signal.slope(time));
    signal.within(span).len() >= MIN_SAMPLES && first.max(last) <= MAX_SLOPE_RATIO * first.min(last)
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
    fn a_start_up_spike_and_a_drift_are_not_periodic() {
        let spike = |t: f64| 40.0 * (-25.0 * t).exp() * (40.0 * t).cos();
        let drifts: [fn(f64) -> f64; 3] =
            [|t| 0.1 * t, |t| -(-t).exp(), |t| 0.5 * (-3.0 * t).exp() + 0.05 * t];
        for (drift, end) in drifts.into_iter().flat_map(|f| [1.0, 2.5, 6.0].map(|end| (f, end))) {
            let regime = history(end, 0.05, |t| [1.0 + spike(t) + drift(t), 0.0, 0.0]).regime();
            assert_eq!(regime, Regime::Unsettled(None), "to {end}");
        }
    }

    #[test]
    fn period_doubling_gives_the_full_period() {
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
    fn a_mean_across_jumps_with_very_uneven_steps_is_that_of_its_pieces() {
        let mut history = ForceHistory::default();
        for (start, fraction) in (0..40).flat_map(|start| {
            [1e-3, 2e-3, 4e-3, 0.01, 0.03, 0.1, 0.3, 0.6, 1.0].map(|fraction| (start, fraction))
        }) {
            history.push(
                f64::from(start) + fraction,
                [0.1 + 0.1 * fraction + if start % 2 == 0 { 9.0 } else { -9.0 }, 0.0, 0.0],
            );
        }
        let Regime::Periodic(periods) = history.regime() else { panic!("{:?}", history.regime()) };
        assert!(
            (periods.frequency() - 0.5).abs() < 1e-9
                && (periods.coefficients[0].mean - 0.15).abs() < 1e-4,
            "{periods:?}"
        );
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
    fn an_impulsive_start_gives_no_spurious_extreme() {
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
