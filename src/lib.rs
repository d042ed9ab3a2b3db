//! The `solver` program. This library serves its binary and its tests, and promises nothing yet.

#[doc(hidden)]
pub mod cli;
mod gallery;
mod output;
#[doc(hidden)]
pub mod run;
