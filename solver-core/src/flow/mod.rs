//! A flow on a backend: set up, advanced step by step, and read.
//!
//! Under MPI, the root rank owns the [`Flow`], and the other ranks call [`Flow::run_worker`].

mod derived;
mod diagnosis;
mod disturbances;
mod driver;
mod dry_run;
mod local;
mod memory;
mod offsets;
mod speed;
mod start;
mod steering;

use std::borrow::Cow;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use driver::Driver;
pub use driver::default_time_tolerance;
use dry_run::DryRun;
use local::LocalFlow;
pub use speed::greatest_speed;
use steering::Steering;
pub use steering::{SavedFlow, has_reached};

use crate::backend::{Backend, Memory, Metered, Request};
use crate::element::{Basis, PerShape};
use crate::error::{FlowError, InputError, Result};
use crate::mesh::{Locator, Mesh, SpatialIndex};
use crate::nodal::{Elements, Nodal};
use crate::physics::Parameters;
use crate::problem::given::GivenValues;
use crate::problem::{Frame, LinearSolver, Offsets, Problem, Scalar, Scales};
pub use crate::state::{BodyState, Checkpoint, Iteration, Quantity, Start, StepReport};

/// A fluid is at rest below this share of the speed that its buoyancy could drive.
const AT_REST: f64 = 1e-4;

/// Solves for a scalar leave noise in the velocity, of up to this share of U.
const NOISE: f64 = 1e-12;

/// A scalar's slowest mode decays at about this many κ over the square of the mesh's size, and takes at least the
/// second share of the time that the run has needed.
const SLOWEST_DECAY: f64 = 2.0;
const DECAY_OF_ELAPSED: f64 = 0.1;

/// A problem in the course of being solved.
pub struct Flow {
    problem: Problem,
    bases: PerShape<Basis>,
    /// Call the backend only through [`Flow::on_all_ranks`], so that all ranks make the same calls.
    local: LocalFlow,
    steering: Steering,
    is_finished_early: bool,
    /// The boundary flux that was last read of this state, with its elements. Several gauges ask for the same.
    last_flux: Option<(Vec<u32>, Nodal)>,
    index: OnceLock<SpatialIndex>,
}

/// What a run would use, as [`Flow::dry_run`] finds it.
#[derive(Debug)]
pub struct Plan {
    /// The memory in bytes: the device's, plus the host's for a steady solve.
    pub bytes: u64,
    /// Why one process on the CPU would be refused for lack of memory.
    pub shortage: Option<InputError>,
    /// The scales at the start.
    pub scales: Scales,
    /// The preconditioner of the converged solver, on one rank.
    pub linear_solver: Option<LinearSolver>,
}

impl Flow {
    /// Sets `problem` up on `backend`.
    pub fn new(
        mesh: Arc<Mesh>,
        problem: &Problem,
        backend: Box<dyn Backend>,
        start: Start,
    ) -> Result<Self, FlowError> {
        let problem = &problem.on_mesh(&mesh)?;
        let mut local = LocalFlow::new(mesh, problem, backend, &start)?;
        local.check_memory(problem)?;
        let mut start = local.checked_start(problem, start)?;
        if let Some(ranks) = local.device.backend.communicator() {
            start = ranks.scatter_initial_state(Some(start))?;
        }
        local.load(&start)?;
        let references = &local.equations.level.references;
        let bases = PerShape::from_fn(|shape| references[shape].basis.clone());
        Ok(Self {
            problem: problem.clone(),
            bases,
            local,
            steering: Steering::default(),
            is_finished_early: false,
            last_flux: None,
            index: OnceLock::new(),
        })
    }

