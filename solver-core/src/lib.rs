//! Internal to `solver`: meshes, reference elements, the discrete equations and their solvers.
//!
//! The core knows no backend and no file format. `docs/architecture.md` is the map.

pub mod backend;
pub mod curve;
pub mod device;
mod discretisation;
pub mod element;
pub mod equations;
pub mod error;
pub mod expression;
pub mod flow;
mod implicit;
mod kernel;
pub mod linear;
pub mod mesh;
mod newton;
pub mod nodal;
pub mod observe;
mod physics;
pub mod problem;
pub mod profile;
pub mod range;
pub mod real;
pub mod stability;
mod state;
#[cfg(test)]
mod tests;
mod time;
pub mod variables;
pub mod vector;
