//! The simulation that every run is built on, and the library's public interface. The interface
//! exposes no type of the inner crates, so that they stay free to change.

mod backend;
mod case;
mod counters;
mod error;
mod observer;
mod settling;
mod simulation;
mod steered;
#[cfg(test)]
mod tests;

pub use backend::Backend;
pub use case::Case;
pub(crate) use counters::{DoubtfulSteps, RunCounters, Unconverged};
pub use error::{Error, ErrorKind};
pub(crate) use observer::{Ending, Observer};
pub use simulation::{Forces, Sample, Simulation};
pub use steered::{Saved, Steered};
