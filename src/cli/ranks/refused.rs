//! A build without MPI.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use solver_core::backend::Backend;

use crate::cli::console::report;
use crate::cli::status::{Failure, Status};
use crate::job::Hardware;
use crate::launcher;

/// Runs `command` and reports, unless there are several ranks: all would write the same files.
pub fn around(command: impl FnOnce() -> Result<Status, Failure>) -> u8 {
    report(match launcher::several_ranks() {
        None => command(),
        Some((ranks, name)) => Err(Failure::usage(
            format!("launched as {ranks} MPI ranks ({name}), but this build has no MPI"),
            "launch one process, or build with `--features mpi`",
        )),
    })
}

/// The backend of the one process.
pub fn combine(
    backend: Box<dyn Backend>,
    hardware: Hardware,
    _stop: &Arc<AtomicBool>,
) -> Result<(Box<dyn Backend>, Hardware), Failure> {
    Ok((backend, hardware))
}
