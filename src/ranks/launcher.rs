//! The environment variables that show that an MPI launcher started this process.

// SLURM_NTASKS would not work: a serial job inside an allocation has that variable too.
const OPEN_MPI_SIZE: &str = "OMPI_COMM_WORLD_SIZE";
/// Set by MPICH and by Slurm's PMI-2.
const PMI_SIZE: &str = "PMI_SIZE";
/// Set by `srun --mpi=pmix`, under which only `SLURM_STEP_NUM_TASKS` gives the number of ranks.
const PMIX_RANK: &str = "PMIX_RANK";

/// Removed from the environment of a command that a run starts, as that command is not a rank.
pub const VARIABLES: [&str; 3] = [OPEN_MPI_SIZE, PMI_SIZE, PMIX_RANK];

/// The number of ranks and the variable that gives it, if there are several ranks.
pub fn several_ranks() -> Option<(usize, &'static str)> {
    let slurm_size = std::env::var_os(PMIX_RANK).map(|_| "SLURM_STEP_NUM_TASKS");
    let read = |name| Some((std::env::var(name).ok()?.parse().ok()?, name));
    let found = [OPEN_MPI_SIZE, PMI_SIZE].into_iter().chain(slurm_size).find_map(read);
    found.filter(|&(ranks, _)| ranks > 1)
}
