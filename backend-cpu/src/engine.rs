//! The backend for one instruction set and precision.

mod part;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytemuck::cast_slice_mut;
use ndarray::Array2;
use pulp::Simd;
use rayon::{ThreadPool, ThreadPoolBuilder};
use solver_core::backend::{
    Backend, Ceilings, Chain, Domain, FieldId, FieldSize, Fill, Kernel, KernelId, Layout,
    OperatorId, Part, Reduction,
};
use solver_core::error::BackendError;
use solver_core::flow::Elements;
use solver_core::nodal::Nodal;

use crate::chain::Steps;
use crate::lanes::Lanes;
use crate::machine::{Resources, Sweep};
use crate::product::Operator;
use crate::schedule::Schedule;
use crate::storage::{Memory, Stored};

/// Launches are run when a result is needed, or when this many wait.
const LONGEST_QUEUE: usize = 1024;

/// Below this many blocks each, more threads only wait for each other.
const BLOCKS_FOR_A_THREAD: usize = 8;

/// A bound on a kernel's scratch rows, as a multiple of the widest operator's columns.
const SCRATCH_PER_COLUMN: usize = 32;

struct Prepared {
    kernel: Kernel,
    reductions: Vec<Reduction>,
    totals: Memory<f64>,
}

/// Work that waits.
#[derive(Clone)]
enum Launch {
    /// A kernel, with its part of the parameters, and its blocks.
    Kernel(KernelId, Range<usize>, Range<usize>),
    ChainStep(usize),
}

pub struct Engine<L: Lanes> {
    simd: L::Simd,
    threads: usize,
    /// The threads besides the caller's.
    pool: Option<ThreadPool>,
    resources: Option<Resources<L>>,
    kernels: Vec<Prepared>,
    scratch_rows: usize,
    scratch: Vec<Memory<L::Row>>,
    chain: Option<Steps<L::Word>>,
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
            kernels: Vec::new(),
            scratch_rows: 0,
            scratch: Vec::new(),
            chain: None,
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

    /// Runs the launches that wait.
    fn flush(&mut self) {
        let Some(resources) = self.resources.as_ref().filter(|_| !self.queue.is_empty()) else {
            return;
        };
        let schedule = Schedule::new(self.queue.len(), resources.layout.blocks(), self.threads);
        let work = |thread: usize| {
            schedule.work(thread, |launch, blocks| match self.queue[launch].clone() {
                Launch::Kernel(id, parameters, own) => {
                    let scaled = |block| own.start + block * own.len() / resources.layout.blocks();
                    let blocks = scaled(blocks.start)..scaled(blocks.end);
                    let Prepared { kernel, reductions, totals } = &self.kernels[id.0];
                    let (parameters, scratch) =
                        (&self.parameters[parameters], &self.scratch[thread]);
                    kernel.visit(Sweep {
                        resources,
                        blocks,
                        parameters,
                        scratch,
                        reductions,
                        totals,
                    });
                }
                Launch::ChainStep(index) => {
                    self.chain.iter().for_each(|chain| chain.run(resources, index, blocks.clone()));
                }
            });
        };
        match &self.pool {
            Some(pool) => pool.in_place_scope(|scope| {
                scope.spawn_broadcast(|_, worker| work(worker.index() + 1));
                work(0);
            }),
            None => work(0),
        }
        self.queue.clear();
        self.parameters.clear();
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
        let Stored { size, memory, narrow, .. } = &mut fields[field.0];
        match size.narrow {
            true => layout.pack(size, fill, narrow),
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
        self.kernels.push(Prepared { kernel, reductions, totals });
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

    fn set_chain(&mut self, chain: Chain) -> Result<(), BackendError> {
        self.flush();
        self.chain = Some(Steps::new(self.resources(), chain)?);
        Ok(())
    }

    fn launch_chain(&mut self) -> Result<(), BackendError> {
        self.queue.extend((0..self.chain.as_ref().map_or(0, Steps::len)).map(Launch::ChainStep));
        Ok(())
    }

    fn as_part(&mut self) -> Option<&mut dyn Part> {
        Some(self)
    }

    fn lap(&mut self) -> Result<Duration, BackendError> {
        let began = Instant::now();
        self.flush();
        Ok(began.elapsed())
    }

    fn ceilings(&mut self) -> Result<Ceilings, BackendError> {
        Ok(crate::ceilings::measure::<L>(self.simd, self.threads))
    }

    fn close(self: Box<Self>) -> Result<(), BackendError> {
        Ok(())
    }
}
