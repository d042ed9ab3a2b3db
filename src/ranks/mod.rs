//! Handles a launch as several MPI ranks. A build without MPI refuses such a launch.

pub mod launcher;
#[cfg_attr(feature = "mpi", path = "mpi.rs")]
#[cfg_attr(not(feature = "mpi"), path = "serial.rs")]
mod session;

use std::cell::Cell;
use std::sync::OnceLock;

pub use session::{gather, in_session, join};
use solver_core::mesh::Mesh;
use solver_core::problem::Problem;

use crate::console;
use crate::failure::{Failure, Result, Status};

/// With fewer, METIS may leave a rank without any element.
const MIN_ELEMENTS_PER_RANK: usize = 2;

/// Where this process is among the ranks.
#[derive(Clone, Copy)]
pub struct Placement {
    /// Whether this is rank 0, which prints and writes the files.
    pub is_root: bool,
    pub rank: usize,
    pub ranks: usize,
    /// The index of this rank among the ranks on its node.
    pub local_rank: usize,
    /// The number of ranks on its node, itself included.
    pub on_node: usize,
    /// The number of ranks that share this rank's CPUs, itself included.
    pub sharing_cpus: usize,
}

/// Set once, if there are several ranks.
static PLACEMENT: OnceLock<Placement> = OnceLock::new();

thread_local! {
    static WORKS_ALONE: Cell<bool> = const { Cell::new(false) };
}

pub fn placement() -> Placement {
    let single =
        Placement { is_root: true, rank: 0, ranks: 1, local_rank: 0, on_node: 1, sharing_cpus: 1 };
    let actual = *PLACEMENT.get().unwrap_or(&single);
    if WORKS_ALONE.get() {
        Placement { is_root: true, rank: 0, ranks: 1, ..actual }
    } else {
        actual
    }
}

/// Makes this thread's runs those of a single process, though with this rank's share of the node.
pub fn work_alone() {
    WORKS_ALONE.set(true);
}

/// Refuses several ranks for `work` that is not parallel: each rank would write the same files.
pub fn require_single_rank(work: &str) -> Result<()> {
    let ranks = placement().ranks;
    let cause = format!("launched as {ranks} MPI ranks, but {work} on one");
    if ranks == 1 { Ok(()) } else { Err(Failure::usage(cause, "launch one process")) }
}

/// Refuses a steady problem on several ranks, and a mesh with too few elements per rank.
pub fn check(problem: &Problem, mesh: &Mesh) -> Result<()> {
    if problem.is_steady() {
        require_single_rank("a steady state is solved")?;
    }
    let (elements, ranks) = (mesh.elements().len(), placement().ranks);
    let max_ranks = (elements / MIN_ELEMENTS_PER_RANK).max(1);
    if ranks > max_ranks {
        let cause = format!("{elements} elements are too few for {ranks} MPI ranks");
        Err(mesh.origin().refuse(cause, format!("launch at most {max_ranks}")))?;
    }
    Ok(())
}

/// For a process outside an MPI session: prints any error, and returns the exit status.
fn serial_exit_status(outcome: Result<Status>) -> u8 {
    let outcome = outcome.inspect_err(|failure| console::error(failure));
    outcome.unwrap_or_else(|failure| failure.status) as u8
}
