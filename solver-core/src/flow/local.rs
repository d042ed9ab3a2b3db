//! One rank's part of a flow. Every rank makes the same calls on it, in the same order.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::derived::Derived;
use super::driver::Driver;
use super::offsets::OffsetField;
use super::speed::ReferenceSpeed;
use super::start::{REDUCED_STATE, checked_start, starting_body};
use crate::backend::Backend;
use crate::device::Device;
use crate::equations::{Equations, StateField};
use crate::error::{FlowError, InputError, Result};
use crate::mesh::Mesh;
use crate::nodal::{Elements, Nodal};
use crate::problem::given::GivenValues;
use crate::problem::{Frame, Offsets, Problem, Reduction, Scales};
use crate::state::{BODY_OF_STATE, Checkpoint, Quantity, Start, StepReport};
use crate::time::{Clock, Progress};

/// The name in a checkpoint of the force that holds a set flow rate.
const DRIVE_FORCE: &str = "drive-force";

pub(super) struct LocalFlow {
    pub device: Device,
    pub equations: Equations,
    pub scales: Scales,
    pub clock: Clock,
    pub driver: Driver,
    pub offsets: OffsetField,
    /// The work on the step that is not yet complete.
    pub report: StepReport,
    /// The problem that the device solves.
    pub reduced: Problem,
    speed: ReferenceSpeed,
    derived: Derived,
    pub state: StateField,
    /// The time of an output between fixed steps, while the flow shows it, and the state then.
    output_time: Option<f64>,
    interpolated: Option<StateField>,
}

impl LocalFlow {
    /// Sets `problem` up on `backend`, with a state of zeros. Only the root's `start` counts.
    pub fn new(
        mesh: Arc<Mesh>,
        problem: &Problem,
        mut backend: Box<dyn Backend>,
        start: &Start,
    ) -> Result<Self, FlowError> {
        let (reduction, reduced) = Reduction::split(&mesh, problem);
        let mut speed = ReferenceSpeed::new(&mesh, &reduced, start);
        if let Some(ranks) = backend.communicator() {
            speed.current = ranks.broadcast_number(speed.current)?;
        }
        let scales = Scales::with_speed(&mesh, &reduced, speed.current);
        let (equations, mut device) =
            Equations::new(mesh, &reduced, scales.parameters(problem.viscosity), backend)?;
        let state = device.state()?;
        // Fail now, before a run touches a file, if the flux kernel exceeds the device's limits.
        device.prepare(equations.fluxes(state, device.scratch).into())?;
        // A backend that compiles kernels can do so side by side, while the set-up goes on.
        device.prepare_sums(state)?;
        let mut derived = Derived::default();
        let has_wall = problem.boundaries.iter().any(|boundary| boundary.condition.is_wall());
        if has_wall && !problem.time.follows_pyfr {
            let (for_forces, _) = derived.boundary_flux(&mut device, &equations, state)?;
            device.prepare(for_forces)?;
        }
        Ok(Self {
            driver: Driver::new(&mut device, &equations, state, [problem, &reduced], &scales)?,
            clock: Clock::new(problem.time, problem.time.start, 0, &BTreeMap::new()),
            offsets: OffsetField::new(reduction, &equations),
            report: StepReport::default(),
            derived,
            output_time: None,
            interpolated: None,
            device,
            equations,
            scales,
            reduced,
            speed,
            state,
        })
    }

    /// The bytes that the steady solver holds on the host.
    pub fn host_bytes(&self) -> u64 {
        let is_steady = matches!(self.driver, Driver::Steady { .. });
        if is_steady { self.equations.bytes_for_one_solve() } else { 0 }
    }

    /// The checkpoint to [`Self::load`] for the `start` of the stated `problem`.
    pub fn checked_start(&self, problem: &Problem, start: Start) -> Result<Checkpoint, InputError> {
        checked_start(&self.equations, [problem, &self.reduced], &self.offsets, start)
    }

