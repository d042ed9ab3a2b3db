//! How a call fails.

use std::fmt;

use crate::failure::{Failure, Status};

/// A failure, with a message that names its place, cause and remedy.
#[derive(Clone, thiserror::Error)]
#[error("{0}")]
pub struct Error(Failure);

/// What has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The case, the mesh or an argument is refused.
    Input,
    /// A step blew up. The simulation still holds the state before it.
    Diverged,
    /// The device is missing, or has failed.
    Device,
}

impl Error {
    /// No `From`, as that would make the inner crates' errors a part of the interface.
    pub(super) fn new(cause: impl Into<Failure>) -> Self {
        Self(cause.into())
    }

    /// What has failed.
    pub fn kind(&self) -> ErrorKind {
        match self.0.status {
            Status::BadInput => ErrorKind::Input,
            Status::Diverged => ErrorKind::Diverged,
            _ => ErrorKind::Device,
        }
    }
}

/// The message, since this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
