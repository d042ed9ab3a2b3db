//! The numbers of a run that can have an error bar, each with how much it may still drift.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use solver_core::element::PerShape;
use solver_core::expression::{Expression, FIRST_VARIABLE};
use solver_core::flow::Flow;
use solver_core::observe::{
    Extremes, ForceHistory, IntegralMeter, LAST_PERIODS, PeriodStatistics, Periods, Regime,
    remaining_drift,
};
use solver_core::variables::{NVARS, U, V};
use solver_io::case::{Gauge, Measure, Number, OfScalar, Reference, Statistic};

use super::boundary_values::periodic_rates;
use super::force_results::amplitude;
use super::gauges::{PAST_SHARE, diffusion_time};
use super::{ForceRecord, GaugeRecord};
use crate::failure::Result;
use crate::library::Simulation;

/// Below this share of what U and L give, a number counts as 0.
pub const NEGLIGIBLE: f64 = 1e-6;
/// The scale of flow rates is at least this share of the r.m.s. speed times L, as all may be 0.
const LEAST_RATE: f64 = 0.01;
/// The errors of long steps leave a gauge that has settled about this share of its scale from its limit.
const LEAST_DRIFT: f64 = 1e-5;
/// Forces that have not settled count as an oscillation once they have had this many periods.
const LEAST_PERIODS: usize = 5;
/// A body on springs comes to rest if each of its last periods keeps less than this share of the swing before.
const RINGING_DOWN: f64 = 0.95;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Reading {
    pub value: f64,
    /// How far the value may be from where a longer run, or a longer search, would take it.
    pub drift: f64,
    /// The size of the numbers of its kind, such as the whole force for a lift that is nearly 0.
    pub scale: f64,
}

/// All the numbers of one run. Statistics of periods are missing if the forces do not oscillate.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Readings(BTreeMap<String, Reading>);

impl Readings {
    pub fn new(Simulation { flow, forces, gauges, .. }: &mut Simulation) -> Result<Self> {
        gauges.measure(flow)?;
        let (mut readings, (rms_speed, spreads)) = (Self::default(), root_mean_squares(flow)?);
        let (speed, length) = (flow.scales().speed, flow.scales().length);
        let mut rates = periodic_rates(flow)?;
        for (number, reading) in gauges.defined() {
            match number.gauge() {
                Some(Gauge::FlowRate) => rates.push((number.name.clone(), reading.value)),
                _ => readings.add(&number.name, number.measure, reading),
            }
        }
        let mut add = |name: &str, measure, value, scale| {
            readings.add(name, measure, Reading { value, drift: 0.0, scale })
        };
        let scale = rates.iter().map(|(_, rate)| rate.abs()).fold(
            (LEAST_RATE * rms_speed).max(NEGLIGIBLE * speed)
                * length
                * flow.problem().typical_depth(length),
            f64::max,
        );
        rates
            .iter()
            .for_each(|(name, rate)| add(name, Measure::Gauge(Gauge::FlowRate), *rate, scale));
        add("", Measure::Speed, rms_speed, rms_speed.max(NEGLIGIBLE * speed));
        for (key, reading) in Self::of_histories(flow, forces, gauges).0 {
            let scale = readings.0.get(&key).map_or(0.0, |last| last.scale).max(reading.scale);
            readings.0.insert(key, Reading { scale, ..reading });
        }
        for (scalar, [mean, value]) in flow.problem().scalars.iter().zip(spreads) {
            let measure = Measure::spread_of(scalar);
            let [drift, scale] = readings
                .0
                .get(&key("", measure))
                .map_or([0.0; 2], |known| [known.drift, known.scale]);
            let scale = scale.max(value).max(NEGLIGIBLE * mean.abs()).max(f64::MIN_POSITIVE);
            readings.add("", measure, Reading { value, drift, scale });
        }
        Ok(readings)
    }

    /// Only the numbers that have histories, which need nothing from the device. A scalar's spread lacks its value.
    pub fn of_histories(flow: &Flow, forces: &[ForceRecord], gauges: &GaugeRecord) -> Self {
        let mut readings = Self::default();
        forces.iter().for_each(|record| readings.add_forces(flow, record));
        readings.add_gauges(flow, gauges);
        readings
    }

    pub fn get(&self, Number { name, measure }: &Number) -> Option<Reading> {
        self.0.get(&key(name, *measure)).copied()
    }

