//! One step of a diagonally implicit Runge-Kutta scheme.

use super::norm::Norm;
use super::system::{WHOLE, Weights};
use super::tableau::Tableau;
use super::{Failure, InnerSolver, Stage, System};
use crate::backend::{Field, KernelId};
use crate::error::BackendError;
use crate::kernel::Energy;
use crate::state::StepReport;

/// The fields and kernels of the physical scheme.
pub(crate) struct Integrator {
    tableau: Tableau,
    /// For each stage that is needed later: its pressure, and its velocity's slope K.
    slopes: Vec<Field<3>>,
    keep_start: KernelId,
    back_to_start: KernelId,
    set_forcing: Vec<KernelId>,
    keep_slope: Vec<KernelId>,
    /// For a scheme that does not end on its last stage: the kernel that forms its result, and
    /// the one that goes on from that stage's pressure.
    conclusion: Option<[KernelId; 2]>,
    /// The kernels that form the error estimate, its square and the state's; and their norm.
    estimate: Option<([KernelId; 3], Norm)>,
}

impl Integrator {
    /// With a `norm` it also estimates the error of each step.
    pub fn new(system: &mut System, norm: Option<Norm>) -> Result<Self, BackendError> {
        let tableau = Tableau::of(system.problem.time.scheme);
        let (state, work, forcing) = (system.state, system.work, system.forcing);
        let stages = tableau.rows.len();
        let kept = if tableau.weights.is_some() || norm.is_some() { stages } else { stages - 1 };
        let start = system.field()?;
        let slopes = (0..kept).map(|_| system.field()).collect::<Result<Vec<_>, _>>()?;
        let with_start = |count: usize| [&[start], &slopes[..count]].concat();
        Ok(Self {
            keep_start: system.sum(start, &[state])?,
            back_to_start: system.sum(state, &[start])?,
            set_forcing: (0..stages)
                .map(|stage| system.sum(forcing, &with_start(stage)))
                .collect::<Result<_, _>>()?,
            keep_slope: (slopes.iter().map(|&slope| system.sum(slope, &[state, work])))
                .collect::<Result<_, _>>()?,
            conclusion: match tableau.weights {
                Some(_) => Some([
                    system.sum(state, &with_start(stages))?,
                    system.sum(state, &[state, slopes[stages - 1]])?,
                ]),
                None => None,
            },
            estimate: match norm {
                Some(norm) => {
                    let [of_error, of_state] = [work, state].map(|field| Energy {
                        level: system.level.clone(),
                        mass: norm.mass,
                        field,
                    });
                    let difference = system.sum(work, &slopes)?;
                    Some(([difference, system.prepare(of_error)?, system.prepare(of_state)?], norm))
                }
                None => None,
            },
            tableau,
            slopes,
        })
    }

    /// The field whose pressure is the next step's first guess, where that is not the state's.
    pub fn carried_pressure(&self) -> Option<Field<3>> {
        self.conclusion.and(self.slopes.last().copied())
    }

    /// Takes the state on by a step. `start` has its length and the time at which it begins.
    pub fn advance(
        &self,
        system: &mut System,
        inner: &mut dyn InnerSolver,
        start: Stage,
        report: &mut StepReport,
    ) -> Result<(), Failure> {
        let (tableau, Stage { time, step, .. }) = (&self.tableau, start);
        system.combine(self.keep_start, &[WHOLE])?;
        if let Some([_, carry_pressure]) = self.conclusion {
            system.combine(carry_pressure, &[[0.0, 1.0], [1.0, 0.0]])?;
        }
        for (index, row) in tableau.rows.iter().enumerate() {
            let time = time + tableau.node(index) * step;
            system.set_time(time)?;
            self.set_forcing(system, index, row, step)?;
            let stage = Stage { index, time, diagonal: tableau.diagonal, ..start };
            inner.solve(system, stage, report)?;
            if let Some(&keep_slope) = self.keep_slope.get(index) {
                inner.slope(system, stage)?;
                system.combine(keep_slope, &[[1.0, 0.0], [0.0, 1.0]])?;
            }
        }
        if let (Some([conclude, _]), Some(weights)) = (self.conclusion, &tableau.weights) {
            // No stage lies at the end of the step, so the pressure is interpolated there.
            let slopes =
                weights.iter().enumerate().map(|(i, b)| [tableau.share_at_end(i), b * step]);
            let weights: Vec<Weights> = [[0.0, 1.0]].into_iter().chain(slopes).collect();
            system.combine(conclude, &weights)?;
        }
        Ok(())
    }

    /// The r.m.s. error of the velocity in the last step, relative to the flow's speed.
    pub fn error(&self, system: &mut System, step: f64) -> Result<Option<f64>, BackendError> {
        let Some(([difference, energy, _], norm)) = self.estimate else { return Ok(None) };
        system.combine(
            difference,
            &self.tableau.error_weights().map(|weight| [0.0, weight * step]),
        )?;
        system.backend.launch(energy, &[])?;
        Ok(Some(norm.of_square(system.backend.totals(energy)?[0]) / system.scales.speed))
    }

    /// The state's r.m.s. speed, if it estimates errors.
    pub fn speed(&self, system: &mut System) -> Result<Option<f64>, BackendError> {
        let Some(([.., energy], norm)) = self.estimate else { return Ok(None) };
        system.backend.launch(energy, &[])?;
        Ok(Some((system.backend.totals(energy)?[0] / norm.area).sqrt()))
    }

    /// Puts the system back at the start of the last step, with the forcing of its first stage.
    pub fn rewind(&self, system: &mut System, step: f64) -> Result<(), BackendError> {
        system.combine(self.back_to_start, &[WHOLE])?;
        self.set_forcing(system, 0, &[], step)?;
        self.forget(system)
    }

    /// Makes the next step depend on the state alone.
    pub fn forget(&self, system: &mut System) -> Result<(), BackendError> {
        let Some(field) = self.carried_pressure() else { return Ok(()) };
        let state = system.read_nearby(system.state.0)?;
        system.write(field, &state)
    }

    fn set_forcing(
        &self,
        system: &mut System,
        stage: usize,
        row: &[f64],
        step: f64,
    ) -> Result<(), BackendError> {
        let weights: Vec<Weights> =
            [&step.recip()].into_iter().chain(row).map(|&a| [0.0, a]).collect();
        system.combine(self.set_forcing[stage], &weights)
    }
}
