//! Chooses the backend and its device, and says which they are.

use std::num::NonZeroUsize;

use backend_opencl::{Choice, DeviceInfo, Devices};
use clap::{Args, ValueEnum};
use solver_core::backend::Backend;
use solver_core::error::BackendError;
use solver_core::problem::Precision;
use solver_io::case::DeviceWishes;

use super::status::Failure;
use super::{console, ranks};
use crate::run::Hardware;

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
        wishes: &DeviceWishes,
        precision: Precision,
    ) -> Result<(Box<dyn Backend>, Hardware), Failure> {
        let (backend, name, device): (Box<dyn Backend>, _, _) =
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
        let share = || (cores() / ranks::place().sharing_cpus).max(1);
        self.threads.map_or_else(share, |threads| threads as usize)
    }

    /// The OpenCL device, or `None` for the CPU backend.
    fn choose(
        &self,
        wishes: &DeviceWishes,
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
        wishes: &DeviceWishes,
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
        let device = devices.choose_in_turn(&choice, precision, ranks::place().on_node)?.clone();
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
        let gpu = devices.choose_in_turn(&Choice::Gpu, precision, ranks::place().on_node)?.clone();
        Ok((devices, gpu))
    });
    if let Err(BackendError(reason)) = &found {
        let reason = reason.lines().next().unwrap_or_default();
        console::note(format_args!("using the CPU, as {reason}"));
    }
    found.ok()
}

/// A device as PyFR's case files name it: a platform, a type within it, and one of those.
/// Platform and device are each a number or a whole name.
struct Wish<'a> {
    platform: Option<&'a str>,
    kind: Option<&'a str>,
    device: Option<&'a str>,
}

impl Wish<'_> {
    fn choice(&self, devices: &[DeviceInfo]) -> Result<Choice, BackendError> {
        let Self { platform, kind, device } = *self;
        match (platform, kind, device) {
            (None, None, None) => return Ok(Choice::Best),
            (None, Some("gpu"), None) => return Ok(Choice::Gpu),
            _ => {}
        }
        let names = |wish: Option<&str>, number: usize, name: &str| {
            wish.is_none_or(|wish| wish.parse() == Ok(number) || wish.eq_ignore_ascii_case(name))
        };
        let mut fitting: Vec<_> = devices
            .iter()
            .filter(|own| names(platform, own.platform_index, &own.platform))
            .filter(|own| kind.is_none_or(|kind| own.gpu == (kind == "gpu")))
            .collect();
        // Where no platform is named, device 0 should be the first GPU and not a CPU before it.
        fitting.sort_by_key(|own| platform.is_none() && !own.gpu);
        let found = fitting.iter().enumerate().find(|(n, own)| names(device, *n, &own.name));
        found.map(|(_, own)| Choice::Index(own.index)).ok_or_else(|| {
            let keys = [("platform-id", platform), ("device-type", kind), ("device-id", device)];
            let given =
                keys.iter().filter_map(|(key, value)| Some(format!("{key} = {}", (*value)?)));
            BackendError(format!(
                "no OpenCL device fits the case file's {}\n  \
                 help: remove that, or choose one of `solver devices` with --device",
                given.collect::<Vec<_>>().join(", ")
            ))
        })
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_file_counts_devices_within_its_platform_and_type() {
        let node = [(0, "PoCL", "Xeon"), (1, "NVIDIA CUDA", "A100"), (1, "NVIDIA CUDA", "H100")];
        let devices: Vec<_> = (node.into_iter().zip(0..))
            .map(|((platform_index, platform, name), index)| DeviceInfo {
                index,
                platform_index,
                platform: platform.into(),
                name: name.into(),
                gpu: platform_index == 1,
                ..DeviceInfo::default()
            })
            .collect();
        let choice = |platform, kind, device| Wish { platform, kind, device }.choice(&devices);
        assert_eq!(choice(None, None, None), Ok(Choice::Best));
        assert_eq!(choice(Some("0"), None, None), Ok(Choice::Index(0)));
        assert_eq!(choice(Some("nvidia cuda"), None, Some("1")), Ok(Choice::Index(2)));
        assert_eq!(choice(None, None, Some("0")), Ok(Choice::Index(1)));
        assert_eq!(choice(None, Some("gpu"), Some("h100")), Ok(Choice::Index(2)));
        assert_eq!(choice(None, Some("cpu"), None), Ok(Choice::Index(0)));
        let refusal = choice(Some("0"), Some("gpu"), None).unwrap_err().0;
        assert!(refusal.contains("platform-id = 0, device-type = gpu"), "{refusal}");
    }
}