    /// Loads `start`, whose fields must match the mesh. The time stepper's history is restored only
    /// if `start` has all of the stepper's `carried_fields`.
    pub fn load(&mut self, start: &Checkpoint) -> Result<()> {
        let has_springs = self.equations.body.is_some();
        if has_springs {
            self.device.set_body(self.state.values, starting_body(&self.reduced, start));
        }
        self.device.write_state(self.state, &start.state)?;
        self.clock = Clock::new(self.clock.settings, start.time, start.steps, &start.scalars);
        let force = start.scalars.get(DRIVE_FORCE).copied().filter(|force| force.is_finite());
        self.equations.constraint.iter_mut().for_each(|held| held.force = force.unwrap_or(0.0));
        let Driver::Unsteady { stepper, .. } = &mut self.driver else { return Ok(()) };
        stepper.reset_pressure_guess(&mut self.device)?;
        let carried = stepper.carried_fields();
        if carried.iter().all(|(name, _)| start.fields.contains_key(name)) {
            carried
                .iter()
                .try_for_each(|(name, field)| self.device.write(*field, &start.fields[name]))?;
            for (name, field) in carried.iter().filter(|_| has_springs) {
                self.device.set_body(*field, start.body(name).unwrap_or_default());
            }
            stepper.restore(&start.scalars);
        }
        Ok(())
    }

    /// The time of the state that the flow shows.
    pub fn time(&self) -> f64 {
        self.output_time.unwrap_or(self.clock.time)
    }

    /// Takes over the boundary values of `problem`, which is otherwise the one that was set up.
    pub fn set_given_values(&mut self, problem: &Problem) {
        self.reduced.boundaries = self.offsets.reduction.boundaries(problem);
        let sample =
            |problem| GivenValues::new(&self.equations.grouped.mesh, problem, self.scales.length);
        if let Driver::Unsteady { stepper, .. } = &mut self.driver {
            stepper.set_given_values(|| [problem, &self.reduced].map(sample));
        }
    }

    /// Gives the equations the boundary values of `problem`. The control of steps does not learn of them.
    pub fn impose(&mut self, problem: &Problem) {
        let reduced = self.offsets.reduction.boundaries(problem);
        for boundary in Arc::make_mut(&mut self.equations.boundary_values.boundaries) {
            let same = reduced.iter().find(|other| other.name == boundary.name);
            boundary.clone_from(same.expect("the problem has each boundary"));
        }
        self.derived.up_to_date.clear();
    }

    /// Starts the time scheme again, unless it runs in pseudo-time.
    pub fn restart(&mut self) {
        if let Driver::Unsteady { stepper, .. } = &mut self.driver
            && stepper.control.is_some()
        {
            stepper.restart();
        }
    }

    /// See [`super::Flow::step`].
    pub fn step(&mut self, next_output: f64) -> Result<Option<StepReport>, FlowError> {
        let output = self.clock.output_between_steps(self.time(), next_output);
        self.derived.up_to_date.clear();
        self.output_time = None;
        let mut progress =
            if self.clock.is_at_end_of_step() { Progress::Complete } else { Progress::Partial };
        loop {
            let is_output_passed = output.is_some_and(|time| time <= self.clock.time);
            if !is_output_passed && progress == Progress::Partial {
                self.follow_speed();
            }
            let Self { device, equations, clock, report, .. } = self;
            match &mut self.driver {
                Driver::Steady { newton, solved } => {
                    newton.solve(device, equations, self.state, clock, report)?;
                    (*solved, clock.steps) = (true, clock.steps + 1);
                    break;
                }
                Driver::Unsteady { stepper, .. } if is_output_passed => {
                    let target = *self
                        .interpolated
                        .insert(self.interpolated.map_or_else(|| device.state(), Ok)?);
                    self.output_time = output;
                    device.assign_state(target, &stepper.interpolate(clock.time - next_output))?;
                    return Ok(None);
                }
                Driver::Unsteady { stepper, .. } if progress == Progress::Complete => {
                    stepper.complete_step(device, clock)?;
                    break;
                }
                Driver::Unsteady { stepper, .. } => {
                    progress = stepper.advance(device, equations, clock, next_output, report)?
                }
            }
        }
        Ok(Some(std::mem::take(&mut self.report)))
    }

