//! The [`Backend`]: fields in device buffers, and generated kernels bound to those buffers.

mod launch;
mod subdomain;

use std::collections::HashMap;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytemuck::Pod;
use ndarray::Array2;
use solver_core::backend::{
    Backend, Bf16, BuildPipeline, DensePipeline, Domain, Field, FieldId, FieldSize, Fill, Kernel,
    KernelId, Layout, MatrixType, OperatorId, PeakRates, Scalar, Zone,
};
use solver_core::nodal::{Elements, Nodal};
use solver_core::problem::Precision;

use self::launch::{Held, PreparedKernel};
use crate::dense::{self, Dense};
use crate::generator::{self, Generator, OperatorTables};
use crate::partial_totals::{self, Reducer};
use crate::parts::Parts;
use crate::pipeline::{self, Pipeline};
use crate::pool::Pool;
use crate::runtime::{Buffer, Device, Program};
use crate::{GroupShape, Result, group_shape, peak_rates};

/// Reads at most this many scalars apart are merged: a read's latency equals copying that many.
const MAX_READ_GAP: usize = 16_384;

/// See [`Backend::speed_over_host`]. This holds for an H200 beside 16 cores.
const GPU_SPEED_OVER_HOST: f64 = 8.0;

const BUILD_OPTIONS: &str = "-cl-std=CL1.2";

/// The OpenCL backend. `F` is the type in which fields are stored.
pub struct Engine<F> {
    device: Device,
    pool: Pool,
    precision: Precision,
    requested_shape: Option<GroupShape>,
    mesh: Option<DeviceMesh>,
    sizes: Vec<FieldSize>,
    fields: Vec<Parts>,
    operators: Vec<OperatorTables>,
    operator_weights: Vec<Buffer>,
    operator_columns: Vec<Buffer>,
    kernels: Vec<PreparedKernel>,
    /// The commands that wait for a build.
    held: Vec<Held>,
    /// The programs so far, by their source.
    programs: HashMap<String, Program>,
    pipeline: Pipeline,
    dense: Dense,
    reducer: Option<Reducer>,
    packer: Option<subdomain::InterfacePacker>,
    scalar: PhantomData<F>,
}

/// The elements as they are laid out on the device.
struct DeviceMesh {
    layout: Layout,
    shape: GroupShape,
    /// [`Layout::links`].
    links: Buffer,
    /// In an MPI subdomain: the indices of the interior blocks, then of the interface blocks.
    block_order: Option<Buffer>,
}

impl<F: Scalar + Pod> Engine<F> {
    pub fn new(device: Device, precision: Precision, requested_shape: Option<GroupShape>) -> Self {
        Self {
            device,
            pool: Pool::default(),
            precision,
            requested_shape,
            mesh: None,
            sizes: Vec::new(),
            fields: Vec::new(),
            operators: Vec::new(),
            operator_weights: Vec::new(),
            operator_columns: Vec::new(),
            kernels: Vec::new(),
            held: Vec::new(),
            programs: HashMap::new(),
            pipeline: Pipeline::default(),
            dense: Dense::default(),
            reducer: None,
            packer: None,
            scalar: PhantomData,
        }
    }

    fn mesh(&self) -> &DeviceMesh {
        self.mesh.as_ref().expect("`set_domain` was called")
    }

    fn layout(&self) -> &Layout {
        &self.mesh().layout
    }

    /// Totals are summed in double precision wherever the device has it.
    fn totals_precision(&self) -> Precision {
        if self.device.info().double { Precision::Double } else { Precision::Single }
    }

    /// The program of `source`, whose build starts on first use.
    fn program(&mut self, source: &str) -> Result<Program> {
        let source = generator::preamble(self.precision, self.totals_precision()) + source;
        if let Some(&program) = self.programs.get(&source) {
            return Ok(program);
        }
        let program = self.device.build(&source, BUILD_OPTIONS)?;
        Ok(*self.programs.entry(source).or_insert(program))
    }

    /// Whether the device reduces the blocks' totals of a kernel that has `count` of them.
    fn reduces_on_device(&self, count: usize) -> bool {
        self.device.info().gpu && self.layout().blocks() * count >= partial_totals::MIN_NUMBERS
    }

    fn reducer(&mut self) -> Result<Reducer> {
        if let Some(reducer) = self.reducer {
            return Ok(reducer);
        }
        let program = self.program(partial_totals::SOURCE)?;
        Ok(*self.reducer.insert(Reducer::new(&mut self.device, program)?))
    }

    /// The work-items in a group of the dense pipeline.
    fn dense_group_size(&self) -> usize {
        match self.mesh().shape {
            GroupShape::SERIAL => 1,
            _ => dense::group_size(self.device.info()),
        }
    }

