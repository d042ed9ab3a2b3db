//! PyFR's stage solver: explicit steps in pseudo-time, with local step control and p-multigrid.

mod cycle;
mod hierarchy;
mod schemes;

use std::collections::BTreeMap;

use cycle::{Operation, OperationKind, operations};
use hierarchy::{CoarseLevel, SmootherFields, coarse_levels};
use schemes::StageWeights;

use super::{CarriedFields, Diagnosis, Stage, StageError, StageSolver};
use crate::device::Device;
use crate::equations::{Equations, StateField};
use crate::error::{FlowError, Result};
use crate::kernel::{
    Combine, Defect, PseudoChange, PseudoParameters, PseudoStage, Registers, Restrict,
    StepController, Term,
};
use crate::problem::{PseudoTime, ResidualNorm};
use crate::state::{Iteration, StepReport};
use crate::variables::{NVARS, U, V};

/// A pseudo-step that changes the velocity by this many times the flow's speed has blown up.
const BLOWN_UP: f64 = 1e4;

/// The maximum number of multigrid operations that are replayed to find where a run blows up.
const REPLAYED_OPERATIONS: usize = 2000;

pub(crate) struct PseudoTimeSettings {
    pub method: PseudoTime,
    /// Δτ and the tolerances, as the method gives them or else by default.
    pub pseudo_step: f64,
    pub tolerance: [f64; NVARS],
    /// The Δt for which Δτ was chosen. For a shorter Δt, Δτ shrinks in proportion.
    pub physical_step: Option<f64>,
    /// The flow's reference speed.
    pub speed: f64,
}

pub(crate) struct PseudoTimeSolver {
    settings: PseudoTimeSettings,
    weights: Vec<StageWeights>,
    /// The depth and the mean number of pseudo-steps of each visit to a level.
    visits: Vec<(usize, f64)>,
    top: SmootherFields,
    coarse: Vec<CoarseLevel>,
    controller: Option<StepController>,
    /// The number of cycles so far, which decides how fractional pseudo-step counts are rounded.
    cycles: u64,
    solution_points: usize,
}

impl PseudoTimeSolver {
    pub fn new(
        device: &mut Device,
        equations: &Equations,
        settings: PseudoTimeSettings,
    ) -> Result<Self, FlowError> {
        let (method, order) = (&settings.method, equations.level.space.order);
        let weights = schemes::stages(method.scheme);
        let cycle = method.multigrid.as_ref().map_or(vec![(order, 1.0)], |m| m.cycle.clone());
        let controller = match method.control {
            Some(control) => Some(StepController {
                settings: control,
                min_dtau: settings.pseudo_step,
                error: device.field()?,
                last_error: device.field()?,
                factors: schemes::control_factors(method.scheme, &control),
            }),
            None => None,
        };
        // The top level always keeps the state from before a pseudo-step, to measure the change.
        let solver = Self {
            visits: cycle.into_iter().map(|(visited, steps)| (order - visited, steps)).collect(),
            top: SmootherFields::new(device, &equations.level, controller.is_some(), true)?,
            coarse: coarse_levels(device, equations, method, schemes::needs_start(&weights))?,
            cycles: 0,
            solution_points: equations.points().sum(),
            controller,
            weights,
            settings,
        };
        solver.reset_controller(device)?;
        Ok(solver)
    }

    /// Carries out one operation. A `measured` pseudo-step returns its change.
    fn apply(
        &mut self,
        device: &mut Device,
        top: &mut Equations,
        stage: Stage,
        Operation { kind, depth, just_restricted }: Operation,
        measured: bool,
    ) -> Result<Option<PseudoChange>> {
        let step_factor = self.settings.method.multigrid.as_ref().map_or(1.0, |m| m.step_factor);
        let dtau_scale = self.dtau_scale(stage);
        let (down_to_here, below) = self.coarse.split_at_mut(depth);
        let (equations, registers, start) = match down_to_here.last_mut() {
            Some(level) => (&mut level.equations, level.registers, level.start),
            None => {
                let SmootherFields { frozen, local_dtau, start } = self.top;
                let Stage { state, forcing, .. } = stage;
                (top, Registers { state, work: device.scratch, forcing, frozen, local_dtau }, start)
            }
        };
        let (level, state) = (equations.level.clone(), registers.state);
        let parameters = |StageWeights { a, b, c, e }| PseudoParameters {
            diagonal: stage.diagonal,
            inverse_step: stage.step.recip(),
            pseudo_step: self.settings.pseudo_step * step_factor.powi(depth as i32),
            a: a * dtau_scale,
            b: b * dtau_scale,
            c,
            e: e * dtau_scale,
        };
        match kind {
            OperationKind::Smooth => {
                let needs_start = schemes::needs_start(&self.weights);
                for (index, &weights) in self.weights.iter().enumerate() {
                    let (first, last) = (index == 0, index + 1 == self.weights.len());
                    let y =
                        if first { state } else { StateField { values: registers.work, ..state } };
                    equations.first_pass(device, y, stage.time, registers.work)?;
                    let second_pass = PseudoStage {
                        level: level.clone(),
                        defect: Defect { registers, just_restricted: just_restricted && first },
                        first,
                        last,
                        start: start.filter(|_| needs_start || measured && (first || last)),
                        controller: self.controller.filter(|_| depth == 0),
                        measured: measured && last,
                    };
                    if measured && last {
                        let totals = device.reduce(second_pass, &parameters(weights).values())?;
                        return Ok(Some(PseudoChange::from_totals(&totals)));
                    }
                    device.launch(second_pass, &parameters(weights).values())?;
                }
            }
            OperationKind::Restrict => {
                equations.first_pass(device, state, stage.time, registers.work)?;
                let second_pass = Restrict {
                    level,
                    defect: Defect { registers, just_restricted },
                    restriction: below[0].restriction,
                    lower_level: below[0].equations.level.clone(),
                    lower: below[0].registers,
                    lower_start: below[0].restricted,
                    step_factor,
                };
                device.launch(second_pass, &parameters(self.weights[0]).values())?;
            }
            OperationKind::Prolong => {
                let CoarseLevel { registers, restricted, prolongation, .. } = below[0];
                let change = [registers.state.values.term(), restricted.term() * -1.0];
                let correction = Some((below[0].equations.level.clone(), prolongation));
                let kernel = Combine { correction, ..Combine::for_state(&level, state, &change) };
                device.launch(kernel, &Term::weights(&change))?;
            }
        }
        Ok(None)
    }

