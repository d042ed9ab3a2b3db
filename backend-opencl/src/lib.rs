//! Internal to `solver`: runs the kernels of `solver-core` as generated OpenCL C.

mod dense;
mod engine;
mod generator;
mod group_shape;
mod partial_totals;
mod parts;
mod peak_rates;
mod pipeline;
mod pool;
mod runtime;

use engine::Engine;
pub use group_shape::GroupShape;
pub use runtime::{Buffer, Choice, Device, DeviceInfo, Devices, Kernel, Program};
use solver_core::backend::Subdomain;
use solver_core::error::Result;
use solver_core::problem::Precision;

/// A backend on `device`. Without a work-group `shape`, one is chosen for the device and the mesh.
pub fn open(device: Device, precision: Precision, shape: Option<GroupShape>) -> Box<dyn Subdomain> {
    match precision {
        Precision::Double => Box::new(Engine::<f64>::new(device, precision, shape)),
        Precision::Single => Box::new(Engine::<f32>::new(device, precision, shape)),
    }
}
