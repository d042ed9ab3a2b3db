//! PyFR's inner solver: explicit steps in pseudo-time, with local step control and p-multigrid.

mod ladder;
mod schemes;

use std::collections::BTreeMap;

use ladder::{Ladder, Move};

use super::{Diagnosis, Failure, InnerSolver, Stage, System};
use crate::backend::{Field, KernelId};
use crate::error::{BackendError, FlowError};
use crate::kernel::{Measure, PseudoParameters};
use crate::problem::{PseudoTime, ResidualNorm, Stepping};
use crate::state::{Iteration, StepReport};

/// A pseudo-step that changes the velocity by this many times the flow's speed has blown up.
const BLOWN_UP: f64 = 1e4;

/// The most moves that are replayed to find where a run blows up.
const REPLAYED_MOVES: usize = 2000;

pub(crate) struct PseudoTimeSolver {
    settings: PseudoTime,
    weights: Vec<[f64; 4]>,
    /// (depth, pseudo-steps).
    cycle: Vec<(usize, f64)>,
    ladder: Ladder,
    /// The cycles so far, which decide how fractional counts are rounded.
    cycles: u64,
    solution_points: usize,
}

impl PseudoTimeSolver {
    pub fn new(system: &mut System) -> Result<Self, FlowError> {
        let (top, settings) =
            (system.problem.space.order, system.problem.inner.pseudo_time.clone());
        let mut solver = Self {
            weights: schemes::stages(settings.scheme),
            cycle: match &settings.multigrid {
                Some(own) => own.cycle.iter().map(|&(order, steps)| (top - order, steps)).collect(),
                None => vec![(0, 1.0)],
            },
            settings,
            ladder: Ladder::new(system)?,
            cycles: 0,
            solution_points: system.cells.mesh.elements().iter().map(|e| e.shape.points(top)).sum(),
        };
        for step in [solver.moves(false), solver.moves(true)].concat() {
            solver.ladder.kernels(system, step)?;
        }
        solver.reset_control(system)?;
        Ok(solver)
    }

    /// The moves of the next cycle. It always ends on a pseudo-step at the top order.
    fn moves(&self, measured: bool) -> Vec<Move> {
        let (mut moves, mut arriving) = (Vec::new(), false);
        for (index, &(depth, mean)) in self.cycle.iter().enumerate() {
            let next = self.cycle.get(index + 1).map(|&(depth, _)| depth);
            let due = |cycles: u64| (cycles as f64 * mean + 0.5) as usize;
            let steps = (due(self.cycles + 1) - due(self.cycles)).max(usize::from(next.is_none()));
            for step in 1..=steps {
                let measured = measured && next.is_none() && step == steps;
                moves.push(Move::Smooth {
                    depth,
                    arriving: std::mem::take(&mut arriving),
                    measured,
                });
            }
            match next {
                Some(next) if next > depth => {
                    moves.push(Move::Down {
                        depth,
                        arriving: std::mem::replace(&mut arriving, true),
                    });
                }
                Some(next) if next < depth => {
                    arriving = false;
                    moves.push(Move::Up { depth: next });
                }
                _ => {}
            }
        }
        moves
    }

    /// Makes one move, and returns its last kernel.
    fn make(
        &mut self,
        system: &mut System,
        stage: Stage,
        step: Move,
    ) -> Result<KernelId, BackendError> {
        let (Move::Smooth { depth, .. } | Move::Down { depth, .. } | Move::Up { depth }) = step;
        let fluxes = self.ladder.rungs[depth].fluxes;
        let base = PseudoParameters {
            diagonal: stage.diagonal,
            inverse_step: stage.step.recip(),
            pseudo_step: system.scales.pseudo_step * ladder::step_factor(system).powi(depth as i32),
            ..PseudoParameters::default()
        };
        let (pace, kernels) = (pace(system, stage), self.ladder.kernels(system, step)?);
        if let Move::Up { .. } = step {
            system.combine(kernels[0], &[[1.0; 2], [-1.0; 2]])?;
        } else {
            for (index, (&kernel, &[a, b, c, e])) in kernels.iter().zip(&self.weights).enumerate() {
                system.first_pass(fluxes[index.min(1)])?;
                let [a, b, e] = [a, b, e].map(|weight| weight * pace);
                system.backend.launch(kernel, &PseudoParameters { a, b, c, e, ..base }.values())?;
            }
        }
        Ok(kernels[kernels.len() - 1])
    }

    /// Runs one cycle, and returns its measure if asked to.
    fn iterate(
        &mut self,
        system: &mut System,
        stage: Stage,
        measured: bool,
    ) -> Result<Option<Measure>, BackendError> {
        let mut last = None;
        for step in self.moves(measured) {
            last = Some(self.make(system, stage, step)?);
        }
        self.cycles += 1;
        let totals = last.filter(|_| measured).map(|kernel| system.backend.totals(kernel));
        Ok(totals.transpose()?.map(|totals| Measure::from_totals(&totals)))
    }

