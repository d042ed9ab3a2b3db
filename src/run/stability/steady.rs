//! Steady flows that are solved on the side: on the CPU, in double precision, and with no outputs.

use std::sync::Arc;

use solver_core::flow::{Checkpoint, Flow, Quantity, Start};
use solver_core::mesh::{Mesh, MeshField};
use solver_core::nodal::Elements;
use solver_core::problem::{Precision, Problem};
use solver_core::stability::Mode;
use solver_io::snapshot::bases_of;

use crate::failure::{Failure, Result, Status};
use crate::hardware::Hardware;
use crate::job::{Job, Options};
use crate::run::watchdog::Watchdog;

/// The error that Newton's last update leaves is of the order of its square, and so far below a change of order.
const NEWTON_TOLERANCE: f64 = 3e-3;

/// A solved flow, whose work is interrupted once its job is to stop.
pub struct SideFlow {
    pub flow: Flow,
    _watchdog: Option<Watchdog>,
}

impl SideFlow {
    /// Solves a steady `problem` from a `start` that may be far from its solution.
    pub fn from_start(
        mesh: &Arc<Mesh>,
        problem: &Problem,
        start: Start,
        job: Option<&Options>,
    ) -> Result<Self> {
        Self::set_up(mesh, problem, start, job)?.solved()
    }

    /// Solves it from the state of a flow that is `near` it, on any mesh and at any order.
    pub fn from_flow(
        mesh: &Arc<Mesh>,
        problem: &Problem,
        near: &mut Flow,
        job: &Options,
    ) -> Result<Self> {
        let values = &near.read(Quantity::State, Elements::All)?;
        let state = MeshField { mesh: near.mesh(), bases: near.bases(), values }
            .on(mesh, &bases_of(problem)?);
        let start =
            Start::Saved(Checkpoint::fresh(problem.time.start, state).with_body(near.body()));
        let mut side = Self::set_up(mesh, problem, start, Some(job))?;
        side.flow.start_near_solution();
        side.solved()
    }

    /// The `flow` of a job at another `order`, if it can be solved there.
    pub fn at_order(job: &Job, flow: &mut Flow, order: usize) -> Result<Option<Self>> {
        let Ok(mut case) = job.case.clone().with_order(order as u8) else { return Ok(None) };
        case.problem.inner.tolerance = Some(NEWTON_TOLERANCE);
        match Self::from_flow(&job.mesh.mesh, &case.problem, flow, job.options) {
            Err(Failure { status: Status::Diverged | Status::BadInput, .. }) => Ok(None),
            solved => solved.map(Some),
        }
    }

    fn set_up(
        mesh: &Arc<Mesh>,
        problem: &Problem,
        start: Start,
        job: Option<&Options>,
    ) -> Result<Self> {
        let problem = Problem { precision: Precision::Double, ..problem.clone() };
        // Residuals are a small part of the work. The rest runs on the process's threads.
        let backend = Hardware::Cpu { threads: 1 }.open(problem.precision)?;
        let flow = Flow::new(mesh.clone(), &problem, backend, start)?;
        Ok(Self { _watchdog: job.map(|options| Watchdog::start(options, flow.interrupt())), flow })
    }

    fn solved(mut self) -> Result<Self> {
        self.flow.step(f64::INFINITY)?;
        Ok(self)
    }
}

/// A `mode` of one flow, as a guess for another.
pub fn carried(mode: &Mode, from: &Flow, to: &Flow) -> Mode {
    let on_other = |values| {
        MeshField { mesh: from.mesh(), bases: from.bases(), values }.on(to.mesh(), to.bases())
    };
    Mode {
        eigenvalue: mode.eigenvalue,
        parts: mode.parts.each_ref().map(on_other),
        body: mode.body.clone(),
    }
}
