//! The backend for one instruction set and precision.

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
    Backend, BuildPipeline, Domain, FieldId, FieldSize, Fill, Kernel, KernelId, Layout, OperatorId,
    PeakRates, Reduction,
};
use solver_core::error::BackendError;
use solver_core::nodal::{Elements, Nodal};

use crate::lanes::Lanes;
use crate::machine::Resources;
use crate::pipeline::Steps;
use crate::prefetch::Plan;
use crate::product::Operator;
use crate::storage::{Memory, Stored};
use crate::tiling::{self, Tiling};

/// Launches are run when a result is needed, or when this many wait.
const LONGEST_QUEUE: usize = 1024;

/// Below this many blocks each, more threads only wait for each other.
const BLOCKS_FOR_A_THREAD: usize = 8;

/// What stays in a core's own cache and its share of the common one.
const PATCH_BYTES: usize = 2 << 20;

/// With fewer for each thread, the shared cache serves as well, and threads can help each other.
const FEWEST_PATCHES: usize = 4;

/// A bound on a kernel's scratch rows, as a multiple of the widest operator's columns.
const SCRATCH_PER_COLUMN: usize = 32;

struct Prepared {
    kernel: Kernel,
    reductions: Vec<Reduction>,
    plans: Vec<Plan>,
    totals: Memory<f64>,
}

/// Work that waits.
#[derive(Clone)]
enum Launch {
    /// A kernel, with its part of the parameters, and its blocks.
    Kernel(KernelId, Range<usize>, Range<usize>),
    PipelineStep(usize),
}

pub struct Engine<L: Lanes> {
    simd: L::Simd,
    threads: usize,
    /// The threads besides the caller's.
    pool: Option<ThreadPool>,
    resources: Option<Resources<L>>,
    /// The numbers of all blocks.
    blocks: Vec<u32>,
    /// For a mesh that is too large for the caches.
    tiling: Option<Tiling>,
    kernels: Vec<Prepared>,
    scratch_rows: usize,
    scratch: Vec<Memory<L::Row>>,
    pipeline: Option<Steps<L::Word>>,
    queue: Vec<Launch>,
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
            scratch_rows: 0,
            scratch: Vec::new(),
            pipeline: None,
            queue: Vec::new(),
            parameters: Vec::new(),
        }
    }

    fn resources(&mut self) -> &mut Resources<L> {
        self.resources.as_mut().expect("`arrange` comes first")
    }

    fn enqueue(&mut self, kernel: KernelId, parameters: &[f64], blocks: Range<usize>) {
        let first = self.parameters.len();
        self.parameters.extend(parameters);
        self.queue.push(Launch::Kernel(kernel, first..self.parameters.len(), blocks));
        if self.queue.len() >= LONGEST_QUEUE {
            self.flush();
        }
    }
}

impl<L: Lanes> Backend for Engine<L> {
    fn arrange(&mut self, domain: Arc<Domain>) -> Result<(), BackendError> {
        let layout = Layout::new(domain, L::COUNT);
        self.threads = self.threads.min(layout.blocks() / BLOCKS_FOR_A_THREAD).max(1);
        if self.threads > 1 {
            let pool = ThreadPoolBuilder::new().num_threads(self.threads - 1).build();
            self.pool = Some(pool.map_err(|e| BackendError(format!("cannot start threads: {e}")))?);
        }
        self.blocks = (0..layout.blocks() as u32).collect();
        // An iteration's fields hold about twice the numbers that its widest product reads.
        let block_bytes = 2 * layout.domain().product_inputs * size_of::<L::Row>();
        let patches = layout.blocks() * block_bytes / (self.threads * PATCH_BYTES);
        self.tiling = (patches >= FEWEST_PATCHES)
            .then(|| Tiling::new(&tiling::neighbours(&layout), self.threads, patches));
        let (simd, links) = (self.simd, layout.links());
        self.resources = Some(Resources { simd, layout, links, fields: vec![], operators: vec![] });
        Ok(())
    }

    fn allocate(&mut self, size: FieldSize) -> Result<FieldId, BackendError> {
        let Resources { layout, fields, .. } = self.resources();
        fields.push(Stored::zeros(layout, size)?);
        Ok(FieldId(fields.len() - 1))
    }

    fn write(&mut self, field: FieldId, fill: Fill) -> Result<(), BackendError> {
        self.flush();
        let Resources { layout, fields, .. } = self.resources();
        let Stored { size, memory, bf16, .. } = &mut fields[field.0];
        match size.bf16 {
            true => layout.pack(size, fill, bf16.as_mut_slice()),
            false => layout.pack::<L::Word>(size, fill, cast_slice_mut(memory.as_mut_slice())),
        }
        Ok(())
    }

    fn read(&mut self, field: FieldId, elements: Elements) -> Result<Nodal, BackendError> {
        self.flush();
        let Resources { layout, fields, .. } = self.resources();
        let Stored { size, memory, .. } = &mut fields[field.0];
        let words: &[L::Word] = cast_slice_mut(memory.as_mut_slice());
        Ok(layout.unpack(size, elements, |first| &words[first..]))
    }

    fn operator(&mut self, parts: &[Array2<f64>]) -> Result<OperatorId, BackendError> {
        let rows = SCRATCH_PER_COLUMN * (2 + parts.iter().map(Array2::ncols).sum::<usize>());
        if rows > self.scratch_rows {
            self.scratch =
                (0..self.threads).map(|_| Memory::zeros(rows)).collect::<Result<_, _>>()?;
            self.scratch_rows = rows;
        }
        let operators = &mut self.resources().operators;
        operators.push(Operator::new(parts, L::Simd::REGISTER_COUNT));
        Ok(OperatorId(operators.len() - 1))
    }

    fn prepare(&mut self, kernel: Kernel) -> Result<KernelId, BackendError> {
        let reductions = kernel.totals();
        let totals = Memory::zeros(self.resources().layout.blocks() * reductions.len())?;
        let Resources { layout, fields, .. } = self.resources();
        let plans =
            (0..layout.kinds()).map(|kind| Plan::new(&kernel.survey(kind), fields, kind)).collect();
        self.kernels.push(Prepared { kernel, reductions, plans, totals });
        Ok(KernelId(self.kernels.len() - 1))
    }

    fn launch(&mut self, kernel: KernelId, parameters: &[f64]) -> Result<(), BackendError> {
        let blocks = self.resources().layout.blocks();
        self.enqueue(kernel, parameters, 0..blocks);
        Ok(())
    }

    fn totals(&mut self, kernel: KernelId) -> Result<Vec<f64>, BackendError> {
        self.flush();
        let Prepared { reductions, totals, .. } = &mut self.kernels[kernel.0];
        Ok(Layout::join_totals(reductions, totals.as_mut_slice().iter().copied()))
    }

    fn set_pipeline(&mut self, build: BuildPipeline) -> Result<(), BackendError> {
        self.flush();
        self.pipeline = Some(Steps::new(self.resources(), build()?)?);
        Ok(())
    }

    fn launch_pipeline(&mut self) -> Result<(), BackendError> {
        self.queue
            .extend((0..self.pipeline.as_ref().map_or(0, Steps::len)).map(Launch::PipelineStep));
        Ok(())
    }

    fn synchronise(&mut self) -> Result<Duration, BackendError> {
        let began = Instant::now();
        self.flush();
        Ok(began.elapsed())
    }

    fn peak_rates(&mut self) -> Result<PeakRates, BackendError> {
        Ok(crate::peak_rates::measure::<L>(self.simd, self.threads))
    }

    fn close(self: Box<Self>) -> Result<(), BackendError> {
        Ok(())
    }
}
