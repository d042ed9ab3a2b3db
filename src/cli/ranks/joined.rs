//! A build with MPI, which starts it only when launched as several ranks.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use backend_mpi::{Exit, Session, World};
use solver_core::backend::Backend;

use crate::cli::console::{self, report};
use crate::cli::place::{PLACE, Place};
use crate::cli::status::{Failure, Status};
use crate::job::Hardware;
use crate::launcher;

static WORLD: OnceLock<World> = OnceLock::new();

/// Runs `command` in each rank. One of them reports, and all return the same status.
pub fn around(command: impl FnOnce() -> Result<Status, Failure>) -> u8 {
    let Some((launched, name)) = launcher::several_ranks() else { return report(command()) };
    let session = Session::start();
    let backend_mpi::Placement { rank, ranks, on_node, sharing_cpus } = session.world.placement;
    WORLD.get_or_init(|| session.world.clone());
    PLACE.get_or_init(|| Place { follows: rank > 0, ranks, on_node, sharing_cpus });
    let outcome = match ranks == launched {
        true => command(),
        false => Err(Failure::usage(
            format!("launched as {launched} MPI ranks ({name}), but this build's MPI sees {ranks}"),
            "launch with the `mpirun` of the MPI that it was built with",
        )),
    };
    let exit = session.conclude(match outcome {
        Ok(status) => Exit { status: status as u8, error: None },
        Err(Failure { status, message }) => Exit { status: status as u8, error: Some(message) },
    });
    // While the session lasts: a launcher ends all ranks as soon as one has exited with an error.
    exit.error.into_iter().for_each(console::error);
    exit.status
}

/// The backend of all ranks, from each one's own.
pub fn combine(
    backend: Box<dyn solver_core::backend::Subdomain>,
    mut hardware: Hardware,
    stop: &Arc<AtomicBool>,
) -> Result<(Box<dyn Backend>, Hardware), Failure> {
    let Some(world) = WORLD.get() else { return Ok((backend, hardware)) };
    let mut devices = world.collect(&hardware.device)?;
    devices.sort();
    let alike = devices.chunk_by(PartialEq::eq);
    let alike = alike.map(|own| format!("{} on {}", console::count(own.len(), "rank"), own[0]));
    hardware.device = alike.collect::<Vec<_>>().join("; ");
    Ok((world.backend(backend, stop.clone()), hardware))
}
