//! Solvers for the nonlinear equations of one implicit stage.

mod anderson;
mod pseudo_time;

use std::collections::BTreeMap;

pub(crate) use anderson::{AndersonSettings, AndersonSolver, Patches};
pub(crate) use pseudo_time::{PseudoTimeSettings, PseudoTimeSolver};

use crate::backend::Field;
use crate::device::Device;
use crate::equations::{Equations, StateField};
use crate::error::{BackendError, Divergence, FlowError, Result};
use crate::state::StepReport;
use crate::variables::NVARS;

/// The equations of one stage: M (q/Δt − forcing) = γ R(q, θ, t).
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stage {
    /// q: the first guess, and then the solution.
    pub state: StateField,
    /// The explicit terms, M (qⁿ/Δt + Σ aᵢⱼ Kⱼ) in a Runge-Kutta scheme.
    pub forcing: Field<NVARS>,
    /// t.
    pub time: f64,
    /// γ, the diagonal of the scheme's tableau.
    pub diagonal: f64,
    /// Δt.
    pub step: f64,
    /// While steps grow after a start: the γΔt to which they are expected to grow.
    pub planned_gamma_dt: Option<f64>,
    pub accuracy: Accuracy,
}

/// How closely a stage is to be solved.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Accuracy {
    /// The r.m.s. speed and pressure of the flow, to which tolerances are relative. Both can be 0.
    pub speed: f64,
    pub pressure: f64,
    /// The r.m.s. change of the velocity that rounding alone can cause.
    pub rounding: f64,
    /// For a scheme that controls its error: the iteration error to aim for, and a greater one that
    /// does no harm.
    pub errors: Option<[f64; 2]>,
}

/// Why a stage's solve failed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum StageError {
    #[error("the iteration blew up or stalled")]
    Diverged(Box<Stage>),
    #[error("the solve was interrupted")]
    Interrupted,
    #[error(transparent)]
    Backend(#[from] BackendError),
}

/// The cause of a failed solve, for the user.
pub(crate) struct Diagnosis {
    pub position: [f64; 2],
    pub cause: &'static str,
    pub remedy: &'static str,
}

impl Diagnosis {
    /// The divergence error for the step from `time`, which was to last `until` a later one.
    pub fn into_error(self, steps_done: u64, [time, until]: [f64; 2]) -> FlowError {
        let (cause, remedy) = (self.cause.into(), self.remedy.into());
        // The flow, which has the mesh, sets the size when it explains the failure.
        let (position, mesh_size) = (self.position, 1.0);
        Divergence { step: steps_done + 1, time, until, position, mesh_size, cause, remedy }.into()
    }
}

/// The fields that carry over from step to step, by the names that checkpoints give them.
pub(crate) type CarriedFields = Vec<(String, Field<NVARS>)>;

/// A way to solve implicit stages. It may overwrite the device's scratch field.
pub(crate) trait StageSolver: Send {
    /// Whether it converges each stage. If so, guesses are extrapolated and failed steps retried.
    fn iterates_to_tolerance(&self) -> bool;

    /// Takes a new reference speed, after which nothing that was built for the old one is kept.
    fn set_speed(&mut self, _: f64) {}

    /// Takes the size of each scalar, to which the tolerances of the next solves are relative.
    fn set_scalar_scales(&mut self, _: Vec<f64>) {}

    /// Solves `stage` for its state, and adds the iterations to `report`.
    fn solve(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
        report: &mut StepReport,
    ) -> Result<(), StageError>;

    /// Notes that all stages of a step are solved.
    fn end_step(&mut self) {}

    /// Finds where `stage` goes wrong. The caller has rewound the state, which this may overwrite.
    fn diagnose(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
    ) -> Result<Diagnosis>;

    /// The fields that a checkpoint must hold.
    fn carried_fields(&self) -> CarriedFields;

    /// Adds the scalars that a checkpoint must hold.
    fn save(&self, scalars: &mut BTreeMap<String, f64>);

    /// Restores the saved `scalars`. Call it after restoring the carried fields.
    fn restore(&mut self, scalars: &BTreeMap<String, f64>);
}
