//! What a backend does besides, when its elements are a part of the mesh.

use std::ops::Range;

use super::{FieldId, KernelId};
use crate::error::BackendError;

/// One of two sets of blocks, which together are all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    /// Those that need nothing from other parts.
    Interior,
    /// Those with a face on [`super::Domain::cut`].
    Edge,
}

/// A backend that trades faces and entries of its chain's vector with others, through the host.
pub trait Part {
    /// What a field on faces holds on the cut, face after face.
    fn read_cut(&mut self, field: FieldId) -> Result<Vec<f64>, BackendError>;

    /// Sets what lies across the cut, as the other parts read it, face after face.
    fn write_halo(&mut self, field: FieldId, faces: &[f64]) -> Result<(), BackendError>;

    /// Runs a kernel on one zone. Work on the interior starts at once.
    fn launch_on(
        &mut self,
        zone: Zone,
        kernel: KernelId,
        parameters: &[f64],
    ) -> Result<(), BackendError>;

    /// Runs some of [`super::Chain::steps`].
    fn launch_steps(&mut self, steps: Range<usize>) -> Result<(), BackendError>;

    /// Some entries of the chain's vector.
    fn read_entries(&mut self, entries: Range<usize>) -> Result<Vec<f64>, BackendError>;

    /// Sets the entries of the chain's vector from `first` on.
    fn write_entries(&mut self, first: usize, values: &[f64]) -> Result<(), BackendError>;
}
