//! The choice of hardware.

use std::num::NonZeroUsize;

use backend_opencl::{Choice, Devices};
use solver_core::problem::Precision;
use solver_io::case::DeviceSelector;

use crate::failure::Result;
use crate::hardware::{ChooseHardware, Hardware, cores};

/// The hardware on which a simulation runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// All the CPUs that the process may use.
    Cpu,
    /// The given number of threads on the CPU.
    CpuThreads(NonZeroUsize),
    /// A GPU, or else another OpenCL device.
    OpenCl,
    /// An OpenCL device as `--device` names it: its number, a part of its name, or `gpu`.
    OpenClDevice(String),
}

impl ChooseHardware for Backend {
    fn choose(&self, _: &DeviceSelector, precision: Precision) -> Result<Hardware> {
        let choice = match self {
            Self::Cpu => return Ok(Hardware::Cpu { threads: cores() }),
            Self::CpuThreads(threads) => return Ok(Hardware::Cpu { threads: threads.get() }),
            Self::OpenCl => Choice::Best,
            Self::OpenClDevice(name) => name.as_str().into(),
        };
        let devices = Devices::list()?;
        let chosen = devices.choose(&choice, precision)?.clone().into();
        Ok(Hardware::OpenCl { devices, chosen })
    }
}
