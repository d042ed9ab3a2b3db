//! A launch as several MPI ranks, which a build either joins or refuses.

#[cfg_attr(feature = "mpi", path = "joined.rs")]
#[cfg_attr(not(feature = "mpi"), path = "refused.rs")]
mod launch;

use solver_core::problem::Stepping;
use solver_io::case::Case;
use solver_io::mesh::MeshFile;

pub use launch::{around, combine};

use super::place::place;
use super::status::Failure;

/// With fewer, METIS may leave a rank without any.
const LEAST_ELEMENTS_OF_A_RANK: usize = 2;

/// Refuses several ranks, each of which would do the whole job and write the same files.
pub fn need_one(what: &str) -> Result<(), Failure> {
    match place().ranks {
        1 => Ok(()),
        ranks => Err(Failure::usage(
            format!("launched as {ranks} MPI ranks, but {what} on one"),
            "launch one process",
        )),
    }
}

/// Refuses a run that the ranks cannot share.
pub fn check(case: &Case, mesh: &MeshFile) -> Result<(), Failure> {
    if case.problem.time.stepping == Stepping::Steady {
        need_one("a steady state is solved")?;
    }
    let (elements, ranks) = (mesh.mesh.elements().len(), place().ranks);
    let most = (elements / LEAST_ELEMENTS_OF_A_RANK).max(1);
    if ranks > most {
        let cause = format!("{elements} elements are too few for {ranks} MPI ranks");
        Err(mesh.mesh.origin().refuse(cause, format!("launch at most {most}")))?;
    }
    Ok(())
}
