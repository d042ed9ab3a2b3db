//! Kernel objects, their arguments and their launches.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::ptr::{null, null_mut};
use std::time::Duration;

use bytemuck::Pod;
use opencl3::event::{CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_START};
use opencl3::kernel::{CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_WORK_GROUP_SIZE};
use opencl3::types::cl_event;
use solver_core::error::BackendError;

use super::calls::{Handle, call, create, get_number};
use super::{Buffer, Device, Program};
use crate::Result;

/// A kernel object on the [`Device`] that made it. Each object keeps a separate set of arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kernel(usize);

pub(super) struct KernelObject {
    pub handle: Handle,
    name: String,
    /// The driver's maximum work-group size for this kernel.
    group_limit: usize,
    /// The buffer that each buffer argument is set to, by the argument's index.
    buffers: BTreeMap<usize, Buffer>,
    /// The arguments whose buffer was freed. A launch would hand the driver a dangling pointer.
    dangling: Vec<usize>,
}

impl KernelObject {
    /// Marks the arguments that are set to the `freed` buffer as dangling.
    pub fn unbind(&mut self, freed: Buffer) {
        let bound = self.buffers.iter().filter(|&(_, &buffer)| buffer == freed);
        self.dangling.extend(bound.map(|(&index, _)| index));
    }
}

impl Device {
    /// A new object for the kernel `name` of `program`. Arguments stay set between launches.
    pub fn kernel(&mut self, program: Program, name: &str) -> Result<Kernel> {
        let (Handle(program), Handle(id)) = (self.programs[program.0].wait()?, self.id);
        let c_name = CString::new(name).expect("a kernel's name is an identifier");
        let handle = create!(self.library, clCreateKernel(program, c_name.as_ptr()))
            .map_err(|failure| failure.with(format_args!(" for the kernel {name}")))?;
        // Register the kernel first, so that the teardown releases it even if a query fails.
        let (index, library) = (self.kernels.len(), &self.library);
        let (buffers, dangling) = Default::default();
        let object = KernelObject { handle, name: name.into(), group_limit: 0, buffers, dangling };
        self.kernels.push(object);
        let size = |key| get_number!(library, clGetKernelWorkGroupInfo(handle, id, key) as usize);
        let ulong = |key| get_number!(library, clGetKernelWorkGroupInfo(handle, id, key) as u64);
        self.kernels[index].group_limit = size(CL_KERNEL_WORK_GROUP_SIZE)?;
        self.check_group(name, 1, ulong(CL_KERNEL_LOCAL_MEM_SIZE)?)?;
        Ok(Kernel(index))
    }

    /// Rejects the kernel `name` if its work-group exceeds the device's limits. Call this before
    /// building the kernel: some compilers crash on such a kernel.
    pub fn check_group(&self, name: &str, group_size: usize, local_memory: u64) -> Result<()> {
        let info = self.info();
        let (need, limit) = if local_memory > info.local_memory {
            (format!("{local_memory} bytes of local memory"), info.local_memory)
        } else if group_size > info.max_group_size {
            (format!("{group_size} work-items in a group"), info.max_group_size as u64)
        } else {
            return Ok(());
        };
        let cause = format!("the kernel {name} needs {need}, but {} allows {limit}", info.name);
        let help = "use a lower order, `--precision single` or `-b cpu`";
        Err(BackendError(format!("{cause}\n  help: {help}")))
    }

    /// Sets consecutive arguments, from the index `first` on, to `buffers`.
    pub fn set_buffers(&mut self, kernel: Kernel, first: usize, buffers: &[Buffer]) -> Result<()> {
        for (index, &buffer) in (first..).zip(buffers) {
            let Handle(memory) = self.handle(buffer, 0, 0)?;
            self.set_argument(kernel, index, &[memory])?;
            let object = &mut self.kernels[kernel.0];
            object.buffers.insert(index, buffer.starting_at(0));
            object.dangling.retain(|&other| other != index);
        }
        Ok(())
    }

    /// Sets consecutive `uint` arguments, from the index `first` on, to `values`.
    pub fn set_uints(&mut self, kernel: Kernel, first: usize, values: &[usize]) -> Result<()> {
        (first..).zip(values).try_for_each(|(i, &x)| self.set_scalar(kernel, i, &[x as u32]))
    }

    /// Sets the argument at `index` to the bytes of `value`: a number, a vector or a struct.
    pub fn set_scalar<T: Pod>(&mut self, kernel: Kernel, index: usize, value: &[T]) -> Result<()> {
        self.set_argument(kernel, index, value)
    }

    /// Queues `groups` work-groups of `size` work-items. Only a timed launch creates an event.
    #[inline]
    pub fn launch(&mut self, kernel: Kernel, groups: usize, size: usize) -> Result<()> {
        let Some(before) = self.kernel_time else {
            return self.enqueue(kernel, groups, size, null_mut());
        };
        let mut event = null_mut();
        self.enqueue(kernel, groups, size, &mut event)?;
        if event.is_null() {
            return Ok(());
        }
        // The event is released within this call, and so before all other objects.
        let elapsed = self.duration(Handle(event));
        let released = call!(self.library, clReleaseEvent(Handle(event)));
        self.kernel_time = Some(before + elapsed?);
        Ok(released?)
    }

    fn duration(&self, event: Handle) -> Result<Duration> {
        self.finish()?;
        let time = |key| get_number!(self.library, clGetEventProfilingInfo(event, key) as u64);
        let start = time(CL_PROFILING_COMMAND_START)?;
        Ok(Duration::from_nanos(time(CL_PROFILING_COMMAND_END)?.saturating_sub(start)))
    }

    fn set_argument<T>(&mut self, kernel: Kernel, index: usize, value: &[T]) -> Result<()> {
        let KernelObject { handle, name, .. } = &self.kernels[kernel.0];
        let (size, bytes) = (size_of_val(value), value.as_ptr().cast());
        call!(self.library, clSetKernelArg(*handle, index as u32, size, bytes))
            .map_err(|failure| failure.with(format_args!(" for argument {index} of {name}")))
    }

    #[inline]
    fn enqueue(&self, id: Kernel, groups: usize, size: usize, event: *mut cl_event) -> Result<()> {
        let KernelObject { handle, name, group_limit, dangling, .. } = &self.kernels[id.0];
        if let Some(index) = dangling.first() {
            return Err(BackendError(format!("argument {index} of {name} is a freed buffer")));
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
            let groups = format!("groups of {size} work-items (it allows {group_limit})");
            failure.with(format_args!(" for the kernel {name}, in {groups}"))
        })
    }
}
