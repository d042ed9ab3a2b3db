//! Refuses a problem that the host has no memory for. The system would kill the run without a word.

use super::local::LocalFlow;
use crate::error::InputError;
use crate::problem::{LinearSolver, Problem};

impl LocalFlow {
    /// The bytes of the fields, the factors and a steady solve.
    pub fn bytes(&self) -> u64 {
        self.device.backend.memory().fields + self.factor_bytes() + self.host_bytes()
    }

    fn factor_bytes(&self) -> u64 {
        self.driver.factors().map_or(0, |(_, bytes)| bytes)
    }

    /// Counts only what the run is sure to need. Most of it is allocated, but not yet touched.
    pub fn check_memory(&self, problem: &Problem) -> Result<(), InputError> {
        let (memory, factors) = (self.device.backend.memory(), self.factor_bytes());
        // The host builds the factors, and the backend takes a copy.
        let needed = memory.needed_on_host(factors, factors + self.host_bytes());
        let shortage = match memory.host {
            Some(free) if needed > free => format!("only {} are free for this process", size(free)),
            // A limit on the address space shows only in a trial.
            _ if !can_allocate(self.host_bytes()) => "the system refuses that".into(),
            _ => return Ok(()),
        };
        let other_way = match self.driver.factors() {
            _ if problem.is_steady() => {
                "give `end` in place of `steady` and run until the flow has settled"
            }
            Some((LinearSolver::Direct, _)) => "use `--set inner.solver=iterative`",
            Some(_) => "use `--inner pseudo-time`",
            None => "run on more nodes",
        };
        Err(problem.origin.refuse(
            format!("the case needs at least {} of memory, but {shortage}", size(needed)),
            format!("ask for more memory, use a coarser mesh or a lower order, or {other_way}"),
        ))
    }
}

fn can_allocate(bytes: u64) -> bool {
    std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes as usize).is_ok()
}

fn size(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}