    /// Raises the reference speed if the flow has outgrown it, or the given values are about to.
    fn follow_speed(&mut self) {
        let Driver::Unsteady { stepper, .. } = &mut self.driver else { return };
        let Some(control) =
            stepper.control.as_ref().filter(|_| self.reduced.scales.speed.is_none())
        else {
            return;
        };
        let mut given = control.settings.reduced.speed_at(stepper.reach(&self.clock));
        if self.scales.raised_speed(0.0, given).is_some() {
            given = control.settings.reduced.speed_from(self.clock.time);
        }
        if let Some(speed) = self.scales.raised_speed(control.past.peak_speed, given) {
            self.speed.current = speed;
            self.scales = Scales::with_speed(&self.equations.grouped.mesh, &self.reduced, speed);
            self.equations.parameters = self.scales.parameters(self.reduced.viscosity);
            stepper.set_speed(speed);
        }
    }

    /// The frame of the state that the flow shows.
    pub fn frame(&self) -> Frame {
        self.equations.frame(self.time(), self.device.body(self.shown_state().values))
    }

    fn shown_state(&self) -> StateField {
        self.output_time.and(self.interpolated).unwrap_or(self.state)
    }

    /// The force that holds a set flow rate, at unit density.
    pub fn drive_force(&mut self) -> Result<f64> {
        let (time, state) = (self.time(), self.shown_state());
        self.equations.balancing_force(&mut self.device, state, time, self.reduced.is_steady())
    }

    pub fn read(&mut self, quantity: Quantity, elements: Elements) -> Result<Nodal> {
        let (time, state) = (self.time(), self.shown_state());
        let field =
            self.derived.field(&mut self.device, &mut self.equations, state, time, quantity)?;
        let (values, time) =
            (self.device.backend.read(field, elements)?, (time, self.frame().pose));
        Ok(match quantity {
            Quantity::State => self.offsets.converted(values, elements, time, Offsets::restore),
            Quantity::Gradient => {
                self.offsets.converted(values, elements, time, |offsets, _, point| {
                    offsets.restore_gradient(point)
                })
            }
            _ => values,
        })
    }

    /// A checkpoint of the present `state` with no history, so a run that goes on from it starts its
    /// scheme again.
    pub fn checkpoint_of(&self, state: Nodal) -> Checkpoint {
        let mut saved =
            Checkpoint { steps: self.clock.steps, ..Checkpoint::fresh(self.time(), state) };
        if self.equations.body.is_some() {
            saved.set_body(BODY_OF_STATE, self.frame().body());
        }
        self.clock.save(&mut saved.scalars);
        self.speed.save(&mut saved.scalars);
        saved.scalars.extend(
            self.equations.constraint.as_ref().map(|held| (DRIVE_FORCE.into(), held.force)),
        );
        saved
    }

    /// The same with the history, which an initial or interpolated state lacks.
    pub fn checkpoint(&mut self, elements: Elements) -> Result<Checkpoint> {
        let (time, reduced) = (self.time(), self.read(Quantity::ReducedState, elements)?);
        let mut saved = self.checkpoint_of(self.offsets.converted(
            reduced.clone(),
            elements,
            (time, self.frame().pose),
            Offsets::restore,
        ));
        saved.fields.extend((reduced != saved.state).then(|| (REDUCED_STATE.into(), reduced)));
        let has_history = self.clock.steps > 0 || time > self.clock.settings.start;
        if let (Driver::Unsteady { stepper, .. }, None) = (&self.driver, self.output_time)
            && has_history
        {
            stepper.save(&mut saved.scalars);
            for (name, field) in stepper.carried_fields() {
                if self.equations.body.is_some() {
                    saved.set_body(&name, self.device.body(field));
                }
                saved.fields.insert(name, self.device.backend.read(field.0, elements)?);
            }
        }
        Ok(saved)
    }
}
