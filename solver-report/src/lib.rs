//! Internal to `solver`: pictures of a flow, and the report of a run.
//!
//! It takes fields and numbers, and returns the bytes of PNG, GIF and HTML files.

pub mod picture;
pub mod report;
mod ticks;
