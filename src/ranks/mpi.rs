//! A build with MPI, which starts MPI only if it may have been launched as several ranks.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use backend_mpi::{Exit, Session, World};
use solver_core::backend::{Backend, Subdomain};

use super::launcher::Launch;
use super::{PLACEMENT, Placement, placement, serial_exit_status};
use crate::console::{self, count};
use crate::failure::{Failure, Result, Status};

static WORLD: OnceLock<World> = OnceLock::new();

/// Runs `command` on each rank. The root prints any error, and all return the same exit status.
pub fn in_session(command: impl FnOnce() -> Result<Status>) -> u8 {
    let launch = match Launch::of_this_process() {
        Ok(Launch::Single) => return serial_exit_status(command()),
        Ok(launch) => launch,
        Err(refusal) => return serial_exit_status(Err(refusal)),
    };
    let session = Session::start();
    let backend_mpi::Placement { rank, ranks, local_rank, on_node, sharing_cpus } =
        session.world.placement;
    if ranks > 1 {
        WORLD.get_or_init(|| session.world.clone());
        let is_root = rank == 0;
        PLACEMENT.get_or_init(|| Placement {
            is_root,
            rank,
            ranks,
            local_rank,
            on_node,
            sharing_cpus,
        });
    }
    let cause = format!("this build's MPI sees {}", count(ranks, "rank"));
    let remedy =
        "launch with the `mpirun` of the MPI that it was built with, or give srun another `--mpi=`";
    let outcome = launch.check([rank, ranks], &cause, remedy).and_then(|()| command());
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
    let Some(world) = WORLD.get().filter(|_| placement().ranks > 1) else {
        return Ok((backend, device));
    };
    let mut devices = world.gather_text(&device)?;
    devices.sort();
    let describe = |same: &[String]| format!("{} on {}", count(same.len(), "rank"), same[0]);
    let list: Vec<_> = devices.chunk_by(PartialEq::eq).map(describe).collect();
    Ok((world.backend(backend, stop.clone()), list.join("; ")))
}

/// Waits for all ranks, and gives the root each one's `text`. A single process gets nothing.
pub fn gather(text: String) -> Result<Vec<String>> {
    WORLD.get().map_or(Ok(Vec::new()), |world| Ok(world.gather_text(&text)?))
}
