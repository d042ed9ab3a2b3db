//! The command line, through the binary.

#[path = "../support/mod.rs"]
mod support;

mod commands;
mod export;
mod hardware;
mod pyfr;
mod short;
mod teardown;
