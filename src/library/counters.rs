//! Counts of a simulation's work.

use solver_core::flow::StepReport;

/// The work done by this process. Only `unconverged` and `doubtful` include the steps from before a
/// restart.
#[derive(Clone, Debug, Default)]
pub struct RunCounters {
    pub steps: u64,
    stages: u64,
    pub iterations: u64,
    pub retries: u64,
    pub unconverged: Option<Unconverged>,
    pub doubtful: DoubtfulSteps,
}

/// The numbers of steps with each flag of a [`StepReport`].
#[derive(Clone, Copy, Debug, Default)]
pub struct DoubtfulSteps {
    pub inaccurate: u64,
    pub too_coarse: u64,
}

/// The number of steps that did not reach the inner tolerance, and their greatest residual.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unconverged {
    pub steps: u64,
    pub residual: f64,
}

impl RunCounters {
    pub fn add_step(&mut self, report: &StepReport) {
        self.steps += 1;
        let stage_starts = report.iterations.iter().filter(|iteration| iteration.number == 1);
        self.stages += stage_starts.count() as u64;
        self.iterations += report.iterations.len() as u64;
        self.retries += report.retries as u64;
        self.doubtful.inaccurate += u64::from(report.is_inaccurate);
        self.doubtful.too_coarse += u64::from(report.is_too_coarse);

        if let Some(latest) = report.unconverged {
            let Unconverged { steps, residual } = self.unconverged.get_or_insert_default();
            (*steps, *residual) = (*steps + 1, residual.max(latest));
        }
    }

    pub fn iterations_per_stage(&self) -> Option<f64> {
        (self.stages > 0).then(|| self.iterations as f64 / self.stages as f64)
    }
}
