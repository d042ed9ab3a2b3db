//! Tests that take minutes each.

#[path = "../support/mod.rs"]
mod support;

mod opencl_faults;
#[path = "../cli/short.rs"]
mod short;
