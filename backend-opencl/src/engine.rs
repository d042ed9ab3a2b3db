//! The backend: fields in device buffers, and generated kernels bound to them.

mod part;

use std::collections::HashMap;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytemuck::Pod;
use ndarray::Array2;
use solver_core::backend::{
    Backend, Ceilings, Chain, Domain, FieldId, FieldSize, Fill, Kernel, KernelId, Layout,
    OperatorId, Part, Reduction, Word, Zone,
};
use solver_core::error::BackendError;
use solver_core::flow::Elements;
use solver_core::nodal::Nodal;
use solver_core::problem::Precision;

use crate::generator::{self, Argument, Generated, MAX_KINDS, Spread, Tables, Target};
use crate::runtime::{self, Buffer, Device, Program};
use crate::{ceilings, chain, spread};

/// Reads that lie closer than this many words are joined: a read costs as much as moving them.
const GAP_WORTH_A_READ: usize = 16_384;

/// Compilers use one core, so a batch of kernels is cut into up to this many programs.
const PROGRAMS_AT_ONCE: usize = 8;

const OPTIONS: &str = "-cl-std=CL1.2";

/// A kernel that is ready to launch.
struct Bound {
    object: runtime::Kernel,
    group_size: usize,
    /// The place of each parameter among the arguments, its index, and its value as last set.
    parameters: Vec<(usize, usize, Option<f64>)>,
    /// In a part of a mesh: the place of the argument that says where in the order a launch starts.
    first_block: Option<usize>,
}

pub struct Engine<W> {
    device: Device,
    precision: Precision,
    chosen_spread: Option<Spread>,
    arranged: Option<(Layout, Spread, Buffer)>,
    sizes: Vec<FieldSize>,
    fields: Vec<Buffer>,
    operators: Vec<Tables>,
    /// Each operator's weights and columns.
    tables: Vec<[Buffer; 2]>,
    /// For each prepared kernel, how its totals are joined, and those of each block.
    totals: Vec<Option<(Vec<Reduction>, Buffer)>>,
    bound: Vec<Bound>,
    /// The prepared kernels that follow the bound ones.
    unbuilt: Vec<(&'static str, Generated)>,
    /// For each function's text, its program and name.
    built: HashMap<String, (Program, String)>,
    chain: chain::Steps,
    chain_program: Option<Program>,
    /// In a part of a mesh: the interior's blocks, then the edge's.
    order: Option<Buffer>,
    packer: Option<part::Packer>,
    word: PhantomData<W>,
}

impl<W: Word + Pod> Engine<W> {
    pub fn new(device: Device, precision: Precision, chosen_spread: Option<Spread>) -> Self {
        Self {
            device,
            precision,
            chosen_spread,
            arranged: None,
            sizes: Vec::new(),
            fields: Vec::new(),
            operators: Vec::new(),
            tables: Vec::new(),
            totals: Vec::new(),
            bound: Vec::new(),
            unbuilt: Vec::new(),
            built: HashMap::new(),
            chain: chain::Steps::default(),
            chain_program: None,
            order: None,
            packer: None,
            word: PhantomData,
        }
    }

    fn arranged(&self) -> &(Layout, Spread, Buffer) {
        self.arranged.as_ref().expect("`arrange` comes first")
    }

    fn layout(&self) -> &Layout {
        &self.arranged().0
    }

