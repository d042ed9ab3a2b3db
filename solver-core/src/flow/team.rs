//! A flow that several processes share; see [`crate::backend::Communicator`].

use std::sync::Arc;

use super::{Checkpoint, Flow, Start, given};
use crate::backend::{Backend, Communicator, Request};
use crate::error::{BackendError, FlowError};
use crate::mesh::Mesh;
use crate::nodal::Elements;
use crate::problem::Problem;

impl Flow {
    /// Does this process's share of all that the leader's flow does, until that is closed.
    ///
    /// # Panics
    /// If `backend` has no team.
    pub fn follow(
        mesh: Arc<Mesh>,
        problem: &Problem,
        backend: Box<dyn Backend>,
    ) -> Result<(), FlowError> {
        let mut flow = Self::allocate(mesh, problem, backend)?;
        let start = flow.team().scatter_start(None)?;
        flow.resume(&start)?;
        drop(start);
        loop {
            match flow.team().broadcast_request(None)? {
                // After a divergence the leader still reads the last good state.
                Request::Step(next_output) => match flow.step(next_output) {
                    Ok(_) | Err(FlowError::Diverged(_)) => {}
                    Err(error) => return Err(error),
                },
                Request::Read(quantity) => _ = flow.read(quantity, Elements::Only(&[]))?,
                Request::Checkpoint => _ = flow.checkpoint_of(Elements::Only(&[]))?,
                Request::Close => return Ok(flow.close()?),
            }
        }
    }

    /// Hands `start` out, once it is known that no process will refuse any of it.
    pub(super) fn share(&mut self, start: Start) -> Result<Start, FlowError> {
        if self.system.backend.communicator().is_none() {
            return Ok(start);
        }
        let mut checkpoint = match start {
            Start::Saved(checkpoint) => checkpoint,
            Start::Initial => Checkpoint::fresh(self.time(), given::initial_state(&self.system)?),
        };
        self.check_state(&checkpoint.state)?;
        checkpoint.fields.retain(|_, values| self.system.fits(values));
        let checkpoint = self.team().scatter_start(Some(checkpoint))?;
        Ok(Start::Saved(checkpoint))
    }

    /// Must come first in every public method that calls the backend.
    pub(super) fn announce(&mut self, request: Request) -> Result<(), BackendError> {
        match self.system.backend.communicator() {
            Some(team) => team.broadcast_request(Some(request)).map(drop),
            _ => Ok(()),
        }
    }

    fn team(&mut self) -> &mut dyn Communicator {
        self.system.backend.communicator().expect("the backend has a team")
    }
}
