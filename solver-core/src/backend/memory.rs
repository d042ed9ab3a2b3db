//! The memory that a process may use, and a wrapper that counts a backend's fields against it.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use ndarray::Array2;

use super::{
    Backend, BuildPipeline, DensePipeline, Domain, FieldId, FieldSize, Fill, Kernel, KernelId,
    OperatorId, PeakRates, Subdomain, Zone,
};
use crate::error::Result;
use crate::nodal::{Elements, Nodal};
use crate::problem::Precision;

/// One process's memory, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Memory {
    /// What the host has free for the process before set-up, if that is known.
    pub host: Option<u64>,
    /// The device's own memory. Without it, the backend's arrays lie on the host.
    pub device: Option<u64>,
    /// What the backend's fields take so far.
    pub fields: u64,
}

impl Memory {
    /// What the host must hold if the backend gets `on_device` more bytes, and the solver `on_host`.
    pub(crate) fn needed_on_host(self, on_device: u64, on_host: u64) -> u64 {
        on_host + if self.device.is_none() { self.fields + on_device } else { 0 }
    }

    /// Whether there is room for both.
    pub(crate) fn has_room(self, on_device: u64, on_host: u64) -> bool {
        self.host.is_none_or(|free| self.needed_on_host(on_device, on_host) <= free)
            && self.device.is_none_or(|size| self.fields + on_device <= size)
    }
}

/// A backend that knows its [`Backend::memory`].
pub struct Metered<B: ?Sized> {
    inner: Box<B>,
    memory: Memory,
    precision: Precision,
    elements_of_kinds: Vec<usize>,
}

impl<B: ?Sized> Metered<B> {
    /// Wraps `inner`, which has this `memory`.
    pub fn new(inner: Box<B>, precision: Precision, memory: Memory) -> Box<Self> {
        Box::new(Self { inner, memory, precision, elements_of_kinds: Vec::new() })
    }
}

/// Methods that only call the wrapped backend.
macro_rules! forward {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        fn $name(&mut self, $($argument: $type),*) -> Result<$output> {
            self.inner.$name($($argument),*)
        }
    )*};
}

impl<B: Backend + ?Sized> Backend for Metered<B> {
    fn set_domain(&mut self, domain: Arc<Domain>) -> Result<()> {
        self.elements_of_kinds = domain.kinds.iter().map(Vec::len).collect();
        self.memory.fields += size_of_val(&domain.partners[..]) as u64;
        self.inner.set_domain(domain)
    }

    fn allocate(&mut self, size: FieldSize) -> Result<FieldId> {
        let kinds = self.elements_of_kinds.iter().enumerate();
        let scalars: usize = kinds.map(|(kind, elements)| elements * size.rows(kind)).sum();
        self.memory.fields += (scalars * size.scalar_bytes(self.precision.bytes())) as u64;
        self.inner.allocate(size)
    }

    fn memory(&self) -> Memory {
        self.memory
    }

    fn speed_over_host(&self) -> f64 {
        self.inner.speed_over_host()
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.inner.close()
    }

    forward! {
        fn write(field: FieldId, fill: Fill) -> ();
        fn read(field: FieldId, elements: Elements) -> Nodal;
        fn operator(parts: &[Array2<f64>]) -> OperatorId;
        fn prepare(kernel: Kernel) -> KernelId;
        fn launch(kernel: KernelId, parameters: &[f64]) -> ();
        fn totals(kernel: KernelId) -> Vec<f64>;
        fn set_pipeline(build: BuildPipeline) -> ();
        fn launch_pipeline() -> ();
        fn set_dense_pipeline(pipeline: DensePipeline) -> ();
        fn launch_dense_pipeline() -> ();
        fn synchronise() -> Duration;
        fn peak_rates() -> PeakRates;
    }
}

impl Subdomain for Metered<dyn Subdomain> {
    forward! {
        fn read_interface(field: FieldId) -> Vec<f64>;
        fn write_halo(field: FieldId, faces: &[f64]) -> ();
        fn launch_on(zone: Zone, id: KernelId, values: &[f64]) -> ();
        fn launch_steps(steps: Range<usize>) -> ();
        fn read_entries(entries: Range<usize>) -> Vec<f64>;
        fn write_entries(first: usize, values: &[f64]) -> ();
    }
}
