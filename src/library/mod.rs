//! The library's interface. It shows no type of the inner crates, so that those stay free.

mod backend;
mod case;
mod error;
mod simulation;
#[cfg(test)]
mod tests;

pub use backend::Backend;
pub use case::Case;
pub use error::{Error, ErrorKind};
pub use simulation::{Forces, Sample, Simulation};
