//! Launches generated kernels. A kernel's build starts when it is prepared, and its arguments are
//! bound at its first launch.

use std::iter::repeat;
use std::ops::Range;

use bytemuck::Pod;
use solver_core::backend::{KernelId, Reduction, Scalar};

use super::Engine;
use crate::Result;
use crate::generator::{Argument, KernelCode, MAX_KINDS, entry_point};
use crate::runtime::{self, Buffer, Program};

/// No more commands than this are held. It is several cycles of p-multigrid.
const MAX_HELD: usize = 500;

/// A larger write is not held, as that takes a copy. Boundary values are smaller.
const MAX_HELD_BYTES: usize = 4 << 20;

/// A command that waits for a build.
pub(super) enum Held {
    Launch(KernelId, Vec<f64>),
    Write(Buffer, Vec<u8>),
}

pub(super) struct PreparedKernel {
    name: String,
    code: KernelCode,
    program: Program,
    /// The buffer arguments, and the offset within its buffer of each argument of `code`.
    buffers: Vec<Buffer>,
    offsets: Vec<u32>,
    pub reductions: Vec<Reduction>,
    /// Each block's partial result of each reduction, if there are any.
    pub partial_totals: Option<Buffer>,
    bound: Option<BoundKernel>,
}

/// A built kernel, with all arguments set except those that change from launch to launch.
struct BoundKernel {
    handle: runtime::Kernel,
    /// The index of the argument for the launch parameters, and the values that it holds.
    parameters: (usize, Vec<f64>),
    /// In an MPI subdomain: the index of the argument for a launch's offset into `block_order`.
    offset_argument: Option<usize>,
}

impl<F: Scalar + Pod> Engine<F> {
    /// Starts a kernel's build. Each is a separate program, so other cases find it in the cache.
    pub fn add_kernel(
        &mut self,
        name: &str,
        code: KernelCode,
        reductions: Vec<Reduction>,
        partial_totals: Option<Buffer>,
    ) -> Result<KernelId> {
        let pointers: Vec<_> =
            code.arguments.iter().map(|&a| self.memory_of(a, partial_totals)).collect();
        // Arrays that are all in one pool share its argument. Any other sharing would vary with the
        // fields, and so make new programs.
        let mut buffers: Vec<_> = pointers.iter().flatten().map(|p| p.starting_at(0)).collect();
        let is_shared = buffers.iter().all(|&buffer| buffer == buffers[0]);
        buffers.truncate(if is_shared { 1 } else { usize::MAX });
        let mut indices = (0..buffers.len()).cycle();
        let buffer_of: Vec<_> = pointers.iter().map(|p| p.and_then(|_| indices.next())).collect();
        // The suffix keeps the name from being a keyword of C.
        let (name, is_ordered) = (format!("{name}_kernel"), self.mesh().block_order.is_some());
        let program = self.program(&entry_point::source(&name, &code, &buffer_of, is_ordered))?;
        self.kernels.push(PreparedKernel {
            offsets: pointers.iter().map(|p| p.map_or(0, Buffer::start) as u32).collect(),
            name,
            code,
            program,
            buffers,
            reductions,
            partial_totals,
            bound: None,
        });
        Ok(KernelId(self.kernels.len() - 1))
    }

    /// Launches a kernel on all blocks. While its program is being built, this launch and those after
    /// it are held, so that the caller goes on to its next kernels and their builds overlap.
    pub fn launch_or_hold(&mut self, id: KernelId, values: &[f64]) -> Result<()> {
        if self.held.is_empty() && !self.device.is_building(self.kernels[id.0].program) {
            return self.enqueue(id, values, 0..self.layout().blocks());
        }
        self.hold(Held::Launch(id, values.into()))
    }

    /// Writes all of `buffer`, after any held launches.
    pub fn write_or_hold(&mut self, buffer: Buffer, bytes: &[u8]) -> Result<()> {
        if self.held.is_empty() || bytes.len() > MAX_HELD_BYTES {
            return self.release_held().and_then(|()| self.device.write(buffer, 0, bytes));
        }
        self.hold(Held::Write(buffer, bytes.into()))
    }

