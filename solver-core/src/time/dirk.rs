//! One step of a diagonally implicit Runge-Kutta (DIRK) scheme.
//!
//! Stage i solves M (q − qⁿ)/Δt = Σ aᵢⱼ Kⱼ + γ R(q), over the earlier stages j. Its slope Kᵢ is R.

use super::predictor::Predictor;
use super::tableau::Tableau;
use crate::backend::Field;
use crate::device::Device;
use crate::equations::{Equations, StateField};
use crate::error::Result;
use crate::implicit::{Stage, StageError, StageSolver};
use crate::kernel::Term;
use crate::problem::Scheme;
use crate::state::StepReport;
use crate::variables::NVARS;

pub(super) struct Dirk {
    tableau: Tableau,
    state: StateField,
    /// qⁿ.
    start: Field<NVARS>,
    forcing: Field<NVARS>,
    /// For each stage that is needed later: its pressure, and the slope K of its velocity.
    slopes: Vec<Field<NVARS>>,
    pub predictor: Predictor,
}

impl Dirk {
    /// A scheme that advances `state`. Only an `adaptive` one can estimate its error, and only one
    /// that `predicts` extrapolates first guesses.
    pub fn new(
        device: &mut Device,
        state: StateField,
        scheme: Scheme,
        adaptive: bool,
        predicts: bool,
    ) -> Result<Self> {
        let tableau = Tableau::of(scheme);
        let stages = tableau.rows.len();
        let needs_last_slope = adaptive || tableau.weights.is_some();
        let slopes = device.fields(if needs_last_slope { stages } else { stages - 1 })?;
        let predictor = if predicts { Predictor::new(device, stages)? } else { Default::default() };
        let (start, forcing) = (device.field()?, device.field()?);
        Ok(Self { tableau, state, start, forcing, slopes, predictor })
    }

    /// Advances the state from `time` by `dt`.
    pub fn step(
        &self,
        device: &mut Device,
        equations: &mut Equations,
        solver: &mut dyn StageSolver,
        (time, dt): (f64, f64),
        report: &mut StepReport,
    ) -> Result<(), StageError> {
        let Self { ref tableau, state, forcing, .. } = *self;
        device.assign(self.start, &[state.values.term()])?;
        if let Some(last_stage) = self.last_stage() {
            device.assign_state(state, &[state.values.velocity(), last_stage.pressure()])?;
        }
        for (index, row) in tableau.rows.iter().enumerate() {
            let time = time + tableau.node(index) * dt;
            let stage = Stage { state, forcing, time, diagonal: tableau.diagonal, step: dt };
            self.set_forcing(device, row, dt)?;
            if index == 0 {
                solver.begin_step(device, equations, stage)?;
            }
            self.predictor.guess(device, index, stage)?;
            solver.solve(device, equations, stage, report)?;
            self.predictor.record_increment(device, index, stage)?;
            if let Some(&slope) = self.slopes.get(index) {
                store_slope(device, equations, stage, solver.iterates_to_tolerance(), slope)?;
            }
        }
        solver.end_step();
        Ok(self.combine_stages(device, dt)?)
    }

    /// forcing = M (qⁿ/Δt + Σ aᵢⱼ Kⱼ), for a `row` of the tableau.
    fn set_forcing(&self, device: &mut Device, row: &[f64], dt: f64) -> Result<()> {
        let mut terms = vec![self.start.velocity() * dt.recip()];
        terms.extend(self.slopes.iter().zip(row).map(|(slope, &a)| slope.velocity() * a));
        device.assign(self.forcing, &terms)
    }

    /// Forms the result of a scheme that is not stiffly accurate: qⁿ + Δt Σ bⱼ Kⱼ for the
    /// velocity, and the stages' pressures interpolated to the end of the step.
    fn combine_stages(&self, device: &mut Device, dt: f64) -> Result<()> {
        let Some(weights) = &self.tableau.weights else { return Ok(()) };
        let mut terms = vec![self.start.velocity()];
        for (index, (&field, b)) in self.slopes.iter().zip(weights).enumerate() {
            let pressure = self.tableau.weight_at_end(index);
            terms.push(Term { field, pressure, velocity: b * dt });
        }
        device.assign_state(self.state, &terms)
    }

    /// Sets `error` to the estimated error of the velocity in the last step.
    pub fn estimate_error(&self, device: &mut Device, dt: f64, error: Field<NVARS>) -> Result<()> {
        let weights = self.tableau.error_weights.as_ref().expect("an adaptive scheme has them");
        let terms = self.slopes.iter().zip(weights);
        device.assign(error, &Vec::from_iter(terms.map(|(slope, e)| slope.velocity() * (e * dt))))
    }

    /// Puts the state back to the start of the last step, with the forcing of its first stage.
    pub fn rewind(&self, device: &mut Device, dt: f64) -> Result<()> {
        device.assign_state(self.state, &[self.start.term()])?;
        self.set_forcing(device, &[], dt)?;
        self.reset_pressure_guess(device)
    }

    /// Makes the next step's first guess at the pressure depend on the state alone.
    pub fn reset_pressure_guess(&self, device: &mut Device) -> Result<()> {
        self.last_stage().map_or(Ok(()), |field| device.copy_via_host(field, self.state.values))
    }

    /// The last stage, whose pressure is the next step's first guess; `None` if stiffly accurate.
    pub fn last_stage(&self) -> Option<Field<NVARS>> {
        self.tableau.weights.as_ref().and(self.slopes.last().copied())
    }
}

/// Sets `slope` to a solved stage's pressure and its K. If the stage is `converged`, its own
/// equation gives K; evaluating R would amplify the iteration error.
fn store_slope(
    device: &mut Device,
    equations: &mut Equations,
    Stage { state, forcing, time, diagonal, step }: Stage,
    converged: bool,
    slope: Field<NVARS>,
) -> Result<()> {
    let (q, k, inv_gamma) = (state.values, device.scratch, diagonal.recip());
    if converged {
        device.assign(k, &[q.velocity() * (inv_gamma / step), forcing.velocity() * -inv_gamma])?;
    } else {
        equations.residual(device, state, time, k)?;
    }
    device.assign(slope, &[q.pressure(), k.velocity()])
}
