//! What the time stepper asks of a time scheme.

use std::collections::BTreeMap;

use crate::backend::Field;
use crate::device::Device;
use crate::equations::{Equations, RmsNorm};
use crate::error::Result;
use crate::implicit::{Accuracy, CarriedFields, Stage, StageError, StageSolver};
use crate::kernel::Term;
use crate::state::StepReport;
use crate::variables::NVARS;

/// The first backward-Euler steps of a start are this fraction of a usual step.
pub(super) const START_FRACTION: f64 = 1.0 / 64.0;

/// The means to solve stages.
pub(super) struct Stages<'a> {
    pub device: &'a mut Device,
    pub equations: &'a mut Equations,
    pub solver: &'a mut dyn StageSolver,
    pub report: &'a mut StepReport,
    pub norm: Option<RmsNorm>,
}

impl Stages<'_> {
    pub fn solve(&mut self, stage: Stage) -> Result<(), StageError> {
        self.solver.solve(self.device, self.equations, stage, self.report)
    }
}

/// One try at a step.
#[derive(Clone, Copy)]
pub(super) struct Attempt {
    pub time: f64,
    pub dt: f64,
    /// While steps grow after a start: the length to which they are expected to grow.
    pub planned_dt: Option<f64>,
    pub accuracy: Accuracy,
}

/// Estimates of the error of the last attempt, as combinations of `fields`, which begin with the
/// state. They are for the next lower order, the order used, and the next higher order. An estimate
/// that the scheme cannot make has no weights.
pub(super) struct ErrorEstimates {
    pub fields: Vec<Field<NVARS>>,
    pub weights: [Vec<f64>; 3],
    /// The weights of the step's change, if the scheme can amplify a wave that it does not resolve.
    pub change: &'static [f64],
}

/// A way to advance a state by one step. Each attempt is either accepted or rewound.
pub(super) trait TimeScheme: Send {
    /// Forgets the past. The next step projects the state onto the boundary values and continuity.
    fn restart(&mut self);

    /// Whether the next step is the first after a start or a restart.
    fn is_starting(&self) -> bool;

    /// That first step, as a fraction of a usual one.
    fn first_step(&self) -> f64;

    /// The error of the next step grows with Δt to one more than this power.
    fn order(&self) -> usize;

    /// Times, in units of `dt` from the step's start, and weights: the error of a step of `dt` in a
    /// function of time is about the weighted sum of its values.
    fn error_stencil(&self, dt: f64) -> Vec<(f64, f64)>;

    fn attempt(&mut self, stages: &mut Stages, attempt: Attempt) -> Result<(), StageError>;

    fn error_estimates(&self, dt: f64) -> ErrorEstimates;

    /// Keeps the attempt, whose estimated `errors` are given as multiples of the tolerance. Returns
    /// the limit on the next step, where `max_dt` was that on this one.
    fn accept(
        &mut self,
        device: &mut Device,
        dt: f64,
        errors: [f64; 3],
        max_dt: f64,
    ) -> Result<f64>;

    /// Puts the state back to the start of the attempt.
    fn rewind(&mut self, device: &mut Device, dt: f64) -> Result<()>;

    /// The state at a time within the last accepted step, `before` its end.
    fn interpolate(&self, before: f64) -> Vec<Term>;

    /// Takes note that the state has been replaced.
    fn reset_pressure_guess(&self, _: &mut Device) -> Result<()> {
        Ok(())
    }

    /// The fields that a checkpoint must hold.
    fn carried_fields(&self) -> CarriedFields;

    /// Adds the scalars that a checkpoint must hold.
    fn save(&self, scalars: &mut BTreeMap<String, f64>);

    /// Restores the saved `scalars`. Call it after restoring the carried fields.
    fn restore(&mut self, scalars: &BTreeMap<String, f64>);
}

/// The factor on Δt that brings an `error` of a scheme of this `order` safely below 1.
pub(super) fn step_factor(error: f64, order: usize) -> f64 {
    const SAFE_ERROR: f64 = 0.5;
    (SAFE_ERROR / error).powf(((order + 1) as f64).recip()).max(0.2)
}

/// The limit on the next step, after one of `dt` with this `error`. It stays at `max_dt` unless much
/// is gained, as the preconditioner suits one Δt best, and it is at most `longest`.
pub(super) fn next_limit(dt: f64, error: f64, order: usize, max_dt: f64, longest: f64) -> f64 {
    let (shrink_above, least_growth) = (0.8, 1.15);
    let ideal = dt * step_factor(error, order);
    let changes = error > shrink_above || ideal > least_growth * max_dt.min(longest);
    if changes { ideal } else { max_dt }.min(longest)
}
