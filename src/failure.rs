//! The ways in which a command can fail, and the exit statuses.

use std::fmt::Display;
use std::io;
use std::path::Path;

use solver_core::error::{BackendError, FlowError, InputError};
use solver_io::files::WriteError;
use solver_io::vtu::VtuError;

/// How the process ends. Job scripts rely on these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Finished = 0,
    Different = 1,
    BadInput = 2,
    Diverged = 3,
    Failed = 4,
    /// `EX_TEMPFAIL` of `sysexits.h`: try again.
    Stopped = 75,
}

/// A command or a call that could not do its job.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub status: Status,
    pub message: String,
}

impl Failure {
    pub fn new(status: Status, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }

    /// A command line that cannot be honoured.
    pub fn usage(cause: impl Display, remedy: impl Display) -> Self {
        Self::new(Status::BadInput, format_args!("{cause}\n  help: {remedy}"))
    }

    /// A file that could not be written.
    pub fn writing(path: &Path, cause: io::Error) -> Self {
        WriteError { path: path.to_owned(), cause }.into()
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self::new(Status::BadInput, error)
    }
}

impl From<BackendError> for Failure {
    fn from(error: BackendError) -> Self {
        Self::new(Status::Failed, error)
    }
}

impl From<FlowError> for Failure {
    fn from(error: FlowError) -> Self {
        match error {
            FlowError::Input(error) => error.into(),
            FlowError::Diverged(error) => Self::new(Status::Diverged, error),
            FlowError::Backend(error) => error.into(),
        }
    }
}

impl From<WriteError> for Failure {
    fn from(error: WriteError) -> Self {
        Self::new(Status::Failed, error)
    }
}

impl From<VtuError> for Failure {
    fn from(error: VtuError) -> Self {
        match error {
            VtuError::Input(error) => error.into(),
            VtuError::Write(error) => error.into(),
        }
    }
}
