//! The interface between the core and a device.
//!
//! A backend holds fields and small matrices, and runs [`Kernel`]s on every element. The core
//! says what is computed; the backend picks layout, padding and launch.

mod communicator;
mod dense;
mod domain;
mod layout;
mod machine;
mod memory;
mod pipeline;
mod subdomain;
mod survey;

use std::sync::Arc;
use std::time::Duration;

use ndarray::Array2;

pub use communicator::{Communicator, Request};
pub use dense::{DensePipeline, Gathered, PanelTables};
pub use domain::{Domain, FieldSize, MatrixType};
pub use layout::{Bf16, Layout, Scalar};
pub use machine::{ElementKernel, KernelVisitor, LIST_GRANULE, Machine, Point, Reduction};
pub use memory::{Memory, Metered};
pub use pipeline::{BuildPipeline, SparsePipeline};
pub use subdomain::{Subdomain, Zone};
pub use survey::Survey;

use crate::error::Result;
pub use crate::kernel::Kernel;
pub use crate::linear::SparseMatrix;
pub use crate::linear::dense::PANEL_ROWS;
use crate::nodal::{Elements, Nodal};

/// A backend's handle for one of its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldId(pub usize);

/// A field on a backend, and how many numbers it has at each point. Kernels open the first `N` of them,
/// and reach any others through [`Machine::columns`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field<const N: usize>(pub FieldId, pub usize);

impl<const N: usize> Field<N> {
    /// How many numbers each point has.
    #[inline(always)]
    pub fn width(self) -> usize {
        self.1
    }
}

/// A backend's handle for one of its operators.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OperatorId(pub usize);

/// A backend's handle for one of its prepared kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelId(pub usize);

/// The highest rates that a device was measured to reach, per second.
#[derive(Clone, Copy, Debug, Default)]
pub struct PeakRates {
    /// Bytes read and written, in a copy that is larger than the caches.
    pub bytes: f64,
    /// Flops, measured with fused multiply-adds that count as two each.
    pub flops: f64,
}

/// Fills in the numbers of one element, point after point. It is called from many threads.
pub type Fill<'a> = &'a (dyn Fn(usize, &mut [f64]) + Sync);

/// A device that runs the core's kernels. Calls take effect in order, but may be asynchronous.
pub trait Backend: Send {
    /// Sets the elements on which all fields are defined. Call it once, before any other method.
    fn set_domain(&mut self, domain: Arc<Domain>) -> Result<()>;

    /// Allocates a field of zeros.
    fn allocate(&mut self, size: FieldSize) -> Result<FieldId>;

    /// Sets all of a field. On several ranks, each fills only the elements that it owns.
    fn write(&mut self, field: FieldId, fill: Fill) -> Result<()>;

    /// Copies some or all of a field to the host.
    fn read(&mut self, field: FieldId, elements: Elements) -> Result<Nodal>;

    /// Copies a field to the host, for the elements that [`Backend::write`] fills and two layers
    /// of neighbours, which is the residual's stencil. Other elements may be returned empty.
    fn read_with_halo(&mut self, field: FieldId) -> Result<Nodal> {
        self.read(field, Elements::All)
    }

    /// Registers matrices with the same number of rows, one per source of [`Machine::product`].
    /// Entries that are exactly zero cost nothing.
    fn operator(&mut self, parts: &[Array2<f64>]) -> Result<OperatorId>;

    /// Registers a kernel to be launched later.
    fn prepare(&mut self, kernel: Kernel) -> Result<KernelId>;

    /// Runs a kernel on every element, with the values of [`Machine::parameter`].
    fn launch(&mut self, kernel: KernelId, parameters: &[f64]) -> Result<()>;

    /// The [`Machine::total`]s of a kernel's last launch, reduced in a fixed order.
    fn totals(&mut self, kernel: KernelId) -> Result<Vec<f64>>;

    /// Replaces the backend's one sparse pipeline. On several ranks, only the root calls `build`.
    fn set_pipeline(&mut self, build: BuildPipeline) -> Result<()>;

    /// Runs the sparse pipeline.
    fn launch_pipeline(&mut self) -> Result<()>;

    /// Replaces the backend's one dense pipeline. On several ranks, each has one for its elements.
    fn set_dense_pipeline(&mut self, pipeline: DensePipeline) -> Result<()>;

    /// Runs the dense pipeline.
    fn launch_dense_pipeline(&mut self) -> Result<()>;

    /// The link to the other ranks, if the backend spans several.
    fn communicator(&mut self) -> Option<&mut dyn Communicator> {
        None
    }

    /// About how many times as fast kernels run on this device as they would on the host. Solvers
    /// weigh their work on the host by it. It is not timed, so that runs can be repeated.
    fn speed_over_host(&self) -> f64 {
        1.0
    }

    /// This process's memory. Only a [`Metered`] backend has limits.
    fn memory(&self) -> Memory {
        Memory::default()
    }

    /// Waits for the launches since the last call, and returns the time that they ran.
    fn synchronise(&mut self) -> Result<Duration>;

    /// Benchmarks the device's bandwidth and flop rate, which takes a fraction of a second.
    fn peak_rates(&mut self) -> Result<PeakRates>;

    /// Waits for the device and releases its resources. Dropping does the same, but ignores errors.
    fn close(self: Box<Self>) -> Result<()>;
}
