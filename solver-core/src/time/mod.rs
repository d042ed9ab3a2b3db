//! Time stepping: picks the length of each step, and tries again shorter where a step fails.

mod bdf;
mod clock;
mod control;
mod dirk;
mod filter;
mod lagrange;
mod past;
mod predictor;
mod scalars;
mod scheme;
mod signals;
mod tableau;

use std::collections::BTreeMap;

use bdf::Bdf;
pub(crate) use clock::Clock;
use clock::Interval;
pub(crate) use control::{ControlSettings, ErrorControl};
use dirk::Dirk;
use filter::ModalFilter;
pub(crate) use lagrange::divided_difference;
use scheme::{Attempt, Stages, TimeScheme, step_factor};
use signals::MARGIN;

use crate::device::Device;
use crate::equations::{Equations, StateField};
use crate::error::{FlowError, Result};
use crate::implicit::{Accuracy, CarriedFields, Diagnosis, StageError, StageSolver};
use crate::kernel::Term;
use crate::problem::given::GivenValues;
use crate::problem::{Filter, Precision, Scheme, Stepping, Time};
use crate::state::StepReport;

/// An adaptive run takes at least the first number of steps, and its start plans for the second.
const LEAST_STEPS: f64 = 20.0;
const PLANNED_STEPS: f64 = 40.0;

/// The most retries of a step whose solve fails.
const MAX_RETRIES: usize = 5;

/// A step that fails its error test this often has inherited the error, which no shorter step would
/// lower. The scheme then starts again.
const MAX_REJECTIONS: usize = 3;

/// The factor on Δt after a failed solve, and the growth per step back towards a fixed Δt.
const RETRY_FACTOR: f64 = 0.25;
const REGROWTH: f64 = 1.1;

/// A run ends after this many starts in a row that failed the error test even at the shortest Δt.
const MAX_FAILED_STARTS: usize = 8;

/// A fixed step is too coarse if BDF needs more than this many parts of it, or if a scheme that does
/// not divide it has this many times the error allowed to automatic steps.
const COARSE_PARTS: f64 = 4.5;
const COARSE_ERROR: f64 = 100.0;

/// The preconditioner is built for the planned step, and no step counts as too coarse, until these
/// many planned steps after a start.
const GROWING_AGE: f64 = 2.0;
const SETTLED_AGE: f64 = 20.0;

/// The first row after a break comes within this share of a recent step, as means need the jump that it shows.
const AFTER_BREAK: f64 = 0.2;

/// After a kink, a start tries this share of the planned step. Shorter steps would need a new preconditioner.
const AFTER_KINK: f64 = 0.33;

/// Kinks are looked for this many steps ahead.
const KINK_HORIZON: f64 = 3.0;

/// A step that fails its error test, by an estimate above this multiple of the tolerance, is retried.
const REJECT_ABOVE: f64 = 1.5;

/// Advances one state in time, with a scheme and a solver for its stages.
pub(crate) struct TimeStepper {
    state: StateField,
    scheme: Box<dyn TimeScheme>,
    solver: Box<dyn StageSolver>,
    /// Present unless stages are solved in pseudo-time.
    pub control: Option<ErrorControl>,
    /// Whether errors decide the length of steps.
    is_controlled: bool,
    filter: Option<ModalFilter>,
    /// The longest step that is tried. A longer interval is divided into equal steps.
    max_dt: f64,
    failed_starts: usize,
    /// Whether the start that is due follows a kink, and no jump.
    is_at_kink: bool,
}

/// What a call to [`TimeStepper::advance`] came to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    /// A part of a step is taken.
    Partial,
    /// The step is complete.
    Complete,
}

impl TimeStepper {
    pub fn new(
        device: &mut Device,
        state: StateField,
        (solver, control): (Box<dyn StageSolver>, Option<ErrorControl>),
        (time, precision, filter): (Time, Precision, Option<Filter>),
    ) -> Result<Self> {
        let scheme: Box<dyn TimeScheme> = match time.scheme {
            Scheme::Bdf => {
                Box::new(Bdf::new(device, state, precision, time.stepping == Stepping::Adaptive)?)
            }
            _ => Box::new(Dirk::new(device, state, time, solver.iterates_to_tolerance())?),
        };
        let is_controlled = time.scheme == Scheme::Bdf || time.stepping == Stepping::Adaptive;
        let filter = filter.map(|filter| ModalFilter::new(device, filter)).transpose()?;
        Ok(Self {
            state,
            scheme,
            solver,
            control,
            is_controlled,
            filter,
            max_dt: f64::MAX,
            failed_starts: 0,
            is_at_kink: false,
        })
    }

