//! Internal to solver: mesh, case and result files

pub mod case;
pub mod curve;
pub mod fields;
pub mod files;
mod h5;
pub mod mesh;
pub mod outline;
pub mod snapshot;
mod spline;
pub mod table;
pub mod vtu;

type Result<T, E = solver_core::error::InputError> = std::result::Result<T, E>;
