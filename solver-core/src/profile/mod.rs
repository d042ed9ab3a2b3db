//! A wrapper that times a backend's calls and counts their work, for `--profile`.

mod cost;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use cost::BackendSizes;
pub use cost::Cost;
use ndarray::Array2;

use crate::backend::{
    Backend, BuildPipeline, DensePipeline, Domain, FieldId, FieldSize, Fill, Kernel, KernelId,
    Memory, OperatorId, PANEL_ROWS, PeakRates,
};
use crate::error::Result;
use crate::nodal::{Elements, Nodal};
use crate::problem::Precision;

/// The totals over all calls of one kernel, or of one type of transfer.
#[derive(Clone, Copy, Debug, Default)]
pub struct CallTotals {
    /// The number of calls.
    pub calls: u64,
    /// The total time.
    pub time: Duration,
    /// The total work.
    pub cost: Cost,
}

impl CallTotals {
    /// The sum of two entries.
    pub fn plus(self, other: Self) -> Self {
        let bytes = self.cost.bytes + other.cost.bytes;
        let cost = Cost { bytes, flops: self.cost.flops + other.cost.flops };
        Self { calls: self.calls + other.calls, time: self.time + other.time, cost }
    }

    fn add_call(&mut self, time: Duration, cost: Cost) {
        *self = self.plus(Self { calls: 1, time, cost });
    }
}

/// The time and work of a backend's calls.
#[derive(Debug)]
pub struct Profile {
    /// The launches, by the device's clock.
    pub kernels: BTreeMap<String, CallTotals>,
    /// Transfers, including the host's work to prepare their data.
    pub transfers: BTreeMap<&'static str, CallTotals>,
    /// The device's measured peaks, against which the kernels' rates are judged.
    pub peak_rates: PeakRates,
}

/// Wraps `inner` so that it waits for each launch, and sends its profile to `results` on closing.
pub fn profiled(
    mut inner: Box<dyn Backend>,
    precision: Precision,
    results: Sender<Profile>,
) -> Result<Box<dyn Backend>> {
    let peak_rates = inner.peak_rates()?;
    inner.synchronise()?;
    Ok(Box::new(Profiled {
        inner,
        inventory: BackendSizes { scalar_bytes: precision.bytes(), ..BackendSizes::default() },
        prepared: Vec::new(),
        pipeline_cost: Cost::default(),
        dense_cost: None,
        profile: Profile { kernels: BTreeMap::new(), transfers: BTreeMap::new(), peak_rates },
        results,
    }))
}

struct Profiled {
    inner: Box<dyn Backend>,
    inventory: BackendSizes,
    /// The name and the cost per launch of each prepared kernel.
    prepared: Vec<(String, Cost)>,
    pipeline_cost: Cost,
    /// `None` if the dense pipeline is empty.
    dense_cost: Option<Cost>,
    profile: Profile,
    results: Sender<Profile>,
}

impl Profiled {
    fn timed<T>(&mut self, name: &'static str, call: impl FnOnce(&mut dyn Backend) -> T) -> T {
        let start = Instant::now();
        let outcome = call(&mut *self.inner);
        self.profile.transfers.entry(name).or_default().add_call(start.elapsed(), Cost::default());
        outcome
    }

    fn record_launch(&mut self, (name, cost): (String, Cost)) -> Result<()> {
        self.profile.kernels.entry(name).or_default().add_call(self.inner.synchronise()?, cost);
        Ok(())
    }
}

impl Backend for Profiled {
    fn set_domain(&mut self, domain: Arc<Domain>) -> Result<()> {
        self.inventory.elements_per_kind = domain.kinds.iter().map(Vec::len).collect();
        self.inner.set_domain(domain)
    }

    fn allocate(&mut self, size: FieldSize) -> Result<FieldId> {
        self.inventory.fields.push(size.clone());
        self.inner.allocate(size)
    }

    fn write(&mut self, field: FieldId, fill: Fill) -> Result<()> {
        let is_matrices = self.inventory.fields[field.0].matrix_type.is_some();
        let name = if is_matrices { "building element blocks" } else { "filling fields" };
        self.timed(name, |inner| inner.write(field, fill))
    }

    fn read(&mut self, field: FieldId, elements: Elements) -> Result<Nodal> {
        self.timed("reading fields", |inner| inner.read(field, elements))
    }

    fn operator(&mut self, parts: &[Array2<f64>]) -> Result<OperatorId> {
        let nonzeros = parts.iter().flatten().filter(|&&x| x != 0.0).count();
        self.inventory.operator_nonzeros.push(nonzeros);
        self.inner.operator(parts)
    }

    fn prepare(&mut self, kernel: Kernel) -> Result<KernelId> {
        let name = format!("{}, order {}", kernel.name(), kernel.order());
        self.prepared.push((name, self.inventory.cost(&kernel)));
        self.inner.prepare(kernel)
    }

    fn launch(&mut self, kernel: KernelId, parameters: &[f64]) -> Result<()> {
        self.inner.launch(kernel, parameters)?;
        self.record_launch(self.prepared[kernel.0].clone())
    }

    fn totals(&mut self, kernel: KernelId) -> Result<Vec<f64>> {
        self.timed("reading totals", |inner| inner.totals(kernel))
    }

    fn set_pipeline(&mut self, build: BuildPipeline) -> Result<()> {
        let pipeline = build()?;
        let entries = pipeline.products.iter().map(|matrix| matrix.nnz()).sum::<usize>() as f64;
        let entry_bytes = self.inventory.scalar_bytes + size_of::<u32>();
        self.pipeline_cost = Cost { bytes: entries * entry_bytes as f64, flops: 2.0 * entries };
        let return_pipeline = &mut || Ok(pipeline.clone());
        self.timed("placing sparse products", |inner| inner.set_pipeline(return_pipeline))
    }

    fn launch_pipeline(&mut self) -> Result<()> {
        self.inner.launch_pipeline()?;
        self.record_launch(("sparse products".into(), self.pipeline_cost))
    }

    fn set_dense_pipeline(&mut self, pipeline: DensePipeline) -> Result<()> {
        let entries = (pipeline.stored_columns() * PANEL_ROWS) as f64;
        let entry_bytes = if pipeline.compact { size_of::<i16>() } else { size_of::<f64>() };
        self.dense_cost = (entries > 0.0)
            .then_some(Cost { bytes: entries * entry_bytes as f64, flops: 2.0 * entries });
        self.timed("placing factors", |inner| inner.set_dense_pipeline(pipeline))
    }

    fn launch_dense_pipeline(&mut self) -> Result<()> {
        self.inner.launch_dense_pipeline()?;
        self.dense_cost
            .map_or(Ok(()), |cost| self.record_launch(("solves with factors".into(), cost)))
    }

    fn memory(&self) -> Memory {
        self.inner.memory()
    }

    fn speed_over_host(&self) -> f64 {
        self.inner.speed_over_host()
    }

    fn synchronise(&mut self) -> Result<Duration> {
        self.inner.synchronise()
    }

    fn peak_rates(&mut self) -> Result<PeakRates> {
        Ok(self.profile.peak_rates)
    }

    fn close(self: Box<Self>) -> Result<()> {
        // The receiver may be gone, which is not an error.
        let _ = self.results.send(self.profile);
        self.inner.close()
    }
}
