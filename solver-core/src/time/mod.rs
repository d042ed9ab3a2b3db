//! Time stepping: picks the length of each step, and tries again shorter where a step fails.

mod clock;
mod control;
mod dirk;
mod filter;
mod predictor;
mod tableau;

use std::collections::BTreeMap;

pub(crate) use clock::Clock;
use clock::Interval;
pub(crate) use control::ErrorControl;
use dirk::Dirk;
use filter::ModalFilter;

use crate::device::Device;
use crate::equations::{Equations, StateField};
use crate::error::{FlowError, Result};
use crate::implicit::{CarriedFields, StageError, StageSolver};
use crate::problem::{Filter, Scheme, Stepping};
use crate::state::StepReport;

/// The first adaptive step, in units of L/U.
const FIRST_STEP: f64 = 0.01;

/// The maximum number of retries of a step. Retries also end once Δt is below `SHORTEST_RETRY`
/// times the smaller of the interval and L/U.
const MAX_RETRIES: usize = 5;
const SHORTEST_RETRY: f64 = 1e-7;

/// The factor on Δt after a failed step, and the growth per step back towards a fixed Δt.
const RETRY_FACTOR: f64 = 0.25;
const REGROWTH: f64 = 1.1;

pub(crate) struct TimeSettings {
    pub scheme: Scheme,
    /// The flow's reference speed and length.
    pub speed: f64,
    pub length: f64,
    /// For adaptive steps.
    pub control: Option<ErrorControl>,
    pub filter: Option<Filter>,
}

/// Advances one state in time, with a scheme and a solver for its stages.
pub(crate) struct TimeStepper {
    state: StateField,
    scheme: Dirk,
    solver: Box<dyn StageSolver>,
    control: Option<ErrorControl>,
    filter: Option<ModalFilter>,
    /// L/U.
    time_scale: f64,
    /// The longest step that is tried. A longer interval is divided into equal steps.
    max_dt: f64,
}

impl TimeStepper {
    pub fn new(
        device: &mut Device,
        state: StateField,
        solver: Box<dyn StageSolver>,
        TimeSettings { scheme, speed, length, control, filter }: TimeSettings,
    ) -> Result<Self> {
        let scheme =
            Dirk::new(device, state, scheme, control.is_some(), solver.iterates_to_tolerance())?;
        let filter = filter.map(|filter| ModalFilter::new(device, filter)).transpose()?;
        let max_dt = control.map_or(f64::MAX, |_| FIRST_STEP * length / speed);
        Ok(Self { state, scheme, solver, control, filter, time_scale: length / speed, max_dt })
    }

    /// Advances the `clock` by one step. An adaptive step goes no further than `next_output`.
    pub fn step(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        clock: &mut Clock,
        next_output: f64,
    ) -> Result<StepReport, FlowError> {
        let mut report = StepReport::default();
        if let Stepping::Fixed(step) = clock.settings.stepping {
            let mut interval = clock.next_fixed_interval(step);
            while clock.time < interval.end {
                self.advance(device, equations, clock, interval, &mut report)?;
                interval.length = interval.end - clock.time;

                self.max_dt = (REGROWTH * self.max_dt).min(f64::MAX);
            }
        } else {
            let interval = clock.interval_to_output(next_output, self.max_dt.min(self.time_scale));
            self.advance(device, equations, clock, interval, &mut report)?;
        }
        clock.steps += 1;
        self.filter.iter().try_for_each(|filter| filter.apply(device, self.state, clock.steps))?;
        Ok(report)
    }

    /// Takes the first of the equal steps, none longer than `max_dt`, that fill `interval`.
    fn advance(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        clock: &mut Clock,
        interval: Interval,
        report: &mut StepReport,
    ) -> Result<(), FlowError> {
        // The first step projects the initial velocity, so its error and increments are ignored.
        let (time, is_first) = (clock.time, clock.time == clock.settings.start);
        let (q, viscosity) = (self.state.values, equations.parameters.viscosity);
        let cap = self.control.map_or(Ok(f64::MAX), |c| c.instability_cap(device, q, viscosity))?;
        for attempt in 0.. {
            // The 1e-9 keeps round-off from adding a step.
            let steps = (interval.length / self.max_dt.min(cap) - 1e-9).ceil().max(1.0);
            let dt = interval.length / steps;
            let is_last_try = attempt >= MAX_RETRIES
                || dt < SHORTEST_RETRY * interval.length.min(self.time_scale);
            let outcome =
                self.scheme.step(device, equations, &mut *self.solver, (time, dt), report);
            self.scheme.predictor.end_step(outcome.is_ok() && !is_first);
            match outcome {
                Ok(()) if self.accepts(device, dt, is_first)? || is_last_try => {
                    clock.time = if steps == 1.0 { interval.end } else { time + dt };
                    break;
                }
                Ok(()) => {}
                Err(StageError::Diverged(stage))
                    if is_last_try || !self.solver.iterates_to_tolerance() =>
                {
                    self.scheme.rewind(device, dt)?;
                    let diagnosis = self.solver.diagnose(device, equations, stage)?;
                    self.scheme.rewind(device, dt)?;
                    return Err(diagnosis.into_error(clock.steps, time));
                }
                Err(StageError::Diverged(_)) => self.max_dt = RETRY_FACTOR * dt,
                Err(StageError::Backend(error)) => return Err(error.into()),
            }
            self.scheme.rewind(device, dt)?;
            report.retries += 1;
        }
        Ok(())
    }

    /// Whether the step just taken passes the error test, which also updates `max_dt`.
    fn accepts(&mut self, device: &mut Device, dt: f64, is_first: bool) -> Result<bool> {
        let Some(control) = self.control else { return Ok(true) };
        self.scheme.estimate_error(device, dt, device.scratch)?;
        let error = control.relative_error(device, device.scratch)?;
        Ok(is_first || control::adapt(&mut self.max_dt, dt, error))
    }

    /// Call this after replacing the state.
    pub fn reset_pressure_guess(&self, device: &mut Device) -> Result<()> {
        self.scheme.reset_pressure_guess(device)
    }

    /// The fields that a checkpoint must hold.
    pub fn carried_fields(&self) -> CarriedFields {
        let mut fields = self.solver.carried_fields();
        fields.extend(self.scheme.predictor.carried_fields());
        fields.extend(self.scheme.last_stage().map(|field| ("last-stage".into(), field)));
        fields
    }

    /// Adds the scalars that a checkpoint must hold.
    pub fn save(&self, scalars: &mut BTreeMap<String, f64>) {
        scalars.insert("step-limit".into(), self.max_dt);
        self.scheme.predictor.save(scalars);
        self.solver.save(scalars);
    }

    /// Restores the saved `scalars`. Call it after restoring the carried fields.
    pub fn restore(&mut self, scalars: &BTreeMap<String, f64>) {
        self.solver.restore(scalars);
        self.scheme.predictor.restore(scalars);
        // Pseudo-time never divides its steps, and a saved `f64::MAX` means no limit.
        let applies = |max_dt: &f64| {
            self.solver.iterates_to_tolerance() && *max_dt > 0.0 && *max_dt < f64::MAX
        };
        self.max_dt = scalars.get("step-limit").copied().filter(applies).unwrap_or(self.max_dt);
    }
}
