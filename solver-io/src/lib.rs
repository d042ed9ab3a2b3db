//! Internal to solver: mesh, case and result files

pub mod case;
