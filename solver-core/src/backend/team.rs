//! What a backend does besides, when it joins several processes.
//!
//! Each of them runs the same flow and makes the same calls on its backend, which applies them to
//! its own elements and gives all the same totals. Only in a read may each ask for other elements.
//! One process leads: it alone has the start and the outputs, and says what comes next.

use super::{Field, FieldId};
use crate::error::BackendError;
use crate::exchange::{Checkpoint, Quantity};
use crate::nodal::Nodal;

/// A call on the leader's flow, in which all must take part.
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

/// The processes that share a mesh. A failure in one soon comes back from a call in all.
pub trait Team {
    /// Passes the leader's request on. The others give none, and wait for it.
    fn relay(&mut self, request: Option<Request>) -> Result<Request, BackendError>;

    /// Hands out the leader's start, from which [`Team::receive_start`] returns.
    fn send_start(&mut self, start: &Checkpoint) -> Result<(), BackendError>;

    /// That start, without its lists, and with the elements of other processes left empty.
    fn receive_start(&mut self) -> Result<Checkpoint, BackendError>;

    /// Takes a part of the chain that the leader sets, between these two fields.
    fn receive_chain(&mut self, ends: [Field<1>; 2]) -> Result<(), BackendError>;

    /// A field in the elements within two faces of this process's own. The rest are left empty.
    fn read_nearby(&mut self, field: FieldId) -> Result<Nodal, BackendError>;
}
