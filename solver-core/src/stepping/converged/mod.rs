//! The converged inner solver: element-block Jacobi and a pressure correction, under Anderson
//! acceleration. `docs/converged.md` explains it.

mod anderson;
mod coarse;
mod edges;
mod multigrid;
mod preconditioner;
mod progress;
mod unknowns;
mod vertices;

use std::collections::BTreeMap;

use anderson::{DEPTH, History};
use preconditioner::{Preconditioner, Record};
use progress::{Progress, Verdict};

use super::norm::Norm;
use super::system::{WHOLE, Weights};
use super::tableau::Tableau;
use super::{Diagnosis, Failure, InnerSolver, Stage, System};
use crate::backend::{Field, KernelId};
use crate::error::BackendError;
use crate::kernel::Collect;
use crate::problem::Precision;
use crate::state::{Iteration, StepReport};

/// The pressure's weight in the norm, at unit speed.
const PRESSURE_WEIGHT: f64 = 0.1;

/// The names of each stage's increments in the last step and in the one before.
const INCREMENTS: [[&str; 2]; 3] = [
    ["increment-1", "earlier-increment-1"],
    ["increment-2", "earlier-increment-2"],
    ["increment-3", "earlier-increment-3"],
];

/// Guesses a stage's result from how far it went in the last two steps.
struct Predictor {
    /// Per unit time.
    increments: [Field<3>; 2],
    guess: KernelId,
    shift: KernelId,
    keep: KernelId,
}

pub(crate) struct ConvergedSolver {
    norm: Norm,
    closed: bool,
    preconditioner: Preconditioner,
    predictors: Vec<Predictor>,
    /// How many steps the predictors have seen, up to 2.
    remembered: usize,
    iterations_of_step: usize,
    keep_first_guess: KernelId,
    /// For the iterations up to twice the depth, after which the second half repeats.
    collect: Vec<KernelId>,
    /// For each number of filled slots.
    mix: Vec<KernelId>,
    slope: KernelId,
}

impl ConvergedSolver {
    pub fn new(system: &mut System, norm: Norm) -> Result<Self, BackendError> {
        let (level, state, work, forcing) =
            (system.level.clone(), system.state, system.work, system.forcing);
        let (preconditioner, closed) =
            (Preconditioner::new(system)?, coarse::is_closed(&system.cells));
        let from_coarse = preconditioner.corrections.prolongations(system)?;
        let mut fields =
            |count| (0..count).map(|_| system.field::<3>()).collect::<Result<Vec<_>, _>>();
        let (updates, candidates, before) = (fields(DEPTH)?, fields(DEPTH)?, fields(1)?[0]);
        // In a closed domain a multiple of this field holds the mean pressure still.
        let ones = fields(usize::from(closed))?;
        ones.iter()
            .try_for_each(|own| system.backend.write(own.0, &|_, values| values.fill(1.0)))?;

        let mut predictors = Vec::new();
        for _ in Tableau::of(system.problem.time.scheme).rows {
            let [last, earlier] = [system.field()?, system.field()?];
            predictors.push(Predictor {
                increments: [last, earlier],
                guess: system.sum(state, &[state, last, earlier])?,
                shift: system.sum(earlier, &[last])?,
                keep: system.sum(last, &[state, before])?,
            });
        }
        let speed = system.scales.speed;
        let collect = |iteration: usize| Collect {
            level: level.clone(),
            state,
            work,
            from_coarse: from_coarse.clone(),
            coarse: preconditioner.coarse[1],
            speed,
            mass: norm.mass,
            update: updates[iteration % DEPTH],
            candidate: candidates[iteration % DEPTH],
            earlier: anderson::earlier_slots(iteration).map(|slot| updates[slot]).collect(),
        };
        Ok(Self {
            keep_first_guess: system.sum(before, &[state])?,
            collect: (0..2 * DEPTH)
                .map(|k| system.prepare(collect(k)))
                .collect::<Result<_, _>>()?,
            mix: (1..=DEPTH)
                .map(|filled| system.sum(state, &[&candidates[..filled], &ones].concat()))
                .collect::<Result<_, _>>()?,
            slope: system.sum(work, &[state, forcing])?,
            norm,
            closed,
            preconditioner,
            predictors,
            remembered: 0,
            iterations_of_step: 0,
        })
    }

    /// Leaves the block-Jacobi update in the work field.
    fn relax(&self, system: &mut System, stage: Stage) -> Result<(), BackendError> {
        system.first_pass_of_state()?;
        system.backend.launch(self.preconditioner.kernel, &[stage.diagonal, stage.step])
    }

