//! What a simulation runs on, and the one place where a backend is opened.

use std::num::NonZeroUsize;

use backend_opencl::{DeviceInfo, Devices};
use solver_core::backend::Subdomain;
use solver_core::error::BackendError;
use solver_core::problem::Precision;
use solver_io::case::DeviceSelector;

use crate::console::count;
use crate::failure::Failure;

pub enum Hardware {
    Cpu {
        threads: usize,
    },
    /// One of the devices that were listed.
    OpenCl(Devices, Box<DeviceInfo>),
}

/// A request for hardware: the command's flags, or the library's `Backend`.
pub trait ChooseHardware {
    /// The hardware for a case that asks for the device `selector`, in this `precision`.
    fn choose(&self, selector: &DeviceSelector, precision: Precision) -> Result<Hardware, Failure>;
}

impl Hardware {
    pub fn open(&self, precision: Precision) -> Result<Box<dyn Subdomain>, BackendError> {
        Ok(match self {
            Self::Cpu { threads } => backend_cpu::open(*threads, precision),
            Self::OpenCl(devices, info) => {
                backend_opencl::open(devices.open(info)?, precision, None)
            }
        })
    }

    /// The backend, as `-b` names it.
    pub fn backend(&self) -> &'static str {
        if matches!(self, Self::Cpu { .. }) { "cpu" } else { "opencl" }
    }

    /// The device, or the processor and how the CPU backend uses it.
    pub fn device(&self) -> String {
        let threads = match self {
            Self::Cpu { threads } => count(*threads, "thread"),
            Self::OpenCl(_, info) => return info.to_string(),
        };
        let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
        let model = model.map_or(std::env::consts::ARCH, |(_, name)| name.trim());
        format!("{model} ({threads}, {})", backend_cpu::instruction_set())
    }
}

/// The CPUs that the process's affinity and control group allow.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}
