//! One step of a diagonally implicit Runge-Kutta (DIRK) scheme.
//!
//! Stage i solves M (q − qⁿ)/Δt = Σ aᵢⱼ Kⱼ + γ R(q), over the earlier stages j. Its slope Kᵢ is R.

use std::collections::BTreeMap;

use super::lagrange;
use super::predictor::Predictor;
use super::scheme::{Attempt, ErrorEstimates, START_FRACTION, Stages, TimeScheme, next_limit};
use super::tableau::Tableau;
use crate::backend::Field;
use crate::device::Device;
use crate::equations::{Equations, StateField};
use crate::error::Result;
use crate::implicit::{CarriedFields, Stage, StageError};
use crate::kernel::Term;
use crate::problem::{Stepping, Time};
use crate::variables::NVARS;

/// A start is sudden if the first of two short steps changes it this much more than the second.
const SUDDEN: f64 = 1.5;

pub(super) struct Dirk {
    tableau: Tableau,
    state: StateField,
    /// qⁿ.
    start: Field<NVARS>,
    forcing: Field<NVARS>,
    /// For each stage that is needed later: its pressure, and the slope K of its velocity.
    slopes: Vec<Field<NVARS>>,
    predictor: Predictor,
    /// Holds the state from before a projection. `None` if the scheme runs as in PyFR.
    unprojected: Option<Field<NVARS>>,
    is_starting: bool,
    last_dt: f64,
}

impl Dirk {
    /// A scheme that advances `state`. Only one that `predicts` extrapolates first guesses.
    pub fn new(device: &mut Device, state: StateField, time: Time, predicts: bool) -> Result<Self> {
        let tableau = Tableau::of(time.scheme);
        let (stages, is_pyfr) =
            (tableau.rows.len(), time.follows_pyfr && time.stepping != Stepping::Adaptive);
        let needs_last_slope = !is_pyfr || tableau.weights.is_some();
        let slopes = device.fields(if needs_last_slope { stages } else { stages - 1 })?;
        let predictor = if predicts { Predictor::new(device, stages)? } else { Default::default() };
        let (start, forcing) = (device.variables()?, device.variables()?);
        let unprojected = (!is_pyfr).then(|| device.variables()).transpose()?;
        Ok(Self {
            tableau,
            state,
            start,
            forcing,
            slopes,
            predictor,
            unprojected,
            is_starting: true,
            last_dt: 0.0,
        })
    }

    /// Takes two short backward-Euler steps. If the first is mostly a jump onto the boundary values
    /// and continuity, it extrapolates back from the two; otherwise it leaves the state as it was.
    fn project(
        &self,
        stages: &mut Stages,
        attempt: Attempt,
        before: Field<NVARS>,
    ) -> Result<(), StageError> {
        let (Self { state, forcing, start, .. }, Attempt { time, accuracy, .. }) = (self, attempt);
        let (q, step) = (state.values, START_FRACTION * attempt.dt);
        let planned_gamma_dt =
            Some(self.tableau.diagonal * attempt.planned_dt.unwrap_or(attempt.dt));
        for (time, copy) in [(time + step, before), (time + 2.0 * step, *start)] {
            stages.device.assign(copy, &[q.term()])?;
            stages.device.assign_state(*state, &[q.evolving(), before.pressure()])?;
            stages.device.assign(*forcing, &[q.evolving() * step.recip()])?;
            stages.solve(Stage {
                state: *state,
                forcing: *forcing,
                time,
                diagonal: 1.0,
                step,
                planned_gamma_dt,
                accuracy,
            })?;
        }
        let (norm, speed) = (
            stages.norm.expect("the solver converges"),
            stages.equations.parameters.compressibility.sqrt(),
        );
        let changes: [&[f64]; 4] = [&[0.0, 1.0, -1.0], &[1.0, -1.0], &[], &[]];
        let sizes =
            norm.measure(stages.device, vec![q, *start, before], changes, [speed, speed * speed])?;
        let [first, second, ..] = sizes.combinations;
        let projected = [start.evolving() * 2.0, q.evolving() * -1.0, q.pressure()];
        let is_sudden = first > SUDDEN * second + 1e-6 * sizes.rms_speed;
        let terms: &[Term] = if is_sudden { &projected } else { &[before.term()] };
        Ok(stages.device.assign_state(*state, terms)?)
    }

