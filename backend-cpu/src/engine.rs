//! The [`Backend`] for one instruction set and precision.

mod flush;
mod subdomain;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytemuck::cast_slice_mut;
use ndarray::Array2;
use pulp::Simd;
use rayon::{ThreadPool, ThreadPoolBuilder};
use solver_core::backend::{
    Backend, Bf16, BuildPipeline, DensePipeline, Domain, FieldId, FieldSize, Fill, Kernel,
    KernelId, Layout, MatrixType, OperatorId, PeakRates, Subdomain,
};
use solver_core::error::BackendError;
use solver_core::nodal::{Elements, Nodal};

use crate::Result;
use crate::dense::Dense;
use crate::lanes::Lanes;
use crate::machine::{PreparedKernel, Resources};
use crate::pipeline::Pipeline;
use crate::prefetch::PrefetchPlan;
use crate::product::Operator;
use crate::storage::{Memory, StoredField};
use crate::tiling::{self, Tiling};

/// Queued launches run when a result is needed, or when the queue reaches this length.
const MAX_QUEUE: usize = 1024;

/// With fewer blocks per thread, the threads would only wait for each other.
const MIN_BLOCKS_PER_THREAD: usize = 8;

/// The size of a patch in tiling: a core's private cache plus its share of the last-level cache.
const PATCH_BYTES: usize = 2 << 20;

/// With fewer patches per thread, tiling gains nothing: the shared cache suffices, and untiled
/// threads can steal work.
const MIN_PATCHES: usize = 4;

/// A bound on a kernel's scratch rows, as a multiple of the widest operator's columns.
const SCRATCH_PER_COLUMN: usize = 32;

/// An entry of the queue. A kernel's `parameters` are a range of [`Engine::parameters`].
enum Launch {
    Kernel { id: KernelId, parameters: Range<usize>, blocks: Range<usize> },
    PipelineStep(usize),
    DensePhase(usize),
}

pub struct Engine<L: Lanes> {
    simd: L::Simd,
    threads: usize,
    /// The worker threads; the calling thread works too.
    pool: Option<ThreadPool>,
    resources: Option<Resources<L>>,
    /// `0..blocks` as a list, from which launches take slices.
    blocks: Vec<u32>,
    /// Present if the mesh is too large for the caches.
    tiling: Option<Tiling>,
    kernels: Vec<PreparedKernel>,
    /// The scratch space of each thread.
    scratch: Vec<Memory<L::Packed>>,
    pipeline: Option<Pipeline<L::Scalar>>,
    dense: Option<Dense>,
    queue: Vec<Launch>,
    /// The parameters of all queued launches.
    parameters: Vec<f64>,
}

impl<L: Lanes> Engine<L> {
    pub fn new(simd: L::Simd, threads: usize) -> Self {
        Self {
            simd,
            threads,
            pool: None,
            resources: None,
            blocks: Vec::new(),
            tiling: None,
            kernels: Vec::new(),
            scratch: Vec::new(),
            pipeline: None,
            dense: None,
            queue: Vec::new(),
            parameters: Vec::new(),
        }
    }

    fn resources(&mut self) -> &mut Resources<L> {
        self.resources.as_mut().expect("`set_domain` was called")
    }

    /// Runs the queued launches, and then returns the layout, a field's size and its stored values.
    fn field_scalars(&mut self, field: FieldId) -> (&Layout, &FieldSize, &mut [L::Scalar]) {
        self.flush();
        let Resources { layout, fields, .. } = self.resources();
        let StoredField { size, memory, .. } = &mut fields[field.0];
        (layout, size, cast_slice_mut(memory.as_mut_slice()))
    }

    fn enqueue(&mut self, id: KernelId, parameters: &[f64], blocks: Range<usize>) {
        let first = self.parameters.len();
        self.parameters.extend(parameters);
        self.queue.push(Launch::Kernel { id, parameters: first..self.parameters.len(), blocks });
        if self.queue.len() >= MAX_QUEUE {
            self.flush();
        }
    }
}

impl<L: Lanes> Backend for Engine<L> {
    fn set_domain(&mut self, domain: Arc<Domain>) -> Result<()> {
        let layout = Layout::new(domain, L::COUNT);
        self.threads = self.threads.min(layout.blocks() / MIN_BLOCKS_PER_THREAD).max(1);
        if self.threads > 1 {
            let pool = ThreadPoolBuilder::new().num_threads(self.threads - 1).build();
            self.pool = Some(pool.map_err(|e| BackendError(format!("cannot start threads: {e}")))?);
        }
        self.blocks = (0..layout.blocks() as u32).collect();
        // The working set of a solver iteration is about twice `product_inputs` per element.
        let block_bytes = 2 * layout.domain().product_inputs * size_of::<L::Packed>();
        let patches = layout.blocks() * block_bytes / (self.threads * PATCH_BYTES);
        self.tiling = (patches >= MIN_PATCHES)
            .then(|| Tiling::new(&tiling::neighbours(&layout), self.threads, patches));
        let (simd, links) = (self.simd, layout.links());
        self.resources = Some(Resources { simd, layout, links, fields: vec![], operators: vec![] });
        Ok(())
    }

