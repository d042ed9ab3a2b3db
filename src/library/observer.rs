//! The time loop, and the observers that are called after each step.

use solver_core::flow::StepReport;

use super::Simulation;
use crate::failure::{Failure, Result, Status};

/// A callback for each step of a simulation: an output, a progress display or a deadline.
pub trait Observer {
    /// The next time at which it needs the state, such as the time of a snapshot.
    fn next_time(&self) -> f64 {
        f64::INFINITY
    }

    /// Whether the run should stop before its next step.
    fn wants_stop(&self) -> bool {
        false
    }

    /// Called at such a time if it lies within a fixed step, while the flow shows its state then.
    fn between_steps(&mut self, _: &mut Simulation) -> Result<()> {
        Ok(())
    }

    /// Called after each successful step.
    fn after_step(&mut self, simulation: &mut Simulation, report: &StepReport) -> Result<()>;
}

/// How a run ended, if it did not fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// At the end time, or at the steady state.
    Finished,
    /// Early, at an observer's request.
    Stopped,
}

impl Simulation {
    /// Steps to the end, unless an observer asks to stop. The `observers` are called in order.
    pub(crate) fn run(&mut self, observers: &mut [&mut dyn Observer]) -> Result<Ending> {
        while !self.is_finished() {
            if observers.iter().any(|observer| observer.wants_stop()) {
                return Ok(Ending::Stopped);
            }
            match self.step_observed(observers, f64::INFINITY) {
                Err(Failure { status: Status::Stopped, .. }) => return Ok(Ending::Stopped),
                outcome => _ = outcome?,
            }
        }
        Ok(Ending::Finished)
    }

    /// Takes a step. An automatic one ends `by` that time at the latest.
    pub(super) fn step_observed(
        &mut self,
        observers: &mut [&mut dyn Observer],
        by: f64,
    ) -> Result<StepReport> {
        let report = loop {
            let output_times = observers.iter().map(|observer| observer.next_time());
            match self
                .flow
                .step(output_times.fold(self.flow.problem().time.end.min(by), f64::min))?
            {
                Some(report) => break report,
                None => {
                    observers.iter_mut().try_for_each(|observer| observer.between_steps(self))?
                }
            }
        };
        self.counters.add_step(&report);
        if !observers.is_empty() || self.flow.problem().time.stops_when_settled {
            self.record_histories()?;
            self.finish_if_settled();
        }
        observers.iter_mut().try_for_each(|observer| observer.after_step(self, &report))?;
        Ok(report)
    }
}
