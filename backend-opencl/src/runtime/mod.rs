//! The OpenCL runtime: finding a device, and owning everything that is created on it.
//!
//! `opencl3`'s wrappers panic when a release fails, are dropped in no set order and create an event
//! for each launch. So one owner, [`Device`], holds all objects as raw pointers, and every call
//! goes through [`calls`] to the function table beneath `opencl3`.

mod buffers;
mod cache;
mod calls;
mod choice;
mod compiler;
mod device;
mod hints;
mod kernels;
mod listing;
mod programs;
mod staging;
#[cfg(test)]
mod tests;
mod tracer;

pub use buffers::{Buffer, TOO_LARGE_HELP};
pub use choice::Choice;
pub use device::Device;
pub use kernels::Kernel;
pub use listing::{DeviceInfo, Devices};
pub use programs::Program;
