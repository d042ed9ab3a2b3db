//! `time.stop = "settled"`: ends a simulation once all its forces are steady or periodic.

use solver_core::observe::Regime;

use super::Simulation;
use crate::output::ForceRecord;

/// Each test looks at the whole history, so there are only this many for each doubling of the steps.
const TESTS_PER_DOUBLING: u64 = 32;

/// Forces are not called steady before the shorter of these many L/U and L²/ν. At the very start,
/// even a flow that has far to go has changed little.
const CONVECTIVE_TIMES: f64 = 10.0;
const VISCOUS_TIMES: f64 = 0.5;

impl Simulation {
    /// Finishes the flow if the case asks for that and the forces have settled.
    pub(crate) fn finish_if_settled(&mut self) {
        let (flow, problem) = (&self.flow, self.flow.problem());
        let interval = (flow.steps().next_power_of_two() / (2 * TESTS_PER_DOUBLING)).max(1);
        if !problem.time.stops_when_settled || !flow.steps().is_multiple_of(interval) {
            return;
        }
        let (speed, length) = (flow.scales().speed, flow.scales().length);
        let earliest = (CONVECTIVE_TIMES * length / speed)
            .min(VISCOUS_TIMES * length * length / problem.viscosity);
        let is_settled = |record: &ForceRecord| match record.summary(flow).regime {
            Regime::Periodic(periods) => !flow.has_changes_ahead(Some(periods.frequency().recip())),
            Regime::Steady => {
                flow.time() - problem.time.start >= earliest
                    && !record.history.is_growing()
                    && !flow.has_changes_ahead(None)
            }
            Regime::Unsettled(_) => false,
        };
        if self.forces.iter().all(is_settled) {
            self.flow.finish_early();
        }
    }
}
