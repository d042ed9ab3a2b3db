//! What a run is given.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use solver_io::case::Case;
use solver_io::mesh::MeshFile;

use crate::hardware::ChooseHardware;

/// How a run is carried out, apart from what it solves.
#[derive(Clone)]
pub struct Options<'a> {
    pub hardware: &'a dyn ChooseHardware,
    /// The folder of the results, which need not exist yet. Empty means the current one.
    pub folder: PathBuf,
    /// Whether an earlier run's files are replaced, rather than moved to `previous-N/`.
    pub overwrite: bool,
    /// Whether the run carries on from the newest checkpoint in its folder, if there is one.
    pub resume: bool,
    /// Whether it is one of a [`super::Sequence`], which may be resumed after this run has finished.
    pub in_sequence: bool,
    /// Whether each kernel is timed.
    pub profile: bool,
    /// Once this is set, the run ends its step, writes a checkpoint and stops.
    pub stop: Arc<AtomicBool>,
    /// When the run began: its set-up time and its wall time count from here.
    pub launched: Instant,
    /// The time within which the run stops as if `stop` were set.
    pub wall_time: Option<Duration>,
    /// The time on the clock from one checkpoint to the next.
    pub checkpoint_interval: Duration,
}

/// A run's inputs, as its outputs describe them.
pub struct Job<'a> {
    pub case: &'a Case,
    /// The mesh, at the case's scale.
    pub mesh: MeshFile,
    /// The names of the backend and of its devices.
    pub backend: &'static str,
    pub device: String,
    pub options: &'a Options<'a>,
}
