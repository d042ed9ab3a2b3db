//! High-order 2D incompressible flow on GPUs and CPUs, from a Rust program.
//!
//! ```no_run
//! use solver::{Backend, Case, Simulation};
//!
//! let case = Case::load("cylinder.msh", "cylinder.toml")?.with("fluid.viscosity", 0.01)?;
//! let mut simulation = Simulation::new(&case, Backend::Cpu)?;
//! while !simulation.is_finished() {
//!     simulation.step()?;
//!     println!("{} {}", simulation.time(), simulation.forces("wall")?.cd);
//! }
//! # Ok::<(), solver::Error>(())
//! ```
//!
//! A [`Simulation`] writes no results and prints nothing. For snapshots, restarts, reports and
//! MPI, use the `solver` command. The crates beneath this one are internal, and may change.

#[doc(hidden)]
pub mod bindings;
mod cli;
mod console;
mod failure;
mod fields;
mod folder;
mod gallery;
mod hardware;
mod job;
mod library;
mod lock;
mod memory;
mod output;
mod pool;
mod ranks;
mod run;

pub use library::{Backend, Case, Error, ErrorKind, Forces, Sample, Simulation};
