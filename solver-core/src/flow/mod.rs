//! A flow on a backend: set up, advanced step by step, and read.
//!
//! Under MPI, the root rank owns the [`Flow`], and the other ranks call [`Flow::run_worker`].

mod derived;
mod driver;
mod dry_run;

mod local;
mod start;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use driver::Driver;
use dry_run::DryRun;
use local::LocalFlow;
use start::checked_start;

use crate::backend::{Backend, Request};
use crate::element::{Basis, PerShape};
use crate::error::{FlowError, Result};
use crate::expression::Expression;
use crate::mesh::Mesh;
use crate::nodal::{Elements, Nodal};
use crate::problem::{Problem, Scales};
pub use crate::state::{Checkpoint, Iteration, Quantity, Start, StepReport};
use crate::variables::NVARS;

/// A problem in the course of being solved.
pub struct Flow {
    problem: Problem,
    bases: PerShape<Basis>,
    /// Call the backend only through [`Flow::on_all_ranks`], so that all ranks make the same calls.
    local: LocalFlow,
}

impl Flow {
    /// Sets `problem` up on `backend`.
    pub fn new(
        mesh: Arc<Mesh>,
        problem: &Problem,
        backend: Box<dyn Backend>,
        start: Start,
    ) -> Result<Self, FlowError> {
        let mut local = LocalFlow::new(mesh, problem, backend)?;
        // Fail early if the steady solver's memory cannot be allocated.
        let (bytes, mut trial) = (local.host_bytes(), Vec::<u8>::new());
        std::hint::black_box(&mut trial).try_reserve_exact(bytes as usize).map_err(|_| {
            problem.origin.refuse(
                format!("the steady solver needs {:.1} GB, more than this machine has", bytes as f64 / 1e9),
                "use a coarser mesh or a lower order, or give `end` in place of `steady` and run until the flow has settled",
            )
        })?;
        let mut start = checked_start(&local.equations, problem, start)?;
        if let Some(ranks) = local.device.backend.communicator() {
            start = ranks.scatter_initial_state(Some(start))?;
        }
        local.load(&start)?;
        let references = &local.equations.level.references;
        let bases = PerShape::from_fn(|shape| references[shape].basis.clone());
        Ok(Self { problem: problem.clone(), bases, local })
    }

    /// Checks `problem` and `start` as [`Flow::new`] does, but without a device. Returns the memory
    /// needed, in bytes: the device's, plus the host's for a steady solve.
    pub fn dry_run(mesh: Arc<Mesh>, problem: &Problem, start: Start) -> Result<u64, FlowError> {
        let backend = DryRun { scalar_bytes: problem.precision.bytes(), ..DryRun::default() };
        let bytes = backend.bytes.clone();
        let local = LocalFlow::new(mesh, problem, Box::new(backend))?;
        checked_start(&local.equations, problem, start)?;
        Ok(bytes.load(Ordering::Relaxed) + local.host_bytes())
    }

    /// Carries out the root's requests on this rank's subdomain, until the root's flow is closed.
    ///
    /// # Panics
    /// If `backend` has no communicator.
    pub fn run_worker(
        mesh: Arc<Mesh>,
        problem: &Problem,
        backend: Box<dyn Backend>,
    ) -> Result<(), FlowError> {
        const NEEDS_MPI: &str = "a worker has a communicator";
        let mut local = LocalFlow::new(mesh, problem, backend)?;
        let start =
            local.device.backend.communicator().expect(NEEDS_MPI).scatter_initial_state(None)?;
        local.load(&start)?;
        drop(start);
        loop {
            match local.device.backend.communicator().expect(NEEDS_MPI).broadcast_request(None)? {
                // After a divergence the root still reads the last good state.
                Request::Step(next_output) => match local.step(next_output) {
                    Ok(_) | Err(FlowError::Diverged(_)) => {}
                    Err(error) => return Err(error),
                },
                Request::Read(quantity) => _ = local.read(quantity, Elements::Only(&[]))?,
                Request::Checkpoint => _ = local.checkpoint(Elements::Only(&[]))?,
                Request::Close => return Ok(local.device.backend.close()?),
            }
        }
    }

    /// Broadcasts `request` to any other ranks, and returns this rank's part of the flow.
    fn on_all_ranks(&mut self, request: Request) -> Result<&mut LocalFlow> {
        if let Some(ranks) = self.local.device.backend.communicator() {
            ranks.broadcast_request(Some(request))?;
        }
        Ok(&mut self.local)
    }

    /// Takes one step, or solves a steady problem. Adaptive steps are fitted to end at the time
    /// `next_output`; fixed steps ignore it. After an error the flow holds its last good state.
    pub fn step(&mut self, next_output: f64) -> Result<StepReport, FlowError> {
        self.on_all_ranks(Request::Step(next_output))?.step(next_output)
    }

    /// Brings `quantity` to the host.
    pub fn read(&mut self, quantity: Quantity, elements: Elements) -> Result<Nodal> {
        self.on_all_ranks(Request::Read(quantity))?.read(quantity, elements)
    }

    /// The state, with the history that the next step depends on.
    pub fn checkpoint(&mut self) -> Result<Checkpoint> {
        self.on_all_ranks(Request::Checkpoint)?.checkpoint(Elements::All)
    }

    /// Releases the device.
    pub fn close(mut self) -> Result<()> {
        let requested = self.on_all_ranks(Request::Close).map(drop);
        requested.and(self.local.device.backend.close())
    }

    /// Replaces the given p, u and v of the problem's boundary `name`. The scales stay as they are.
    ///
    /// # Panics
    /// On several ranks, as the others would not learn of the change.
    pub fn set_boundary_values(&mut self, name: &str, values: [Expression; NVARS]) {
        assert!(self.local.device.backend.communicator().is_none(), "formulas are not broadcast");
        let all = Arc::make_mut(&mut self.local.equations.boundary_values.boundaries).iter_mut();
        let named =
            all.chain(&mut self.problem.boundaries).filter(|boundary| boundary.name == name);
        named.for_each(|boundary| boundary.values.clone_from(&values));
        self.local.derived.up_to_date.clear();
    }

    /// Whether the end time, or the steady state, is reached.
    pub fn finished(&self) -> bool {
        match self.local.driver {
            Driver::Unsteady(_) => self.time() >= self.problem.time.end,
            Driver::Steady { solved, .. } => solved,
        }
    }

    /// The time of the state.
    pub fn time(&self) -> f64 {
        self.local.clock.time
    }

    /// The number of steps taken, including those before a restart. A steady solve counts as one.
    pub fn steps(&self) -> u64 {
        self.local.clock.steps
    }

    /// The number of residual evaluations since set-up, over all p-multigrid levels.
    pub fn residual_evaluations(&self) -> u64 {
        self.local.device.residual_evaluations
    }

    /// The mesh.
    pub fn mesh(&self) -> &Arc<Mesh> {
        &self.local.equations.grouped.mesh
    }

    /// The problem.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// The problem's scales, and the settings that follow from them.
    pub fn scales(&self) -> &Scales {
        &self.local.scales
    }

    /// The solution's nodal basis on each shape.
    pub fn bases(&self) -> &PerShape<Basis> {
        &self.bases
    }
}
