//! The ranks of one launch, from their start to their common exit.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use mpi::Threading;
use mpi::environment::Universe;
use mpi::traits::{Communicator, CommunicatorCollectives};
use solver_core::backend::Backend;
use solver_core::error::BackendError;

use crate::accord::{Accord, located};
use crate::engine::Engine;
use crate::messages::{self, LEADER};

/// Where a rank is among the others.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// Its number. Rank 0 leads.
    pub rank: usize,
    /// How many there are.
    pub ranks: usize,
    /// Its number among those on its node.
    pub on_node: usize,
    /// How many of those, itself included, may run on just the same CPUs.
    pub sharing_cpus: usize,
}

/// How a process ends.
#[derive(Clone, Debug)]
pub struct Exit {
    /// Its status.
    pub status: u8,
    /// What went wrong, if anything.
    pub error: Option<String>,
}

/// All ranks, as one of them sees them. Only one thread at a time may use it and its backend.
#[derive(Clone)]
pub struct World {
    /// This rank.
    pub place: Place,
    accord: Arc<Accord>,
}

impl World {
    /// Each rank's `text`, for the leader; the others get none.
    pub fn collect(&self, text: &str) -> Result<Vec<String>, BackendError> {
        self.accord.call_roll([0.0; 2])?;
        let mut lists = vec![&[][..]; self.place.ranks];
        lists[LEADER] = text.as_bytes();
        let texts = messages::swap(&lists).into_iter().filter(|text| !text.is_empty());
        Ok(texts.map(|text| String::from_utf8_lossy(&text).into_owned()).collect())
    }

    /// The backend of all ranks, in which `own` works on this one's share. Once `stop` is set in
    /// any rank, it is soon set in all.
    pub fn backend(&self, own: Box<dyn Backend>, stop: Arc<AtomicBool>) -> Box<dyn Backend> {
        self.accord.stop.get_or_init(|| stop);
        Box::new(Engine::new(own, self.accord.clone()))
    }
}

/// MPI, for as long as it runs. Dropping it waits for all ranks, or on a panic ends them.
pub struct Session {
    /// The ranks.
    pub world: World,
    universe: Universe,
}

impl Session {
    /// Starts MPI.
    ///
    /// # Panics
    /// If it has been started before.
    pub fn start() -> Self {
        let (universe, _) =
            mpi::initialize_with_threading(Threading::Serialized).expect("MPI starts once");
        let node = universe.world().split_shared(0);
        let (own, mut all) = (allowed_cpus(), vec![0; node.size() as usize]);
        node.all_gather_into(&own, &mut all[..]);
        let place = Place {
            rank: messages::rank(),
            ranks: messages::ranks(),
            on_node: node.rank() as usize,
            sharing_cpus: all.into_iter().filter(|&other| other == own).count(),
        };
        Self { world: World { place, accord: Arc::default() }, universe }
    }

    /// Takes each rank's `own` exit, wherever it got to, and gives all the same: that of the rank
    /// that failed first, or else the leader's.
    pub fn conclude(&self, own: Exit) -> Exit {
        let World { place, accord } = &self.world;
        let heard = accord.parting.get().map(|parting| &parting.message);
        let as_told = |error: String| match place.rank == LEADER || heard == Some(&error) {
            true => error,
            false => located(&error),
        };
        let error = own.error.map(as_told);
        accord.note_trouble(error.clone().unwrap_or_else(|| located("it ended before the others")));
        let _parted = accord.call_roll([0.0; 2]);

        let exits = messages::gather(&[own.status, u8::from(error.is_some())]);
        let first = accord.parting.get().map(|parting| parting.rank);
        let failed = first.into_iter().chain(0..place.ranks).find(|rank| exits[2 * rank + 1] != 0);
        Exit {
            status: exits[2 * failed.unwrap_or(LEADER)],
            error: failed.map(|rank| messages::broadcast_text(rank, &error.unwrap_or_default())),
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // With the status of any Rust program that panics.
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