    fn solve_stages(&self, stages: &mut Stages, attempt: Attempt) -> Result<(), StageError> {
        let (Self { tableau, state, forcing, .. }, Attempt { time, dt, accuracy, .. }) =
            (self, attempt);
        let (state, forcing, diagonal) = (*state, *forcing, tableau.diagonal);
        let planned_gamma_dt = attempt.planned_dt.map(|dt| diagonal * dt);
        for (index, row) in tableau.rows.iter().enumerate() {
            if self.unprojected.is_some() && tableau.rows.len() > 1 {
                let in_time = |(node, weight)| (time + node * dt, weight);
                stages.equations.boundary_values.velocity_times =
                    tableau.boundary_weights(index).into_iter().map(in_time).collect();
            }
            let time = time + tableau.node(index) * dt;
            let stage =
                Stage { state, forcing, time, diagonal, step: dt, planned_gamma_dt, accuracy };
            self.set_forcing(stages.device, row, dt)?;
            self.predictor.guess(stages.device, index, stage)?;
            stages.solve(stage)?;
            self.predictor.record_increment(stages.device, index, stage)?;
            if let Some(&slope) = self.slopes.get(index) {
                store_slope(
                    stages.device,
                    stages.equations,
                    stage,
                    stages.solver.iterates_to_tolerance(),
                    slope,
                )?;
            }
        }
        Ok(())
    }

    /// forcing = M (qⁿ/Δt + Σ aᵢⱼ Kⱼ), for a `row` of the tableau.
    fn set_forcing(&self, device: &mut Device, row: &[f64], dt: f64) -> Result<()> {
        let mut terms = vec![self.start.evolving() * dt.recip()];
        terms.extend(self.slopes.iter().zip(row).map(|(slope, &a)| slope.evolving() * a));
        device.assign(self.forcing, &terms)
    }

    /// Forms the result of a scheme that is not stiffly accurate: qⁿ + Δt Σ bⱼ Kⱼ for the
    /// velocity, and the stages' pressures interpolated to the end of the step.
    fn combine_stages(&self, device: &mut Device, dt: f64) -> Result<()> {
        let Some(weights) = &self.tableau.weights else { return Ok(()) };
        let mut terms = vec![self.start.evolving()];
        for (index, (&field, b)) in self.slopes.iter().zip(weights).enumerate() {
            let pressure = self.tableau.weight_at_end(index);
            terms.push(Term { field, pressure, evolving: b * dt });
        }
        device.assign_state(self.state, &terms)
    }

    /// The last stage, whose pressure is the next step's first guess; `None` if stiffly accurate.
    fn last_stage(&self) -> Option<Field<NVARS>> {
        self.tableau.weights.as_ref().and(self.slopes.last().copied())
    }
}

impl TimeScheme for Dirk {
    fn restart(&mut self) {
        self.is_starting = true;
        self.predictor.end_step(false);
    }

    fn is_starting(&self) -> bool {
        self.is_starting
    }

    fn first_step(&self) -> f64 {
        0.125
    }

    fn order(&self) -> usize {
        2
    }

    /// A third difference over the step, of about the size of the embedded estimate.
    fn error_stencil(&self, _: f64) -> Vec<(f64, f64)> {
        [0.25, 0.5, 0.75, 1.0].into_iter().zip([-5.0, 15.0, -15.0, 5.0]).collect()
    }

