//! Internal to solver: runs the kernels of solver-core in SIMD lanes on rayon

use solver_core::backend::Backend;
use solver_core::error::BackendError;
use solver_core::problem::Precision;

/// The backend.
pub struct Cpu;

impl Cpu {
    /// Starts it.
    pub fn new(_: usize, _: Precision) -> Result<Self, BackendError> {
        Ok(Self)
    }
}

impl Backend for Cpu {
    fn close(self: Box<Self>) -> Result<(), BackendError> {
        Ok(())
    }
}

/// The vector instructions in use.
pub fn instruction_set() -> &'static str {
    "scalar"
}
