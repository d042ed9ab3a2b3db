//! The choice of hardware.

use std::num::NonZeroUsize;

use backend_opencl::{Choice, Device};

use solver_core::problem::Precision;

use super::Error;

/// What a simulation runs on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// All the CPUs that the process may use.
    Cpu,
    /// So many threads on the CPU.
    CpuThreads(NonZeroUsize),
    /// A GPU, or else another OpenCL device.
    OpenCl,
    /// An OpenCL device as `--device` names it: its number, a part of its name, or `gpu`.
    OpenClDevice(String),
}

impl Backend {
    pub(super) fn open(
        &self,
        precision: Precision,
    ) -> Result<Box<dyn solver_core::backend::Backend>, Error> {
        let choice = match self {
            Self::Cpu => {
                let threads = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
                return Ok(backend_cpu::open(threads, precision));
            }
            Self::CpuThreads(threads) => return Ok(backend_cpu::open(threads.get(), precision)),
            Self::OpenCl => Choice::Best,
            Self::OpenClDevice(name) => name.as_str().into(),
        };
        let device = Device::open(&choice, precision).map_err(Error::new)?;
        Ok(backend_opencl::open(device, precision, None))
    }
}
