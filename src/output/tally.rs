//! What a process has done since its launch.

use std::time::Duration;

use solver_core::flow::StepReport;

/// The work of this process.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub setup: Duration,
    pub stepping: Duration,
    pub steps: u64,
    stages: u64,
    pub iterations: u64,
    pub retries: u64,
}

impl Tally {
    /// Counts a step.
    pub fn add(&mut self, report: &StepReport) {
        self.steps += 1;
        self.stages += report.iterations.iter().filter(|own| own.number == 1).count() as u64;
        self.iterations += report.iterations.len() as u64;
        self.retries += report.retries as u64;
    }

    /// The mean count of inner iterations in a stage.
    pub fn iterations_per_stage(&self) -> Option<f64> {
        (self.stages > 0).then(|| self.iterations as f64 / self.stages as f64)
    }
}
