//! The numbers of a run that can have an error bar, each with how much it may still drift.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use solver_core::element::PerShape;
use solver_core::expression::Expression;
use solver_core::flow::Flow;
use solver_core::observe::{IntegralMeter, OBSERVED_VARIABLES, Periods, Regime, remaining_drift};
use solver_io::case::{Measure, Number, Reference, Statistic};

use super::force_results::amplitude;
use super::{ForceRecord, boundary_values};
use crate::failure::Result;

/// Below this share of what U and L give, a number counts as 0.
const NEGLIGIBLE: f64 = 1e-6;
/// The scale of flow rates is at least this share of the r.m.s. speed times L, as all may be 0.
const LEAST_RATE: f64 = 0.01;
/// Forces that have not settled count as an oscillation once they have had this many periods.
const LEAST_PERIODS: usize = 5;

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
    pub fn new(flow: &mut Flow, forces: &[ForceRecord]) -> Result<Self> {
        let mut readings = Self::of_forces(flow, forces);
        let (speed, length) = (flow.scales().speed, flow.scales().length);
        let stress = speed * speed.max(flow.problem().viscosity / length);
        let boundaries = boundary_values(flow)?;
        let pressures = || boundaries.iter().filter_map(|boundary| boundary.pressure);
        let drop = pressures().fold(f64::MIN, f64::max) - pressures().fold(f64::MAX, f64::min);
        let greatest_rate = boundaries.iter().map(|b| b.flow_rate.abs()).fold(0.0, f64::max);
        let rms_speed = rms_speed(flow)?;
        let mut add = |name: &str, measure, value, scale| {
            readings.add(name, measure, Reading { value, drift: 0.0, scale })
        };
        for boundary in &boundaries {
            add(
                &boundary.name,
                Measure::FlowRate,
                boundary.flow_rate,
                greatest_rate.max(LEAST_RATE * rms_speed * length),
            );
            if let Some(pressure) = boundary.pressure {
                add(&boundary.name, Measure::Pressure, pressure, drop.max(NEGLIGIBLE * stress));
            }
        }
        add("", Measure::Speed, rms_speed, rms_speed.max(NEGLIGIBLE * speed));
        Ok(readings)
    }

    /// Only the numbers of the `forces`, which need nothing from the device.
    pub fn of_forces(flow: &Flow, forces: &[ForceRecord]) -> Self {
        let mut readings = Self::default();
        forces.iter().for_each(|record| readings.add_forces(flow, record));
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

    fn add_forces(&mut self, flow: &Flow, record: &ForceRecord) {
        let (summary, history) = (record.summary(flow), &record.history);
        let (Reference { length, speed }, time) = (summary.reference, flow.problem().time);
        let last_periods =
            summary.periods().map_or(Vec::new(), |periods| history.last_periods(periods));
        let is_periodic = matches!(summary.regime, Regime::Periodic(_));
        let oscillates =
            is_periodic || time.stops_when_settled || last_periods.len() >= LEAST_PERIODS;
        let periods = summary.periods().filter(|_| oscillates);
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
        let force = greatest(0).hypot(greatest(1)).max(greatest(2) / arm).max(NEGLIGIBLE * usual);
        let of_periods = |periods: &Periods, measure| statistic(periods, measure, length / speed);
        let whole_run = history.extremes();
        for measure in Measure::of_forces() {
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

fn rms_speed(flow: &mut Flow) -> Result<f64> {
    let parse = |text| {
        Expression::parse(text, &OBSERVED_VARIABLES, &Default::default()).expect("a valid formula")
    };
    let meter =
        IntegralMeter::new(flow, ["u*u + v*v", "1"].map(parse).into(), &PerShape::default(), None);
    let integrals = meter.measure(flow, None)?;
    Ok((integrals[0] / integrals[1]).sqrt())
}
