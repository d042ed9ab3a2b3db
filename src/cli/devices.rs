//! `solver devices`.

use backend_opencl::{Choice, Devices};
use clap::Args;
use indicatif::HumanBytes;
use solver_core::problem::Precision;

use crate::console;
use crate::failure::Failure;
use crate::hardware::{Hardware, cores};

/// List the CPU and the OpenCL devices, each with the flags that choose it
#[derive(Args)]
#[command(after_help = "Example:\n  solver devices")]
pub struct List {}

impl List {
    pub fn execute(self) -> Result<(), Failure> {
        let mut rows = vec![("-b cpu".to_owned(), Hardware::Cpu { threads: cores() }.device())];
        let mut default = 0;
        match Devices::list() {
            Ok(devices) => {
                devices.failures().iter().for_each(console::warning);
                rows.extend(devices.found().iter().map(|device| {
                    let text = format!(
                        "{device}, {}, {}, {}",
                        console::count(device.compute_units, "compute unit"),
                        HumanBytes(device.memory),
                        if device.double { "double precision" } else { "single precision only" }
                    );
                    (format!("-b opencl --device {}", device.index), text)
                }));
                if let Ok(gpu) = devices.choose(&Choice::Gpu, Precision::Double) {
                    default = gpu.index + 1;
                }
            }
            Err(reason) => console::note(reason),
        }
        rows[default].1 += " [default]";
        console::result(console::table(&rows))
    }
}
