//! The `converged` stage solver: element-block Jacobi and a coarse correction, under Anderson
//! acceleration. `docs/converged.md` explains it.

mod coarse;
mod edges;
mod preconditioner;
mod stopping;
mod unknowns;
mod vertices;

use std::collections::BTreeMap;

use preconditioner::Preconditioner;
use stopping::{StoppingRule, Verdict};

use super::{CarriedFields, Diagnosis, Stage, StageError, StageSolver};
use crate::backend::Field;
use crate::device::Device;
use crate::equations::{Equations, RmsNorm};
use crate::error::Result;
use crate::kernel::CompleteUpdate;
use crate::linear::anderson::{Anderson, Combination, DEPTH};
use crate::problem::Precision;
use crate::state::{Iteration, StepReport};
use crate::variables::NVARS;

/// The weight of the pressure's square in the norm of an update, for U = 1.
const PRESSURE_WEIGHT: f64 = 0.1;

#[derive(Clone, Copy)]
pub(crate) struct AndersonSettings {
    /// The r.m.s. update at which a stage is converged, relative to `speed`.
    pub tolerance: Option<f64>,
    pub precision: Precision,
    /// The flow's reference speed and length.
    pub speed: f64,
    pub length: f64,
}

pub(crate) struct AndersonSolver {
    settings: AndersonSettings,
    norm: RmsNorm,
    preconditioner: Preconditioner,
    /// For each of Anderson's slots: an update, and the state that it leads to.
    updates: Vec<Field<NVARS>>,
    candidates: Vec<Field<NVARS>>,
    /// In a closed domain, a field of ones: its pressure is the null vector of the equations.
    ones: Option<Field<NVARS>>,
    iterations_of_step: usize,
}

impl AndersonSolver {
    pub fn new(
        device: &mut Device,
        equations: &Equations,
        norm: RmsNorm,
        settings: AndersonSettings,
    ) -> Result<Self> {
        let preconditioner = Preconditioner::new(device, equations, settings)?;
        let (updates, candidates) = (device.fields(DEPTH)?, device.fields(DEPTH)?);
        let ones = equations.grouped.closed.then(|| device.field()).transpose()?;
        ones.iter().try_for_each(|&field| device.fill(field, 1.0))?;
        Ok(Self {
            settings,
            norm,
            preconditioner,
            updates,
            candidates,
            ones,
            iterations_of_step: 0,
        })
    }

    /// Adds the preconditioned update of the stage's state to `anderson`, and returns its r.m.s.
    /// relative to the flow's speed.
    fn add_update(
        &self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
        anderson: &mut Anderson,
    ) -> Result<f64> {
        let (speed, area, slot) = (self.settings.speed, self.norm.area, anderson.next_slot());
        self.preconditioner.apply_blocks(device, equations, stage)?;
        device.backend.launch_pipeline()?;
        let complete = CompleteUpdate {
            level: equations.level.clone(),
            state: stage.state.values,
            work: device.scratch,
            from_coarse: self.preconditioner.coarse.prolongations.clone(),
            coarse: self.preconditioner.coarse.solution,
            speed,
            areas: self.norm.areas,
            update: self.updates[slot],
            candidate: self.candidates[slot],
            earlier: anderson.other_slots().map(|slot| self.updates[slot]).collect(),
        };
        let pressure_weight = PRESSURE_WEIGHT / (speed * speed);
        let totals = device.reduce(complete, &[pressure_weight])?;
        let mean = self.ones.map_or(0.0, |_| totals[CompleteUpdate::PRESSURE_INTEGRAL] / area);
        let square =
            anderson.push(&totals[CompleteUpdate::PRODUCTS..], mean, pressure_weight * area);
        Ok(self.norm.rms_from_integral(square) / speed)
    }
}

impl StageSolver for AndersonSolver {
    fn iterates_to_tolerance(&self) -> bool {
        true
    }

    fn begin_step(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
    ) -> Result<()> {
        self.iterations_of_step = 0;
        self.preconditioner.refresh(device, equations, stage)
    }

    fn solve(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
        report: &mut StepReport,
    ) -> Result<(), StageError> {
        // About the round-off in the scalar products.
        let regularisation =
            if self.settings.precision == Precision::Single { 1e-6 } else { 1e-13 };
        let mut rule = StoppingRule::new(
            self.settings,
            &equations.grouped.boundaries,
            self.preconditioner.coarse.diffusive,
        );
        let mut anderson = Anderson::default();
        for number in 1.. {
            let size = self.add_update(device, equations, stage, &mut anderson)?;
            report.iterations.push(Iteration { number, residual: Some([size; NVARS]) });
            let verdict = rule.judge(number - 1, size);
            match anderson.combination(regularisation) {
                Some(Combination { weights, null_part }) if verdict != Verdict::Stalled => {
                    let mixed = self.candidates.iter().zip(weights).map(|(q, w)| q.term() * w);
                    let shift = self.ones.map(|ones| ones.pressure() * -null_part);
                    device.assign_state(stage.state, &Vec::from_iter(mixed.chain(shift)))?;
                }
                // A zero update gives no combination, but the stage has converged.
                None if verdict == Verdict::Converged => {}
                _ => break,
            }
            if verdict == Verdict::HarmlessStall {
                report.note_unconverged(size);
            }
            if verdict != Verdict::Continue {
                self.iterations_of_step += number;
                return Ok(());
            }
        }
        self.preconditioner.build = None;
        Err(StageError::Diverged(stage))
    }

    fn end_step(&mut self) {
        self.preconditioner.count_step(self.iterations_of_step);
    }

    fn diagnose(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
    ) -> Result<Diagnosis> {
        self.preconditioner.apply_blocks(device, equations, stage)?;
        let (position, _) = equations.peak(&device.read(device.scratch)?);
        Ok(Diagnosis {
            position,
            cause: "even much shorter steps did not converge",
            remedy: "the flow is under-resolved there: refine the mesh, or check the boundary \
                     values and that `--inner-tol` lies above rounding",
        })
    }

    fn carried_fields(&self) -> CarriedFields {
        vec![("linearised-state".into(), self.preconditioner.linearised_state)]
    }

    fn save(&self, scalars: &mut BTreeMap<String, f64>) {
        scalars.extend(self.preconditioner.build.iter().flat_map(preconditioner::Build::saved));
    }

    fn restore(&mut self, scalars: &BTreeMap<String, f64>) {
        self.preconditioner.build = preconditioner::Build::restored(scalars);
    }
}
