//! Runs that follow one another, each in a folder of its own and all within one `--wall-time`.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use solver_io::case::Case;

use super::run::Flags;
use super::status::{Failure, Status};
use super::{console, signals};
use crate::output::checkpoints;

pub struct Series {
    pub flags: Flags,
    root: PathBuf,
    wall_time: Option<Duration>,
    launched: Instant,
    /// Whether this process has begun a run. It must, or resuming would never get further.
    has_begun: bool,
}

impl Series {
    pub fn new(mut flags: Flags, launched: Instant) -> Self {
        let (root, wall_time) = (flags.output.take().unwrap_or_default(), flags.batch.wall_time);
        flags.batch.is_of_series = true;
        Self { flags, root, wall_time, launched, has_begun: false }
    }

    pub fn folder(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Runs `case` in the folder `name`, unless it is time to stop.
    pub fn run(&mut self, name: &str, mesh: &Path, case: Case) -> Result<Status, Failure> {
        let left = self.wall_time.map(|own| own.saturating_sub(self.launched.elapsed()));
        let is_late = self.has_begun && left == Some(Duration::ZERO);
        if is_late || signals::stop_flag().load(Ordering::Relaxed) {
            console::note(format_args!("stopped before {name}; --resume carries on from there"));
            return Ok(Status::Stopped);
        }
        let folder = self.folder(name);
        self.has_begun |= !self.flags.batch.resume || checkpoints(&folder).is_empty();
        (self.flags.output, self.flags.batch.wall_time) = (Some(folder), left);
        self.flags.launch(mesh, case, None, Instant::now())
    }
}
