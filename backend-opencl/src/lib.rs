//! Internal to solver: runs the kernels of solver-core as OpenCL C

mod runtime;

pub use runtime::{Buffer, Choice, Device, DeviceInfo, Devices, Kernel, Program};
