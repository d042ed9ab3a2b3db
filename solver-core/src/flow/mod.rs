//! A flow on a backend: set up, advanced step by step, and read.

mod derived;
mod filter;
mod given;
mod tally;
mod team;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use derived::Derived;

use crate::backend::{Backend, KernelId, Request};
use crate::element::{Basis, PerShape};
use crate::error::{BackendError, FlowError};
use crate::expression::Expression;
use crate::mesh::Mesh;
use crate::nodal::{Elements, Nodal};
use crate::problem::{Problem, Scales, Stepping};
pub use crate::state::{Checkpoint, Iteration, Quantity, Start, StepReport};
use crate::stepping::{Clock, Stepper, System, check_room_for_steady, steady_memory};

/// A problem in the course of being solved.
pub struct Flow {
    system: System,
    stepper: Stepper,
    filter: Option<(u64, KernelId)>,
    bases: PerShape<Basis>,
    derived: Derived,
}

impl Flow {
    /// Sets `problem` up on `backend`.
    pub fn new(
        mesh: Arc<Mesh>,
        problem: &Problem,
        backend: Box<dyn Backend>,
        start: Start,
    ) -> Result<Self, FlowError> {
        let mut flow = Self::allocate(mesh, problem, backend)?;
        check_room_for_steady(&flow.system)?;
        flow.begin(start)?;
        Ok(flow)
    }

    /// Sets `problem` up without a device, to refuse what [`Flow::new`] would. It returns the bytes
    /// that a flow would hold on its device, and a steady one on the host too.
    pub fn rehearse(mesh: Arc<Mesh>, problem: &Problem, start: Start) -> Result<u64, FlowError> {
        let bytes = Arc::default();
        let word_bytes = problem.precision.bytes();
        let tally =
            tally::Tally { bytes: Arc::clone(&bytes), word_bytes, elements_of_kinds: vec![] };
        let mut flow = Self::allocate(mesh, problem, Box::new(tally))?;
        flow.begin(start)?;
        Ok(bytes.load(Ordering::Relaxed) + steady_memory(&flow.system))
    }

    fn begin(&mut self, start: Start) -> Result<(), FlowError> {
        let now = if let Start::Saved(own) = &start { own.time } else { self.time() };
        given::check_values(&self.system, now)?;
        match self.share(start)? {
            Start::Initial => self.set_state(&given::initial_state(&self.system)?),
            Start::Saved(checkpoint) => self.resume(&checkpoint),
        }
    }

    fn allocate(
        mesh: Arc<Mesh>,
        problem: &Problem,
        backend: Box<dyn Backend>,
    ) -> Result<Self, FlowError> {
        let mut system = System::new(mesh, problem, backend)?;
        Ok(Self {
            stepper: Stepper::new(&mut system)?,
            filter: match problem.filter.filter(|_| problem.time.stepping != Stepping::Steady) {
                Some(own) => Some((own.every, filter::prepare(&mut system, own)?)),
                None => None,
            },

            bases: PerShape::from_fn(|shape| system.level.references[shape].basis.clone()),
            derived: Derived::default(),
            system,
        })
    }

    fn check_state(&self, state: &Nodal) -> Result<(), FlowError> {
        if !self.system.fits(state) || !state.values().iter().all(|value| value.is_finite()) {
            let cause = "the saved state does not fit the mesh and the order, or is not finite";
            Err(self.problem().origin.refuse(cause, "start from another snapshot of this mesh"))?;
        }
        Ok(())
    }

    fn set_state(&mut self, state: &Nodal) -> Result<(), FlowError> {
        self.check_state(state)?;
        self.system.write(self.system.state, state)?;
        Ok(self.stepper.integrator.forget(&mut self.system)?)
    }

