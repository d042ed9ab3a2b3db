//! The signs that an MPI launcher started this process.

/// The variables that give the number of ranks: Open MPI's, and that of MPICH and Slurm's PMI-2.
/// SLURM_NTASKS is no sign: a serial job inside an allocation has it too.
const SIZES: [&str; 2] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"];

/// Under `srun --mpi=pmix`, only Slurm's own variable gives that number.
const PMIX: &str = "PMIX_RANK";

/// What must not pass to a command that a run starts, which is no rank itself.
pub const VARIABLES: [&str; 3] = [SIZES[0], SIZES[1], PMIX];

/// The number of ranks and the variable that says so, if there are several.
pub fn several_ranks() -> Option<(usize, &'static str)> {
    let of_slurm = std::env::var_os(PMIX).map(|_| "SLURM_STEP_NUM_TASKS");
    let ranks = |name| Some((std::env::var(name).ok()?.parse().ok()?, name));
    SIZES.into_iter().chain(of_slurm).find_map(ranks).filter(|&(ranks, _)| ranks > 1)
}
