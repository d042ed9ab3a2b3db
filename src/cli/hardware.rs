//! The flags that choose the backend and its device.

use backend_opencl::{Choice, Devices};
use clap::{Args, ValueEnum};
use solver_core::error::BackendError;
use solver_core::problem::Precision;
use solver_io::case::DeviceSelector;

use super::selector::find_device;
use crate::console;
use crate::failure::{Failure, Result};
use crate::hardware::{ChooseHardware, Hardware, cores};
use crate::ranks::placement;

/// Far above any machine's cores, and below what a system lets a process start.
const MAX_THREADS: u64 = 4096;

#[derive(Args)]
#[command(next_help_heading = "Hardware")]
pub struct HardwareFlags {
    /// The backend; PyFR's openmp, cuda and hip work too [default: a GPU, or else cpu]
    #[arg(short, long, ignore_case = true)]
    backend: Option<BackendName>,
    /// The OpenCL device: its number in `solver devices`, part of its name, or `gpu`
    #[arg(long)]
    device: Option<Choice>,
    /// The threads of the CPU backend and of set-up [default: the CPUs that this job may use]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MAX_THREADS))]
    threads: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum BackendName {
    Cpu,
    Opencl,
    #[value(hide = true)]
    Openmp,
    #[value(hide = true)]
    Cuda,
    #[value(hide = true)]
    Hip,
}

impl HardwareFlags {
    /// Starts the thread pool on which reading and set-up run.
    pub fn start_threads(&self) -> Result<(), BackendError> {
        let threads = self.threads();
        if threads > cores() {
            let cpus = console::count(cores(), "CPU");
            console::warning(format!("{threads} threads share {cpus}, which slows the run down"));
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
        pool.map_err(|error| BackendError(format!("{threads} threads could not start: {error}")))
    }

    /// Chooses the CPU, unless a flag names a backend or a device.
    pub fn prefer_cpu(&mut self) {
        if self.device.is_none() {
            self.backend.get_or_insert(BackendName::Cpu);
        }
    }

    /// Whether the flags ask for the CPU backend.
    pub fn is_cpu(&self) -> bool {
        matches!(self.backend, Some(BackendName::Cpu | BackendName::Openmp))
    }

    /// The number of threads, if a flag gives it.
    pub fn given_threads(&self) -> Option<usize> {
        self.threads.map(|threads| threads as usize)
    }

    fn threads(&self) -> usize {
        let cores_per_rank = || (cores() / placement().sharing_cpus).max(1);
        self.given_threads().unwrap_or_else(cores_per_rank)
    }

    fn choose_opencl(&self, selector: &DeviceSelector, precision: Precision) -> Result<Hardware> {
        let pyfr_gpu_backend = match self.backend {
            Some(BackendName::Cuda) => Some(("cuda", &selector.cuda_device)),
            Some(BackendName::Hip) => Some(("hip", &selector.hip_device)),
            _ => None,
        };
        let wanted = match pyfr_gpu_backend {
            Some((name, device)) => {
                console::note(format!("-b {name} means OpenCL on a GPU"));
                let (kind, device) = (Some("gpu".into()), device.clone());
                &DeviceSelector { kind, device, ..DeviceSelector::default() }
            }
            None => selector,
        };
        let devices = Devices::list()?;
        devices.failures.iter().for_each(console::warning);
        let choice =
            self.device.clone().map_or_else(|| find_device(wanted, devices.found()), Ok)?;
        let chosen =
            devices.choose_round_robin(&choice, precision, placement().local_rank)?.clone();
        if let Some((name, _)) = pyfr_gpu_backend.filter(|_| !chosen.gpu) {
            let cause = format!("-b {name} needs a GPU, but --device chooses {chosen}");
            return Err(Failure::usage(cause, "use -b opencl"));
        }
        Ok(Hardware::OpenCl { devices, chosen: chosen.into() })
    }
}

impl ChooseHardware for HardwareFlags {
    /// `--device` overrides the case's `selector`.
    fn choose(&self, selector: &DeviceSelector, precision: Precision) -> Result<Hardware> {
        let cpu = Hardware::Cpu { threads: self.threads() };
        match (self.backend, &self.device) {
            (Some(BackendName::Cpu | BackendName::Openmp), Some(_)) => Err(Failure::usage(
                "--device chooses an OpenCL device, but -b asks for the CPU backend",
                "leave out one of the two",
            )),
            (Some(BackendName::Cpu), None) => Ok(cpu),
            (Some(BackendName::Openmp), None) => {
                console::note("-b openmp means -b cpu");
                Ok(cpu)
            }
            (None, None) => Ok(gpu_if_any(precision).unwrap_or(cpu)),
            _ => self.choose_opencl(selector, precision),
        }
    }
}

fn gpu_if_any(precision: Precision) -> Option<Hardware> {
    let found = Devices::list().and_then(|devices| {
        devices.failures.iter().for_each(console::warning);
        let gpu =
            devices.choose_round_robin(&Choice::Gpu, precision, placement().local_rank)?.clone();
        Ok(Hardware::OpenCl { devices, chosen: gpu.into() })
    });
    if let Err(BackendError(reason)) = &found {
        let reason = reason.split("\n  help:").next().unwrap_or_default();
        console::note(format!("using the CPU, as {reason}"));
    }
    found.ok()
}
