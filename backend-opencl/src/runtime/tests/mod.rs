//! The runtime on PoCL. These tests fail where PoCL is missing.

mod cache;
mod choice;
mod launches;
mod teardown;
#[path = "../../../../tests/support/trace.rs"]
mod trace;

use solver_core::problem::Precision;
use tempfile::NamedTempFile;

use super::tracer::{Fault, Tracer};
use super::{Choice, Device, Devices};
use crate::Result;
use trace::Trace;

const SCALE: &str = "kernel void scale(global double *x, double a) { x[get_global_id(0)] *= a; }";

/// Opens PoCL's device, with its calls traced to `log`.
fn open(log: &NamedTempFile, fault: Option<Fault>) -> Result<Device> {
    let file = std::fs::File::options().append(true).open(log.path()).unwrap();
    let devices = Devices::list_with(Some(Tracer::new(Some(file), fault)))?;
    devices.open(devices.choose(&Choice::from("portable computing"), Precision::Double)?)
}

fn pocl() -> Device {
    open(&NamedTempFile::new().unwrap(), None).unwrap()
}

/// Builds [`SCALE`] and uses it to triple 1, 2, 3 and 4.
fn triple(device: &mut Device) -> Result<[f64; 4]> {
    let program = device.build(SCALE, "")?;
    let (kernel, buffer) = (device.kernel(program, "scale")?, device.buffer(32)?);
    let mut values = [1.0, 2.0, 3.0, 4.0];
    device.write(buffer, 0, &values)?;
    device.set_buffers(kernel, 0, &[buffer])?;
    device.set_scalar(kernel, 1, &[3.0_f64])?;
    device.launch(kernel, 2, 2)?;
    device.read(buffer, 0, &mut values)?;
    Ok(values)
}

const TRIPLED: [f64; 4] = [3.0, 6.0, 9.0, 12.0];

#[track_caller]
fn assert_error_contains<T>(outcome: Result<T>, parts: &[&str]) {
    let message = outcome.err().expect("an error").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} in: {message}");
}
