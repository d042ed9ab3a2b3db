//! This process among the MPI ranks of its launch.

use std::sync::OnceLock;

/// Where this process is among the ranks.
#[derive(Clone, Copy)]
pub struct Place {
    /// Whether another rank reports and writes the files.
    pub follows: bool,
    pub ranks: usize,
    /// Its number among the ranks on its node.
    pub on_node: usize,
    /// The ranks that share its CPUs, itself included.
    pub sharing_cpus: usize,
}

/// Set once, if there are several ranks.
pub static PLACE: OnceLock<Place> = OnceLock::new();

pub fn place() -> Place {
    *PLACE.get().unwrap_or(&Place { follows: false, ranks: 1, on_node: 0, sharing_cpus: 1 })
}
