//! Error consensus: makes all ranks stop or fail together.
//!
//! A rank whose device fails cannot just exit, as its neighbours would deadlock. It records its
//! error and sends zeros as halos until the next all-gather, when a total or a field is needed.
//! There all ranks learn of the error, and later collectives fail at once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use solver_core::error::{BackendError, Result};

use crate::messages;

/// The first error that all ranks have learnt of.
pub struct Abort {
    pub rank: usize,
    pub message: String,
}

/// The errors and stop requests, local or from other ranks, that this rank knows of.
#[derive(Default)]
pub struct Consensus {
    /// The stop flag. Once it is true on one rank, the next all-gather makes it true on all.
    pub stop: OnceLock<Arc<AtomicBool>>,
    pub abort: OnceLock<Abort>,
    local_error: OnceLock<String>,
}

impl Consensus {
    /// Keeps this rank's first error for the next all-gather.
    pub fn record_error(&self, message: String) {
        self.local_error.get_or_init(|| message);
    }

    pub fn has_local_error(&self) -> bool {
        self.local_error.get().is_some()
    }

    /// Fails once the ranks have agreed to abort.
    pub fn check(&self) -> Result<()> {
        self.abort.get().map_or(Ok(()), |abort| Err(BackendError(abort.message.clone())))
    }

    /// All-gathers `numbers`, of equal length on every rank, along with the error and stop flags.
    pub fn all_gather(&self, numbers: &[f64]) -> Result<Vec<Vec<f64>>> {
        const FAILED: usize = 0;
        const STOPS: usize = 1;
        self.check()?;
        let stop = self.stop.get();
        let flags = [self.has_local_error(), stop.is_some_and(|stop| stop.load(Ordering::Relaxed))];
        let sent = [&flags.map(f64::from), numbers].concat();
        let all = messages::all_gather(&sent);
        let by_rank = || all.chunks_exact(sent.len());
        if let Some(stop) = stop.filter(|_| by_rank().any(|message| message[STOPS] != 0.0)) {
            stop.store(true, Ordering::Relaxed);
        }
        if let Some(rank) = by_rank().position(|message| message[FAILED] != 0.0) {
            let error = self.local_error.get().map_or("", String::as_str);
            let message = messages::broadcast_text(rank, error);
            self.abort.get_or_init(|| Abort { rank, message });
        }
        self.check().map(|()| by_rank().map(|message| message[flags.len()..].to_vec()).collect())
    }

    /// Returns the root's `numbers` on every rank. A rank that exits early makes this call too, so
    /// call it before any other collective that such a rank would miss.
    pub fn broadcast(&self, numbers: [f64; 2]) -> Result<[f64; 2]> {
        let of_root = &self.all_gather(&numbers)?[messages::ROOT];
        Ok([of_root[0], of_root[1]])
    }

    /// Waits for all ranks, and fails if one has failed or exited early.
    pub fn barrier(&self) -> Result<()> {
        self.broadcast([0.0; 2]).map(drop)
    }
}

/// `message`, with the rank and the node where it arose.
pub fn with_origin(message: &str) -> String {
    let node = mpi::environment::processor_name().unwrap_or_default();
    format!("rank {} on {node}: {message}", messages::rank())
}
