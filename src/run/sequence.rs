//! Runs that follow one another, each in a folder of its own and all within one wall time.

use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use solver_io::case::Case;

use super::{Beginning, Options, run};
use crate::console;
use crate::failure::Failure;
use crate::library::Simulation;
use crate::output::checkpoints;

pub struct Sequence<'a> {
    pub options: Options<'a>,
    /// Whether this process has begun a run. It must, or resuming would never get further.
    has_begun: bool,
}

impl<'a> Sequence<'a> {
    pub fn new(options: Options<'a>) -> Self {
        Self { options: Options { in_sequence: true, ..options }, has_begun: false }
    }

    /// [`run`] in the folder `name`, unless it is time to stop.
    pub fn run<T>(
        &mut self,
        name: &str,
        mesh: &Path,
        case: &Case,
        beginning: Beginning,
        result: impl FnOnce(&mut Simulation) -> Result<T, Failure>,
    ) -> Result<Option<T>, Failure> {
        let whole = &self.options;
        let wall_time = whole.wall_time.map(|limit| limit.saturating_sub(whole.launched.elapsed()));
        if self.has_begun && wall_time == Some(Duration::ZERO) || whole.stop.load(Ordering::Relaxed)
        {
            console::note(format_args!("stopped before {name}; --resume carries on from there"));
            return Ok(None);
        }
        let (folder, launched) = (whole.folder.join(name), Instant::now());
        self.has_begun |= !whole.resume || checkpoints(&folder).is_empty();
        run(
            mesh,
            case,
            beginning,
            &Options { folder, wall_time, launched, ..whole.clone() },
            result,
        )
    }
}
