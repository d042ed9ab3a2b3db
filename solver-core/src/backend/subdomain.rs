//! The additional methods that a backend needs to hold one rank's subdomain of a partitioned mesh.

use std::ops::Range;

use super::{Backend, FieldId, KernelId};
use crate::error::Result;

/// The two sets into which a subdomain's blocks fall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    /// The blocks that need nothing from other ranks.
    Interior,
    /// The blocks with a face on [`super::Domain::interface`].
    Interface,
}

/// A backend whose halos, and entries of its sparse pipeline, can be exchanged through the host.
pub trait Subdomain: Backend {
    /// Reads a face field's values on the MPI interface, face after face.
    fn read_interface(&mut self, field: FieldId) -> Result<Vec<f64>>;

    /// Sets a face field's halo to the values received from other ranks, face after face.
    fn write_halo(&mut self, field: FieldId, faces: &[f64]) -> Result<()>;

    /// Runs a kernel on one zone. Work on the interior starts at once, to overlap the exchange.
    fn launch_on(&mut self, zone: Zone, id: KernelId, values: &[f64]) -> Result<()>;

    /// Runs a range of [`super::SparsePipeline::steps`].
    fn launch_steps(&mut self, steps: Range<usize>) -> Result<()>;

    /// Reads a range of entries of the pipeline's vector.
    fn read_entries(&mut self, entries: Range<usize>) -> Result<Vec<f64>>;

    /// Sets the entries of the pipeline's vector from `first` on.
    fn write_entries(&mut self, first: usize, values: &[f64]) -> Result<()>;
}
