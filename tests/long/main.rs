//! Tests that take minutes each.

#[path = "../support/mod.rs"]
mod support;
