//! Runs on several MPI ranks, through Open MPI's `mpirun`.

#[path = "../outputs/cases.rs"]
mod cases;
#[path = "../support/mod.rs"]
mod support;

mod agreement;
mod endings;
mod launch;
mod periodic;
mod sweep;
