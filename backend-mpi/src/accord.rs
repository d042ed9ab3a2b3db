//! How the ranks come to stop or fail together.
//!
//! A rank whose device fails cannot just leave, since its neighbours would wait for it for ever.
//! It notes its trouble and goes on trading zeros until the next meeting, at the latest when a
//! total or a field is next needed. There all ranks learn of it, and from then on none waits.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use solver_core::error::BackendError;

use crate::messages;

/// The first trouble that a meeting heard of.
pub struct Parting {
    pub rank: usize,
    pub message: String,
}

/// What this rank knows of the others' state.
#[derive(Default)]
pub struct Accord {
    /// Set in all ranks once it is set in one.
    pub stop: OnceLock<Arc<AtomicBool>>,
    pub parting: OnceLock<Parting>,
    trouble: OnceLock<String>,
}

impl Accord {
    /// Keeps `message` for the next meeting, unless there is one already.
    pub fn note_trouble(&self, message: String) {
        self.trouble.get_or_init(|| message);
    }

    pub fn in_trouble(&self) -> bool {
        self.trouble.get().is_some()
    }

    /// Fails once the ranks have parted.
    pub fn check(&self) -> Result<(), BackendError> {
        self.parting.get().map_or(Ok(()), |parting| Err(BackendError(parting.message.clone())))
    }

    /// Meets the others, and returns the equally many `numbers` of each.
    pub fn meet(&self, numbers: &[f64]) -> Result<Vec<Vec<f64>>, BackendError> {
        self.check()?;
        let stop = self.stop.get();
        let flags = [self.in_trouble(), stop.is_some_and(|stop| stop.load(Ordering::Relaxed))];
        let own = [&flags.map(f64::from), numbers].concat();
        let all = messages::gather(&own);
        let of_ranks = || all.chunks_exact(own.len());
        if let Some(stop) = stop.filter(|_| of_ranks().any(|other| other[1] != 0.0)) {
            stop.store(true, Ordering::Relaxed);
        }
        if let Some(rank) = of_ranks().position(|other| other[0] != 0.0) {
            let trouble = self.trouble.get().map_or("", String::as_str);
            let message = messages::broadcast_text(rank, trouble);
            self.parting.get_or_init(|| Parting { rank, message });
        }
        self.check().map(|()| of_ranks().map(|other| other[flags.len()..].to_vec()).collect())
    }

    /// A meeting that passes on two numbers of the leader's. Wherever a rank may have left, the
    /// others' next message is one of these, and so is its farewell.
    pub fn call_roll(&self, numbers: [f64; 2]) -> Result<[f64; 2], BackendError> {
        let leaders = &self.meet(&numbers)?[messages::LEADER];
        Ok([leaders[0], leaders[1]])
    }
}

/// `message`, with the rank and the node where it arose.
pub fn located(message: &str) -> String {
    let node = mpi::environment::processor_name().unwrap_or_default();
    format!("rank {} on {node}: {message}", messages::rank())
}
