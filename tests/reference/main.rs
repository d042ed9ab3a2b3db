//! Tests against PyFR's cases and results, in the folder that `SOLVER_REFERENCE` names.

#[path = "../support/mod.rs"]
mod support;

mod convert;
mod faults;
mod mesh_faults;
mod meshes;
mod parity;
mod release;
