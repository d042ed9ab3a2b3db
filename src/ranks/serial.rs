//! A build without MPI.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use solver_core::backend::{Backend, Subdomain};

use super::{launcher, serial_exit_status};
use crate::failure::{Failure, Result, Status};

/// Runs `command`, unless there are several ranks: all would write the same files.
pub fn in_session(command: impl FnOnce() -> Result<Status>) -> u8 {
    serial_exit_status(match launcher::several_ranks() {
        None => command(),
        Some((ranks, name)) => Err(Failure::usage(
            format!("launched as {ranks} MPI ranks ({name}), but this build has no MPI"),
            "launch one process, or build with `--features mpi`",
        )),
    })
}

/// Returns `backend` and `device` unchanged, as there is only one rank.
pub fn join(
    backend: Box<dyn Subdomain>,
    device: String,
    _stop: &Arc<AtomicBool>,
) -> Result<(Box<dyn Backend>, String)> {
    Ok((backend, device))
}