    /// The factor on Δτ: below 1 if the stage's Δt is shorter than `physical_step`.
    fn dtau_scale(&self, stage: Stage) -> f64 {
        self.settings.physical_step.map_or(1.0, |usual| (stage.step / usual).min(1.0))
    }

    fn reset_controller(&self, device: &mut Device) -> Result<()> {
        let Some((steps, controller)) = self.top.local_dtau.zip(self.controller) else {
            return Ok(());
        };
        device.fill(steps, self.settings.pseudo_step)?;
        device.fill(controller.last_error, 1.0)
    }
}

impl StageSolver for PseudoTimeSolver {
    fn iterates_to_tolerance(&self) -> bool {
        false
    }

    fn solve(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
        report: &mut StepReport,
    ) -> Result<(), StageError> {
        let boundaries = &equations.boundary_values.boundaries;
        for level in &mut self.coarse {
            level.equations.boundary_values.boundaries = boundaries.clone();
        }
        let PseudoTime { min_iterations, max_iterations, norm, .. } = self.settings.method;
        for number in 1..=max_iterations {
            if number % 4 == 0 && device.is_interrupted()? {
                return Err(StageError::Interrupted);
            }
            let (cycle, mut change) = (operations(&self.visits, self.cycles), None);
            for (count, &operation) in (1..).zip(&cycle) {
                let measured = count == cycle.len() && number >= min_iterations.min(max_iterations);
                change = self.apply(device, equations, stage, operation, measured)?;
            }
            self.cycles += 1;
            let Some(PseudoChange { sums_of_squares, max_abs }) = change else {
                report.iterations.push(Iteration { number, residual: None });
                continue;
            };
            let rms =
                sums_of_squares.map(|sum| (sum / (NVARS * self.solution_points) as f64).sqrt());
            let residual = if norm == ResidualNorm::L2 { rms } else { max_abs }
                .map(|x| x / self.dtau_scale(stage));
            report.iterations.push(Iteration { number, residual: Some(residual) });

            let velocity_change = max_abs[U].max(max_abs[V]) * self.settings.pseudo_step;
            if !rms.iter().all(|x| x.is_finite())
                || velocity_change > BLOWN_UP * self.settings.speed
            {
                return Err(StageError::Diverged(stage.into()));
            }
            if residual.iter().zip(self.settings.tolerance).all(|(&x, limit)| x <= limit) {
                break;
            }
            if number == max_iterations {
                report.note_unconverged(residual.into_iter().fold(0.0, f64::max));
            }
        }
        Ok(())
    }

    /// A NaN crosses the mesh within a cycle, so the operations are replayed one by one, until the
    /// velocity first grows tenfold.
    fn diagnose(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
    ) -> Result<Diagnosis> {
        self.reset_controller(device)?;
        let (_, max_abs) = equations.peak(&device.read(stage.state.values)?);
        let limit = 10.0 * max_abs.max(self.settings.speed);
        // Bad boundary values and sources show in the first residual, before they have spread.
        equations.residual(device, stage.state, stage.time, device.scratch)?;
        let (mut position, _) = equations.peak(&device.read(device.scratch)?);
        let cycle = operations(&self.visits, self.cycles);
        // Three stages' worth, as a blow-up may have begun in an earlier stage of the step.
        let replayed =
            (3 * self.settings.method.max_iterations * cycle.len()).min(REPLAYED_OPERATIONS);
        for (index, operation) in cycle.into_iter().cycle().take(replayed).enumerate() {
            self.apply(device, equations, stage, operation, false)?;
            if operation.kind != OperationKind::Smooth {
                continue;
            }
            let (worst, size) = match self.coarse[..operation.depth].last() {
                Some(level) => level.equations.peak(&device.read(level.registers.state.values)?),
                None => equations.peak(&device.read(stage.state.values)?),
            };
            if index > 0 || size.is_finite() {
                position = worst;
            }
            if size > limit {
                break;
            }
        }
        self.reset_controller(device)?;
        Ok(Diagnosis {
            position,
            cause: "the solution blew up",
            remedy: "shorten the pseudo-time step, or use `--inner converged`",
        })
    }

    fn carried_fields(&self) -> CarriedFields {
        let Some((steps, controller)) = self.top.local_dtau.zip(self.controller) else {
            return vec![];
        };
        vec![("pseudo-steps".into(), steps), ("pseudo-errors".into(), controller.last_error)]
    }

    fn save(&self, scalars: &mut BTreeMap<String, f64>) {
        scalars.insert("cycles".into(), self.cycles as f64);
    }

    fn restore(&mut self, scalars: &BTreeMap<String, f64>) {
        self.cycles = scalars.get("cycles").map_or(0, |&cycles| cycles as u64);
    }
}
