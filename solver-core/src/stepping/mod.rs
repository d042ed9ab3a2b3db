//! Time stepping: an implicit Runge-Kutta scheme outside, an inner solver for each of its stages.

mod clock;
mod converged;
mod integrator;
mod norm;
mod pseudo;
mod steady;
mod stepper;
mod system;
mod tableau;

use std::collections::BTreeMap;

pub(crate) use clock::Clock;
use integrator::Integrator;
pub(crate) use steady::{check_room_for_steady, steady_memory};
pub(crate) use stepper::Stepper;
pub(crate) use system::System;

use crate::backend::Field;
use crate::error::BackendError;
use crate::state::StepReport;

/// One implicit stage: the root of (R_p, γ R − U/Δt) + the system's forcing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stage {
    /// Its place in the step, from 0.
    pub index: usize,
    /// Whether the step is the first from the initial state.
    pub opening: bool,
    /// The time at which it holds.
    pub time: f64,
    /// γ.
    pub diagonal: f64,
    /// Δt.
    pub step: f64,
}

/// Why a step was given up.
#[derive(Debug)]
pub(crate) enum Failure {
    /// The inner solver blew up or stalled in this stage.
    Stage(Stage),
    Backend(BackendError),
}

impl From<BackendError> for Failure {
    fn from(error: BackendError) -> Self {
        Self::Backend(error)
    }
}

/// What a failed stage looked like, for the user.
pub(crate) struct Diagnosis {
    pub place: [f64; 2],
    pub cause: &'static str,
    pub remedy: &'static str,
}

/// A way to solve the stages.
pub(crate) trait InnerSolver: Send {
    /// Takes the system's state from the last stage's result to this one's.
    fn solve(
        &mut self,
        system: &mut System,
        stage: Stage,
        report: &mut StepReport,
    ) -> Result<(), Failure>;

    /// Leaves the slope K of the stage just solved in the work field.
    fn slope(&self, system: &mut System, _stage: Stage) -> Result<(), BackendError> {
        system.evaluate()
    }

    /// After a failure: whether a shorter step may do better, in which case it readies itself.
    fn retry(&mut self) -> bool {
        false
    }

    /// Finds where `stage` went wrong and forgets all that it spoilt. The system is back at the
    /// start of the step, and is put back there again afterwards.
    fn diagnose(&mut self, system: &mut System, stage: Stage) -> Result<Diagnosis, BackendError>;

    /// The fields that carry over from step to step, by the names that checkpoints give them.
    fn history(&self) -> Vec<(&'static str, Field<3>)>;

    /// Adds the numbers that carry over.
    fn save(&self, numbers: &mut BTreeMap<String, f64>);

    /// Goes on from saved `numbers`, once all of the history's fields are back.
    fn restore(&mut self, numbers: &BTreeMap<String, f64>);
}