    fn allocate(&mut self, size: FieldSize) -> Result<FieldId> {
        let Resources { layout, fields, .. } = self.resources();
        fields.push(StoredField::zeros(layout, size)?);
        Ok(FieldId(fields.len() - 1))
    }

    fn write(&mut self, field: FieldId, fill: Fill) -> Result<()> {
        self.flush();
        let Resources { layout, fields, .. } = self.resources();
        let StoredField { size, memory, .. } = &mut fields[field.0];
        let rows = memory.as_mut_slice();
        match size.matrix_type {
            Some(MatrixType::Bf16) => layout.pack::<Bf16>(size, fill, cast_slice_mut(rows)),
            Some(MatrixType::F32) => layout.pack::<f32>(size, fill, cast_slice_mut(rows)),
            None => layout.pack::<L::Scalar>(size, fill, cast_slice_mut(rows)),
        }
        Ok(())
    }

    fn read(&mut self, field: FieldId, elements: Elements) -> Result<Nodal> {
        let (layout, size, scalars) = self.field_scalars(field);
        Ok(layout.unpack(size, elements, |first| &scalars[first..]))
    }

    fn operator(&mut self, parts: &[Array2<f64>]) -> Result<OperatorId> {
        let rows = SCRATCH_PER_COLUMN * (2 + parts.iter().map(Array2::ncols).sum::<usize>());
        if self.scratch.first_mut().is_none_or(|memory| memory.as_mut_slice().len() < rows) {
            self.scratch = (0..self.threads).map(|_| Memory::zeros(rows)).collect::<Result<_>>()?;
        }
        let operators = &mut self.resources().operators;
        operators.push(Operator::new(parts, L::Simd::REGISTER_COUNT));
        Ok(OperatorId(operators.len() - 1))
    }

    fn prepare(&mut self, kernel: Kernel) -> Result<KernelId> {
        let Resources { layout, fields, .. } = self.resources();
        // The memory safety of `storage` depends on this.
        let has_data_race = kernel.survey_all(layout.kinds()).has_data_race();
        assert!(!has_data_race, "{} writes a field that it reads across faces", kernel.name());
        let reductions = kernel.totals();
        let totals = Memory::zeros(layout.blocks() * reductions.len())?;
        let plan = |kind| PrefetchPlan::new(&kernel.survey(kind), fields, kind);
        let plans = (0..layout.kinds()).map(plan).collect();
        self.kernels.push(PreparedKernel { kernel, reductions, plans, totals });
        Ok(KernelId(self.kernels.len() - 1))
    }

    fn launch(&mut self, kernel: KernelId, parameters: &[f64]) -> Result<()> {
        let blocks = self.resources().layout.blocks();
        self.enqueue(kernel, parameters, 0..blocks);
        Ok(())
    }

    fn totals(&mut self, kernel: KernelId) -> Result<Vec<f64>> {
        self.flush();
        let PreparedKernel { reductions, totals, .. } = &mut self.kernels[kernel.0];
        Ok(Layout::reduce_totals(reductions, totals.as_mut_slice()))
    }

    fn set_pipeline(&mut self, build: BuildPipeline) -> Result<()> {
        self.flush();
        let (resources, pipeline) = (self.resources(), build()?);
        let size = &resources.field(pipeline.input.0).size;
        self.pipeline = Some(Pipeline::new(pipeline, &resources.layout, size)?);
        Ok(())
    }

    fn launch_pipeline(&mut self) -> Result<()> {
        self.launch_steps(0..self.pipeline.as_ref().map_or(0, Pipeline::len))
    }

    fn set_dense_pipeline(&mut self, pipeline: DensePipeline) -> Result<()> {
        self.flush();
        self.dense = None;
        if !pipeline.is_empty() {
            self.dense = Some(Dense::new(&pipeline, self.resources())?);
        }
        Ok(())
    }

    fn launch_dense_pipeline(&mut self) -> Result<()> {
        self.queue
            .extend((0..self.dense.as_ref().map_or(0, Dense::phases)).map(Launch::DensePhase));
        Ok(())
    }

    fn synchronise(&mut self) -> Result<Duration> {
        let start = Instant::now();
        self.flush();
        Ok(start.elapsed())
    }

    fn peak_rates(&mut self) -> Result<PeakRates> {
        Ok(crate::peak_rates::measure::<L>(self.simd, self.threads))
    }

    fn close(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
