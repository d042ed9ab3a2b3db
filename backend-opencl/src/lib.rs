//! Internal to `solver`: runs the kernels of `solver-core` as generated OpenCL C.

mod ceilings;
mod chain;
mod engine;
mod generator;
mod pool;
mod runtime;
mod spread;

use engine::Engine;
pub use generator::Spread;
pub use runtime::{Buffer, Choice, Device, DeviceInfo, Devices, Kernel, Program};
use solver_core::backend::Backend;
use solver_core::problem::Precision;

/// A backend on `device`. Without a `spread` it picks one to suit the device and the mesh.
pub fn open(device: Device, precision: Precision, spread: Option<Spread>) -> Box<dyn Backend> {
    match precision {
        Precision::Double => Box::new(Engine::<f64>::new(device, precision, spread)),
        Precision::Single => Box::new(Engine::<f32>::new(device, precision, spread)),
    }
}
