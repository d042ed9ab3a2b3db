//! Runs the `solver` binary, and checks its output files against exact solutions.

mod axis;
mod boundaries;
mod cases;
mod changes;
mod commands;
mod devices;
mod failures;
mod files;
mod interruptions;
mod kills;
mod measurements;
mod motion;
mod plugins;
mod pyfr_defects;
mod pyfr_oddities;
mod restarts;
mod scalars;
mod stepping;
#[path = "../support/mod.rs"]
mod support;
mod tables;
mod tilted_stream;
mod warnings;
