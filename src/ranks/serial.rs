//! A build without MPI.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use solver_core::backend::{Backend, Subdomain};

use super::{exit_alone, launcher};
use crate::failure::{Failure, Status};

/// Runs `command`, unless there are several ranks: all would write the same files.
pub fn in_session(command: impl FnOnce() -> Result<Status, Failure>) -> u8 {
    exit_alone(match launcher::several_ranks() {
        None => command(),
        Some((ranks, name)) => Err(Failure::usage(
            format!("launched as {ranks} MPI ranks ({name}), but this build has no MPI"),
            "launch one process, or build with `--features mpi`",
        )),
    })
}

/// The backend of the one process, and the name of its device.
pub fn join(
    backend: Box<dyn Subdomain>,
    device: String,
    _stop: &Arc<AtomicBool>,
) -> Result<(Box<dyn Backend>, String), Failure> {
    Ok((backend, device))
}