    pub fn add(&mut self, name: &str, measure: Measure, reading: Reading) {
        if [reading.value, reading.drift, reading.scale].iter().all(|x| x.is_finite()) {
            self.0.insert(key(name, measure), reading);
        }
    }

    fn add_gauges(&mut self, flow: &Flow, gauges: &GaugeRecord) {
        let (summary, settles) = (gauges.summary(flow), flow.problem().time.stops_when_settled);
        let trends = flow.scalar_sizes().into_iter().zip(flow.scalar_drifts());
        for (scalar, (size, drift)) in flow.problem().scalars.iter().zip(trends) {
            let drift = if settles { drift.max(LEAST_DRIFT * PAST_SHARE * size) } else { 0.0 };
            self.add("", Measure::spread_of(scalar), Reading { value: 0.0, drift, scale: size });
        }
        for (followed, &(latest, statistics)) in gauges.followed.iter().zip(&summary.numbers) {
            let (Number { name, measure }, history) = (&followed.number, &followed.history);
            let drift = if settles {
                history.tail_drifts()[0]
                    .max(history.creep(diffusion_time(flow)))
                    .max(LEAST_DRIFT * latest.scale)
            } else {
                0.0
            };
            let scale = latest.scale.max(PAST_SHARE * history.late_ranges()[0]);
            self.add(name, *measure, Reading { drift, scale, ..latest });
            let periods =
                summary.regime.periods().filter(|_| oscillates(flow, history, &summary.regime));
            let Some((statistics, periods)) = statistics.zip(periods) else {
                continue;
            };
            let end = |back: usize| periods.span[1] - back as f64 / periods.frequency();
            let last_periods = Vec::from_iter(
                (0..LAST_PERIODS)
                    .map_while(|back| gauges.statistics(followed, [end(back + 1), end(back)])),
            );
            // The last value's own scale would depend on its phase.
            let Extremes { min, max } = statistics.extremes;
            let scale = match followed.number.gauge() {
                Some(Gauge::Share) => latest.scale,
                Some(Gauge::Pressure | Gauge::Scalar(_, OfScalar::Mean | OfScalar::Deviation)) => {
                    latest.scale.max(max.value - min.value)
                }
                Some(Gauge::Scalar(..)) => latest.scale.max(max.value.abs()).max(min.value.abs()),
                _ => max.value.abs().max(min.value.abs()),
            };
            let mut add = |number: Number, of: fn(&PeriodStatistics) -> f64| {
                let drift =
                    remaining_drift(of(&statistics), &Vec::from_iter(last_periods.iter().map(of)));
                self.add(name, number.measure, Reading { value: of(&statistics), drift, scale });
            };
            add(followed.number.average(), |statistics| statistics.mean);
            add(followed.number.amplitude(), |statistics| amplitude(statistics.extremes));
        }
    }

