//! Runs that follow one another, each in a folder of its own and all within one wall time.

use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use solver_io::case::Case;

use super::{Beginning, Neighbour, run, run_case};
use crate::console;
use crate::failure::{Result, Status};
use crate::job::Options;
use crate::library::Simulation;
use crate::output::checkpoints;

pub struct Sequence<'a> {
    pub options: Options<'a>,
    /// Whether this process has started a run that had no checkpoint. While this is false, the
    /// next run starts even with no wall time left, so that each `--resume` makes progress.
    started_new_run: bool,
}

impl<'a> Sequence<'a> {
    pub fn new(options: Options<'a>) -> Self {
        Self { options: Options { in_sequence: true, ..options }, started_new_run: false }
    }

    /// Calls [`run`] in the subfolder `name`, unless a signal arrived or the wall time is used up.
    pub fn run<T>(
        &mut self,
        name: &str,
        mesh: &Path,
        case: &Case,
        beginning: Beginning,
        extract: impl FnOnce(&mut Simulation) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(options) = self.options_for(name) else { return Ok(None) };
        run(mesh, case, beginning, &options, extract)
    }

    /// The same for [`run_case`].
    pub fn run_case(
        &mut self,
        name: &str,
        mesh: Option<&Path>,
        case: &Case,
        neighbour: Option<Neighbour>,
    ) -> Result<Status> {
        self.options_for(name)
            .map_or(Ok(Status::Stopped), |options| run_case(mesh, case, neighbour, options))
    }

    fn options_for(&mut self, name: &str) -> Option<Options<'a>> {
        let Options { folder, resume, stop, .. } = &self.options;
        let wall_time = self.options.time_left();
        if self.started_new_run && wall_time == Some(Duration::ZERO) || stop.load(Ordering::Relaxed)
        {
            console::note(format!("stopped before {name}; --resume continues from there"));
            return None;
        }
        let (folder, launched) = (folder.join(name), Instant::now());
        self.started_new_run |= !resume || checkpoints(&folder).is_empty();
        Some(Options { folder, wall_time, launched, ..self.options.clone() })
    }
}