    fn dense_program(&mut self, compact: bool, is_cut: bool) -> Result<Program> {
        self.program(&dense::source(compact, is_cut, self.device.info(), self.dense_group_size()))
    }

    fn write_as<T: Scalar + Pod>(&mut self, field: FieldId, fill: Fill) -> Result<()> {
        let mut scalars = vec![T::default(); self.layout().scalars(&self.sizes[field.0])];
        self.layout().pack(&self.sizes[field.0], fill, &mut scalars);
        for (part, buffer) in Vec::from_iter(self.fields[field.0].iter()) {
            self.write_or_hold(buffer, bytemuck::cast_slice(&scalars[part]))?;
        }
        Ok(())
    }

    /// Reads a range of a buffer whose scalars are of type `T`.
    fn read_as<T: Scalar + Pod>(
        &mut self,
        buffer: Buffer,
        scalars: Range<usize>,
    ) -> Result<Vec<f64>> {
        let mut copy = vec![T::default(); scalars.len()];
        self.device.read(buffer, scalars.start * size_of::<T>(), &mut copy)?;
        Ok(copy.into_iter().map(Into::into).collect())
    }

    /// Disjoint, ascending ranges of a field's scalars that cover `elements`.
    fn ranges_to_read(&self, size: &FieldSize, elements: Elements) -> Vec<Range<usize>> {
        let Elements::Only(listed) = elements else {
            return std::iter::once(0..self.layout().scalars(size)).collect();
        };
        let block_scalars = |&element: &u32| self.layout().block_scalars(size, element as usize);
        let mut ranges: Vec<_> =
            listed.iter().map(block_scalars).filter(|r| !r.is_empty()).collect();
        ranges.sort_by_key(|scalars| scalars.start);
        ranges.dedup_by(|next, last| {
            let is_close = next.start <= last.end + MAX_READ_GAP;
            last.end = if is_close { next.end } else { last.end };
            is_close
        });
        ranges
    }
}

impl<F: Scalar + Pod> Backend for Engine<F> {
    fn set_domain(&mut self, domain: Arc<Domain>) -> Result<()> {
        let choose = || group_shape::choose(self.device.info(), &domain, size_of::<F>());
        let shape = self.requested_shape.unwrap_or_else(choose);
        let layout = Layout::new(domain, shape.lanes);
        self.pool.enabled = shape.pooled;
        let links = self.pool.upload(&mut self.device, &layout.links())?;
        let mut block_order = None;
        if !layout.domain().interface.is_empty() {
            let ranges = [layout.zone(Zone::Interior), layout.zone(Zone::Interface)].concat();
            let blocks: Vec<_> = ranges.into_iter().flatten().map(|block| block as u32).collect();
            block_order = Some(self.device.upload(&blocks)?);
        }
        self.mesh = Some(DeviceMesh { layout, shape, links, block_order });
        // Most runs need this program once they have factorised, and would then wait for it.
        if self.device.info().gpu { self.dense_program(true, false).map(drop) } else { Ok(()) }
    }

    fn allocate(&mut self, size: FieldSize) -> Result<FieldId> {
        let layout = &self.mesh.as_ref().expect("`set_domain` was called").layout;
        let sized = (&size, size.scalar_bytes(size_of::<F>()));
        self.fields.push(Parts::allocate(&mut self.device, &mut self.pool, layout, sized)?);
        self.sizes.push(size);
        Ok(FieldId(self.fields.len() - 1))
    }

    fn write(&mut self, field: FieldId, fill: Fill) -> Result<()> {
        match self.sizes[field.0].matrix_type {
            Some(MatrixType::Bf16) => self.write_as::<Bf16>(field, fill),
            Some(MatrixType::F32) => self.write_as::<f32>(field, fill),
            None => self.write_as::<F>(field, fill),
        }
    }

    fn read(&mut self, field: FieldId, elements: Elements) -> Result<Nodal> {
        self.release_held()?;
        let (size, parts) = (&self.sizes[field.0], &self.fields[field.0]);
        let ranges = self.ranges_to_read(size, elements);
        let mut copies: Vec<_> = ranges.iter().map(|r| vec![F::default(); r.len()]).collect();
        let reads =
            ranges.iter().zip(&mut copies).flat_map(|(r, copy)| parts.divide(r.start, copy));
        self.device.read_all(&mut reads.collect::<Vec<_>>())?;
        Ok(self.layout().unpack(size, elements, |first| {
            let index = ranges.partition_point(|range| range.end <= first);
            &copies[index][first - ranges[index].start..]
        }))
    }

    fn operator(&mut self, parts: &[Array2<f64>]) -> Result<OperatorId> {
        let tables = OperatorTables::new(parts);
        let weights: Vec<F> = tables.weights.iter().map(|&weight| F::nearest(weight)).collect();
        self.operator_weights.push(self.pool.upload(&mut self.device, &weights)?);
        self.operator_columns.push(self.pool.upload(&mut self.device, &tables.columns)?);
        self.operators.push(tables);
        Ok(OperatorId(self.operators.len() - 1))
    }

