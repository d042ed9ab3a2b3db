//! The outline of a case, and the files that it may name.

pub mod aerofoil;
mod build;
pub mod svg;

pub use build::{build, fingerprint};
