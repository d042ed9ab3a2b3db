//! Tests that take minutes each.

#[path = "../outputs/cases.rs"]
mod cases;
mod gallery;
mod kills;
mod mesa;
#[path = "../support/mod.rs"]
mod support;

mod opencl_faults;
#[path = "../cli/short_run.rs"]
mod short_run;
