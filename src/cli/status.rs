//! The exit statuses, and which error gives which.

use std::fmt::Display;
use std::io;
use std::path::Path;

use solver_core::error::{BackendError, FlowError, InputError};
use solver_io::files::WriteError;
use solver_io::vtu::VtuError;

use crate::job::RunError;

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

/// A command that could not do its job.
#[derive(Debug)]
pub struct Failure {
    pub status: Status,
    pub message: String,
}

impl Failure {
    /// A command line that cannot be honoured.
    pub fn usage(cause: impl Display, remedy: impl Display) -> Self {
        Self { status: Status::BadInput, message: format!("{cause}\n  help: {remedy}") }
    }

    /// A file that could not be written.
    pub fn writing(path: &Path, cause: io::Error) -> Self {
        WriteError { path: path.to_owned(), cause }.into()
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self { status: Status::BadInput, message: error.to_string() }
    }
}

impl From<BackendError> for Failure {
    fn from(error: BackendError) -> Self {
        Self { status: Status::Failed, message: error.to_string() }
    }
}

impl From<FlowError> for Failure {
    fn from(error: FlowError) -> Self {
        RunError::from(error).into()
    }
}

impl From<RunError> for Failure {
    fn from(error: RunError) -> Self {
        let status = match error {
            RunError::Input(_) => Status::BadInput,
            RunError::Diverged(_) => Status::Diverged,
            RunError::Backend(_) | RunError::Output(_) => Status::Failed,
        };
        Self { status, message: error.to_string() }
    }
}

impl From<WriteError> for Failure {
    fn from(error: WriteError) -> Self {
        Self { status: Status::Failed, message: error.to_string() }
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