    fn prepare(&mut self, kernel: Kernel) -> Result<KernelId> {
        let kinds = &self.layout().domain().kinds;
        let code = kernel.visit(Generator {
            largest_kind: (0..kinds.len()).max_by_key(|&kind| kinds[kind].len()).unwrap_or(0),
            precision: self.precision,
            shape: self.mesh().shape,
            max_group_size: self.device.info().max_group_size.min(group_shape::MAX_GROUP_SIZE),
            faces: &self.layout().domain().faces,
            fields: &self.sizes,
            parts: &self.fields,
            operators: &self.operators,
        });
        let (name, reductions) = (kernel.name(), kernel.totals());
        let local_bytes = code.local_scalars * size_of::<F>();
        self.device.check_group(name, code.group_size, local_bytes as u64)?;
        if self.reduces_on_device(reductions.len()) {
            self.program(partial_totals::SOURCE)?;
        }
        // The totals of the whole mesh may follow those of the blocks.
        let numbers = (self.layout().blocks() + 1) * reductions.len();
        let bytes = numbers * self.totals_precision().bytes();
        let partial_totals =
            (bytes > 0).then(|| self.pool.buffer(&mut self.device, bytes)).transpose()?;
        self.add_kernel(name, code, reductions, partial_totals)
    }

    fn launch(&mut self, kernel: KernelId, parameters: &[f64]) -> Result<()> {
        self.launch_or_hold(kernel, parameters)
    }

    fn totals(&mut self, kernel: KernelId) -> Result<Vec<f64>> {
        self.release_held()?;
        let PreparedKernel { reductions, partial_totals, .. } = &self.kernels[kernel.0];
        let Some(buffer) = *partial_totals else { return Ok(Vec::new()) };
        let (reductions, precision) = (reductions.clone(), self.totals_precision());
        let (blocks, count) = (self.layout().blocks(), reductions.len());
        let mut scalars = 0..blocks * count;
        if self.reduces_on_device(count) {
            let totals = (buffer, precision.bytes());
            self.reducer()?.launch(&mut self.device, totals, blocks, &reductions)?;
            scalars = scalars.end..scalars.end + count;
        }
        let parts = match precision {
            Precision::Double => self.read_as::<f64>(buffer, scalars)?,
            Precision::Single => self.read_as::<f32>(buffer, scalars)?,
        };
        Ok(Layout::reduce_totals(&reductions, &parts))
    }

    fn set_pipeline(&mut self, build: BuildPipeline) -> Result<()> {
        let (program, pipeline) = (self.program(pipeline::SOURCE)?, build()?);
        let [input, output] =
            [pipeline.input, pipeline.output].map(|Field(FieldId(index), _)| index);
        let matrices = pipeline.steps(self.layout(), &self.sizes[input]);
        let buffers = [self.fields[input].whole()?, self.fields[output].whole()?];
        self.pipeline.replace::<F>(&mut self.device, program, &matrices, buffers)
    }

    fn launch_pipeline(&mut self) -> Result<()> {
        self.release_held()?;
        self.pipeline.launch(&mut self.device, 0..self.pipeline.steps())
    }

    fn set_dense_pipeline(&mut self, pipeline: DensePipeline) -> Result<()> {
        self.dense.clear(&mut self.device)?;
        if pipeline.is_empty() {
            return Ok(());
        }
        let (Field(FieldId(field), _), group_size) = (pipeline.field, self.dense_group_size());
        let tables = pipeline.tables(self.layout(), &self.sizes[field]);
        let cuts = dense::cuts(&self.device, &pipeline, &tables);
        let program = self.dense_program(pipeline.compact, cuts.is_some())?;
        self.dense.place::<F>(
            &mut self.device,
            (program, group_size),
            (&pipeline, &tables, cuts),
            self.fields[field].whole()?,
        )?;
        // Freeing the factors takes as long as a hundred iterations.
        rayon::spawn(move || drop((pipeline, tables)));
        Ok(())
    }

    fn launch_dense_pipeline(&mut self) -> Result<()> {
        self.release_held()?;
        self.dense.launch(&mut self.device)
    }

    fn speed_over_host(&self) -> f64 {
        if self.device.info().gpu { GPU_SPEED_OVER_HOST } else { 1.0 }
    }

    fn synchronise(&mut self) -> Result<Duration> {
        self.release_held()?;
        self.device.synchronise()
    }

    fn peak_rates(&mut self) -> Result<PeakRates> {
        let program = self.program(peak_rates::SOURCE)?;
        peak_rates::measure(&mut self.device, program)
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.device.close()
    }
}