    /// Iterates until the update is below the tolerance, and returns the number of iterations.
    fn iterate(
        &self,
        system: &mut System,
        stage: Stage,
        report: &mut StepReport,
    ) -> Result<usize, Failure> {
        let speed = system.scales.speed;
        let rounding = if system.problem.precision == Precision::Single { 1e-6 } else { 1e-13 };
        let pressure_weight = PRESSURE_WEIGHT / (speed * speed);
        let mut history = History::default();
        let mut progress = Progress::new(system, self.preconditioner.corrections.viscous);
        for iteration in 0.. {
            self.relax(system, stage)?;
            system.backend.launch_pipeline()?;
            let collect = self.collect[iteration.min(DEPTH + iteration % DEPTH)];
            system.backend.launch(collect, &[pressure_weight])?;
            let totals = system.backend.totals(collect)?;

            let mean = if self.closed { totals[0] / self.norm.area } else { 0.0 };
            let square =
                history.push(iteration, &totals[1..], mean, pressure_weight * self.norm.area);
            let size = self.norm.of_square(square) / speed;
            report.iterations.push(Iteration { number: iteration + 1, residual: Some([size; 3]) });
            let verdict = progress.judge(iteration, size);
            match history.mix(rounding) {
                Some((shares, drift)) if verdict != Verdict::Stalled => {
                    let mut weights: Vec<Weights> =
                        shares.iter().map(|&share| [share; 2]).collect();
                    weights.extend(self.closed.then_some([-drift, 0.0]));
                    system.combine(self.mix[shares.len() - 1], &weights)?;
                }
                // An update of exactly zero has no direction, and needs none.
                None if verdict == Verdict::Converged => {}
                _ => break,
            }
            if verdict == Verdict::Floored {
                report.note_unconverged(size);
            }
            if verdict != Verdict::GoOn {
                return Ok(iteration + 1);
            }
        }
        Err(Failure::Stage(stage))
    }
}

impl InnerSolver for ConvergedSolver {
    fn solve(
        &mut self,
        system: &mut System,
        stage: Stage,
        report: &mut StepReport,
    ) -> Result<(), Failure> {
        if stage.index == 0 {
            self.preconditioner.refresh(system, stage)?;
            self.iterations_of_step = 0;
        }
        let (predictor, step) = (&self.predictors[stage.index], stage.step);
        let [last, earlier] = [[0.0, 0.0], [step, 0.0], [2.0 * step, -step]][self.remembered];
        system.combine(self.keep_first_guess, &[WHOLE])?;
        system.combine(predictor.guess, &[WHOLE, [last; 2], [earlier; 2]])?;
        self.iterations_of_step += self.iterate(system, stage, report)?;
        system.combine(predictor.shift, &[WHOLE])?;
        system.combine(predictor.keep, &[[step.recip(); 2], [-step.recip(); 2]])?;
        if stage.index + 1 == self.predictors.len() {
            // The first step takes up a start that need not be free of divergence: no guide.
            self.remembered = if stage.opening { 0 } else { 2.min(self.remembered + 1) };
            self.preconditioner.note(self.iterations_of_step);
        }
        Ok(())
    }

    /// The stage's own equation gives the slope without amplifying what the iteration left.
    fn slope(&self, system: &mut System, stage: Stage) -> Result<(), BackendError> {
        let weight = stage.diagonal.recip();
        system.combine(self.slope, &[[0.0, weight / stage.step], [0.0, -weight]])
    }

    fn retry(&mut self) -> bool {
        (self.remembered, self.preconditioner.record) = (0, None);
        true
    }

    fn diagnose(&mut self, system: &mut System, stage: Stage) -> Result<Diagnosis, BackendError> {
        self.relax(system, stage)?;
        let update = system.read(system.work)?;
        Ok(Diagnosis {
            place: system.level.peak(&system.cells, &update).0,
            cause: "even much shorter steps did not converge",
            remedy: "the flow is under-resolved there: refine the mesh, or check the boundary \
                     values and that `--inner-tol` lies above rounding",
        })
    }

    fn history(&self) -> Vec<(&'static str, Field<3>)> {
        let named = self.predictors.iter().zip(INCREMENTS);
        let increments = named.flat_map(|(own, names)| names.into_iter().zip(own.increments));
        increments.chain([("linearised-state", self.preconditioner.state)]).collect()
    }

    fn save(&self, numbers: &mut BTreeMap<String, f64>) {
        if let Some(Record { time, span, fewest, excess }) = self.preconditioner.record {
            let values = [time, span, fewest, excess, self.remembered as f64];
            numbers.extend(NUMBERS.map(String::from).into_iter().zip(values));
        }
    }

    fn restore(&mut self, numbers: &BTreeMap<String, f64>) {
        if let [Some(&time), Some(&span), Some(&fewest), Some(&excess), Some(&remembered)] =
            NUMBERS.map(|name| numbers.get(name))
        {
            self.preconditioner.record = Some(Record { time, span, fewest, excess });
            self.remembered = 2.min(remembered as usize);
        }
    }
}

/// What a checkpoint calls the numbers that carry over.
const NUMBERS: [&str; 5] =
    ["linearised-time", "linearised-span", "fewest-iterations", "excess-iterations", "increments"];