    fn target(&self) -> Target<'_> {
        let info = self.device.info();
        Target {
            precision: self.precision,

            spread: self.arranged().1,
            max_group_size: info.max_group_size.min(spread::LARGEST_GROUP),
            faces: &self.layout().domain().faces,
            fields: &self.sizes,
            operators: &self.operators,
            ordered: self.order.is_some(),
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

    /// Builds the functions that are new, and binds all prepared kernels.
    fn build(&mut self) -> Result<(), BackendError> {
        let unbuilt = std::mem::take(&mut self.unbuilt);
        let mut new: Vec<(String, &Generated)> = Vec::new();
        for (name, own) in &unbuilt {
            if !self.built.contains_key(&own.text)
                && new.iter().all(|(_, other)| other.text != own.text)
            {
                new.push((format!("{name}_{}", new.len()), own));
            }
        }
        let programs = new.len().min(if self.device.info().gpu { PROGRAMS_AT_ONCE } else { 1 });
        let mut sources = vec![self.preamble(); programs];
        for (index, (name, own)) in new.iter().enumerate() {
            sources[index % programs] += &own.named(name);
        }
        let built = self.device.build_all(&sources, OPTIONS)?;
        for (index, (name, own)) in new.into_iter().enumerate() {
            self.built.insert(own.text.clone(), (built[index % programs], name));
        }
        unbuilt.iter().try_for_each(|(_, own)| self.bind(own))
    }

    fn bind(&mut self, generated: &Generated) -> Result<(), BackendError> {
        let (layout, _, links) = self.arranged();
        let per_kind = |value: &dyn Fn(usize) -> usize| -> [u32; MAX_KINDS] {
            std::array::from_fn(|kind| value(kind.min(layout.kinds() - 1)) as u32)
        };
        let ends = per_kind(&|kind| layout.blocks_of(kind).end);
        let (counts, links) = (per_kind(&|kind| layout.domain().kinds[kind].len()), *links);
        let totals = self.totals[self.bound.len()].as_ref().map_or(links, |(_, buffer)| *buffer);

        let (device, (program, name)) = (&mut self.device, &self.built[&generated.text]);
        let object = device.kernel(*program, name)?;
        let mut parameters = Vec::new();
        for (place, &argument) in generated.arguments.iter().enumerate() {
            match argument {
                Argument::BlockEnds => device.set_scalar(object, place, &ends)?,
                Argument::ElementCounts => device.set_scalar(object, place, &counts)?,
                Argument::Links => device.set_buffer(object, place, links)?,
                Argument::Totals => device.set_buffer(object, place, totals)?,
                Argument::Field(field) | Argument::Matrices(field) => {
                    device.set_buffer(object, place, self.fields[field.0])?
                }
                Argument::Weights(id) => device.set_buffer(object, place, self.tables[id.0][0])?,
                Argument::Columns(id) => device.set_buffer(object, place, self.tables[id.0][1])?,
                Argument::Uniform(value) => {
                    device.set_scalar(object, place, &[W::nearest(value)])?
                }
                Argument::Parameter(index) => parameters.push((place, index, None)),
            }
        }
        let place = generated.arguments.len();
        self.order.map_or(Ok(()), |order| device.set_buffer(object, place, order))?;
        let first_block = self.order.map(|_| place + 1);
        self.bound.push(Bound {
            object,
            group_size: generated.group_size,
            parameters,
            first_block,
        });
        Ok(())
    }

    /// Launches a kernel on `blocks`, which count in the order if there is one.
    fn enqueue(
        &mut self,
        kernel: KernelId,
        values: &[f64],
        blocks: Range<usize>,
    ) -> Result<(), BackendError> {
        if kernel.0 >= self.bound.len() {
            self.build()?;
        }
        let Bound { object, group_size, parameters, first_block } = &mut self.bound[kernel.0];
        for (place, index, last) in parameters {
            if last.replace(values[*index]) != Some(values[*index]) {
                self.device.set_scalar(*object, *place, &[W::nearest(values[*index])])?;
            }
        }
        if let Some(place) = *first_block {
            self.device.set_scalar(*object, place, &[blocks.start as u32])?;
        }
        self.device.launch(*object, blocks.len(), *group_size)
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
        let Some((reductions, buffer)) = &self.totals[kernel.0] else { return Ok(Vec::new()) };
        let mut of_blocks = vec![T::default(); self.layout().blocks() * reductions.len()];
        self.device.read(*buffer, 0, &mut of_blocks)?;
        Ok(Layout::join_totals(reductions, of_blocks.into_iter().map(Into::into)))
    }
}

impl<W: Word + Pod> Backend for Engine<W> {
    fn arrange(&mut self, domain: Arc<Domain>) -> Result<(), BackendError> {
        let fitting = || spread::choose(self.device.info(), &domain, size_of::<W>());
        let spread = self.chosen_spread.unwrap_or_else(fitting);
        let layout = Layout::new(domain, spread.lanes);
        let links = self.device.upload(&layout.links())?;
        if !layout.domain().cut.is_empty() {
            let blocks = [Zone::Interior, Zone::Edge].into_iter().flat_map(|own| layout.zone(own));
            let order: Vec<_> = blocks.flatten().map(|block| block as u32).collect();
            self.order = Some(self.device.upload(&order)?);
        }
        self.arranged = Some((layout, spread, links));
        Ok(())
    }

    fn allocate(&mut self, size: FieldSize) -> Result<FieldId, BackendError> {
        let bytes = if size.narrow { size_of::<f32>() } else { size_of::<W>() };
        self.fields.push(self.device.buffer(self.layout().words(&size) * bytes)?);
        self.sizes.push(size);
        Ok(FieldId(self.fields.len() - 1))
    }

    fn write(&mut self, field: FieldId, fill: Fill) -> Result<(), BackendError> {
        match self.sizes[field.0].narrow {
            true => self.write_as::<f32>(field, fill),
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
        let buffers = [self.device.upload(&weights)?, self.device.upload(&tables.columns)?];
        self.tables.push(buffers);
        self.operators.push(tables);
        Ok(OperatorId(self.operators.len() - 1))
    }

    fn prepare(&mut self, kernel: Kernel) -> Result<KernelId, BackendError> {
        let (generated, reductions) = (kernel.visit(self.target()), kernel.totals());
        self.device.check_group(
            kernel.name(),
            generated.group_size,
            generated.local_bytes as u64,
        )?;
        let bytes = self.layout().blocks() * reductions.len() * self.wide().bytes();
        let totals = if bytes > 0 { Some((reductions, self.device.buffer(bytes)?)) } else { None };
        self.totals.push(totals);
        self.unbuilt.push((kernel.name(), generated));
        Ok(KernelId(self.totals.len() - 1))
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

    fn set_chain(&mut self, chain: Chain) -> Result<(), BackendError> {
        let program = match self.chain_program {
            Some(program) => program,
            None => self.build_fixed(chain::SOURCE)?,
        };
        self.chain_program = Some(program);
        let ends = [chain.input.0.0, chain.output.0.0];
        let matrices = chain.steps(self.layout(), &self.sizes[ends[0]]);
        self.chain.replace::<W>(
            &mut self.device,
            program,
            &matrices,
            ends.map(|end| self.fields[end]),
        )
    }

    fn launch_chain(&mut self) -> Result<(), BackendError> {
        self.chain.launch(&self.device)
    }

    fn as_part(&mut self) -> Option<&mut dyn Part> {
        Some(self)
    }

    fn lap(&mut self) -> Result<Duration, BackendError> {
        self.device.lap()
    }

    fn ceilings(&mut self) -> Result<Ceilings, BackendError> {
        let program = self.build_fixed(ceilings::SOURCE)?;
        ceilings::measure(&mut self.device, program)
    }

    fn close(self: Box<Self>) -> Result<(), BackendError> {
        self.device.close()
    }
}