    fn hold(&mut self, command: Held) -> Result<()> {
        self.held.push(command);
        if self.held.len() < MAX_HELD { Ok(()) } else { self.release_held() }
    }

    /// Carries out the held commands. Call it before any other use of a field.
    pub fn release_held(&mut self) -> Result<()> {
        for command in std::mem::take(&mut self.held) {
            match command {
                Held::Launch(id, values) => self.enqueue(id, &values, 0..self.layout().blocks())?,
                Held::Write(buffer, bytes) => self.device.write(buffer, 0, &bytes)?,
            }
        }
        Ok(())
    }

    /// Launches a kernel on `blocks`. Under MPI, these are positions in the mesh's `block_order`.
    pub fn enqueue(&mut self, id: KernelId, values: &[f64], blocks: Range<usize>) -> Result<()> {
        let bound = self.kernels[id.0].bound.take().map_or_else(|| self.bind(id), Ok)?;
        let PreparedKernel { code, bound: slot, .. } = &mut self.kernels[id.0];
        let BoundKernel { handle, parameters: (argument, last), offset_argument } =
            slot.insert(bound);
        let values = Vec::from_iter(values.iter().copied().chain(repeat(0.0)).take(last.len()));
        if *last != values {
            let rounded: Vec<_> = values.iter().map(|&value| F::nearest(value)).collect();
            self.device.set_scalar(*handle, *argument, &rounded)?;
            *last = values;
        }
        if let Some(argument) = *offset_argument {
            self.device.set_uints(*handle, argument, &[blocks.start])?;
        }
        self.device.launch(*handle, blocks.len(), code.group_size)
    }

    /// Waits for a kernel's program, and sets the arguments that never change.
    fn bind(&mut self, id: KernelId) -> Result<BoundKernel> {
        let PreparedKernel { name, program, buffers, offsets, .. } = &self.kernels[id.0];
        let block_order = self.mesh().block_order;
        let layout = self.layout();
        let kinds: [_; MAX_KINDS] = std::array::from_fn(|kind| kind.min(layout.kinds() - 1));
        let ends = kinds.map(|kind| layout.blocks_of(kind).end as u32);
        let counts = kinds.map(|kind| layout.domain().kinds[kind].len() as u32);
        let device = &mut self.device;
        let handle = device.kernel(*program, name)?;
        device.set_buffers(handle, 0, buffers)?;
        device.set_scalar(handle, buffers.len(), offsets)?;
        let (code, mut next) = (&self.kernels[id.0].code, buffers.len() + 2);
        let parameters = (buffers.len() + 1, vec![0.0; code.parameter_count()]);
        device.set_scalar(handle, parameters.0, &vec![F::default(); parameters.1.len().max(1)])?;
        for &argument in &code.arguments {
            match argument {
                Argument::BlockEnds => device.set_scalar(handle, next, &ends)?,
                Argument::ElementCounts => device.set_scalar(handle, next, &counts)?,
                Argument::ListLength(length) => device.set_uints(handle, next, &[length])?,
                Argument::Uniform(x) => device.set_scalar(handle, next, &[F::nearest(x)])?,
                _ => continue,
            }
            next += 1;
        }
        device.set_buffers(handle, next, block_order.as_slice())?;
        Ok(BoundKernel { handle, parameters, offset_argument: block_order.map(|_| next + 1) })
    }

    /// The memory to which a kernel's `argument` points, if that is a pointer.
    fn memory_of(&self, argument: Argument, partial_totals: Option<Buffer>) -> Option<Buffer> {
        match argument {
            Argument::Links => Some(self.mesh().links),
            Argument::Totals => partial_totals,
            Argument::Field(field) | Argument::Listed(_, field) | Argument::Matrices(field, _) => {
                Some(self.fields[field.0].buffer(0))
            }
            Argument::Part { field, part, .. } => Some(self.fields[field.0].buffer(part)),
            Argument::Weights(operator) => Some(self.operator_weights[operator.0]),
            Argument::Columns(operator) => Some(self.operator_columns[operator.0]),
            _ => None,
        }
    }
}
