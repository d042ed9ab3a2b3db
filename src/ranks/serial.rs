//! A build without MPI.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use solver_core::backend::{Backend, Subdomain};

use super::launcher::Launch;
use super::serial_exit_status;
use crate::failure::{Result, Status};

/// Runs `command`, unless there are several ranks: all would write the same files.
pub fn in_session(command: impl FnOnce() -> Result<Status>) -> u8 {
    let remedy = "launch one process, or build with `--features mpi`";
    let as_one_rank = |launch: Launch| launch.check([0, 1], "this build has no MPI", remedy);
    serial_exit_status(Launch::of_this_process().and_then(as_one_rank).and_then(|()| command()))
}

/// Returns `backend` and `device` unchanged, as there is only one rank.
pub fn join(
    backend: Box<dyn Subdomain>,
    device: String,
    _stop: &Arc<AtomicBool>,
) -> Result<(Box<dyn Backend>, String)> {
    Ok((backend, device))
}

/// Gives nothing, as there is no other rank to hear from.
pub fn gather(_text: String) -> Result<Vec<String>> {
    Ok(Vec::new())
}
