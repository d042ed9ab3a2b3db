//! Runs the `solver` binary, and checks its output files against exact solutions.

mod boundaries;
mod cases;
mod changes;
mod commands;
mod failures;
mod files;
mod interruptions;
mod kills;
mod measurements;
mod plugins;
mod pyfr_defects;
mod pyfr_oddities;
mod restarts;
mod stepping;
#[path = "../support/mod.rs"]
mod support;
mod tilted_stream;
mod warnings;
