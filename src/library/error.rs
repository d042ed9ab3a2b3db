//! The library's error type.

use std::fmt;

use crate::failure::{Failure, Status};

/// A failure, with a message that names its place, cause and remedy.
#[derive(Clone, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(super) Failure);

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The case, the mesh or an argument is refused.
    Input,
    /// A step blew up. The simulation still holds the state from before that step.
    Diverged,
    /// The device is missing, or has failed.
    Device,
}

impl Error {
    /// Not a `From`, which would make the inner crates' errors a part of the public interface.
    pub(super) fn new(cause: impl Into<Failure>) -> Self {
        Self(cause.into())
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        match self.0.status {
            Status::BadInput => ErrorKind::Input,
            Status::Diverged => ErrorKind::Diverged,
            _ => ErrorKind::Device,
        }
    }
}

/// Shows the message, since `main` and `unwrap` print errors with `Debug`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
