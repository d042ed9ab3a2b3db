//! The threads on which a calling program's work runs.
//!
//! A fork copies rayon's global pool without its threads, so work that waited for them would hang.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};
use solver_core::error::BackendError;

use crate::failure::Result;

/// The process that first asked for threads.
static FIRST_USER: LazyLock<u32> = LazyLock::new(std::process::id);

/// The process's global pool, or one of its own.
pub struct Pool(Option<ThreadPool>);

impl Pool {
    /// A pool of this many `threads`, or else of one for each CPU.
    pub fn new(threads: Option<usize>) -> Result<Self> {
        if !Self::is_forked() && threads.is_none() {
            return Ok(Self(None));
        }
        let own = ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build();
        Ok(Self(Some(
            own.map_err(|error| BackendError(format!("threads could not start: {error}")))?,
        )))
    }

    /// Whether this process is a copy of one that had used the solver.
    pub fn is_forked() -> bool {
        *FIRST_USER != std::process::id()
    }

    /// Does `work`, whose parallel parts run on the pool.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.0 {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}
