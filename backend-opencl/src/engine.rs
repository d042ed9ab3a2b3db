//! The backend: fields in device buffers, and generated kernels bound to them.

mod launches;
mod subdomain;

use std::collections::HashMap;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytemuck::Pod;
use ndarray::Array2;
use solver_core::backend::{
    Backend, Bf16, BuildPipeline, Domain, FieldId, FieldSize, Fill, Kernel, KernelId, Layout,
    OperatorId, PeakRates, Word, Zone,
};
use solver_core::error::BackendError;
use solver_core::nodal::{Elements, Nodal};
use solver_core::problem::Precision;

use self::launches::Prepared;
use crate::generator::{self, GroupShape, Tables, Target};
use crate::pool::Pool;
use crate::runtime::{Buffer, Device, Program};
use crate::{group_shape, peak_rates, pipeline};

/// Reads that lie closer than this many words are joined: a read costs as much as moving them.
const GAP_WORTH_A_READ: usize = 16_384;

const OPTIONS: &str = "-cl-std=CL1.2";

pub struct Engine<W> {
    device: Device,
    pool: Pool,
    precision: Precision,
    chosen_shape: Option<GroupShape>,
    arranged: Option<(Layout, GroupShape, Buffer)>,
    sizes: Vec<FieldSize>,
    fields: Vec<Buffer>,
    operators: Vec<Tables>,
    /// Each operator's weights and columns.
    tables: Vec<[Buffer; 2]>,
    prepared: Vec<Prepared>,
    /// For each source, its program.
    built: HashMap<String, Program>,

    pipeline: pipeline::Steps,
    pipeline_program: Option<Program>,
    /// In a part of a mesh: the interior's blocks, then the edge's.
    order: Option<Buffer>,
    packer: Option<subdomain::Packer>,
    word: PhantomData<W>,
}

impl<W: Word + Pod> Engine<W> {
    pub fn new(device: Device, precision: Precision, chosen_shape: Option<GroupShape>) -> Self {
        Self {
            device,
            pool: Pool::new(false),
            precision,
            chosen_shape,
            arranged: None,
            sizes: Vec::new(),
            fields: Vec::new(),
            operators: Vec::new(),
            tables: Vec::new(),
            prepared: Vec::new(),

            built: HashMap::new(),
            pipeline: pipeline::Steps::default(),
            pipeline_program: None,
            order: None,
            packer: None,
            word: PhantomData,
        }
    }

    fn arranged(&self) -> &(Layout, GroupShape, Buffer) {
        self.arranged.as_ref().expect("`arrange` comes first")
    }

    fn layout(&self) -> &Layout {
        &self.arranged().0
    }

    fn target(&self) -> Target<'_> {
        let info = self.device.info();
        Target {
            precision: self.precision,
            shape: self.arranged().1,
            max_group_size: info.max_group_size.min(group_shape::LARGEST_GROUP),
            faces: &self.layout().domain().faces,
            fields: &self.sizes,
            operators: &self.operators,
        }
    }

    /// The precision of totals.
    fn wide(&self) -> Precision {
        if self.device.info().double { Precision::Double } else { Precision::Single }
    }

    fn preamble(&self) -> String {
        generator::preamble(self.precision, self.wide())
    }

    /// Builds a source that is not generated.
    fn build_fixed(&self, source: &str) -> Result<Program, BackendError> {
        self.device.build(&(self.preamble() + source), OPTIONS)
    }

    fn write_as<T: Word + Pod>(&self, field: FieldId, fill: Fill) -> Result<(), BackendError> {
        let mut words = vec![T::default(); self.layout().words(&self.sizes[field.0])];
        self.layout().pack(&self.sizes[field.0], fill, &mut words);
        self.device.write(self.fields[field.0], 0, &words)
    }

    /// The stretches of a field that hold `elements`, rising and apart.
    fn stretches(&self, size: &FieldSize, elements: Elements) -> Vec<Range<usize>> {
        let Elements::Only(listed) = elements else {
            return std::iter::once(0..self.layout().words(size)).collect();
        };
        let blocks =
            listed.iter().map(|&element| self.layout().block_words(size, element as usize));
        let mut stretches: Vec<_> = blocks.filter(|words| !words.is_empty()).collect();
        stretches.sort_by_key(|words| words.start);
        stretches.dedup_by(|next, last| {
            let close = next.start <= last.end + GAP_WORTH_A_READ;
            last.end = if close { next.end } else { last.end };
            close
        });
        stretches
    }

    fn joined_totals<T: Word + Pod>(&self, kernel: KernelId) -> Result<Vec<f64>, BackendError> {
        let Some((reductions, buffer)) = &self.prepared[kernel.0].totals else {
            return Ok(Vec::new());
        };
        let mut of_blocks = vec![T::default(); self.layout().blocks() * reductions.len()];
        self.device.read(*buffer, 0, &mut of_blocks)?;
        Ok(Layout::join_totals(reductions, of_blocks.into_iter().map(Into::into)))
    }
}

