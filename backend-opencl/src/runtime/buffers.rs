//! Memory on the device, and transfers to and from it. Offsets and sizes are in bytes.

use std::ptr::{null, null_mut};

use bytemuck::Pod;
use opencl3::memory::CL_MEM_READ_WRITE;
use opencl3::types::CL_BLOCKING;
use solver_core::error::BackendError;

use super::calls::{Handle, call, create};
use super::device::Device;

/// What a new buffer is filled with. Its size is rounded up to a multiple of this, and never 0.
const ZEROS: [u8; 16] = [0; 16];

/// A buffer of the [`Device`] that made it, from some byte on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Buffer {
    index: usize,
    start: usize,
}

impl Buffer {
    /// The same buffer from `start` on. It is no object of OpenCL's: transfers add the start to
    /// their offsets, and a kernel gets the whole buffer and must add it too.
    pub fn starting_at(self, start: usize) -> Self {
        Self { start, ..self }
    }

    /// Its first byte within the whole.
    pub fn start(self) -> usize {
        self.start
    }
}

pub(super) struct Allocation {
    pub handle: Handle,
    bytes: usize,
}

impl Device {
    /// A buffer of `bytes` zeros.
    pub fn buffer(&mut self, bytes: usize) -> Result<Buffer, BackendError> {
        self.check_room(bytes as u64)?;
        let size = bytes.max(1).next_multiple_of(ZEROS.len());
        let (context, queue) = (self.context(), self.queue());
        let handle =
            create!(self.library, clCreateBuffer(context.0, CL_MEM_READ_WRITE, size, null_mut()))?;
        self.buffers.push(Some(Allocation { handle, bytes }));
        let (zeros, width) = (ZEROS.as_ptr().cast(), ZEROS.len());
        call!(
            self.library,
            clEnqueueFillBuffer(queue, handle.0, zeros, width, 0, size, 0, null(), null_mut())
        )?;
        Ok(Buffer { index: self.buffers.len() - 1, start: 0 })
    }

    /// A buffer that holds `values`.
    pub fn upload<T: Pod>(&mut self, values: &[T]) -> Result<Buffer, BackendError> {
        let buffer = self.buffer(size_of_val(values))?;
        self.write(buffer, 0, values).map(|()| buffer)
    }

    /// Gives a buffer's memory back, once the work that is queued on it is done.
    pub fn free(&mut self, buffer: Buffer) -> Result<(), BackendError> {
        let handle = self.span(buffer, 0, 0)?;
        self.buffers[buffer.index] = None;
        self.kernels.iter_mut().for_each(|kernel| kernel.unbind(buffer));
        Ok(call!(self.library, clReleaseMemObject(handle))?)
    }

    /// Writes `data` at `offset`, after all that is queued, and waits.
    pub fn write<T: Pod>(
        &self,
        buffer: Buffer,
        offset: usize,
        data: &[T],
    ) -> Result<(), BackendError> {
        let (queue, size, from) = (self.queue(), size_of_val(data), data.as_ptr().cast());
        let to = self.span(buffer, offset, size)?.0;
        if size > 0 {
            call!(
                self.library,
                clEnqueueWriteBuffer(
                    queue,
                    to,
                    CL_BLOCKING,
                    buffer.start + offset,
                    size,
                    from,
                    0,
                    null(),
                    null_mut()
                )
            )?;
        }
        Ok(())
    }

    /// Fills `data` from `offset`, after all that is queued, and waits.
    pub fn read<T: Pod>(
        &self,
        buffer: Buffer,
        offset: usize,
        data: &mut [T],
    ) -> Result<(), BackendError> {
        self.read_all(&mut [(buffer, offset, data)])
    }

    /// Does several reads, each as [`Device::read`], with one wait.
    pub fn read_all<T: Pod>(
        &self,
        reads: &mut [(Buffer, usize, &mut [T])],
    ) -> Result<(), BackendError> {
        for (buffer, offset, data) in reads.iter() {
            self.span(*buffer, *offset, size_of_val(*data))?;
        }
        let mut reads = reads.iter_mut().filter(|(.., data)| !data.is_empty()).peekable();
        while let Some((buffer, offset, data)) = reads.next() {
            let (queue, size, to) = (self.queue(), size_of_val(*data), data.as_mut_ptr().cast());
            let (from, start) = (self.span(*buffer, *offset, size)?.0, buffer.start + *offset);
            // The queue is in order, so to wait for the last is to wait for all.
            let wait = reads.peek().is_none().into();
            let outcome = call!(
                self.library,
                clEnqueueReadBuffer(queue, from, wait, start, size, to, 0, null(), null_mut())
            );
            if let Err(failure) = outcome {
                // The earlier reads must end while their targets are still borrowed.
                let _ = self.finish();
                return Err(failure.into());
            }
        }
        Ok(())
    }

    /// The object behind `buffer`, if it is alive and holds `bytes` at `offset`.
    pub(super) fn span(
        &self,
        buffer: Buffer,
        offset: usize,
        bytes: usize,
    ) -> Result<Handle, BackendError> {
        match &self.buffers[buffer.index] {
            Some(own) if (buffer.start + offset).saturating_add(bytes) <= own.bytes => {
                Ok(own.handle)
            }
            Some(own) => Err(BackendError(format!(
                "{bytes} bytes at offset {offset} lie outside an OpenCL buffer of {} bytes",
                own.bytes
            ))),
            None => Err(BackendError("an OpenCL buffer was used after it was freed".into())),
        }
    }

    /// Drivers allocate late, and would report a lack of memory at some later launch.
    fn check_room(&self, bytes: u64) -> Result<(), BackendError> {
        let info = self.info();
        let held: u64 = self.buffers.iter().flatten().map(|own| own.bytes as u64).sum();
        let cause = if bytes > info.max_buffer {
            format!("a buffer of {bytes} bytes, but {} allows {}", info.name, info.max_buffer)
        } else if held + bytes > info.memory {
            format!("at least {} bytes, but {} has {}", held + bytes, info.name, info.memory)
        } else {
            return Ok(());
        };
        Err(BackendError(format!(
            "the case needs {cause}\n  help: use fewer elements, a lower order, \
             `--precision single` or a larger device"
        )))
    }
}