    /// The time up to which the next call to [`Self::advance`] may go.
    pub fn reach(&self, clock: &Clock) -> f64 {
        clock.time + self.max_dt.min(Self::longest_step(clock))
    }

    fn longest_step(clock: &Clock) -> f64 {
        match clock.settings.stepping {
            Stepping::Fixed(step) => step,
            _ => clock.max_step.min(
                clock.settings.cap_factor * (clock.settings.end - clock.settings.start)
                    / LEAST_STEPS,
            ),
        }
    }

    /// Takes a new reference speed, for which the equations have changed.
    pub fn set_speed(&mut self, speed: f64) {
        self.solver.set_speed(speed);
        self.control.iter_mut().for_each(|control| control.set_speed(speed));
        self.restart();
    }

    /// Takes new given values, as stated and reduced.
    pub fn set_given_values(&mut self, given: impl FnOnce() -> [GivenValues; 2]) {
        if let Some(control) = &mut self.control {
            control.set_given_values(given());
        }
    }

    /// Makes the next step forget the earlier ones, as it must after a jump or a kink.
    pub fn restart(&mut self) {
        self.scheme.restart();
        self.is_at_kink = false;
        self.control.iter_mut().for_each(|control| control.past.planned_step = 0.0);
    }

    /// The same where the given values are continuous, so that the start needs no very short steps.
    pub fn restart_at_kink(&mut self) {
        if !self.scheme.is_starting() {
            self.restart();
            self.is_at_kink = true;
        }
    }

    /// The length of the next step, if nothing unforeseen shortens it.
    pub fn next_step(&self, clock: &Clock, viscosity: f64) -> f64 {
        match (clock.settings.stepping, &self.control) {
            (Stepping::Fixed(step), _) => clock.next_fixed_interval(step).length,
            (_, None) => Self::longest_step(clock),
            (_, Some(control)) => {
                let allowed =
                    self.max_dt.max(control.past.recent_step).max(control.past.planned_step);
                // Steps grow without bound in a flow at rest, and say nothing of a change.
                allowed
                    .min(Self::cap(control, clock, viscosity))
                    .min(control.response_time(viscosity))
            }
        }
    }

    /// The longest automatic step, whatever its error.
    fn cap(control: &ErrorControl, clock: &Clock, viscosity: f64) -> f64 {
        (clock.settings.cap_factor * control.instability_cap(viscosity, clock.time))
            .min(Self::longest_step(clock))
    }

    /// Advances the `clock` by one step of the scheme. An adaptive step goes no further than
    /// `next_output`. Once the result is [`Progress::Complete`], call [`Self::complete_step`].
    pub fn advance(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        clock: &mut Clock,
        next_output: f64,
        report: &mut StepReport,
    ) -> Result<Progress, FlowError> {
        let interval = match clock.settings.stepping {
            Stepping::Fixed(step) => clock.next_fixed_interval(step),
            _ => clock.interval_to_output(next_output, self.max_dt.min(Self::longest_step(clock))),
        };
        self.take_part_of(interval, device, equations, clock, report)?;
        // Adaptive steps just after a start are too rough to be output.
        let is_adaptive = clock.settings.stepping == Stepping::Adaptive;
        let is_mature = |control: &ErrorControl| {
            control.past.planned_step > 0.0 && control.age(clock.time) >= 1.0
        };
        let is_complete = clock.time >= interval.end
            || (is_adaptive && self.control.as_ref().is_some_and(is_mature));
        Ok(if is_complete { Progress::Complete } else { Progress::Partial })
    }

    /// Counts a step, and applies any filter.
    pub fn complete_step(&mut self, device: &mut Device, clock: &mut Clock) -> Result<()> {
        clock.steps += 1;
        self.filter.iter().try_for_each(|filter| filter.apply(device, self.state, clock.steps))
    }

    /// The state at a time within the scheme's last step, `before` the clock's.
    pub fn interpolate(&self, before: f64) -> Vec<Term> {
        self.scheme.interpolate(before)
    }

