//! What a run records, through the binary, against flows that are known exactly.

mod cases;
mod defects;
mod failures;
mod files;
mod interruptions;
mod kills;
mod measurements;
mod plugins;
mod restarts;
#[path = "../support/mod.rs"]
mod support;
