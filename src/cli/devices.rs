//! `solver devices`.

use backend_opencl::{Choice, DeviceInfo, Devices};
use clap::Args;
use indicatif::HumanBytes;
use solver_core::problem::Precision;

use crate::console;
use crate::failure::Result;
use crate::hardware::{Hardware, cores};

/// List the CPU and the OpenCL devices, each with the flags that choose it
#[derive(Args)]
#[command(after_help = "Example:\n  solver devices")]
pub struct ListDevices {}

impl ListDevices {
    pub fn execute(self) -> Result<()> {
        let cpu = Hardware::Cpu { threads: cores() };
        let (mut rows, mut default_row) = (vec![("-b cpu".to_owned(), cpu.device_name())], 0);
        match Devices::list() {
            Ok(devices) => {
                devices.failures.iter().for_each(console::warning);
                devices.hints().iter().for_each(console::note);
                rows.extend(devices.found().iter().map(device_row));
                if let Ok(gpu) = devices.choose(&Choice::Gpu, Precision::Double) {
                    default_row = gpu.index + 1;
                }
            }
            Err(reason) => console::note(reason),
        }
        let (_, description) = &mut rows[default_row];
        *description += " [default]";
        console::result(console::table(&rows))
    }
}

fn device_row(device: &DeviceInfo) -> (String, String) {
    if let Some(reason) = &device.unusable {
        return (format!("unusable device {}", device.index), format!("{device}: {reason}"));
    }
    let units = console::count(device.compute_units, "compute unit");
    let precision = if device.double { "double precision" } else { "single precision only" };
    let description = format!("{device}, {units}, {}, {precision}", HumanBytes(device.memory));
    (format!("-b opencl --device {}", device.index), description)
}
