//! The ways in which a command can fail, and the exit statuses.

use std::fmt::Display;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use solver_core::error::{BackendError, FlowError, InputError};
use solver_io::files::WriteError;
use solver_io::vtu::VtuError;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// How the process ends. Job scripts rely on these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    /// All went well.
    Finished = 0,
    /// A comparison found a difference.
    Different = 1,
    /// The input is refused.
    BadInput = 2,
    /// A solve blew up or did not converge.
    Diverged = 3,
    /// A device or a file failed.
    Failed = 4,
    /// `EX_TEMPFAIL` of `sysexits.h`: try again.
    Stopped = 75,
}

/// The error of a command or a library call: an exit status and a message.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// The kind of failure.
    pub status: Status,
    /// Its place, cause and remedy.
    pub message: String,
}

impl Failure {
    pub(crate) fn new(status: Status, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }

    pub(crate) fn with_help(status: Status, cause: impl Display, remedy: impl Display) -> Self {
        Self::new(status, format!("{cause}\n  help: {remedy}"))
    }

    /// A mistake on the command line, or in the arguments of a call.
    pub fn usage(cause: impl Display, remedy: impl Display) -> Self {
        Self::with_help(Status::BadInput, cause, remedy)
    }
}

/// For `map_err`: turns an I/O error into the failure to write `path`.
pub fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |cause| WriteError { path: path.to_owned(), cause }.into()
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
            FlowError::Interrupted => Self::new(Status::Stopped, error),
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
