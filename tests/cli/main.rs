//! The command line, through the binary.

#[path = "../support/mod.rs"]
mod support;

mod commands;
mod export;
mod hardware;
mod memory;
mod meshes;
mod plot;
mod pyfr;
mod report;
mod report_sections;
mod sample;
mod short_run;
mod study;
mod teardown;
