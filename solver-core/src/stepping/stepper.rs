//! Takes steps: picks their lengths, and tries again shorter where one fails.

use std::collections::BTreeMap;

use super::converged::ConvergedSolver;
use super::norm::Norm;
use super::pseudo::PseudoTimeSolver;
use super::steady::SteadySolver;
use super::{Clock, Failure, InnerSolver, Integrator, Stage, System};
use crate::backend::Field;
use crate::error::{BackendError, Divergence, FlowError};
use crate::problem::{InnerMethod, Scales, Stepping};
use crate::state::StepReport;

/// The r.m.s. error of an adaptive step that is aimed at, relative to the flow's speed.
const STEP_ERROR: f64 = 3e-5;

/// No estimate sees an instability while it is still small, and long steps would damp it. So an
/// adaptive run takes this many steps while the fluid passes the flow's length, less and less so
/// towards a Reynolds number at which all flows are stable.
const STEPS_FOR_A_PASSAGE: f64 = 40.0;
const STABLE_REYNOLDS_NUMBER: f64 = 20.0;

/// No output time makes an adaptive step shorter than this part of its limit.
const SLIVER: f64 = 1e-3;

/// How often in a row a step is cut to a quarter before the run is given up.
const MOST_RETRIES: usize = 5;

/// The integrator and its inner solver, with the time that they have reached.
pub(crate) struct Stepper {
    pub clock: Clock,
    pub integrator: Integrator,
    inner: Box<dyn InnerSolver>,
    /// The longest step that is tried. Fixed steps beyond it are taken in parts.
    limit: f64,
}

impl Stepper {
    pub fn new(system: &mut System) -> Result<Self, FlowError> {
        let (time, scales) = (system.problem.time, system.scales);
        let (inner, norm): (Box<dyn InnerSolver>, _) = match system.problem.inner.method {
            _ if time.stepping == Stepping::Steady => (Box::new(SteadySolver::new(system)?), None),
            InnerMethod::PseudoTime => (Box::new(PseudoTimeSolver::new(system)?), None),
            InnerMethod::Converged => {
                let norm = Norm::new(system)?;
                (Box::new(ConvergedSolver::new(system, norm)?), Some(norm))
            }
        };
        let adaptive = time.stepping == Stepping::Adaptive;
        Ok(Self {
            clock: Clock::new(time),
            integrator: Integrator::new(system, norm.filter(|_| adaptive))?,
            inner,
            limit: if adaptive { 0.01 * scales.length / scales.speed } else { f64::MAX },
        })
    }

    /// Takes one step; an adaptive one goes no further than `next_output`.
    pub fn step(&mut self, system: &mut System, next_output: f64) -> Result<StepReport, FlowError> {
        let mut report = StepReport::default();
        if let Stepping::Fixed(step) = system.problem.time.stepping {
            let mut interval = self.clock.fixed(step);
            while self.clock.time < interval.end {
                self.advance(system, interval.length, interval.end, &mut report)?;
                interval.length = interval.end - self.clock.time;
                self.limit = (1.1 * self.limit).min(f64::MAX);
            }
        } else if system.problem.time.stepping == Stepping::Steady {
            self.settle(system, &mut report)?;
        } else {
            let (now, last) = (self.clock.time, system.problem.time.end);
            let Scales { length, speed, .. } = system.scales;
            let sliver = SLIVER * self.limit.min(length / speed);
            let wanted = if next_output > now { next_output.max(now + sliver) } else { last };
            let end = if wanted < last - sliver { wanted } else { last };
            self.advance(system, end - now, end, &mut report)?;
        }
        self.clock.steps += 1;
        Ok(report)
    }

    /// Finds the steady state: one stage of backward Euler, of endless length.
    fn settle(&mut self, system: &mut System, report: &mut StepReport) -> Result<(), FlowError> {
        let time = self.clock.time;
        let stage = Stage { index: 0, time, diagonal: 1.0, step: f64::INFINITY, opening: true };
        system.set_time(time)?;
        match self.inner.solve(system, stage, report) {
            Ok(()) => self.clock.settled = true,
            Err(Failure::Backend(error)) => Err(error)?,
            Err(Failure::Stage(stage)) => Err(self.diagnose(system, stage)?)?,
        }
        Ok(())
    }

