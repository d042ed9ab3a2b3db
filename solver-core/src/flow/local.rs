//! One rank's part of a flow. Every rank makes the same calls on it, in the same order.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::derived::Derived;
use super::driver::Driver;
use crate::backend::Backend;
use crate::device::Device;
use crate::equations::{Equations, StateField};
use crate::error::{FlowError, Result};
use crate::mesh::Mesh;
use crate::nodal::{Elements, Nodal};
use crate::problem::{Problem, Scales};
use crate::state::{Checkpoint, Quantity, StepReport};
use crate::time::Clock;

pub(super) struct LocalFlow {
    pub device: Device,
    pub equations: Equations,
    pub scales: Scales,
    pub clock: Clock,
    pub driver: Driver,
    pub derived: Derived,
    state: StateField,
}

impl LocalFlow {
    /// Sets `problem` up on `backend`, with a state of zeros.
    pub fn new(
        mesh: Arc<Mesh>,
        problem: &Problem,
        backend: Box<dyn Backend>,
    ) -> Result<Self, FlowError> {
        let scales = Scales::new(&mesh, problem);
        let (equations, mut device) =
            Equations::new(mesh, problem, scales.parameters(problem.viscosity), backend)?;
        let state = device.state()?;
        // Fail now, before a run touches a file, if the flux kernel exceeds the device's limits.
        device.prepare(equations.fluxes(state, device.scratch).into())?;
        let driver = Driver::new(&mut device, &equations, state, problem, &scales)?;
        let clock = Clock::new(problem.time, problem.time.start, 0, &BTreeMap::new());
        Ok(Self { device, equations, scales, clock, driver, derived: Derived::default(), state })
    }

    /// The bytes that the steady solver holds on the host.
    pub fn host_bytes(&self) -> u64 {
        let is_steady = matches!(self.driver, Driver::Steady { .. });
        if is_steady { self.equations.bytes_for_one_solve() } else { 0 }
    }

    /// Loads `start`, whose fields must match the mesh. The time stepper's history is restored only
    /// if `start` has all of the stepper's `carried_fields`.
    pub fn load(&mut self, start: &Checkpoint) -> Result<()> {
        self.device.write_state(self.state, &start.state)?;
        self.clock = Clock::new(self.clock.settings, start.time, start.steps, &start.scalars);
        let Driver::Unsteady(stepper) = &mut self.driver else { return Ok(()) };
        stepper.reset_pressure_guess(&mut self.device)?;
        let carried = stepper.carried_fields();
        if carried.iter().all(|(name, _)| start.fields.contains_key(name)) {
            carried
                .iter()
                .try_for_each(|(name, field)| self.device.write(*field, &start.fields[name]))?;
            stepper.restore(&start.scalars);
        }
        Ok(())
    }

    pub fn step(&mut self, next_output: f64) -> Result<StepReport, FlowError> {
        let Self { device, equations, clock, .. } = self;
        self.derived.up_to_date.clear();
        match &mut self.driver {
            Driver::Unsteady(stepper) => stepper.step(device, equations, clock, next_output),
            Driver::Steady { newton, solved } => {
                let report = newton.solve(device, equations, self.state, clock)?;
                (*solved, clock.steps) = (true, clock.steps + 1);
                Ok(report)
            }
        }
    }

    pub fn read(&mut self, quantity: Quantity, elements: Elements) -> Result<Nodal> {
        let Self { device, equations, state, clock, .. } = self;
        let field = self.derived.field(device, equations, *state, clock.time, quantity)?;
        device.backend.read(field, elements)
    }

    pub fn checkpoint(&mut self, elements: Elements) -> Result<Checkpoint> {
        let mut saved = Checkpoint::fresh(self.clock.time, self.read(Quantity::State, elements)?);
        saved.steps = self.clock.steps;
        self.clock.save(&mut saved.scalars);
        if let Driver::Unsteady(stepper) = &self.driver {
            stepper.save(&mut saved.scalars);
            for (name, field) in stepper.carried_fields() {
                saved.fields.insert(name, self.device.backend.read(field.0, elements)?);
            }
        }
        Ok(saved)
    }
}