    fn resume(&mut self, checkpoint: &Checkpoint) -> Result<(), FlowError> {
        let Checkpoint { time, steps, state, numbers, fields, .. } = checkpoint;
        self.set_state(state)?;
        self.stepper.clock = Clock::resumed(self.problem().time, *time, *steps, numbers);
        let fitting = |name| fields.get(name).filter(|values| self.system.fits(values));
        let history =
            self.stepper.history().into_iter().map(|(name, field)| Some((field, fitting(name)?)));
        if let Some(history) = history.collect::<Option<Vec<_>>>() {
            history.into_iter().try_for_each(|(field, values)| self.system.write(field, values))?;
            self.stepper.restore(&self.system, numbers);
        }
        Ok(())
    }

    /// Takes one step. Steps of a fixed length keep to their grid, except the last; adaptive ones
    /// land on `next_output`. After an error the flow holds its last good state.
    pub fn step(&mut self, next_output: f64) -> Result<StepReport, FlowError> {
        self.announce(Request::Step(next_output))?;
        self.derived.invalidate();
        let report = self.stepper.step(&mut self.system, next_output)?;
        if let Some((_, kernel)) =
            self.filter.filter(|(every, _)| self.steps().is_multiple_of(*every))
        {
            self.system.combine(kernel, &[[1.0; 2]])?;
        }
        Ok(report)
    }

    /// Replaces the given p, u and v of the problem's boundary `name`. The coefficients stay.
    pub fn set_boundary_values(&mut self, name: &str, values: [Expression; 3]) {
        let System { cells, problem, .. } = &mut self.system;
        let all = cells.boundaries.iter_mut().chain(&mut problem.boundaries);
        all.filter(|own| own.name == name).for_each(|own| own.values.clone_from(&values));
        cells.revision += 1;
        self.derived.invalidate();
    }

    /// Whether the end time, or the steady state, is reached.
    pub fn finished(&self) -> bool {
        self.stepper.clock.finished()
    }

    /// The time of the state.
    pub fn time(&self) -> f64 {
        self.stepper.clock.time
    }

    /// The steps taken, those before a checkpoint included.
    pub fn steps(&self) -> u64 {
        self.stepper.clock.steps
    }

    /// The residuals evaluated since set-up, of all orders.
    pub fn residual_evaluations(&self) -> u64 {
        self.system.evaluations
    }

    /// The mesh.
    pub fn mesh(&self) -> &Arc<Mesh> {
        &self.system.cells.mesh
    }

    /// The problem.
    pub fn problem(&self) -> &Problem {
        &self.system.problem
    }

    /// The problem's scales, and the settings that follow from them.
    pub fn scales(&self) -> &Scales {
        &self.system.scales
    }

    /// The polynomials in which the solution is stored.
    pub fn bases(&self) -> &PerShape<Basis> {
        &self.bases
    }

    /// Brings `quantity` to the host.
    pub fn read(&mut self, quantity: Quantity, elements: Elements) -> Result<Nodal, BackendError> {
        self.announce(Request::Read(quantity))?;
        let field = self.derived.field(&mut self.system, quantity, self.stepper.clock.time)?;
        self.system.backend.read(field, elements)
    }

    /// All that the next step depends on.
    pub fn checkpoint(&mut self) -> Result<Checkpoint, BackendError> {
        self.announce(Request::Checkpoint)?;
        self.checkpoint_of(Elements::All)
    }

    fn checkpoint_of(&mut self, elements: Elements) -> Result<Checkpoint, BackendError> {
        let (numbers, mut fields) = (self.stepper.numbers(), BTreeMap::new());
        for (name, field) in self.stepper.history() {
            fields.insert(name.into(), self.system.backend.read(field.0, elements)?);
        }
        let (Clock { time, steps, .. }, state) =
            (self.stepper.clock, self.system.backend.read(self.system.state.0, elements)?);
        Ok(Checkpoint { time, steps, state, numbers, fields, lists: BTreeMap::new() })
    }

    /// Releases the device.
    pub fn close(mut self) -> Result<(), BackendError> {
        let announced = self.announce(Request::Close);
        announced.and(self.system.backend.close())
    }
}
