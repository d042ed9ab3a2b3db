//! `time.stop = "settled"`: ends a simulation once its forces or its main numbers are steady or periodic.

use std::cell::LazyCell;

use solver_core::observe::Regime;
use solver_io::case::Number;

use super::Simulation;
use crate::output::Readings;

/// Each test looks at the whole history, so there are only this many for each doubling of the steps.
const TESTS_PER_DOUBLING: u64 = 32;

/// Forces are not called steady before the shorter of these many L/U and L²/ν. At the very start,
/// even a flow that has far to go has changed little.
const CONVECTIVE_TIMES: f64 = 10.0;
const VISCOUS_TIMES: f64 = 0.5;

/// A run waits for its drift to fall for at most this many times as long as it took to settle.
const PATIENCE: f64 = 4.0;

/// What a run to a tolerance asks beyond steady or periodic forces.
#[derive(Default)]
pub struct Settling {
    /// The drift below which each number has settled.
    pub drift_limits: Vec<(Number, f64)>,
    /// The most periods in the statistics.
    pub max_periods: Option<usize>,
    /// How long the forces took to become steady or periodic.
    first_settled: Option<f64>,
}

impl Simulation {
    /// Finishes the flow if the case asks for that and its numbers have settled.
    pub(crate) fn finish_if_settled(&mut self) {
        let (flow, problem) = (&self.flow, self.flow.problem());
        let interval = (flow.steps().next_power_of_two() / (2 * TESTS_PER_DOUBLING)).max(1);
        if !problem.time.stops_when_settled || !flow.steps().is_multiple_of(interval) {
            return;
        }
        let (speed, length) = (flow.scales().speed, flow.scales().length);
        let earliest = (CONVECTIVE_TIMES * length / speed)
            .min(VISCOUS_TIMES * length * length / problem.viscosity);
        let is_settled = |regime: Regime, is_growing: &dyn Fn() -> bool| match regime {
            Regime::Periodic(periods) => !flow.has_changes_ahead(Some(periods.frequency().recip())),
            Regime::Steady => {
                flow.time() - problem.time.start >= earliest
                    && !is_growing()
                    && !flow.has_changes_ahead(None)
            }
            Regime::Unsettled(_) => false,
        };
        let (gauges, mut forces) = (&self.gauges, self.forces.iter());
        let have_gauges_settled = || {
            is_settled(gauges.summary(flow).regime, &|| {
                gauges.histories(flow).iter().any(|(history, _)| history.is_growing())
            })
        };
        let has_settled = (gauges.lead
            || forces.all(|record| {
                is_settled(record.summary(flow).regime, &|| record.history.is_growing())
            }))
            && (!gauges.lead && gauges.histories(flow).is_empty() || have_gauges_settled());
        if !has_settled {
            return;
        }
        let (Settling { drift_limits, first_settled, .. }, elapsed) =
            (&mut self.settling, flow.time() - problem.time.start);
        let readings = LazyCell::new(|| Readings::of_histories(flow, &self.forces, gauges));
        let is_within =
            |(number, limit): &(_, f64)| readings.get(number).is_none_or(|now| now.drift <= *limit);
        if drift_limits.iter().all(is_within)
            || elapsed > PATIENCE * *first_settled.get_or_insert(elapsed)
        {
            self.flow.finish_early();
        }
    }
}
