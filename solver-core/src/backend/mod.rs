//! What the core asks of a device.
//!
//! A backend holds fields and small matrices, and runs [`Kernel`]s on every element. The core
//! says what is computed; the backend picks layout, padding and launch.

mod chain;
mod domain;
mod layout;
mod machine;
mod part;
mod survey;
mod team;

use std::sync::Arc;
use std::time::Duration;

use ndarray::Array2;

pub use chain::{Chain, Sparse};
pub use domain::{Domain, FieldSize};
pub use layout::{Layout, Narrow, Word};
pub use machine::{ElementKernel, KernelVisitor, Machine, Point, Reduction};
pub use part::{Part, Zone};
pub use survey::Survey;
pub use team::{Request, Team};

use crate::error::BackendError;
pub use crate::kernel::Kernel;
use crate::nodal::{Elements, Nodal};

/// A backend's number for one of its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldId(pub usize);

/// A field with `N` numbers at each point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field<const N: usize>(pub FieldId);

/// A backend's number for one of its operators.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OperatorId(pub usize);

/// A backend's number for one of its prepared kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelId(pub usize);

/// The best that a device was seen to do, each second.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ceilings {
    /// Read and written in a copy that is larger than its caches.
    pub bytes: f64,
    /// In fused multiplications and additions.
    pub flops: f64,
}

/// Fills in the numbers of one element, point after point. It is called from many threads.
pub type Fill<'a> = &'a (dyn Fn(usize, &mut [f64]) + Sync);

/// A device that runs the core's kernels. Calls take effect in order, but may return early.
pub trait Backend: Send {
    /// Takes the elements on which all fields live. It is the first call, and made once.
    fn arrange(&mut self, domain: Arc<Domain>) -> Result<(), BackendError>;

    /// Makes a field of zeros.
    fn allocate(&mut self, size: FieldSize) -> Result<FieldId, BackendError>;

    /// Sets all of a field.
    fn write(&mut self, field: FieldId, fill: Fill) -> Result<(), BackendError>;

    /// Brings some or all of a field to the host.
    fn read(&mut self, field: FieldId, elements: Elements) -> Result<Nodal, BackendError>;

    /// Takes matrices with equally many rows, one for each source of [`Machine::product`].
    /// Entries that are exactly zero cost nothing.
    fn operator(&mut self, parts: &[Array2<f64>]) -> Result<OperatorId, BackendError>;

    /// Takes a kernel to be launched later. Kernels prepared in a row are built together.
    fn prepare(&mut self, kernel: Kernel) -> Result<KernelId, BackendError>;

    /// Runs a kernel on every element, with the values of [`Machine::parameter`].
    fn launch(&mut self, kernel: KernelId, parameters: &[f64]) -> Result<(), BackendError>;

    /// The [`Machine::total`]s of a kernel's last launch, summed in a fixed order.
    fn totals(&mut self, kernel: KernelId) -> Result<Vec<f64>, BackendError>;

    /// Takes the one chain that it holds, in place of any before it.
    fn set_chain(&mut self, chain: Chain) -> Result<(), BackendError>;

    /// Runs that chain.
    fn launch_chain(&mut self) -> Result<(), BackendError>;

    /// Its dealings with other parts, if it can work on a part of a mesh.
    fn as_part(&mut self) -> Option<&mut dyn Part> {
        None
    }

    /// The processes that it joins, if there are several.
    fn team(&mut self) -> Option<&mut dyn Team> {
        None
    }

    /// Whether another process leads that team.
    fn follows(&self) -> bool {
        false
    }

    /// Waits for the launches since the last call, and returns the time that they ran.
    fn lap(&mut self) -> Result<Duration, BackendError>;

    /// Measures the device, which takes a fraction of a second.
    fn ceilings(&mut self) -> Result<Ceilings, BackendError>;

    /// Drains the device and releases all that it holds. Dropping does the same, in silence.
    fn close(self: Box<Self>) -> Result<(), BackendError>;
}
