//! The hardware of a simulation, and the one place where a backend is opened.

use std::num::NonZeroUsize;

use backend_opencl::{DeviceInfo, Devices};
use solver_core::backend::{Memory, Metered, Subdomain};
use solver_core::problem::Precision;
use solver_io::case::DeviceSelector;

use crate::console::count;
use crate::failure::Result;
use crate::memory;

pub enum Hardware {
    Cpu { threads: usize },
    OpenCl { devices: Devices, chosen: Box<DeviceInfo> },
}

/// A request for hardware: the command's flags, or the library's `Backend`.
pub trait ChooseHardware: Sync {
    /// The hardware for a case with this device `selector` and `precision`.
    fn choose(&self, selector: &DeviceSelector, precision: Precision) -> Result<Hardware>;
}

impl Hardware {
    pub fn open(&self, precision: Precision) -> Result<Box<dyn Subdomain>> {
        let (backend, device) = match self {
            Self::Cpu { threads } => (backend_cpu::open(*threads, precision), None),
            Self::OpenCl { devices, chosen } => {
                let backend = backend_opencl::open(devices.open(chosen)?, precision, None);
                (backend, chosen.gpu.then_some(chosen.memory))
            }
        };
        Ok(Metered::new(backend, precision, Memory { host: memory::free()?, device, fields: 0 }))
    }

    /// The backend, as `-b` names it.
    pub fn backend_name(&self) -> &'static str {
        if matches!(self, Self::Cpu { .. }) { "cpu" } else { "opencl" }
    }

    /// The OpenCL device, or the processor with its thread count and instruction set.
    pub fn device_name(&self) -> String {
        let threads = match self {
            Self::Cpu { threads } => count(*threads, "thread"),
            Self::OpenCl { chosen, .. } => return chosen.to_string(),
        };
        let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
        let model = model.map_or(std::env::consts::ARCH, |(_, name)| name.trim());
        format!("{model} ({threads}, {})", backend_cpu::instruction_set())
    }
}

/// The number of CPUs that the process's affinity and control group allow.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}
