//! The single owner of a context, its queue and all objects in it, which it releases in order.

use std::ptr::null_mut;
use std::time::Duration;

use opencl3::command_queue::CL_QUEUE_PROFILING_ENABLE;
use opencl3::context::context::CL_CONTEXT_PLATFORM;
use solver_core::problem::Precision;

use super::buffers::Allocation;
use super::cache::Cache;
use super::calls::{Failure, Handle, Library, call, create};
use super::kernels::KernelObject;
use super::programs::Build;
use super::staging::Staging;
use super::{Choice, DeviceInfo, Devices};
use crate::Result;

/// An open device with one in-order queue.
///
/// Callers know the device's objects only by index, and never see its events, so nothing can
/// outlive the device or reach another context. Dropping it does the same as [`Device::close`].
pub struct Device {
    pub(super) library: Library,
    pub(super) id: Handle,
    pub(super) cache: Option<Cache>,
    pub(super) kernels: Vec<KernelObject>,
    pub(super) programs: Vec<Build>,
    pub(super) builds_on_threads: bool,
    pub(super) buffers: Vec<Option<Allocation>>,
    pub(super) staging: Staging,
    info: DeviceInfo,
    queue: Option<Handle>,
    context: Option<Handle>,
    /// The kernels' run time since the last [`Device::synchronise`]; `None` before its first call.
    pub(super) kernel_time: Option<Duration>,
}

impl Devices {
    /// Opens `device`, which must be one of [`Devices::found`].
    pub fn open(&self, device: &DeviceInfo) -> Result<Device> {
        let [platform, id] = self.handles[device.index];
        let library = self.library.clone();
        let properties = [CL_CONTEXT_PLATFORM, platform.0 as isize, 0];
        let context =
            create!(library, clCreateContext(properties.as_ptr(), 1, &id.0, None, null_mut()))?;
        // A trace needs its calls in one order, and Oclgrind's compiler is not thread-safe.
        let builds_on_threads = !library.is_traced() && device.platform != "Oclgrind";
        let mut device = Device {
            builds_on_threads,
            library,
            id,
            cache: Cache::from_environment(device),
            kernels: vec![],
            programs: vec![],
            buffers: vec![],
            staging: Staging::default(),
            info: device.clone(),
            queue: None,
            context: Some(context),
            kernel_time: None,
        };
        device.queue = Some(create!(device.library, clCreateCommandQueue(context.0, id.0, 0))?);
        let queue = device.queue();
        device.staging.map(&device.library, context, queue)?;
        Ok(device)
    }
}

impl Device {
    /// Lists the devices and opens the one that matches `choice` and has `precision`.
    pub fn open(choice: &Choice, precision: Precision) -> Result<Self> {
        let devices = Devices::list()?;
        devices.open(devices.choose(choice, precision)?)
    }

    /// The device's name and limits.
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// Starts all queued work, without waiting.
    pub fn flush(&self) -> Result<()> {
        Ok(call!(self.library, clFlush(self.queue()))?)
    }

    /// Waits for all queued work.
    pub fn finish(&self) -> Result<()> {
        Ok(call!(self.library, clFinish(self.queue()))?)
    }

    /// Waits for builds and the queue, then releases kernels, programs, buffers, queue and context, in that
    /// order. A failure does not stop the later releases; the first failure is returned.
    pub fn close(mut self) -> Result<()> {
        Ok(self.tear_down()?)
    }

    #[inline]
    pub(super) fn queue(&self) -> Handle {
        self.queue.expect("an open device has a queue")
    }

    pub(super) fn context(&self) -> Handle {
        self.context.expect("an open device has a context")
    }

    /// The time that launches ran since the last call, by the device's clock. The first call
    /// switches to a profiling queue, and from then on each launch is waited for.
    pub fn synchronise(&mut self) -> Result<Duration> {
        if self.kernel_time.is_none() {
            let (library, old, context) = (&self.library, self.queue(), self.context());
            call!(library, clFinish(old))?;
            let timed = CL_QUEUE_PROFILING_ENABLE;
            self.queue = Some(create!(library, clCreateCommandQueue(context.0, self.id.0, timed))?);
            call!(library, clReleaseCommandQueue(old))?;
        }
        Ok(self.kernel_time.replace(Duration::ZERO).unwrap_or_default())
    }

    /// Forgets each object as it is released, so a second call does nothing. This cannot panic.
    fn tear_down(&mut self) -> Result<(), Failure> {
        let programs: Vec<_> = self.programs.drain(..).flat_map(Build::into_objects).collect();
        let library = &self.library;
        let mut outcome = self.queue.map_or(Ok(()), |queue| {
            let unmapped = self.staging.unmap(library, queue);
            unmapped.and(call!(library, clFinish(queue)))
        });
        for kernel in self.kernels.drain(..) {
            outcome = outcome.and(call!(library, clReleaseKernel(kernel.handle)));
        }
        for program in programs {
            outcome = outcome.and(call!(library, clReleaseProgram(program)));
        }
        let buffers = self.buffers.drain(..).flatten().map(|buffer| buffer.handle);
        for buffer in buffers.chain(self.staging.buffer.take()) {
            outcome = outcome.and(call!(library, clReleaseMemObject(buffer)));
        }
        if let Some(queue) = self.queue.take() {
            outcome = outcome.and(call!(library, clReleaseCommandQueue(queue)));
        }
        if let Some(context) = self.context.take() {
            outcome = outcome.and(call!(library, clReleaseContext(context)));
        }
        outcome
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // Ignore failures: the error that kept `close` from being called matters more to the user.
        let _ = self.tear_down();
    }
}
