//! Internal to `solver`: meshes, reference elements, physics and time stepping.
//!
//! The core knows no backend and no file format. `docs/architecture.md` is the map.

pub mod backend;
mod discretisation;
pub mod element;
pub mod error;
pub mod expression;
pub mod flow;
mod kernel;
mod linearisation;
pub mod mesh;
pub mod nodal;
pub mod observe;
mod physics;
pub mod problem;
pub mod profile;
pub mod real;
mod state;
mod stepping;
pub mod variables;
pub mod vector;
