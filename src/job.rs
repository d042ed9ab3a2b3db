//! What a run is given, and how it can end.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use solver_core::error::{BackendError, Divergence, FlowError, InputError};
use solver_core::flow::Checkpoint;
use solver_core::nodal::Nodal;
use solver_io::case::Case;
use solver_io::files::WriteError;
use solver_io::mesh::MeshFile;
use solver_io::vtu::VtuError;

/// All that a run needs but its backend.
pub struct Job {
    /// What is solved and recorded.
    pub case: Case,
    /// The mesh, at the case's scale.
    pub mesh: MeshFile,
    /// What the backend is, for the summary.
    pub hardware: Hardware,
    /// Where it begins.
    pub beginning: Beginning,
    /// Where and how it reports.
    pub options: Options,
    /// When the program started: set-up time counts from here.
    pub launched: Instant,
}

/// What a run runs on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hardware {
    /// `cpu` or `opencl`.
    pub backend: String,
    /// The device's name.
    pub device: String,
}

/// Where a run begins. Fields are at the case's own solution points.
#[derive(Clone, Debug)]
pub enum Beginning {
    /// A fresh run, from the case's initial values.
    Initial,
    /// A fresh run, from these p, u and v.
    Fields(Nodal),
    /// An earlier run is carried on, and so are its files.
    Restart(Checkpoint),
    /// This very run is carried on. What its files hold beyond the checkpoint, it writes again.
    Resume(Checkpoint),
}

/// The choices of the command line.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The folder of the results, which need not exist yet. Empty means the current one.
    pub folder: PathBuf,
    /// Whether an earlier run's files are replaced, rather than moved to `previous-N/`.
    pub overwrite: bool,
    /// Whether `--resume` may come to it after it has finished.
    pub may_be_resumed: bool,
    /// Once it is set, the run ends its step, writes a checkpoint and stops.
    pub stop: Arc<AtomicBool>,
    /// The time from the launch within which the run stops in the same way.
    pub wall_time: Option<Duration>,
    /// The time on the clock from one checkpoint to the next.
    pub checkpoint_interval: Option<Duration>,
}

/// How a run ended, if it did not fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// At the end time.
    Finished,
    /// Early, on request, with a checkpoint to resume from.
    Stopped,
}

/// Why a run failed.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// The case does not fit the mesh.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The solution blew up. Its last good state is saved.
    #[error(transparent)]
    Diverged(#[from] Divergence),
    /// The device failed.
    #[error(transparent)]
    Backend(#[from] BackendError),
    /// A result could not be written, or the command that follows a file failed.
    #[error("{0}")]
    Output(String),
}

impl From<FlowError> for RunError {
    fn from(error: FlowError) -> Self {
        match error {
            FlowError::Input(error) => error.into(),
            FlowError::Diverged(error) => error.into(),
            FlowError::Backend(error) => error.into(),
        }
    }
}

impl From<WriteError> for RunError {
    fn from(error: WriteError) -> Self {
        Self::Output(error.to_string())
    }
}

impl From<VtuError> for RunError {
    fn from(error: VtuError) -> Self {
        Self::Output(error.to_string())
    }
}
