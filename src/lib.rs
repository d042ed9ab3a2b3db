//! solver

mod output;
pub mod run;
