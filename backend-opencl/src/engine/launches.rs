//! Builds each kernel at its first launch, binds its arguments and launches it.

use std::ops::Range;

use bytemuck::Pod;
use solver_core::backend::{KernelId, Reduction, Word};
use solver_core::error::BackendError;

use super::Engine;
use crate::generator::{Argument, Generated, MAX_KINDS, entry};
use crate::runtime::{self, Buffer};

pub(super) struct Prepared {
    pub name: &'static str,
    pub generated: Generated,
    /// How its totals are joined, and those of each block.
    pub totals: Option<(Vec<Reduction>, Buffer)>,
    pub bound: Option<Bound>,
}

/// A kernel that is ready to launch.
pub(super) struct Bound {
    object: runtime::Kernel,
    /// The place of each parameter among the arguments, its index, and its value as last set.
    parameters: Vec<(usize, usize, Option<f64>)>,
    /// In a part of a mesh: the place of the argument that says where in the order a launch starts.
    first_block: Option<usize>,
}

impl<W: Word + Pod> Engine<W> {
    /// Launches a kernel on `blocks`, which count in the order if there is one.
    pub(super) fn enqueue(
        &mut self,
        kernel: KernelId,
        values: &[f64],
        blocks: Range<usize>,
    ) -> Result<(), BackendError> {
        let mut bound = match self.prepared[kernel.0].bound.take() {
            Some(bound) => bound,
            None => self.bind(kernel)?,
        };
        for (place, index, last) in &mut bound.parameters {
            if last.replace(values[*index]) != Some(values[*index]) {
                self.device.set_scalar(bound.object, *place, &[W::nearest(values[*index])])?;
            }
        }
        let Prepared { generated, bound: slot, .. } = &mut self.prepared[kernel.0];
        let Bound { object, first_block, .. } = *slot.insert(bound);
        if let Some(place) = first_block {
            self.device.set_scalar(object, place, &[blocks.start as u32])?;
        }
        self.device.launch(object, blocks.len(), generated.group_size)
    }

    /// Each kernel is a program of its own, so that other cases find it in the cache.
    fn bind(&mut self, kernel: KernelId) -> Result<Bound, BackendError> {
        let Prepared { name, generated, .. } = &self.prepared[kernel.0];
        let memory: Vec<_> =
            generated.arguments.iter().map(|&own| self.memory(kernel, own)).collect();
        let mut buffers = Vec::new();
        let within = memory.iter().map(|own| {
            let whole = own.as_ref()?.starting_at(0);
            buffers.extend((!buffers.contains(&whole)).then_some(whole));
            buffers.iter().position(|&other| other == whole)
        });
        // A bare name may be a keyword of C.
        let name = format!("{name}_kernel");
        let source =
            entry::source(&name, generated, &within.collect::<Vec<_>>(), self.order.is_some());
        let program = match self.built.get(&source) {
            Some(&program) => program,
            None => self.build_fixed(&source)?,
        };
        self.built.insert(source, program);

        let layout = self.layout();
        let kinds = std::array::from_fn::<_, MAX_KINDS, _>(|kind| kind.min(layout.kinds() - 1));
        let ends = kinds.map(|kind| layout.blocks_of(kind).end as u32);
        let counts = kinds.map(|kind| layout.domain().kinds[kind].len() as u32);
        let offsets: Vec<_> =
            memory.iter().map(|own| own.map_or(0, Buffer::start) as u32).collect();
        let device = &mut self.device;
        let (object, mut place) = (device.kernel(program, &name)?, buffers.len());
        for (place, buffer) in buffers.into_iter().enumerate() {
            device.set_buffer(object, place, buffer)?;
        }
        device.set_scalar(object, place, &offsets)?;
        let mut parameters = Vec::new();
        for &argument in &generated.arguments {
            match argument {
                Argument::BlockEnds => device.set_scalar(object, place + 1, &ends)?,
                Argument::ElementCounts => device.set_scalar(object, place + 1, &counts)?,
                Argument::Uniform(x) => device.set_scalar(object, place + 1, &[W::nearest(x)])?,
                Argument::Parameter(index) => parameters.push((place + 1, index, None)),
                _ => continue,
            }
            place += 1;
        }
        self.order.map_or(Ok(()), |order| device.set_buffer(object, place + 1, order))?;
        Ok(Bound { object, parameters, first_block: self.order.map(|_| place + 2) })
    }

    /// What an argument of `kernel` points to.
    fn memory(&self, kernel: KernelId, argument: Argument) -> Option<Buffer> {
        match argument {
            Argument::Links => Some(self.arranged().2),
            Argument::Totals => self.prepared[kernel.0].totals.as_ref().map(|own| own.1),
            Argument::Field(field) | Argument::Matrices(field) => Some(self.fields[field.0]),
            Argument::Weights(id) => Some(self.tables[id.0][0]),
            Argument::Columns(id) => Some(self.tables[id.0][1]),
            _ => None,
        }
    }
}
