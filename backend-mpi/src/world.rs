//! The ranks of one MPI job, from initialisation to an agreed exit status.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use mpi::Threading;
use mpi::environment::Universe;
use mpi::traits::{Communicator, CommunicatorCollectives};
use solver_core::backend::{Backend, Subdomain};
use solver_core::error::Result;

use crate::consensus::{Consensus, with_origin};
use crate::engine::Engine;
use crate::messages::{self, ROOT};

/// A process's rank in the job and on its node.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// The rank in `MPI_COMM_WORLD`. Rank 0 is the root.
    pub rank: usize,
    /// The number of ranks.
    pub ranks: usize,
    /// The node-local rank.
    pub local_rank: usize,
    /// The number of ranks on this node.
    pub on_node: usize,
    /// The number of ranks on this node with this rank's CPU affinity, this rank included.
    pub sharing_cpus: usize,
}

/// How a process ends.
#[derive(Clone, Debug)]
pub struct Exit {
    /// The exit status.
    pub status: u8,
    /// What went wrong, if anything.
    pub error: Option<String>,
}

/// This rank's handle on the MPI job. Only one thread at a time may use it or its backend.
#[derive(Clone)]
pub struct World {
    /// This process's rank in the job and on its node.
    pub placement: Placement,
    consensus: Arc<Consensus>,
}

impl World {
    /// Gathers each rank's `text`, unless empty, on the root. Other ranks get an empty list.
    pub fn gather_text(&self, text: &str) -> Result<Vec<String>> {
        self.consensus.barrier()?;
        let mut lists = vec![&[][..]; self.placement.ranks];
        lists[ROOT] = text.as_bytes();
        let texts = messages::all_to_all(&lists).into_iter().filter(|text| !text.is_empty());
        Ok(texts.map(|text| String::from_utf8_lossy(&text).into_owned()).collect())
    }

    /// The backend of all ranks, in which `local` works on this rank's subdomain. Once `stop` is
    /// set on any rank, the next all-gather sets it on all.
    pub fn backend(&self, local: Box<dyn Subdomain>, stop: Arc<AtomicBool>) -> Box<dyn Backend> {
        self.consensus.stop.get_or_init(|| stop);
        Box::new(Engine::new(local, self.consensus.clone()))
    }
}

/// Keeps MPI initialised. Dropping it finalises MPI, or on a panic aborts all ranks.
pub struct Session {
    /// This rank's handle on the job.
    pub world: World,
    universe: Universe,
}

impl Session {
    /// Starts MPI.
    ///
    /// # Panics
    /// If MPI has been started before.
    pub fn start() -> Self {
        let (universe, _) =
            mpi::initialize_with_threading(Threading::Serialized).expect("MPI starts once");
        let node = universe.world().split_shared(0);
        let (cpus, mut all) = (allowed_cpus(), vec![0; node.size() as usize]);
        node.all_gather_into(&cpus, &mut all[..]);
        let placement = Placement {
            rank: messages::rank(),
            ranks: messages::ranks(),
            local_rank: node.rank() as usize,
            on_node: all.len(),
            sharing_cpus: all.into_iter().filter(|&other| other == cpus).count(),
        };
        Self { world: World { placement, consensus: Arc::default() }, universe }
    }

    /// Takes each rank's `local` exit, however far the rank got, and returns one exit for all: that
    /// of the rank that failed first, or else the root's.
    pub fn agree_on_exit(&self, local: Exit) -> Exit {
        let World { placement, consensus } = &self.world;
        let agreed = consensus.abort.get().map(|abort| &abort.message);
        let with_rank = |error: String| match placement.rank == ROOT || agreed == Some(&error) {
            true => error,
            false => with_origin(&error),
        };
        let error = local.error.map(with_rank);
        consensus.record_error(
            error.clone().unwrap_or_else(|| with_origin("it ended before the others")),
        );
        let _aborted = consensus.barrier();

        let statuses = messages::all_gather(&[local.status]);
        let has_error = messages::all_gather(&[u8::from(error.is_some())]);
        let first = consensus.abort.get().map(|abort| abort.rank);
        let failed = first.into_iter().chain(0..placement.ranks).find(|&rank| has_error[rank] != 0);
        Exit {
            status: statuses[failed.unwrap_or(ROOT)],
            error: failed.map(|rank| messages::broadcast_text(rank, &error.unwrap_or_default())),
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // 101 is the exit status of a Rust program that panics.
        if std::thread::panicking() {
            self.universe.world().abort(101);
        }
    }
}

/// A hash of the CPUs on which this process may run, or a constant where the system does not say.
fn allowed_cpus() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mut hasher = DefaultHasher::new();
    status.lines().find(|line| line.starts_with("Cpus_allowed_list")).hash(&mut hasher);
    hasher.finish()
}