    /// Takes the first of the equal steps, none longer than `max_dt`, that fill `interval`.
    fn take_part_of(
        &mut self,
        interval: Interval,
        device: &mut Device,
        equations: &mut Equations,
        clock: &mut Clock,
        report: &mut StepReport,
    ) -> Result<(), FlowError> {
        let (mut failures, mut rejections) = (0, 0);
        loop {
            let (attempt, end) = self.plan(interval, device, equations, clock)?;
            let (Attempt { time, dt, .. }, norm) =
                (attempt, self.control.as_ref().map(|c| c.settings.norm));
            let is_shortest = self.control.as_ref().is_none_or(|c| dt <= c.shortest_step(time));
            self.solver.set_scalar_scales(
                self.control.as_ref().map_or(Vec::new(), |control| control.scalar_scales(time)),
            );
            let stages = &mut Stages { device, equations, solver: &mut *self.solver, report, norm };
            let outcome = self.scheme.attempt(stages, attempt);
            self.solver.end_step();
            match outcome {
                Ok(())
                    if self.judge(device, equations, (attempt, is_shortest), clock, report)? =>
                {
                    clock.time = end;
                    return self.check_starts(device, equations, clock);
                }
                Ok(()) => rejections += 1,
                Err(StageError::Diverged(stage)) if is_shortest || failures == MAX_RETRIES => {
                    self.scheme.rewind(device, dt)?;
                    let diagnosis = self.solver.diagnose(device, equations, *stage)?;
                    self.scheme.rewind(device, dt)?;
                    return Err(diagnosis.into_error(clock.steps, [time, end]));
                }
                Err(StageError::Diverged(_)) => {
                    (self.max_dt, failures) = (RETRY_FACTOR * dt, failures + 1)
                }
                Err(StageError::Interrupted) => {
                    self.scheme.rewind(device, dt)?;
                    return Err(FlowError::Interrupted);
                }
                Err(StageError::Backend(error)) => return Err(error.into()),
            }
            self.scheme.rewind(device, dt)?;
            report.retries += 1;
            if rejections == MAX_REJECTIONS && !self.scheme.is_starting() {
                self.restart();
            }
        }
    }

    /// The next attempt, and the time at which it ends. It resolves the given values, and ends on any
    /// jump or kink of theirs that matters, after which the scheme starts again.
    fn plan(
        &mut self,
        mut interval: Interval,
        device: &mut Device,
        equations: &Equations,
        clock: &Clock,
    ) -> Result<(Attempt, f64)> {
        let (time, theta, longest) = (clock.time, equations.parameters, Self::longest_step(clock));
        let is_adaptive = clock.settings.stepping == Stepping::Adaptive;
        let mut most_planned = clock.max_step.min((clock.settings.end - time) / PLANNED_STEPS);
        loop {
            let Some(control) = &mut self.control else {
                let accuracy = Accuracy { speed: 0.0, pressure: 0.0, rounding: 0.0, errors: None };
                return Ok((
                    Attempt { time, dt: interval.length, planned_dt: None, accuracy },
                    interval.end,
                ));
            };
            if control.past.planned_step == 0.0 {
                let planned = if is_adaptive { most_planned } else { longest };
                control.plan_start(device, self.state.values, theta, [time, planned])?;
                if self.is_controlled && self.scheme.is_starting() {
                    let first = if self.is_at_kink { AFTER_KINK } else { self.scheme.first_step() };
                    self.max_dt = first * control.start_factor() * control.past.planned_step;
                }
            }
            let cap =
                if is_adaptive { Self::cap(control, clock, theta.viscosity) } else { f64::MAX };
            let (dt, end) = interval.first_part(time, self.max_dt.min(cap));
            let is_growing = self.is_controlled && control.age(time) < GROWING_AGE;
            let planned_dt = is_growing.then_some(control.past.planned_step);
            let mut accuracy = control.accuracy(theta, time, dt);
            accuracy.errors.take_if(|_| clock.settings.scheme != Scheme::Bdf);
            let is_tested = self.is_controlled && dt > control.shortest_step(time);
            let error = if is_tested {
                control.error_in_given(&*self.scheme, accuracy, time, dt)
            } else {
                0.0
            };
            let from = time + dt * if self.scheme.is_starting() { 2.0 * MARGIN } else { -MARGIN };
            let next_break = if error <= 1.0 {
                // A kink that is seen in time is reached in equal steps.
                let to = time + (KINK_HORIZON * dt).min(interval.length - 2.0 * MARGIN * dt);
                let kink = is_tested
                    .then(|| control.first_kink([from, to], dt, theta.viscosity))
                    .flatten();
                if kink.is_none() {
                    return Ok((Attempt { time, dt, planned_dt, accuracy }, end));
                }
                kink
            } else {
                control.signals.first_break([from, time + dt], dt)
            };
            match next_break {
                Some(at) if at < time + MARGIN * dt && !self.scheme.is_starting() => {
                    most_planned = most_planned.min(AFTER_BREAK * control.past.recent_step);
                    self.restart();
                }
                Some(at) if at > time => interval = interval.cut(time, at, MARGIN * dt),
                _ => self.max_dt = dt * step_factor(error, self.scheme.order()),
            }
        }
    }

