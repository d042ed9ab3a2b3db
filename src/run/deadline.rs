//! The observer that stops a run on a signal, or before the next step would exceed the wall time.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use solver_core::flow::StepReport;

use crate::failure::Result;
use crate::job::Options;
use crate::library::{Observer, Simulation};

pub struct Deadline<'a> {
    pub options: &'a Options<'a>,
    pub step_began: Instant,
    /// The duration of the last step, with its outputs. While `None`, the wall time is not checked.
    pub last_step: Option<Duration>,
}

impl Observer for Deadline<'_> {
    fn wants_stop(&self) -> bool {
        let Options { stop, launched, wall_time, .. } = self.options;
        let is_late = |(limit, step)| launched.elapsed() + step >= limit;
        stop.load(Ordering::Relaxed) || wall_time.zip(self.last_step).is_some_and(is_late)
    }

    fn after_step(&mut self, _: &mut Simulation, _: &StepReport) -> Result<()> {
        (self.last_step, self.step_began) = (Some(self.step_began.elapsed()), Instant::now());
        Ok(())
    }
}
