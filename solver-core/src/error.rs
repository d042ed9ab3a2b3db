//! The ways in which a run can fail.

use std::fmt;
use std::path::PathBuf;

/// A result whose error is a [`BackendError`] by default.
pub type Result<T, E = BackendError> = std::result::Result<T, E>;

/// Where a setting or a mesh came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// The file, or the command-line flag that gave the setting.
    pub file: PathBuf,
    /// The line, counted from 1, where there is one.
    pub line: Option<usize>,
}

impl Origin {
    /// A whole file.
    pub fn file(file: impl Into<PathBuf>) -> Self {
        Self { file: file.into(), line: None }
    }

    /// An error that rejects the input from this origin.
    pub fn refuse(&self, cause: impl Into<String>, remedy: impl Into<String>) -> InputError {
        InputError { origin: self.clone(), cause: cause.into(), remedy: remedy.into() }
    }

    /// A warning about input from this origin that is accepted.
    pub fn warn(&self, cause: impl Into<String>, remedy: impl Into<String>) -> Warning {
        Warning(self.refuse(cause, remedy))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

/// Input that is rejected. Origin, cause and remedy are required fields, so none is forgotten.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{origin}: {cause}\n  help: {remedy}")]
pub struct InputError {
    /// The file and line.
    pub origin: Origin,
    /// What is wrong; for a mesh, also the element and its position.
    pub cause: String,
    /// What the user can do about it.
    pub remedy: String,
}

/// Input that is accepted, but may not do what its author meant.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct Warning(InputError);

/// A device that failed, or cannot do what was asked. The text names the call or the limit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BackendError(pub String);

/// A step that blew up or could not be converged. The flow keeps its last good state.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "{cause} in step {step}, from t = {time}, near (x, y) = {}\n  help: {remedy}",
    format_point(*position, *mesh_size)
)]
pub struct Divergence {
    /// The step that failed, counted from 1.
    pub step: u64,
    /// The time at the start of that step.
    pub time: f64,
    /// The time that the last attempt was to reach.
    pub until: f64,
    /// The position (x, y) at which the divergence began.
    pub position: [f64; 2],
    /// The size of the mesh, which sets the digits in which `position` is printed.
    pub mesh_size: f64,
    /// What happened.
    pub cause: String,
    /// What the user can do about it.
    pub remedy: String,
}

/// A coordinate of a mesh of this `size`, for a message. It has six digits, and one more for each
/// power of ten by which it exceeds `size`. Round-off about 0 is dropped.
pub(crate) fn format_coordinate(x: f64, size: f64) -> String {
    if x.abs() <= 1e-10 * size {
        return "0".into();
    }
    let excess = x.abs().log10().floor() - size.log10().floor();
    let decimals = 5 + excess.clamp(0.0, 11.0) as usize;
    let rounded: f64 = format!("{x:.decimals$e}").parse().unwrap_or(x);
    if (1e-4..1e12).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

/// A point of a mesh of this `size`, for a message.
pub fn format_point(point: [f64; 2], size: f64) -> String {
    let [x, y] = point.map(|x| format_coordinate(x, size));
    format!("({x}, {y})")
}

/// Why a flow could not be set up or advanced.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum FlowError {
    /// The case does not fit the mesh.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The solution blew up.
    #[error(transparent)]
    Diverged(#[from] Divergence),
    /// The device failed.
    #[error(transparent)]
    Backend(#[from] BackendError),
    /// The step was given up on request. The flow keeps its last good state.
    #[error("the step was interrupted")]
    Interrupted,
}
