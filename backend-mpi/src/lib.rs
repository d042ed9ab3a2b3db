//! Internal to `solver`: partitions a mesh among MPI ranks, each with a backend of its own.
//!
//! Every rank knows the whole mesh, and holds fields only on its subdomain. To the core, the ranks
//! together are one more backend, whose [`solver_core::backend::Communicator`] keeps them in step.

mod consensus;
mod engine;
mod local_mesh;
mod messages;
mod partition;
mod pipeline;
mod world;

pub use world::{Exit, Placement, Session, World};