    /// Takes the first of the equal parts, each within the limit, of the `span` up to `end`.
    fn advance(
        &mut self,
        system: &mut System,
        span: f64,
        end: f64,
        report: &mut StepReport,
    ) -> Result<(), FlowError> {
        let (time, opening) = (self.clock.time, self.clock.time == system.problem.time.start);
        let shortest = 1e-7 * span.min(system.scales.length / system.scales.speed);
        let ceiling = self.ceiling(system)?;
        for attempt in 0.. {
            let parts = (span / self.limit.min(ceiling) - 1e-9).ceil().max(1.0);
            let step = span / parts;
            let first = Stage { index: 0, time, diagonal: 0.0, step, opening };
            match self.integrator.advance(system, &mut *self.inner, first, report) {
                Err(Failure::Backend(error)) => Err(error)?,
                Err(Failure::Stage(stage)) => {
                    self.integrator.rewind(system, step)?;
                    if !self.inner.retry() || attempt >= MOST_RETRIES || step < shortest {
                        let divergence = self.diagnose(system, stage)?;
                        self.integrator.rewind(system, step)?;
                        return Err(divergence.into());
                    }
                    self.limit = 0.25 * step;
                }
                Ok(()) => {
                    // A start that is not free of divergence has an error that no step shrinks.
                    let error = self.integrator.error(system, step)?.filter(|_| !opening);
                    let last_try = attempt >= MOST_RETRIES || step < shortest;
                    if error.is_none_or(|error| self.adapt(step, error / STEP_ERROR)) || last_try {
                        self.clock.time = if parts == 1.0 { end } else { time + step };
                        break;
                    }
                    self.integrator.rewind(system, step)?;
                }
            }
            report.retries += 1;
        }
        Ok(())
    }

    /// The longest adaptive step that follows the growth of an instability.
    fn ceiling(&self, system: &mut System) -> Result<f64, BackendError> {
        let length = system.scales.length;
        let stable = STABLE_REYNOLDS_NUMBER * system.problem.viscosity / length;
        let excess = self.integrator.speed(system)?.map_or(0.0, |speed| speed - stable);
        Ok(if excess > 0.0 { length / (STEPS_FOR_A_PASSAGE * excess) } else { f64::MAX })
    }

    /// Sets the limit from a step's error, as a multiple of the aim, and says whether the step
    /// stands. The limit moves seldom, since each move costs a new preconditioner.
    fn adapt(&mut self, step: f64, error: f64) -> bool {
        let fitting = step * (0.7 / error).cbrt();
        if error > 1.5 {
            self.limit = fitting.max(0.2 * step);
        } else if fitting > 1.4 * self.limit {
            self.limit = fitting.min(2.0 * self.limit);
        }
        error < 5.0
    }

    fn diagnose(&mut self, system: &mut System, stage: Stage) -> Result<Divergence, BackendError> {
        let found = self.inner.diagnose(system, stage)?;
        let (step, time) = (self.clock.steps + 1, self.clock.time);
        Ok(Divergence {
            step,
            time,
            place: found.place,
            cause: found.cause.into(),
            remedy: found.remedy.into(),
        })
    }

    /// The fields that carry over from step to step, by the names that checkpoints give them.
    pub fn history(&self) -> Vec<(&'static str, Field<3>)> {
        let pressure = self.integrator.carried_pressure().map(|field| ("last-stage", field));
        self.inner.history().into_iter().chain(pressure).collect()
    }

    /// The numbers that carry over.
    pub fn numbers(&self) -> BTreeMap<String, f64> {
        let mut numbers = BTreeMap::from([("step-limit".into(), self.limit)]);
        self.clock.save(&mut numbers);
        self.inner.save(&mut numbers);
        numbers
    }

    /// Goes on from saved `numbers`, once all of the history's fields are back.
    pub fn restore(&mut self, system: &System, numbers: &BTreeMap<String, f64>) {
        self.inner.restore(numbers);
        // Only the converged solver cuts steps, and a limit that never bound says nothing.
        let cutting = system.problem.inner.method == InnerMethod::Converged;
        let saved =
            numbers.get("step-limit").filter(|&&limit| cutting && limit > 0.0 && limit < f64::MAX);
        self.limit = saved.copied().unwrap_or(self.limit);
    }
}
