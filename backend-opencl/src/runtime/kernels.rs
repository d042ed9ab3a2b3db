//! Kernel objects, their arguments and their launches.

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering;

use bytemuck::Pod;
use opencl3::event::{CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_START};
use opencl3::kernel::{CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_WORK_GROUP_SIZE};
use opencl3::types::cl_event;
use solver_core::error::BackendError;

use super::buffers::Buffer;
use super::calls::{Failure, Handle, call, create, number};
use super::device::Device;
use super::programs::Program;

/// A kernel with its own set of arguments, on the [`Device`] that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kernel(usize);

pub(super) struct Instance {
    pub handle: Handle,
    name: String,
    max_group_size: usize,
    /// The buffer at each argument that has one.
    buffers: Vec<Option<Buffer>>,
    /// The arguments whose buffer was freed. A launch would hand the driver a dangling pointer.
    dangling: Vec<usize>,
}

impl Instance {
    /// Notes that `buffer` is gone.
    pub fn unbind(&mut self, buffer: Buffer) {
        let bound = self.buffers.iter().enumerate().filter(|(_, own)| **own == Some(buffer));
        self.dangling.extend(bound.map(|(position, _)| position));
    }
}

impl Device {
    /// A new object for the kernel `name` of `program`. Arguments stay set between launches.
    pub fn kernel(&mut self, program: Program, name: &str) -> Result<Kernel, BackendError> {
        let (program, id) = (self.program(program), self.id);
        let c_name = CString::new(name).expect("a kernel's name is an identifier");
        let handle = create!(self.library, clCreateKernel(program.0, c_name.as_ptr()))
            .map_err(|failure| failure.with(format_args!(" for the kernel {name}")))?;
        let kernel = Kernel(self.kernels.len());
        self.kernels.push(Instance {
            handle,
            name: name.to_owned(),
            max_group_size: 0,
            buffers: vec![],
            dangling: vec![],
        });
        self.kernels[kernel.0].max_group_size = number!(
            self.library,
            clGetKernelWorkGroupInfo(handle, id.0, CL_KERNEL_WORK_GROUP_SIZE) as usize
        )?;
        let local_memory = number!(
            self.library,
            clGetKernelWorkGroupInfo(handle, id.0, CL_KERNEL_LOCAL_MEM_SIZE) as u64
        )?;
        self.check_group(name, 1, local_memory)?;
        Ok(kernel)
    }

    /// Refuses the kernel `name` if its work-group is too much for the device. Ask before
    /// building it: some compilers crash on such a kernel.
    pub fn check_group(
        &self,
        name: &str,
        group_size: usize,
        local_memory: u64,
    ) -> Result<(), BackendError> {
        let info = self.info();
        let (need, limit) = if local_memory > info.local_memory {
            (format!("{local_memory} bytes of local memory"), info.local_memory)
        } else if group_size > info.max_group_size {
            (format!("{group_size} work-items in a group"), info.max_group_size as u64)
        } else {
            return Ok(());
        };
        Err(BackendError(format!(
            "the kernel {name} needs {need}, but {} allows {limit}\n  \
             help: use a lower order, `--precision single` or `-b cpu`",
            info.name
        )))
    }

    /// The most work-items that the driver promises to run in one group of `kernel`.
    pub fn max_group_size(&self, kernel: Kernel) -> usize {
        self.kernels[kernel.0].max_group_size
    }

    /// Sets the argument at `position` to a buffer.
    pub fn set_buffer(
        &mut self,
        kernel: Kernel,
        position: usize,
        buffer: Buffer,
    ) -> Result<(), BackendError> {
        let object = self.span(buffer, 0, 0)?.0;
        self.set(kernel, position, size_of_val(&object), (&raw const object).cast())?;
        let own = &mut self.kernels[kernel.0];
        own.buffers.resize(own.buffers.len().max(position + 1), None);
        own.buffers[position] = Some(buffer.starting_at(0));
        own.dangling.retain(|&other| other != position);
        Ok(())
    }

    /// Sets the argument at `position` to the bytes of `value`: a number, a vector or a struct.
    pub fn set_scalar<T: Pod>(
        &mut self,
        kernel: Kernel,
        position: usize,
        value: &[T],
    ) -> Result<(), BackendError> {
        self.set(kernel, position, size_of_val(value), value.as_ptr().cast())
    }

    /// Queues `groups` work-groups of `group_size` items. Unless timed, it makes no event.
    #[inline]
    pub fn launch(
        &self,
        kernel: Kernel,
        groups: usize,
        group_size: usize,
    ) -> Result<(), BackendError> {
        let Some(busy) = &self.busy else {
            return self.enqueue(kernel, groups, group_size, null_mut());
        };
        let mut event = null_mut();
        self.enqueue(kernel, groups, group_size, &mut event)?;
        if event.is_null() {
            return Ok(());
        }
        // The event does not outlive this call, so it goes before all other objects.
        let elapsed = self.nanoseconds(Handle(event));
        let released = call!(self.library, clReleaseEvent(Handle(event)));
        busy.fetch_add(elapsed?, Ordering::Relaxed);
        Ok(released?)
    }

    fn nanoseconds(&self, event: Handle) -> Result<u64, Failure> {
        call!(self.library, clFinish(self.queue()))?;
        let stamp = |which| number!(self.library, clGetEventProfilingInfo(event, which) as u64);
        let start = stamp(CL_PROFILING_COMMAND_START)?;
        Ok(stamp(CL_PROFILING_COMMAND_END)?.saturating_sub(start))
    }

    fn set(
        &mut self,
        kernel: Kernel,
        position: usize,
        size: usize,
        value: *const c_void,
    ) -> Result<(), BackendError> {
        let Instance { handle, name, .. } = &self.kernels[kernel.0];
        call!(self.library, clSetKernelArg(*handle, position as u32, size, value))
            .map_err(|failure| failure.with(format_args!(" for argument {position} of {name}")))
    }

    #[inline]
    fn enqueue(
        &self,
        kernel: Kernel,
        groups: usize,
        size: usize,
        event: *mut cl_event,
    ) -> Result<(), BackendError> {
        let Instance { handle, name, max_group_size, dangling, .. } = &self.kernels[kernel.0];
        if let Some(position) = dangling.first() {
            return Err(BackendError(format!("argument {position} of {name} is a freed buffer")));
        }
        let (queue, items) = (self.queue(), groups * size);
        if items == 0 {
            return Ok(()); // OpenCL 1.2 refuses an empty launch.
        }
        call!(
            self.library,
            clEnqueueNDRangeKernel(queue, handle.0, 1, null(), &items, &size, 0, null(), event)
        )
        .map_err(|failure| {
            failure.with(format_args!(
                " for the kernel {name}, in groups of {size} work-items (it allows {max_group_size})"
            ))
        })
    }
}
