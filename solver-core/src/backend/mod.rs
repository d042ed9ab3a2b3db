//! What the core asks of a device.

use crate::error::BackendError;

/// A device that runs the core's kernels.
pub trait Backend: Send {
    /// Drains the device and releases all that it holds. Dropping does the same, in silence.
    fn close(self: Box<Self>) -> Result<(), BackendError>;
}
