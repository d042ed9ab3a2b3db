//! A flow on a backend: set up, advanced step by step, and read.
#![allow(unused_variables)]

mod exchange;

use std::sync::Arc;

pub use exchange::{Checkpoint, Elements, Iteration, Quantity, Start, StepReport};

use crate::backend::Backend;
use crate::element::{Basis, PerShape};
use crate::error::{BackendError, FlowError};
use crate::mesh::Mesh;
use crate::nodal::Nodal;
use crate::problem::{Coefficients, Problem};

/// A problem in the course of being solved.
pub struct Flow {}

impl Flow {
    /// Sets `problem` up on `backend`.
    pub fn new(
        mesh: Arc<Mesh>,
        problem: &Problem,
        backend: Box<dyn Backend>,
        start: Start,
    ) -> Result<Self, FlowError> {
        todo!()
    }

    /// The bytes that a flow would hold on its device.
    pub fn memory(mesh: &Mesh, problem: &Problem) -> u64 {
        todo!()
    }

    /// Takes one step. Steps of a fixed length keep to their grid, except the last; adaptive ones
    /// land on `next_output`. After an error the flow holds the state from before the step.
    pub fn step(&mut self, next_output: f64) -> Result<StepReport, FlowError> {
        todo!()
    }

    /// Whether the end time is reached.
    pub fn finished(&self) -> bool {
        todo!()
    }

    /// The time of the state.
    pub fn time(&self) -> f64 {
        todo!()
    }

    /// The steps taken, those before a checkpoint included.
    pub fn steps(&self) -> u64 {
        todo!()
    }

    /// The residuals evaluated since set-up, of all orders.
    pub fn residual_evaluations(&self) -> u64 {
        todo!()
    }

    /// The mesh.
    pub fn mesh(&self) -> &Arc<Mesh> {
        todo!()
    }

    /// The problem.
    pub fn problem(&self) -> &Problem {
        todo!()
    }

    /// The problem's scales, and the settings that follow from them.
    pub fn coefficients(&self) -> &Coefficients {
        todo!()
    }

    /// The polynomials in which the solution is stored.
    pub fn bases(&self) -> &PerShape<Basis> {
        todo!()
    }

    /// Brings `quantity` to the host.
    pub fn read(&mut self, quantity: Quantity, elements: Elements) -> Result<Nodal, BackendError> {
        todo!()
    }

    /// All that the next step depends on.
    pub fn checkpoint(&mut self) -> Result<Checkpoint, BackendError> {
        todo!()
    }

    /// Releases the device.
    pub fn close(self) -> Result<(), BackendError> {
        todo!()
    }
}
