//! Internal to solver: runs the kernels of solver-core as OpenCL C

mod runtime;

pub use runtime::{Buffer, Choice, Device, DeviceInfo, Devices, Kernel, Program};

use solver_core::backend::Backend;
use solver_core::error::BackendError;
use solver_core::problem::Precision;

/// The backend.
pub struct OpenCl;

impl OpenCl {
    /// Starts it.
    pub fn new(_: Device, _: Precision) -> Result<Self, BackendError> {
        Ok(Self)
    }
}

impl Backend for OpenCl {
    fn close(self: Box<Self>) -> Result<(), BackendError> {
        Ok(())
    }
}