    /// Accepts an attempt that was solved, unless it fails the error test and can be shortened.
    fn judge(
        &mut self,
        device: &mut Device,
        equations: &Equations,
        (Attempt { time, dt, accuracy, .. }, is_shortest): (Attempt, bool),
        clock: &Clock,
        report: &mut StepReport,
    ) -> Result<bool> {
        let Some(control) = &mut self.control else {
            return self.scheme.accept(device, dt, [0.0; 3], dt).map(|_| true);
        };
        let estimates = self.scheme.error_estimates(dt);
        let measurement = control.measure(device, estimates, equations.parameters, [time, dt])?;
        let [_, error, _] = measurement.errors;

        // The test for waves guards against a slow growth, so as it sets in it only shortens the next step.
        let tested = if control.age(time) < SETTLED_AGE {
            measurement.of_tolerance * control.leniency(time, dt)
        } else {
            error
        };
        let fails = self.is_controlled && (tested > REJECT_ABOVE || error.is_nan());
        if fails && !is_shortest {
            control.note_rejection(time);
            self.max_dt = dt * step_factor(error, self.scheme.order());
            return Ok(false);
        }
        let age = control.age(time);
        if let (Stepping::Fixed(step), false) =
            (clock.settings.stepping, clock.settings.follows_pyfr)
        {
            report.is_too_coarse |= match self.is_controlled {
                true => age > SETTLED_AGE && step > COARSE_PARTS * self.max_dt && error > 0.1,
                false => {
                    let in_given = control.error_in_given(&*self.scheme, accuracy, time, dt);
                    in_given > COARSE_ERROR || (age > SETTLED_AGE && error > COARSE_ERROR)
                }
            };
        }

        control.note_step(&measurement, time + dt, dt);
        let limit = self.scheme.accept(device, dt, measurement.errors, self.max_dt)?;
        self.max_dt =
            if self.is_controlled { limit } else { (REGROWTH * self.max_dt).min(f64::MAX) };
        if fails {
            (report.is_inaccurate, self.failed_starts) = (true, self.failed_starts + 1);
            self.restart();
        } else if age > SETTLED_AGE {
            self.failed_starts = 0;
        }
        Ok(true)
    }

    /// Fails if no step, however short, passes the error test.
    fn check_starts(
        &self,
        device: &mut Device,
        equations: &Equations,
        clock: &Clock,
    ) -> Result<(), FlowError> {
        if self.failed_starts < MAX_FAILED_STARTS {
            return Ok(());
        }
        let (position, _) = equations.peak(&device.read(self.state.values)?);
        let cause = "the flow changes faster than any step can follow";
        let remedy = "look for boundary values or a source that grow without bound";
        Err(Diagnosis { position, cause, remedy }.into_error(clock.steps, [clock.time; 2]))
    }

    /// Call this after replacing the state.
    pub fn reset_pressure_guess(&self, device: &mut Device) -> Result<()> {
        self.scheme.reset_pressure_guess(device)
    }

    /// The fields that a checkpoint must hold.
    pub fn carried_fields(&self) -> CarriedFields {
        [self.solver.carried_fields(), self.scheme.carried_fields()].concat()
    }

    /// Adds the scalars that a checkpoint must hold.
    pub fn save(&self, scalars: &mut BTreeMap<String, f64>) {
        scalars.insert("step-limit".into(), self.max_dt);
        self.scheme.save(scalars);
        self.solver.save(scalars);
        self.control.iter().for_each(|control| control.save(scalars));
    }

    /// Restores only what the saved `scalars` say of the given values.
    pub fn restore_signals(&mut self, scalars: &BTreeMap<String, f64>) {
        self.control.iter_mut().for_each(|control| control.signals.restore(scalars));
    }

    /// Restores the saved `scalars`. Call it after restoring the carried fields.
    pub fn restore(&mut self, scalars: &BTreeMap<String, f64>) {
        self.solver.restore(scalars);
        self.scheme.restore(scalars);
        // Pseudo-time never divides its steps.
        if let Some(control) = &mut self.control {
            control.restore(scalars);
            self.max_dt =
                scalars.get("step-limit").copied().filter(|&dt| dt > 0.0).unwrap_or(f64::MAX);
        }
    }
}
