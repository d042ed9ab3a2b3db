//! A launch as several MPI ranks, which a build either joins or refuses.

pub mod launcher;
#[cfg_attr(feature = "mpi", path = "mpi.rs")]
#[cfg_attr(not(feature = "mpi"), path = "serial.rs")]
mod session;

use std::sync::OnceLock;

pub use session::{in_session, join};
use solver_core::mesh::Mesh;
use solver_core::problem::Problem;

use crate::console;
use crate::failure::{Failure, Status};

/// With fewer, METIS may leave a rank without any.
const LEAST_ELEMENTS_OF_A_RANK: usize = 2;

/// Where this process is among the ranks.
#[derive(Clone, Copy)]
pub struct Placement {
    /// Whether it is the rank that prints and writes the files.
    pub is_root: bool,
    pub ranks: usize,
    /// Its number among the ranks on its node.
    pub on_node: usize,
    /// The ranks that share its CPUs, itself included.
    pub sharing_cpus: usize,
}

/// Set once, if there are several ranks.
static PLACEMENT: OnceLock<Placement> = OnceLock::new();

pub fn placement() -> Placement {
    *PLACEMENT.get().unwrap_or(&Placement { is_root: true, ranks: 1, on_node: 0, sharing_cpus: 1 })
}

/// Refuses several ranks for `work` that each would do whole, writing the same files.
pub fn need_one(work: &str) -> Result<(), Failure> {
    let ranks = placement().ranks;
    let cause = format!("launched as {ranks} MPI ranks, but {work} on one");
    if ranks == 1 { Ok(()) } else { Err(Failure::usage(cause, "launch one process")) }
}

/// Refuses a run that the ranks cannot share.
pub fn check(problem: &Problem, mesh: &Mesh) -> Result<(), Failure> {
    if problem.is_steady() {
        need_one("a steady state is solved")?;
    }
    let (elements, ranks) = (mesh.elements().len(), placement().ranks);
    let most = (elements / LEAST_ELEMENTS_OF_A_RANK).max(1);
    if ranks > most {
        let cause = format!("{elements} elements are too few for {ranks} MPI ranks");
        Err(mesh.origin().refuse(cause, format!("launch at most {most}")))?;
    }
    Ok(())
}

/// Prints the error of a process that is on its own, and returns its exit status.
fn exit_alone(outcome: Result<Status, Failure>) -> u8 {
    outcome.inspect_err(|failure| console::error(failure)).unwrap_or_else(|failure| failure.status)
        as u8
}
