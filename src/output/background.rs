//! Writes files on a second thread, while the run goes on.

use std::panic::resume_unwind;
use std::thread::{self, JoinHandle};

use crate::failure::{Failure, Result, Status};

/// Runs tasks one after another. A task starts only once the one before it has succeeded, so files
/// appear in their order, and only one task's data wait in memory.
pub struct Background {
    /// If false, each task runs at once on the caller's thread.
    is_enabled: bool,
    running: Option<JoinHandle<Result<()>>>,
}

impl Background {
    pub fn new(is_enabled: bool) -> Self {
        Self { is_enabled, running: None }
    }

    pub fn start(&mut self, task: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
        if !self.is_enabled {
            return task();
        }
        self.wait()?;
        self.running = Some(thread::Builder::new().spawn(task).map_err(|error| {
            Failure::new(
                Status::Failed,
                format!("a thread to write files could not start: {error}"),
            )
        })?);
        Ok(())
    }

    /// Waits for the last task, and returns its failure unless an earlier call has.
    pub fn wait(&mut self) -> Result<()> {
        let join = |task: JoinHandle<_>| task.join().unwrap_or_else(|panic| resume_unwind(panic));
        self.running.take().map_or(Ok(()), join)
    }

    /// The same, but only if that task has ended.
    pub fn check(&mut self) -> Result<()> {
        if self.running.as_ref().is_some_and(JoinHandle::is_finished) {
            self.wait()
        } else {
            Ok(())
        }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        // A run that panics still completes the file in hand.
        let _ = self.running.take().map(JoinHandle::join);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    #[test]
    fn the_caller_goes_on_and_tasks_keep_their_order() {
        let (mut background, (release, gate), (log, logged)) =
            (Background::new(true), channel(), channel());
        let (first, failed) = (log.clone(), |error| Failure::new(Status::Failed, error));
        background.start(move || first.send(gate.recv().unwrap()).map_err(failed)).unwrap();
        background.check().unwrap();
        release.send(1).unwrap();
        background.start(move || log.send(2).map_err(failed)).unwrap();
        drop(background);
        assert_eq!(Vec::from_iter(logged.try_iter()), [1, 2]);
    }

    #[test]
    fn no_task_follows_one_that_failed() {
        let mut background = Background::new(true);
        background.start(|| Err(Failure::new(Status::Failed, "disk full"))).unwrap();
        assert_eq!(background.start(|| panic!("it ran")).unwrap_err().message, "disk full");
        background.wait().unwrap();
    }
}
