//! Pinned memory on the host, through which small reads pass.
//!
//! A solver waits for such a read in each iteration. NVIDIA's driver takes about 10 µs longer to
//! read into ordinary memory.

use std::ptr::{null, null_mut};

use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR};
use opencl3::types::CL_BLOCKING;

use super::calls::{Failure, Handle, Library, call, create};

const BYTES: usize = 1 << 20;

/// A buffer that stays mapped. Its owner first unmaps it, and then releases it.
#[derive(Default)]
pub(super) struct Staging {
    pub buffer: Option<Handle>,
    memory: Option<Handle>,
}

impl Staging {
    pub fn map(
        &mut self,
        library: &Library,
        context: Handle,
        queue: Handle,
    ) -> Result<(), Failure> {
        let created =
            create!(library, clCreateBuffer(context.0, CL_MEM_ALLOC_HOST_PTR, BYTES, null_mut()))?;
        let (buffer, access) = (self.buffer.insert(created).0, CL_MAP_READ | CL_MAP_WRITE);
        let mut memory = null_mut();
        library.call("clEnqueueMapBuffer", queue.0, |cl| {
            let (mut status, wait) = (0, CL_BLOCKING);
            memory = cl.clEnqueueMapBuffer(
                queue.0,
                buffer,
                wait,
                access,
                0,
                BYTES,
                0,
                null(),
                null_mut(),
                &mut status,
            )?;
            Some(status)
        })?;
        self.memory = Some(Handle(memory));
        Ok(())
    }

    /// The memory, if it holds this many `bytes`.
    pub fn get(&mut self, bytes: usize) -> Option<&mut [u8]> {
        let Handle(memory) = self.memory.filter(|_| bytes <= BYTES)?;
        // SAFETY: these bytes are mapped for reading and writing until `unmap`, which borrows `self`.
        Some(unsafe { std::slice::from_raw_parts_mut(memory.cast(), bytes) })
    }

    pub fn unmap(&mut self, library: &Library, queue: Handle) -> Result<(), Failure> {
        let Some((buffer, memory)) = self.buffer.zip(self.memory.take()) else { return Ok(()) };
        call!(library, clEnqueueUnmapMemObject(queue, buffer.0, memory.0, 0, null(), null_mut()))
    }
}