impl<W: Word + Pod> Backend for Engine<W> {
    fn arrange(&mut self, domain: Arc<Domain>) -> Result<(), BackendError> {
        let fitting = || group_shape::choose(self.device.info(), &domain, size_of::<W>());
        let shape = self.chosen_shape.unwrap_or_else(fitting);
        let layout = Layout::new(domain, shape.lanes);
        self.pool = Pool::new(shape.pooled);
        let links = self.pool.upload(&mut self.device, &layout.links())?;
        if !layout.domain().interface.is_empty() {
            let blocks =
                [Zone::Interior, Zone::Interface].into_iter().flat_map(|own| layout.zone(own));
            let order: Vec<_> = blocks.flatten().map(|block| block as u32).collect();
            self.order = Some(self.device.upload(&order)?);
        }
        self.arranged = Some((layout, shape, links));
        Ok(())
    }

    fn allocate(&mut self, size: FieldSize) -> Result<FieldId, BackendError> {
        let bytes = self.layout().words(&size) * size.word_bytes(size_of::<W>());
        self.fields.push(self.pool.buffer(&mut self.device, bytes)?);
        self.sizes.push(size);
        Ok(FieldId(self.fields.len() - 1))
    }

    fn write(&mut self, field: FieldId, fill: Fill) -> Result<(), BackendError> {
        match self.sizes[field.0].bf16 {
            true => self.write_as::<Bf16>(field, fill),
            false => self.write_as::<W>(field, fill),
        }
    }

    fn read(&mut self, field: FieldId, elements: Elements) -> Result<Nodal, BackendError> {
        let (size, buffer) = (&self.sizes[field.0], self.fields[field.0]);
        let stretches = self.stretches(size, elements);
        let mut copies: Vec<_> =
            stretches.iter().map(|own| vec![W::default(); own.len()]).collect();
        let reads = stretches.iter().zip(&mut copies);
        let reads = reads.map(|(own, copy)| (buffer, own.start * size_of::<W>(), &mut copy[..]));
        self.device.read_all(&mut reads.collect::<Vec<_>>())?;
        Ok(self.layout().unpack(size, elements, |first| {
            let index = stretches.partition_point(|own| own.end <= first);
            &copies[index][first - stretches[index].start..]
        }))
    }

    fn operator(&mut self, parts: &[Array2<f64>]) -> Result<OperatorId, BackendError> {
        let tables = Tables::new(parts);
        let weights: Vec<W> = tables.weights.iter().map(|&weight| W::nearest(weight)).collect();
        let buffers = [
            self.pool.upload(&mut self.device, &weights)?,
            self.pool.upload(&mut self.device, &tables.columns)?,
        ];
        self.tables.push(buffers);
        self.operators.push(tables);
        Ok(OperatorId(self.operators.len() - 1))
    }

    fn prepare(&mut self, kernel: Kernel) -> Result<KernelId, BackendError> {
        let (generated, reductions) = (kernel.visit(self.target()), kernel.totals());
        self.device.check_group(
            kernel.name(),
            generated.group_size,
            (generated.local_words * size_of::<W>()) as u64,
        )?;
        let bytes = self.layout().blocks() * reductions.len() * self.wide().bytes();
        let totals = if bytes > 0 {
            Some((reductions, self.pool.buffer(&mut self.device, bytes)?))
        } else {
            None
        };
        self.prepared.push(Prepared { name: kernel.name(), generated, totals, bound: None });
        Ok(KernelId(self.prepared.len() - 1))
    }

    fn launch(&mut self, kernel: KernelId, values: &[f64]) -> Result<(), BackendError> {
        self.enqueue(kernel, values, 0..self.layout().blocks())
    }

    fn totals(&mut self, kernel: KernelId) -> Result<Vec<f64>, BackendError> {
        match self.wide() {
            Precision::Double => self.joined_totals::<f64>(kernel),
            Precision::Single => self.joined_totals::<f32>(kernel),
        }
    }

    fn set_pipeline(&mut self, build: BuildPipeline) -> Result<(), BackendError> {
        let pipeline = build()?;
        let program = match self.pipeline_program {
            Some(program) => program,
            None => self.build_fixed(pipeline::SOURCE)?,
        };
        self.pipeline_program = Some(program);
        let ends = [pipeline.input.0.0, pipeline.output.0.0];
        let matrices = pipeline.steps(self.layout(), &self.sizes[ends[0]]);
        self.pipeline.replace::<W>(
            &mut self.device,
            program,
            &matrices,
            ends.map(|end| self.fields[end]),
        )
    }

    fn launch_pipeline(&mut self) -> Result<(), BackendError> {
        self.pipeline.launch(&self.device)
    }

    fn synchronise(&mut self) -> Result<Duration, BackendError> {
        self.device.synchronise()
    }

    fn peak_rates(&mut self) -> Result<PeakRates, BackendError> {
        let program = self.build_fixed(peak_rates::SOURCE)?;
        peak_rates::measure(&mut self.device, program)
    }

    fn close(self: Box<Self>) -> Result<(), BackendError> {
        self.device.close()
    }
}
