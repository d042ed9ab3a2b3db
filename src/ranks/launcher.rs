//! What the environment says about the launcher that started this process.

use crate::failure::{Failure, Result};

/// The number of ranks, from Open MPI, and from MPICH and Slurm's PMI-2.
const SIZES: [&str; 2] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"];

/// The rank, from launchers that may give no size: any with PMIx, MPICH's with a port, and Cray's.
const RANKS: [&str; 4] = [PMIX_RANK, "PMI_RANK", "PMI_ID", "PALS_RANKID"];
const PMIX_RANK: &str = "PMIX_RANK";

/// Only `srun` sets this. A plain command in a job script has SLURM_NTASKS, however many it runs.
const SLURM_TASKS: &str = "SLURM_STEP_NUM_TASKS";

/// How a process was launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launch {
    /// As the only one.
    Single,
    /// As one of this many MPI ranks, as this variable says.
    Several(usize, &'static str),
    /// As the MPI rank that this variable gives. Only MPI knows how many there are.
    Rank(usize, &'static str),
}

/// The variables to remove from the environment of a command that a run starts, as that is no rank.
pub fn variables() -> impl Iterator<Item = &'static str> {
    SIZES.into_iter().chain(RANKS).chain([SLURM_TASKS])
}

impl Launch {
    /// Refuses several tasks of Slurm that MPI cannot join: each would be a run of its own.
    pub fn of_this_process() -> Result<Self> {
        Self::from_variables(|name| std::env::var(name).ok()?.parse().ok(), std::process::id())
    }

    fn from_variables(number: impl Fn(&str) -> Option<usize>, process: u32) -> Result<Self> {
        let read = |name| Some((number(name)?, name));
        let under_pmix = number(PMIX_RANK).map(|_| SLURM_TASKS);
        if let Some((ranks, name)) = SIZES.into_iter().chain(under_pmix).find_map(read) {
            return Ok(if ranks > 1 { Self::Several(ranks, name) } else { Self::Single });
        }
        if let Some((rank, name)) = RANKS.into_iter().find_map(read) {
            return Ok(Self::Rank(rank, name));
        }
        // In `srun --ntasks=N --pty bash`, only the first task has the terminal.
        let is_typed_in = number("SLURM_PTY_PORT").is_some()
            && number("SLURM_PROCID") == Some(0)
            && number("SLURM_TASK_PID") != Some(process as usize);
        let Some(tasks) = number(SLURM_TASKS).filter(|&tasks| tasks > 1 && !is_typed_in) else {
            return Ok(Self::Single);
        };
        let build = if cfg!(feature = "mpi") { "" } else { "build with `--features mpi` and " };
        Err(Failure::usage(
            format!(
                "srun launched {tasks} tasks without an MPI plugin, so they cannot form one run"
            ),
            format!(
                "{build}give srun `--mpi=pmix` or `--mpi=pmi2`, or use `--ntasks=1`; if each task \
                 has work of its own, start it with `env -u {SLURM_TASKS} solver`"
            ),
        ))
    }

    /// Refuses the launch unless this process is the `rank` of `ranks` that it says.
    pub fn check(self, [rank, ranks]: [usize; 2], cause: &str, remedy: &str) -> Result<()> {
        let launched = match self {
            Self::Several(count, name) if count != ranks => format!("{count} MPI ranks ({name})"),
            Self::Rank(given, name) if given != rank => format!("MPI rank {given} ({name})"),
            _ => return Ok(()),
        };
        Err(Failure::usage(format!("launched as {launched}, but {cause}"), remedy))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(variables: &[(&str, usize)]) -> Result<Launch, String> {
        let number = |name: &str| Some(variables.iter().find(|(known, _)| *known == name)?.1);
        Launch::from_variables(number, 77).map_err(|failure| failure.message)
    }

    #[test]
    fn any_variable_of_a_launcher_starts_mpi() {
        for name in RANKS {
            assert_eq!(launch(&[(name, 1)]), Ok(Launch::Rank(1, name)));
        }
        let tasks = (SLURM_TASKS, 2);
        assert_eq!(launch(&[(PMIX_RANK, 0), tasks]), Ok(Launch::Several(2, SLURM_TASKS)));
        // Within a job, mpirun starts one helper on each node through srun.
        assert_eq!(
            launch(&[(SIZES[0], 8), (PMIX_RANK, 0), tasks]),
            Ok(Launch::Several(8, SIZES[0]))
        );
        assert_eq!(launch(&[("PMI_ID", 5), tasks]), Ok(Launch::Rank(5, "PMI_ID")));
    }

    #[test]
    fn several_tasks_without_a_plugin_are_refused_and_one_process_in_a_job_is_not() {
        assert!(launch(&[(SLURM_TASKS, 2)]).unwrap_err().contains("--mpi=pmix"));
        assert_eq!(launch(&[("SLURM_NTASKS", 4)]), Ok(Launch::Single));
        assert_eq!(launch(&[("SLURM_NTASKS", 4), (SLURM_TASKS, 1)]), Ok(Launch::Single));
        let on_terminal = |task, shell| {
            let terminal = [(SLURM_TASKS, 4), ("SLURM_PTY_PORT", 1)];
            launch(&[terminal, [("SLURM_PROCID", task), ("SLURM_TASK_PID", shell)]].concat())
                .is_ok()
        };
        assert_eq!(
            [on_terminal(0, 70), on_terminal(0, 77), on_terminal(1, 70)],
            [true, false, false]
        );
    }
}
