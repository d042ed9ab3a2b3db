//! A run: a case stepped to its end, with all its outputs.
#![allow(unused_variables)]

mod job;

use solver_core::backend::Backend;

pub use job::{Beginning, Ending, Hardware, Job, Options, RunError};

/// Runs `job` on `backend`. Progress, warnings and a closing summary go to standard error; an
/// error is left to the caller to print. However it ends, the results are written and flushed
/// before the device is released.
pub fn run(job: Job, backend: Box<dyn Backend>) -> Result<Ending, RunError> {
    todo!()
}
