//! Memory on the device, and transfers to and from it. Offsets and sizes are in bytes.

use std::ptr::{null, null_mut};

use bytemuck::{Pod, cast_slice_mut};
use opencl3::memory::CL_MEM_READ_WRITE;
use opencl3::types::CL_BLOCKING;
use solver_core::error::BackendError;

use super::calls::{Failure, Handle, Library, call, create};
use super::device::Device;
use crate::Result;

/// The fill pattern of a new buffer. Sizes are rounded up to a nonzero multiple of its length.
const ZEROS: [u8; 16] = [0; 16];

/// What shrinks every buffer. Single precision does not: the preconditioner's stay as they are.
pub const TOO_LARGE_HELP: &str =
    "use fewer elements, a lower order, more GPUs through MPI, or `-b cpu`";

/// A buffer on the [`Device`] that made it, or a sub-range of one that runs to the buffer's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Buffer {
    index: usize,
    start: usize,
}

impl Buffer {
    /// The sub-range from byte `start` on. This is not an OpenCL sub-buffer: transfers add `start`
    /// to their offsets, and a kernel gets the whole buffer and must add `start` itself.
    pub fn starting_at(self, start: usize) -> Self {
        Self { start, ..self }
    }

    /// The byte of the whole buffer at which this sub-range starts.
    pub fn start(self) -> usize {
        self.start
    }
}

#[derive(Clone, Copy)]
pub(super) struct Allocation {
    pub handle: Handle,
    bytes: usize,
}

impl Device {
    /// The most bytes that [`Device::buffer`] takes.
    pub fn max_buffer(&self) -> usize {
        self.info().max_buffer as usize / ZEROS.len() * ZEROS.len()
    }

    /// A buffer of `bytes` zeros.
    pub fn buffer(&mut self, bytes: usize) -> Result<Buffer> {
        self.check_capacity(bytes as u64)?;
        let size = bytes.max(1).next_multiple_of(ZEROS.len());
        let (library, context, queue) = (&self.library, self.context(), self.queue());
        let flags = CL_MEM_READ_WRITE;
        let handle = create!(library, clCreateBuffer(context.0, flags, size, null_mut()))?;
        self.buffers.push(Some(Allocation { handle, bytes }));
        let (Handle(to), zeros, len) = (handle, ZEROS.as_ptr().cast(), ZEROS.len());
        call!(library, clEnqueueFillBuffer(queue, to, zeros, len, 0, size, 0, null(), null_mut()))?;
        Ok(Buffer { index: self.buffers.len() - 1, start: 0 })
    }

    /// A buffer that holds `values`.
    pub fn upload<T: Pod>(&mut self, values: &[T]) -> Result<Buffer> {
        let buffer = self.buffer(size_of_val(values))?;
        self.write(buffer, 0, values).map(|()| buffer)
    }

    /// Releases a buffer. The driver frees the memory once the work queued on it is done.
    pub fn free(&mut self, buffer: Buffer) -> Result<()> {
        let handle = self.handle(buffer, 0, 0)?;
        self.buffers[buffer.index] = None;
        self.kernels.iter_mut().for_each(|kernel| kernel.unbind(buffer));
        Ok(call!(self.library, clReleaseMemObject(handle))?)
    }

    /// Writes `data` at `offset`, after all queued work, and waits.
    pub fn write<T: Pod>(&self, buffer: Buffer, offset: usize, data: &[T]) -> Result<()> {
        let (queue, size, from) = (self.queue(), size_of_val(data), data.as_ptr().cast());
        let Handle(to) = self.handle(buffer, offset, size)?;
        let (start, wait) = (buffer.start + offset, CL_BLOCKING);
        if size > 0 {
            call!(
                self.library,
                clEnqueueWriteBuffer(queue, to, wait, start, size, from, 0, null(), null_mut())
            )?;
        }
        Ok(())
    }

    /// Reads `data` from `offset`, after all queued work, and waits.
    pub fn read<T: Pod>(&mut self, buffer: Buffer, offset: usize, data: &mut [T]) -> Result<()> {
        self.read_all(&mut [(buffer, offset, data)])
    }

    /// Does several reads, each as [`Device::read`], with one wait.
    pub fn read_all<T: Pod>(&mut self, reads: &mut [(Buffer, usize, &mut [T])]) -> Result<()> {
        let mut sources = Vec::new();
        for (buffer, offset, data) in reads.iter() {
            sources
                .push((self.handle(*buffer, *offset, size_of_val(*data))?, buffer.start + offset));
        }
        let (library, queue) = (&self.library, self.queue());
        let targets: Vec<&mut [u8]> =
            reads.iter_mut().map(|(.., data)| cast_slice_mut(data)).collect();
        let Some(mut staged) = self.staging.get(targets.iter().map(|target| target.len()).sum())
        else {
            return Ok(read_into(library, queue, sources.into_iter().zip(targets))?);
        };
        let mut parts: Vec<_> =
            targets.iter().filter_map(|target| staged.split_off_mut(..target.len())).collect();
        read_into(
            library,
            queue,
            sources.into_iter().zip(parts.iter_mut().map(|part| &mut **part)),
        )?;
        targets.into_iter().zip(parts).for_each(|(target, part)| target.copy_from_slice(part));
        Ok(())
    }

    /// The OpenCL object behind `buffer`, unless it is freed or too short for `bytes` at `offset`.
    pub(super) fn handle(&self, buffer: Buffer, offset: usize, bytes: usize) -> Result<Handle> {
        let freed = || BackendError("an OpenCL buffer was used after it was freed".into());
        let Allocation { handle, bytes: size } = self.buffers[buffer.index].ok_or_else(freed)?;
        if (buffer.start + offset).saturating_add(bytes) > size {
            let range = format!("{bytes} bytes at offset {offset}");
            return Err(BackendError(format!("{range} exceed an OpenCL buffer of {size} bytes")));
        }
        Ok(handle)
    }

    /// Checks the memory limits up front: drivers allocate lazily, and fail only at a later launch.
    fn check_capacity(&self, bytes: u64) -> Result<()> {
        let info = self.info();
        let in_use: u64 = self.buffers.iter().flatten().map(|buffer| buffer.bytes as u64).sum();
        let cause = if bytes > info.max_buffer {
            format!("a buffer of {bytes} bytes, but {} allows {}", info.name, info.max_buffer)
        } else if in_use + bytes > info.memory {
            format!("at least {} bytes, but {} has {}", in_use + bytes, info.name, info.memory)
        } else {
            return Ok(());
        };
        Err(BackendError(format!("the case needs {cause}\n  help: {TOO_LARGE_HELP}")))
    }
}

/// Fills each target from a buffer and an offset, and waits.
fn read_into<'a>(
    library: &Library,
    queue: Handle,
    reads: impl Iterator<Item = ((Handle, usize), &'a mut [u8])>,
) -> Result<(), Failure> {
    let mut reads = reads.filter(|(_, target)| !target.is_empty()).peekable();
    while let Some(((Handle(from), start), target)) = reads.next() {
        let (size, to) = (target.len(), target.as_mut_ptr().cast());
        // The queue is in-order, so waiting for the last read waits for all.
        let wait = reads.peek().is_none().into();
        let outcome = call!(
            library,
            clEnqueueReadBuffer(queue, from, wait, start, size, to, 0, null(), null_mut())
        );
        // After a failure, the earlier reads must end while their targets are still borrowed.
        outcome.inspect_err(|_| _ = call!(library, clFinish(queue)))?;
    }
    Ok(())
}
