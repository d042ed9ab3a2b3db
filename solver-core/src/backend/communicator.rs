//! The one interface through which the core sees MPI.
//!
//! Every rank runs the same flow and makes the same calls on its backend, which applies them to
//! the rank's subdomain and gives all ranks the same totals. Only reads may differ from rank
//! to rank. The root alone reads the initial state, writes the outputs and chooses each request.

use crate::error::Result;
use crate::state::{Checkpoint, Quantity};

/// A call on the root's flow, in which all ranks must take part.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    /// A step, with the time of the next output.
    Step(f64),
    /// A read of this quantity.
    Read(Quantity),
    /// A read of all the fields that a checkpoint holds.
    Checkpoint,
    /// A measurement of the force that holds a set flow rate.
    DriveForce,
    /// The end of the run.
    Close,
}

/// Collective calls, in which the root passes a value and the other ranks pass `None`. A failure
/// on one rank is returned on all ranks by one of the next calls.
pub trait Communicator {
    /// Gives every rank the root's request.
    fn broadcast_request(&mut self, request: Option<Request>) -> Result<Request>;

    /// Gives every rank the root's `number`.
    fn broadcast_number(&mut self, number: f64) -> Result<f64>;

    /// The elements of this rank, in ascending order. This call is not collective.
    fn owned_elements(&self) -> &[u32];

    /// Gives every rank the root's initial state. Elements of other ranks may be left empty.
    fn scatter_initial_state(&mut self, start: Option<Checkpoint>) -> Result<Checkpoint>;
}