    /// Checks `problem` and `start` as [`Flow::new`] does, but without a device. The host has
    /// `free_memory` bytes.
    pub fn dry_run(
        mesh: Arc<Mesh>,
        problem: &Problem,
        start: Start,
        free_memory: Option<u64>,
    ) -> Result<Plan, FlowError> {
        let memory = Memory { host: free_memory, ..Memory::default() };
        let backend = Metered::new(Box::<DryRun>::default(), problem.precision, memory);
        let problem = &problem.on_mesh(&mesh)?;
        let local = LocalFlow::new(mesh, problem, backend, &start)?;
        local.checked_start(problem, start)?;
        let linear_solver = local.driver.factors().map(|(solver, _)| solver);
        let (bytes, shortage) = (local.bytes(), local.check_memory(problem).err());
        Ok(Plan { bytes, shortage, scales: local.scales, linear_solver })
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
        let problem = &problem.on_mesh(&mesh)?;
        let mut local = LocalFlow::new(mesh, problem, backend, &Start::Initial)?;
        local.check_memory(problem)?;
        let start =
            local.device.backend.communicator().expect(NEEDS_MPI).scatter_initial_state(None)?;
        local.load(&start)?;
        drop(start);
        loop {
            match local.device.backend.communicator().expect(NEEDS_MPI).broadcast_request(None)? {
                // After a divergence the root still reads the last good state.
                Request::Step(next_output) => match local.step(next_output) {
                    Ok(_) | Err(FlowError::Diverged(_) | FlowError::Interrupted) => {}
                    Err(error) => return Err(error),
                },
                Request::Read(quantity) => _ = local.read(quantity, Elements::Only(&[]))?,
                Request::Checkpoint => _ = local.checkpoint(Elements::Only(&[]))?,
                Request::DriveForce => _ = local.drive_force()?,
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

    /// Takes one step, or solves a steady problem. After an error the flow holds its last good state.
    ///
    /// Adaptive steps are fitted to end at the time `next_output`. If that time lies within a fixed
    /// step, the result is `None` and the flow shows its state at that time, until the next call goes
    /// on with the step. A scheme that runs as in PyFR ignores `next_output`.
    pub fn step(&mut self, next_output: f64) -> Result<Option<StepReport>, FlowError> {
        self.last_flux = None;
        let next_output = next_output.min(self.steer());
        match self.on_all_ranks(Request::Step(next_output))?.step(next_output) {
            Err(FlowError::Diverged(failure)) => Err(diagnosis::explain(self, failure)?.into()),
            outcome => outcome.inspect(|_| self.end_ramp_if_over()),
        }
    }

    /// The work so far on a step that has failed or is not yet complete.
    pub fn unfinished_step(&self) -> &StepReport {
        &self.local.report
    }

    /// The flag that, once set, makes a step give up soon with [`FlowError::Interrupted`].
    pub fn interrupt(&self) -> Arc<AtomicBool> {
        self.local.device.interrupt.clone()
    }

    /// Brings `quantity` to the host.
    pub fn read(&mut self, quantity: Quantity, elements: Elements) -> Result<Nodal> {
        let (Quantity::BoundaryFlux, Elements::Only(chosen)) = (quantity, elements) else {
            return self.on_all_ranks(Request::Read(quantity))?.read(quantity, elements);
        };
        let flux = match self.last_flux.take().filter(|(known, _)| known == chosen) {
            Some((_, flux)) => flux,
            None => self.on_all_ranks(Request::Read(quantity))?.read(quantity, elements)?,
        };
        self.last_flux = Some((chosen.into(), flux.clone()));
        Ok(flux)
    }

    /// The uniform force on a unit of volume that holds a set flow rate, if there is one.
    pub fn drive_force(&mut self) -> Result<Option<f64>> {
        if self.problem.drive.is_none() {
            return Ok(None);
        }
        Ok(Some(self.problem.density() * self.on_all_ranks(Request::DriveForce)?.drive_force()?))
    }

    /// The state, with the history that the next step depends on.
    pub fn checkpoint(&mut self) -> Result<Checkpoint> {
        self.on_all_ranks(Request::Checkpoint)?.checkpoint(Elements::All)
    }

    /// The state alone. A flow that starts from it starts its time scheme again.
    pub fn checkpoint_without_history(&mut self) -> Result<Checkpoint> {
        let state = self.read(Quantity::State, Elements::All)?;
        Ok(self.local.checkpoint_of(state))
    }

    /// Releases the device.
    pub fn close(mut self) -> Result<()> {
        let requested = self.on_all_ranks(Request::Close).map(drop);
        requested.and(self.local.device.backend.close())
    }

    /// Tells a steady solve that the state is that of the same flow on another mesh or at another order.
    pub fn start_near_solution(&mut self) {
        if let Driver::Steady { newton, .. } = &mut self.local.driver {
            newton.starts_near = true;
        }
    }

    /// Makes the present time the end.
    pub fn finish_early(&mut self) {
        self.is_finished_early = true;
    }

    /// Whether a boundary value or the source may yet change by a noticeable part of its size.
    /// Given the `period` of the flow, it may go on oscillating as it does.
    pub fn has_changes_ahead(&self, period: Option<f64>) -> bool {
        let (time, drive) = (
            self.problem.time,
            GivenValues::new(self.mesh(), &self.local.reduced, self.scales().length),
        );
        let (ahead, speed) = ([self.time(), time.end], self.scales().speed);
        drive.may_change(time.start, ahead, 1e-4, speed)
            && period.is_none_or(|period| !drive.keeps_its_range(ahead, 2.0 * period, speed))
    }

    /// Whether the end time, or the steady state, is reached.
    pub fn finished(&self) -> bool {
        match self.local.driver {
            Driver::Unsteady { .. } => {
                self.is_finished_early || self.time() >= self.problem.time.end
            }
            Driver::Steady { solved, .. } => solved,
        }
    }

    /// The time of the state.
    pub fn time(&self) -> f64 {
        self.local.time()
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

    /// The mesh where it is now.
    pub fn placed_mesh(&self) -> Arc<Mesh> {
        self.mesh().placed(&self.frame().pose)
    }

    /// Finds points in the mesh. Its index is built by the first call.
    pub fn locator(&self) -> Locator<'_> {
        let mesh = self.mesh();
        Locator {
            mesh,
            index: Cow::Borrowed(
                self.index.get_or_init(|| SpatialIndex::new(mesh, 0..mesh.elements().len())),
            ),
        }
    }

    /// The problem.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// The problem's scales, and the settings that follow from them.
    pub fn scales(&self) -> &Scales {
        &self.local.scales
    }

    /// The parameters θ that the equations have now.
    pub(crate) fn parameters(&self) -> Parameters<f64> {
        self.local.equations.parameters
    }

    /// The speed by which to describe the flow: U, unless the greatest speed that the flow has had
    /// is far from it. It is, where U is only a guess from a force or from the viscosity.
    pub fn typical_speed(&mut self) -> Result<f64> {
        let greatest = match self.local.driver.control() {
            Some(control) => control.past.peak_speed,
            None => greatest_speed(&self.read(Quantity::ReducedState, Elements::All)?),
        };
        // Buoyancy may leave a fluid at rest, but for the errors of its hydrostatic pressure.
        let is_at_rest = greatest < AT_REST * self.buoyant_speed()
            || !self.problem.scalars.is_empty() && greatest < NOISE * self.scales().speed;
        let greatest = if is_at_rest { 0.0 } else { greatest };
        Ok(self.problem.scales.speed.unwrap_or(self.scales().typical_speed(greatest)))
    }

    /// The r.m.s. of the speed and of each reduced scalar after the last step, with the same weight on each element.
    /// Only the converged solver measures them.
    pub fn latest_sizes(&self) -> Vec<f64> {
        self.local.driver.control().map_or(Vec::new(), |control| control.latest_sizes())
    }

    /// For each scalar of a flow in time, the size that it has had or is given.
    pub fn scalar_sizes(&self) -> Vec<f64> {
        self.local.driver.control().map_or(Vec::new(), |control| control.scalar_scales(self.time()))
    }

    /// The r.m.s. by which each may yet change if it is coming to rest: at its present rate, for as long as it may
    /// take to cross the mesh or to find its level.
    pub fn scalar_drifts(&self) -> Vec<f64> {
        let Some(control) = self.local.driver.control() else { return Vec::new() };
        let drift = |(index, (rate, scalar)): (usize, (&f64, &Scalar))| {
            let (length, elapsed) = (self.mesh().size(), self.time() - self.problem.time.start);
            let crossing =
                length / control.past.rms_speed.max(SLOWEST_DECAY * scalar.diffusivity / length);
            rate * crossing
                .max(DECAY_OF_ELAPSED * elapsed)
                .max(self.problem.time_of_level(self.mesh(), index))
        };
        control.scalar_rates().iter().zip(&self.problem.scalars).enumerate().map(drift).collect()
    }

    /// The time at which the scheme last started, as it does at a jump or a kink of the given values.
    pub fn last_start(&self) -> f64 {
        self.local
            .driver
            .control()
            .map_or(self.problem.time.start, |control| control.past.start_time)
    }

    /// The speed that buoyancy alone could drive.
    fn buoyant_speed(&self) -> f64 {
        if self.problem.scalars.is_empty() {
            return 0.0;
        }
        GivenValues::new(self.mesh(), &self.local.reduced, self.scales().length)
            .buoyant_speed_at(self.time())
    }

    /// What [`Quantity::ReducedState`] lacks.
    pub fn offsets(&self) -> Offsets {
        self.local.offsets.reduction.at(self.time(), self.frame().pose)
    }

    /// Where the mesh is, and how it moves.
    pub fn frame(&self) -> Frame {
        self.local.frame()
    }

    /// The same, if the mesh moves at all.
    pub fn moving_frame(&self) -> Option<Frame> {
        self.problem.motion.as_ref().map(|_| self.frame())
    }

    /// The state of the body, if the mesh moves.
    pub fn body(&self) -> Option<BodyState> {
        self.moving_frame().as_ref().map(Frame::body)
    }

    /// The preconditioner of the converged solver.
    pub fn linear_solver(&self) -> Option<LinearSolver> {
        self.local.driver.factors().map(|(solver, _)| solver)
    }

    /// The solution's nodal basis on each shape.
    pub fn bases(&self) -> &PerShape<Basis> {
        &self.bases
    }
}
