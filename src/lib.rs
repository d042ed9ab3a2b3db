//! solver

pub mod run;