    fn attempt(&mut self, stages: &mut Stages, attempt: Attempt) -> Result<(), StageError> {
        let (state, projects) = (self.state, self.unprojected.filter(|_| self.is_starting));
        projects.map_or(Ok(()), |before| self.project(stages, attempt, before))?;
        stages.device.assign(self.start, &[state.values.term()])?;
        if let (Some(last_stage), None) = (self.last_stage(), projects) {
            stages.device.assign_state(state, &[state.values.evolving(), last_stage.pressure()])?;
        }
        let outcome = self.solve_stages(stages, attempt);
        stages.equations.boundary_values.velocity_times.clear();
        // The increments of the first step may hold the jump of a sudden start.
        self.predictor.end_step(outcome.is_ok() && !self.is_starting);
        outcome?;
        Ok(self.combine_stages(stages.device, attempt.dt)?)
    }

    fn error_estimates(&self, dt: f64) -> ErrorEstimates {
        let weights = self.tableau.error_weights.iter().flatten().map(|weight| weight * dt);
        let weights =
            self.unprojected.map_or(Vec::new(), |_| [0.0].into_iter().chain(weights).collect());
        let fields =
            [&[self.state.values], &self.slopes[..weights.len().saturating_sub(1)]].concat();
        ErrorEstimates { fields, weights: [Vec::new(), weights, Vec::new()], change: &[] }
    }

    fn accept(
        &mut self,
        _: &mut Device,
        dt: f64,
        [_, error, _]: [f64; 3],
        max_dt: f64,
    ) -> Result<f64> {
        (self.is_starting, self.last_dt) = (false, dt);
        Ok(next_limit(dt, error, self.order(), max_dt, 2.0 * max_dt))
    }

    fn rewind(&mut self, device: &mut Device, dt: f64) -> Result<()> {
        if let Some(before) = self.unprojected.filter(|_| self.is_starting) {
            device.assign(self.start, &[before.term()])?;
        }
        device.assign_state(self.state, &[self.start.term()])?;
        self.set_forcing(device, &[], dt)?;
        self.reset_pressure_guess(device)
    }

    /// Integrates the polynomial through the slopes, and takes that through the stages' pressures.
    fn interpolate(&self, before: f64) -> Vec<Term> {
        let (nodes, fraction) = (self.tableau.nodes(), 1.0 - before / self.last_dt);
        let weights =
            lagrange::value(&nodes, fraction).into_iter().zip(lagrange::integral(&nodes, fraction));
        let term = |(&field, (pressure, b)): (_, (f64, f64))| Term {
            field,
            pressure,
            evolving: b * self.last_dt,
        };
        self.slopes.iter().zip(weights).map(term).chain([self.start.evolving()]).collect()
    }

    /// Makes the next step's first guess at the pressure depend on the state alone.
    fn reset_pressure_guess(&self, device: &mut Device) -> Result<()> {
        self.last_stage().map_or(Ok(()), |field| device.assign(field, &[self.state.values.term()]))
    }

    fn carried_fields(&self) -> CarriedFields {
        let mut fields = self.predictor.carried_fields();
        fields.extend(self.last_stage().map(|field| ("last-stage".into(), field)));
        fields
    }

    fn save(&self, scalars: &mut BTreeMap<String, f64>) {
        scalars.insert("is-starting".into(), self.is_starting.into());
        self.predictor.save(scalars);
    }

    fn restore(&mut self, scalars: &BTreeMap<String, f64>) {
        self.is_starting = scalars.get("is-starting") == Some(&1.0);
        self.predictor.restore(scalars);
    }
}

/// Sets `slope` to a solved stage's pressure and its K. If the stage is `converged`, its own
/// equation gives K; evaluating R would amplify the iteration error.
fn store_slope(
    device: &mut Device,
    equations: &mut Equations,
    Stage { state, forcing, time, diagonal, step, .. }: Stage,
    converged: bool,
    slope: Field<NVARS>,
) -> Result<()> {
    let (q, k, inv_gamma) = (state.values, device.scratch, diagonal.recip());
    if converged {
        device.assign(k, &[q.evolving() * (inv_gamma / step), forcing.evolving() * -inv_gamma])?;
    } else {
        equations.residual(device, state, time, k)?;
    }
    device.assign(slope, &[q.pressure(), k.evolving()])
}
