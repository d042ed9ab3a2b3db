//! The time loop, and the observers that are called after each step.

use solver_core::flow::StepReport;

use super::Simulation;
use crate::failure::Result;

/// A callback for each step of a simulation: an output, a progress display or a deadline.
pub trait Observer {
    /// The next time at which an adaptive step should end, such as the time of a snapshot.
    fn next_time(&self) -> f64 {
        f64::INFINITY
    }

    /// Whether the run should stop before its next step.
    fn wants_stop(&self) -> bool {
        false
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
            self.step_observed(observers)?;
        }
        Ok(Ending::Finished)
    }

    pub(super) fn step_observed(&mut self, observers: &mut [&mut dyn Observer]) -> Result<()> {
        let output_times = observers.iter().map(|observer| observer.next_time());
        let report = self.flow.step(output_times.fold(self.flow.problem().time.end, f64::min))?;
        self.counters.add_step(&report);
        observers.iter_mut().try_for_each(|observer| observer.after_step(self, &report))
    }
}
