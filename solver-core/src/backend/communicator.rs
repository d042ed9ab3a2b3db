//! The one interface through which the core sees MPI.
//!
//! Every rank runs the same flow and makes the same calls on its backend, which applies them to
//! the rank's subdomain and gives all ranks the same totals. Only a read may ask for other
//! elements on each rank. The root alone reads the start, writes the outputs and says what is next.

use crate::error::Result;
use crate::state::{Checkpoint, Quantity};

/// A call on the root's flow, in which all ranks must take part.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    /// A step, with the time of the next output.
    Step(f64),
    /// A read of this quantity.
    Read(Quantity),
    /// The reads of a checkpoint.
    Checkpoint,
    /// The end.
    Close,
}

/// Collective calls, in which the root passes a value and the other ranks pass `None`. A failure
/// on one rank soon comes back from a call on all.
pub trait Communicator {
    /// Gives every rank the root's request.
    fn broadcast_request(&mut self, request: Option<Request>) -> Result<Request>;

    /// Gives every rank the root's start. Elements of other ranks may be left empty.
    fn scatter_start(&mut self, start: Option<Checkpoint>) -> Result<Checkpoint>;
}
