//! A build with MPI, which starts MPI only when launched as several ranks.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use backend_mpi::{Exit, Session, World};
use solver_core::backend::{Backend, Subdomain};

use super::{PLACEMENT, Placement, launcher, serial_exit_status};
use crate::console::{self, count};
use crate::failure::{Failure, Result, Status};

static WORLD: OnceLock<World> = OnceLock::new();

/// Runs `command` on each rank. The root prints any error, and all return the same exit status.
pub fn in_session(command: impl FnOnce() -> Result<Status>) -> u8 {
    let Some((launched, name)) = launcher::several_ranks() else {
        return serial_exit_status(command());
    };
    let session = Session::start();
    let backend_mpi::Placement { rank, ranks, local_rank, sharing_cpus } = session.world.placement;
    WORLD.get_or_init(|| session.world.clone());
    PLACEMENT.get_or_init(|| Placement { is_root: rank == 0, ranks, local_rank, sharing_cpus });
    let outcome = match ranks == launched {
        true => command(),
        false => Err(Failure::usage(
            format!("launched as {launched} MPI ranks ({name}), but this build's MPI sees {ranks}"),
            "launch with the `mpirun` of the MPI that it was built with",
        )),
    };
    let exit = session.agree_on_exit(match outcome {
        Ok(status) => Exit { status: status as u8, error: None },
        Err(Failure { status, message }) => Exit { status: status as u8, error: Some(message) },
    });
    // Printed within the session, as a launcher ends all ranks once one has exited with an error.
    exit.error.into_iter().for_each(console::error);
    exit.status
}

/// Joins this rank's `backend` into one that spans all ranks, and lists all the ranks' devices.
pub fn join(
    backend: Box<dyn Subdomain>,
    device: String,
    stop: &Arc<AtomicBool>,
) -> Result<(Box<dyn Backend>, String)> {
    let Some(world) = WORLD.get() else { return Ok((backend, device)) };
    let mut devices = world.gather_text(&device)?;
    devices.sort();
    let describe = |same: &[String]| format!("{} on {}", count(same.len(), "rank"), same[0]);
    let list: Vec<_> = devices.chunk_by(PartialEq::eq).map(describe).collect();
    Ok((world.backend(backend, stop.clone()), list.join("; ")))
}
