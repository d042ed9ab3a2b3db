//! The inputs and options of a run.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use solver_io::case::Case;
use solver_io::mesh::MeshFile;

use crate::folder::{Backups, Folder};
use crate::hardware::ChooseHardware;
use crate::run::stability::Request;

/// The options of a run that are not part of its case.
#[derive(Clone)]
pub struct Options<'a> {
    pub hardware: &'a dyn ChooseHardware,
    /// The folder of the results, which need not exist yet. Empty means the current one.
    pub folder: PathBuf,
    /// Whether an earlier run's files are replaced, rather than moved to `previous-N/`.
    pub overwrite: bool,
    /// Whether the run continues from the newest checkpoint in its folder, if there is one.
    pub resume: bool,
    /// Whether the run is part of a sequence, which may be resumed after the run ends.
    pub in_sequence: bool,
    /// Whether the run draws its report. `solver report` can always do that later.
    pub writes_report: bool,
    /// What a steady run finds out beyond its verdict on stability.
    pub stability: Request,
    /// Whether each kernel is timed.
    pub profile: bool,
    /// Once this flag is set, the run completes or gives up its step, writes a checkpoint and stops.
    pub stop: Arc<AtomicBool>,
    /// When the run began: its set-up time and its wall time count from here.
    pub launched: Instant,
    /// The limit on wall-clock time. The run stops before it, as if `stop` were set.
    pub wall_time: Option<Duration>,
    /// The wall-clock time from one checkpoint to the next.
    pub checkpoint_interval: Duration,
}

impl Options<'_> {
    /// What a fresh run keeps of the earlier results.
    pub fn backups(&self) -> Backups {
        if self.overwrite { Backups::None } else { Backups::All }
    }

    /// What remains of the wall time, if that has a limit.
    pub fn time_left(&self) -> Option<Duration> {
        self.wall_time.map(|limit| limit.saturating_sub(self.launched.elapsed()))
    }
}

/// The data that all outputs of a run share.
pub struct Job<'a> {
    pub case: &'a Case,
    /// The mesh, at the case's scale.
    pub mesh: MeshFile,
    pub backend_name: &'static str,
    pub device_name: String,
    pub options: &'a Options<'a>,
    pub folder: &'a Folder,
}
