//! Chooses the backend and its device, and says which they are.

use std::num::NonZeroUsize;

use backend_opencl::{Choice, DeviceInfo, Devices};
use clap::{Args, ValueEnum};
use solver_core::error::BackendError;
use solver_core::problem::Precision;
use solver_io::case::DeviceSelector;

use super::console;
use super::place::place;
use super::status::Failure;
use super::wish::Wish;
use crate::job::Hardware;

/// Far above any machine's cores, and below what a system lets a process start.
const MAX_THREADS: u64 = 4096;

#[derive(Args)]
#[command(next_help_heading = "Hardware")]
pub struct Request {
    /// Where to run; PyFR's openmp, cuda and hip work too [default: a GPU, or else cpu]
    #[arg(short, long, ignore_case = true)]
    backend: Option<Kind>,
    /// The OpenCL device: its number in `solver devices`, part of its name, or `gpu`
    #[arg(long)]
    device: Option<Choice>,
    /// The threads of the CPU backend and of set-up [default: the CPUs that this job may use]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MAX_THREADS))]
    threads: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Kind {
    Cpu,
    Opencl,
    #[value(hide = true)]
    Openmp,
    #[value(hide = true)]
    Cuda,
    #[value(hide = true)]
    Hip,
}

impl Request {
    /// Sizes the pool on which reading and set-up run.
    pub fn start_threads(&self) -> Result<(), BackendError> {
        let threads = self.threads();
        if threads > cores() {
            console::warning(format_args!(
                "{threads} threads share {}, which slows the run down",
                console::count(cores(), "CPU")
            ));
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
        pool.map_err(|error| BackendError(format!("{threads} threads could not start: {error}")))
    }

    /// Opens the backend. `wishes` are a case file's, and give way to `--device`.
    pub fn open(
        &self,
        wishes: &DeviceSelector,
        precision: Precision,
    ) -> Result<(Box<dyn solver_core::backend::Subdomain>, Hardware), Failure> {
        let (backend, name, device): (Box<dyn solver_core::backend::Subdomain>, _, _) =
            match self.choose(wishes, precision)? {
                Some((devices, info)) => {
                    let device = devices.open(&info)?;
                    (backend_opencl::open(device, precision, None), "opencl", info.to_string())
                }
                None => {
                    let threads = self.threads();
                    (backend_cpu::open(threads, precision), "cpu", describe_cpu(threads))
                }
            };
        Ok((backend, Hardware { backend: name.to_owned(), device }))
    }

    fn threads(&self) -> usize {
        let share = || (cores() / place().sharing_cpus).max(1);
        self.threads.map_or_else(share, |threads| threads as usize)
    }

    /// The OpenCL device, or `None` for the CPU backend.
    fn choose(
        &self,
        wishes: &DeviceSelector,
        precision: Precision,
    ) -> Result<Option<(Devices, DeviceInfo)>, Failure> {
        match (self.backend, &self.device) {
            (Some(Kind::Cpu | Kind::Openmp), Some(_)) => Err(Failure::usage(
                "--device chooses an OpenCL device, but -b asks for the CPU backend",
                "leave out one of the two",
            )),
            (Some(Kind::Cpu), None) => Ok(None),
            (Some(Kind::Openmp), None) => {
                console::note("-b openmp means -b cpu");
                Ok(None)
            }
            (None, None) => Ok(gpu_if_any(precision)),
            (kind, _) => self.choose_opencl(kind, wishes, precision).map(Some),
        }
    }

    fn choose_opencl(
        &self,
        kind: Option<Kind>,
        wishes: &DeviceSelector,
        precision: Precision,
    ) -> Result<(Devices, DeviceInfo), Failure> {
        let vendor = match kind {
            Some(Kind::Cuda) => Some(("cuda", &wishes.cuda_device)),
            Some(Kind::Hip) => Some(("hip", &wishes.hip_device)),
            _ => None,
        };
        let wish = match vendor {
            Some((name, device)) => {
                console::note(format_args!("-b {name} means OpenCL on a GPU"));
                Wish { platform: None, kind: Some("gpu"), device: device.as_deref() }
            }
            None => Wish {
                platform: wishes.platform.as_deref(),
                kind: wishes.kind.as_deref(),
                device: wishes.device.as_deref(),
            },
        };
        let devices = Devices::list()?;
        devices.failures().iter().for_each(console::warning);
        let choice = match &self.device {
            Some(choice) => choice.clone(),
            None => wish.choice(devices.found())?,
        };
        let device = devices.choose_in_turn(&choice, precision, place().on_node)?.clone();
        if let Some((name, _)) = vendor.filter(|_| !device.gpu) {
            let cause = format!("-b {name} needs a GPU, but --device chooses {device}");
            return Err(Failure::usage(cause, "use -b opencl"));
        }
        Ok((devices, device))
    }
}

fn gpu_if_any(precision: Precision) -> Option<(Devices, DeviceInfo)> {
    let found = Devices::list().and_then(|devices| {
        devices.failures().iter().for_each(console::warning);
        let gpu = devices.choose_in_turn(&Choice::Gpu, precision, place().on_node)?.clone();
        Ok((devices, gpu))
    });
    if let Err(BackendError(reason)) = &found {
        let reason = reason.lines().next().unwrap_or_default();
        console::note(format_args!("using the CPU, as {reason}"));
    }
    found.ok()
}

/// The CPUs that the process's affinity and control group allow.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// The processor, and how the CPU backend uses it.
pub fn describe_cpu(threads: usize) -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    let model = model.map_or(std::env::consts::ARCH, |(_, name)| name.trim());
    format!("{model} ({}, {})", console::count(threads, "thread"), backend_cpu::instruction_set())
}
