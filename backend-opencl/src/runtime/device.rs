//! The one owner of a context, its queue and all objects in it, and their teardown.

use std::ptr::null_mut;
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use opencl3::command_queue::CL_QUEUE_PROFILING_ENABLE;
use opencl3::context::context::CL_CONTEXT_PLATFORM;
use solver_core::error::BackendError;
use solver_core::problem::Precision;

use super::buffers::Allocation;
use super::cache::Cache;
use super::calls::{Failure, Handle, Library, call, create};
use super::kernels::Instance;
use super::listing::{Choice, DeviceInfo, Devices};

/// An open device with one in-order queue.
///
/// Its objects are known outside by their indices alone, and its events not at all, so nothing can
/// outlive it or reach another context. Dropping it tears it down as [`Device::close`] does.
pub struct Device {
    pub(super) library: Library,
    pub(super) id: Handle,
    pub(super) cache: Option<Cache>,
    pub(super) kernels: Vec<Instance>,
    pub(super) programs: Mutex<Vec<Handle>>,
    pub(super) buffers: Vec<Option<Allocation>>,
    info: DeviceInfo,
    queue: Option<Handle>,
    context: Option<Handle>,
    /// Once launches are timed, the nanoseconds that they have run since the last lap.
    pub(super) busy: Option<AtomicU64>,
}

impl Devices {
    /// Opens `device`, which is one of [`Devices::found`].
    pub fn open(&self, device: &DeviceInfo) -> Result<Device, BackendError> {
        let [platform, id] = self.handles[device.index];
        let library = self.library.clone();
        let properties = [CL_CONTEXT_PLATFORM, platform.0 as isize, 0];
        let context =
            create!(library, clCreateContext(properties.as_ptr(), 1, &id.0, None, null_mut()))?;
        let mut device = Device {
            library,
            id,
            cache: Cache::from_environment(device),
            kernels: vec![],
            programs: Mutex::default(),
            buffers: vec![],
            info: device.clone(),
            queue: None,
            context: Some(context),
            busy: None,
        };
        device.queue = Some(create!(device.library, clCreateCommandQueue(context.0, id.0, 0))?);
        Ok(device)
    }
}

impl Device {
    /// Lists the devices and opens the one that fits `choice` and has `precision`.
    pub fn open(choice: &Choice, precision: Precision) -> Result<Self, BackendError> {
        let devices = Devices::list()?;
        devices.open(devices.choose(choice, precision)?)
    }

    /// What it is and what it can hold.
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// Starts all that is queued, without waiting.
    pub fn flush(&self) -> Result<(), BackendError> {
        Ok(call!(self.library, clFlush(self.queue()))?)
    }

    /// Waits for all that is queued.
    pub fn finish(&self) -> Result<(), BackendError> {
        Ok(call!(self.library, clFinish(self.queue()))?)
    }

    /// Drains the queue, then releases kernels, programs, buffers, queue and context, in that
    /// order. A failure does not stop the rest; the first is returned.
    pub fn close(mut self) -> Result<(), BackendError> {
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
    /// changes to a queue with time stamps, on which each launch is waited for.
    pub fn synchronise(&mut self) -> Result<Duration, BackendError> {
        if self.busy.is_none() {
            let (library, old, context) = (&self.library, self.queue(), self.context());
            call!(library, clFinish(old))?;
            let timed = CL_QUEUE_PROFILING_ENABLE;
            self.queue = Some(create!(library, clCreateCommandQueue(context.0, self.id.0, timed))?);
            call!(library, clReleaseCommandQueue(old))?;
        }
        let busy = self.busy.replace(AtomicU64::new(0));
        Ok(Duration::from_nanos(busy.map_or(0, AtomicU64::into_inner)))
    }

    /// Takes each object out as it releases it, so a second call does nothing. It cannot panic.
    fn tear_down(&mut self) -> Result<(), Failure> {
        let library = &self.library;
        let mut outcome = self.queue.map_or(Ok(()), |queue| call!(library, clFinish(queue)));
        for kernel in self.kernels.drain(..) {
            outcome = outcome.and(call!(library, clReleaseKernel(kernel.handle)));
        }
        for program in self.programs.get_mut().unwrap_or_else(PoisonError::into_inner).drain(..) {
            outcome = outcome.and(call!(library, clReleaseProgram(program)));
        }
        for buffer in self.buffers.drain(..).flatten() {
            outcome = outcome.and(call!(library, clReleaseMemObject(buffer.handle)));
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
        // Whatever kept `close` from being called is the error that the user needs to see.
        let _ = self.tear_down();
    }
}