    fn add_forces(&mut self, flow: &Flow, record: &ForceRecord) {
        let (summary, history) = (record.summary(flow), &record.history);
        let (Reference { length, speed }, time) = (summary.reference, flow.problem().time);
        let last_periods =
            summary.regime.periods().map_or(Vec::new(), |periods| history.last_periods(periods));
        let periods =
            summary.regime.periods().filter(|_| oscillates(flow, history, &summary.regime));
        let is_at_rest =
            periods.is_none() && (time.stops_when_settled || summary.regime == Regime::Steady);
        let tail_drifts = if is_at_rest { history.tail_drifts() } else { [0.0; 3] };

        let greatest = |k: usize| {
            periods.map_or(summary.latest[k].abs(), |periods| {
                let extremes = periods.coefficients[k].extremes;
                extremes.max.value.abs().max(extremes.min.value.abs())
            })
        };
        let (arm, scales) = (record.longest_arm() / length, flow.scales());
        let usual =
            2.0 * scales.speed * (scales.speed * scales.length).max(flow.problem().viscosity)
                / (speed * speed * length);
        // The force on a body that moves may end near 0, as the body comes to rest or turns back.
        let past = if flow.problem().motion.is_some() {
            let [drag, lift, _] = history.late_ranges();
            PAST_SHARE * drag.hypot(lift)
        } else {
            0.0
        };
        let force =
            greatest(0).hypot(greatest(1)).max(greatest(2) / arm).max(NEGLIGIBLE * usual).max(past);
        let of_periods = |periods: &Periods, measure| statistic(periods, measure, length / speed);
        let whole_run = history.extremes();
        // A body of revolution has no lift and no moment.
        for measure in Measure::of_forces().filter(|measure| {
            !(flow.problem().is_axisymmetric && matches!(measure, Measure::Force(1.., _)))
        }) {
            let found = match (measure, periods) {
                (Measure::Force(k, Statistic::Last), _) => Some((
                    summary.latest[k],
                    if time.stops_when_settled { tail_drifts[k] } else { 0.0 },
                )),
                (Measure::Force(k, Statistic::RunMin), _) => {
                    whole_run.map(|all| (all[k].min.value, 0.0))
                }
                (Measure::Force(k, Statistic::RunMax), _) => {
                    whole_run.map(|all| (all[k].max.value, 0.0))
                }
                (_, Some(periods)) => {
                    let (value, each) = (
                        of_periods(periods, measure),
                        last_periods.iter().map(|one| of_periods(one, measure)),
                    );
                    Some((value, remaining_drift(value, &Vec::from_iter(each))))
                }
                (Measure::Force(k, Statistic::Rms | Statistic::Amplitude), None) if is_at_rest => {
                    Some((0.0, tail_drifts[k]))
                }
                (Measure::Force(k, _), None) if is_at_rest => {
                    Some((summary.latest[k], tail_drifts[k]))
                }
                (_, None) => None,
            };
            let Some((value, drift)) = found else { continue };
            let scale = match measure {
                Measure::Force(k, _) => value.abs().max(if k == 2 { force * arm } else { force }),
                _ => value,
            };
            self.add(&summary.name, measure, Reading { value, drift, scale });
        }
    }
}

/// Whether the statistics of a `history`'s periods stand for its flow, and not its last values.
fn oscillates(flow: &Flow, history: &ForceHistory, regime: &Regime) -> bool {
    let Regime::Unsettled(Some(periods)) = regime else { return regime.periods().is_some() };
    let swing = |periods: &Periods| {
        periods.coefficients.iter().map(|all| amplitude(all.extremes)).fold(0.0, f64::max)
    };
    let swings = Vec::from_iter(history.last_periods(periods).iter().map(swing));
    let rings_down = flow.problem().springs().next().is_some()
        && swings.windows(2).all(|pair| pair[0] < RINGING_DOWN * pair[1]);
    flow.problem().time.stops_when_settled || swings.len() >= LEAST_PERIODS && !rings_down
}

fn key(name: &str, measure: Measure) -> String {
    format!(
        "{}{} of {name}",
        if measure.is_of_whole_run() { "whole_run." } else { "" },
        measure.key()
    )
}

fn statistic(periods: &Periods, measure: Measure, time_scale: f64) -> f64 {
    let Measure::Force(index, statistic) = measure else { return periods.frequency() * time_scale };
    let all = periods.coefficients[index];
    match statistic {
        Statistic::Mean | Statistic::Last => all.mean,
        Statistic::Rms => all.rms,
        Statistic::Min | Statistic::RunMin => all.extremes.min.value,
        Statistic::Max | Statistic::RunMax => all.extremes.max.value,
        Statistic::Amplitude => amplitude(all.extremes),
    }
}

/// The r.m.s. speed, and each scalar's mean and its r.m.s. about that.
fn root_mean_squares(flow: &mut Flow) -> Result<(f64, Vec<[f64; 2]>)> {
    let variable = |index: usize| Expression::variable(FIRST_VARIABLE + index);
    let (levels, square) = (flow.offsets().levels, |formula: Expression| formula.clone() * formula);
    let excesses = levels
        .iter()
        .zip(NVARS..)
        .map(|(&level, index)| variable(index) - Expression::number(level));
    let mut integrands = vec![Expression::number(1.0), square(variable(U)) + square(variable(V))];
    integrands.extend(excesses.flat_map(|excess| [excess.clone(), square(excess)]));
    let integrals =
        IntegralMeter::new(flow, integrands, &PerShape::default(), None).measure(flow, None)?;
    let means = Vec::from_iter(integrals[1..].iter().map(|integral| integral / integrals[0]));
    let of_scalar = |(pair, level): (&[f64], f64)| {
        [level + pair[0], (pair[1] - pair[0] * pair[0]).max(0.0).sqrt()]
    };
    Ok((means[0].sqrt(), means[1..].chunks(2).zip(levels).map(of_scalar).collect()))
}
