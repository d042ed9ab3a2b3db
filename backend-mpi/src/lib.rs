//! Internal to `solver`: shares a mesh among MPI ranks, each with a backend of its own.
//!
//! Every rank knows the whole mesh, and holds fields only on its share of it. To the core, the
//! ranks together are one more backend; [`solver_core::backend::Team`] says how they keep in step.

mod accord;
mod chain;
mod engine;
mod messages;
mod partition;
mod share;
mod world;

pub use world::{Exit, Place, Session, World};