    fn residual(&self, measure: &Measure) -> [f64; 3] {
        match self.settings.norm {
            ResidualNorm::L2 => {
                measure.sums_of_squares.map(|sum| (sum / (3 * self.solution_points) as f64).sqrt())
            }
            ResidualNorm::Uniform => measure.greatest,
        }
    }

    fn reset_control(&self, system: &mut System) -> Result<(), BackendError> {
        let values = [system.scales.pseudo_step, 1.0];
        self.history().into_iter().zip(values).try_for_each(|((_, field), value)| {
            system.backend.write(field.0, &|_, values| values.fill(value))
        })
    }
}

/// The factor on Δτ. A short last step keeps the case's Δτ/Δt, which stability limits.
fn pace(system: &System, stage: Stage) -> f64 {
    match system.problem.time.stepping {
        Stepping::Fixed(step) => (stage.step / step).min(1.0),
        _ => 1.0,
    }
}

impl InnerSolver for PseudoTimeSolver {
    fn solve(
        &mut self,
        system: &mut System,
        stage: Stage,
        report: &mut StepReport,
    ) -> Result<(), Failure> {
        for (_, boundary_values) in self.ladder.rungs.iter_mut().flat_map(|rung| &mut rung.lower) {
            boundary_values.update(&mut *system.backend, &system.cells, stage.time)?;
        }
        let (scales, last) = (system.scales, self.settings.max_iterations);
        for number in 1..=last {
            let measure =
                self.iterate(system, stage, number >= self.settings.min_iterations.min(last))?;
            let residual = measure
                .as_ref()
                .map(|measure| self.residual(measure).map(|own| own / pace(system, stage)));
            report.iterations.push(Iteration { number, residual });
            let (Some(measure), Some(residual)) = (measure, residual) else { continue };

            let change = measure.greatest[1].max(measure.greatest[2]) * scales.pseudo_step;
            let finite = measure.sums_of_squares.iter().all(|sum| sum.is_finite());
            if !finite || change > BLOWN_UP * scales.speed {
                return Err(Failure::Stage(stage));
            }
            if residual.iter().zip(scales.pseudo_tolerance).all(|(&own, limit)| own <= limit) {
                break;
            }
            if number == last {
                report.note_unconverged(residual.into_iter().fold(0.0, f64::max));
            }
        }
        Ok(())
    }

    /// A NaN crosses the mesh within a cycle, so the moves are made again one by one, until the
    /// velocity first leaves all reason.
    fn diagnose(&mut self, system: &mut System, stage: Stage) -> Result<Diagnosis, BackendError> {
        self.reset_control(system)?;
        let start = system.read(system.state)?;
        let greatest = system.level.peak(&system.cells, &start).1;
        // Bad boundary values and sources show in the first residual, before they have spread.
        system.evaluate()?;
        let residual = system.read(system.work)?;
        let mut place = system.level.peak(&system.cells, &residual).0;
        let limit = 10.0 * greatest.max(system.scales.speed);
        let cycle = self.moves(false);
        let replayed = (3 * self.settings.max_iterations * cycle.len()).min(REPLAYED_MOVES);
        for (index, step) in cycle.into_iter().cycle().take(replayed).enumerate() {
            self.make(system, stage, step)?;
            let Move::Smooth { depth, .. } = step else { continue };
            let rung = &self.ladder.rungs[depth];
            let state = system.read(rung.registers.state)?;
            let (worst, size) = rung.level.peak(&system.cells, &state);
            if index > 0 || size.is_finite() {
                place = worst;
            }
            if size > limit {
                break;
            }
        }
        self.reset_control(system)?;
        Ok(Diagnosis {
            place,
            cause: "the solution blew up",
            remedy: "shorten the pseudo-time step, refine the mesh there, or use `--inner converged`",
        })
    }

    fn history(&self) -> Vec<(&'static str, Field<3>)> {
        let control = self.ladder.rungs[0].registers.steps.zip(self.ladder.controller);
        let fields = control
            .map(|(steps, own)| [("pseudo-steps", steps), ("pseudo-errors", own.last_error)]);
        fields.into_iter().flatten().collect()
    }

    fn save(&self, numbers: &mut BTreeMap<String, f64>) {
        numbers.insert("cycles".into(), self.cycles as f64);
    }

    fn restore(&mut self, numbers: &BTreeMap<String, f64>) {
        self.cycles = numbers.get("cycles").map_or(0, |&cycles| cycles as u64);
    }
}
