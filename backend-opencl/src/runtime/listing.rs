//! The devices of all platforms, and the choice of one.
//!
//! Drivers hide the GPUs that a scheduler did not assign, so the list holds only those we may use.

use std::fmt;
use std::ptr::null_mut;
use std::sync::Mutex;

use opencl3::device::{
    CL_DEVICE_EXTENSIONS, CL_DEVICE_GLOBAL_MEM_SIZE, CL_DEVICE_LOCAL_MEM_SIZE,
    CL_DEVICE_MAX_COMPUTE_UNITS, CL_DEVICE_MAX_MEM_ALLOC_SIZE, CL_DEVICE_MAX_WORK_GROUP_SIZE,
    CL_DEVICE_NAME, CL_DEVICE_TYPE, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU,
    CL_DRIVER_VERSION,
};
use opencl3::error_codes::{CL_DEVICE_NOT_FOUND, CL_PLATFORM_NOT_FOUND_KHR};
use opencl3::platform::platform::{CL_PLATFORM_NAME, CL_PLATFORM_VERSION};
use solver_core::error::BackendError;
use solver_core::problem::Precision;

use super::calls::{Failure, Handle, Library, call, number, text};
use super::probe::Probe;

/// The variables by which schedulers tell NVIDIA's and AMD's drivers which GPUs to show.
const VISIBILITY: [&str; 3] =
    ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"];

const INSTALL: &str = "install the GPU maker's OpenCL driver (on a cluster, load its CUDA or ROCm \
                       module), or `pocl-opencl-icd` for OpenCL on the CPU; `-b cpu` needs neither";

/// What a device is and what it can hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceInfo {
    /// Its position in [`Devices::found`].
    pub index: usize,
    /// Its name.
    pub name: String,
    /// The name of its platform.
    pub platform: String,
    /// The position of its platform in the OpenCL library's list.
    pub platform_index: usize,
    /// The version of its platform, which often names the compiler.
    pub platform_version: String,
    /// The version of its driver.
    pub driver: String,
    /// Whether it is a GPU.
    pub gpu: bool,
    /// Whether it has double precision.
    pub double: bool,
    /// Its memory, in bytes.
    pub memory: u64,
    /// The greatest buffer, in bytes.
    pub max_buffer: u64,
    /// The local memory of a work-group, in bytes.
    pub local_memory: u64,
    /// The most work-items in a work-group.
    pub max_group_size: usize,
    /// Its multiprocessors or cores.
    pub compute_units: usize,
}

impl DeviceInfo {
    /// Whether NVIDIA's driver runs it.
    pub fn is_nvidia(&self) -> bool {
        self.gpu && self.platform.starts_with("NVIDIA")
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, platform, driver, .. } = self;
        let kind = if self.gpu { "GPU" } else { "not a GPU" };
        write!(f, "{name} ({kind}; {platform}, driver {driver})")
    }
}

/// Which device is wanted. Of several that match, the first GPU wins, or else the first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Choice {
    /// Any.
    #[default]
    Best,
    /// A GPU.
    Gpu,
    /// The one with this [`DeviceInfo::index`].
    Index(usize),
    /// One whose name or platform holds this text, in any letter case.
    Name(String),
}

impl From<&str> for Choice {
    fn from(text: &str) -> Self {
        let text = text.trim();
        match text.parse() {
            Ok(index) => Self::Index(index),
            Err(_) if text.eq_ignore_ascii_case("gpu") => Self::Gpu,
            Err(_) => Self::Name(text.to_owned()),
        }
    }
}

impl Choice {
    fn matches(&self, device: &DeviceInfo) -> bool {
        match self {
            Self::Best => true,
            Self::Gpu => device.gpu,
            Self::Index(index) => device.index == *index,
            Self::Name(part) => [&device.name, &device.platform]
                .iter()
                .any(|name| name.to_lowercase().contains(&part.to_lowercase())),
        }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Best => write!(f, "OpenCL device"),
            Self::Gpu => write!(f, "OpenCL GPU"),
            Self::Index(index) => write!(f, "OpenCL device {index}"),
            Self::Name(part) => write!(f, "OpenCL device with `{part}` in its name"),
        }
    }
}

/// The OpenCL devices of this machine.
pub struct Devices {
    pub(super) library: Library,
    pub(super) found: Vec<DeviceInfo>,
    /// The platform and the device, for each of `found`.
    pub(super) handles: Vec<[Handle; 2]>,
    failures: Vec<BackendError>,
}

impl Devices {
    /// Asks each platform for its devices. Where there is none, the error says what to install.
    pub fn list() -> Result<Self, BackendError> {
        Self::list_with(Probe::from_environment()?)
    }

    pub(super) fn list_with(probe: Option<Probe>) -> Result<Self, BackendError> {
        // While one thread starts PoCL up, it tells any other that it has no devices.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock();
        let library = Library::load(probe).map_err(|reason| {
            BackendError(format!(
                "there is no usable OpenCL library\n  note: {reason}\n  help: {INSTALL}"
            ))
        })?;
        let platforms = handles(CL_PLATFORM_NOT_FOUND_KHR, |room, into, count| {
            library
                .call("clGetPlatformIDs", null_mut(), |cl| cl.clGetPlatformIDs(room, into, count))
        })?;
        let mut devices = Self { library, found: vec![], handles: vec![], failures: vec![] };
        for (number, platform) in platforms.into_iter().enumerate() {
            // One broken driver should not hide the devices of the others.
            if let Err(failure) = devices.add_platform(number, platform) {
                devices.failures.push(failure.with(format_args!(" on platform {number}")));
            }
        }
        if devices.found.is_empty() {
            let notes = devices.notes();
            return Err(BackendError(format!(
                "no OpenCL device was found{notes}\n  help: {INSTALL}"
            )));
        }
        Ok(devices)
    }

    /// The devices, platform after platform.
    pub fn found(&self) -> &[DeviceInfo] {
        &self.found
    }

    /// What went wrong with the platforms that could not be asked.
    pub fn failures(&self) -> &[BackendError] {
        &self.failures
    }

    /// The device that fits `choice` and has `precision`.
    pub fn choose(
        &self,
        choice: &Choice,
        precision: Precision,
    ) -> Result<&DeviceInfo, BackendError> {
        let matching = || self.found.iter().filter(|device| choice.matches(device));
        let able = matching().filter(|device| device.double || precision == Precision::Single);
        able.min_by_key(|device| !device.gpu).ok_or_else(|| {
            BackendError(match matching().next() {
                Some(device) => format!(
                    "{device} has no double precision\n  \
                     help: add `--precision single`, or choose another device or `-b cpu`"
                ),
                None => {
                    let line = |device: &DeviceInfo| format!("\n    {}: {device}", device.index);
                    format!(
                        "there is no {choice}{}\n  help: use `-b cpu`, or `-b opencl --device N` \
                         with one of{}",
                        self.notes(),
                        self.found.iter().map(line).collect::<String>()
                    )
                }
            })
        })
    }

    /// The same for one of several processes, which in `turn` take the fitting devices of the
    /// first one's platform and type, and start again when all are taken.
    pub fn choose_in_turn(
        &self,
        choice: &Choice,
        precision: Precision,
        turn: usize,
    ) -> Result<&DeviceInfo, BackendError> {
        let first = self.choose(choice, precision)?;
        let sort = |device: &DeviceInfo| (device.platform_index, device.gpu);
        let able = |device: &DeviceInfo| device.double || precision == Precision::Single;
        let alike =
            |own: &&DeviceInfo| choice.matches(own) && able(own) && sort(own) == sort(first);
        Ok(self.found.iter().filter(alike).cycle().nth(turn).unwrap_or(first))
    }

    /// Lines that may explain why a device is missing.
    fn notes(&self) -> String {
        let limits = VISIBILITY.iter().filter_map(|name| {
            let value = std::env::var_os(name)?;
            Some(format!("{name}={} limits the GPUs that the driver shows", value.display()))
        });
        let notes = self.failures.iter().map(ToString::to_string).chain(limits);
        notes.map(|note| format!("\n  note: {note}")).collect()
    }

    fn add_platform(&mut self, platform_index: usize, platform: Handle) -> Result<(), Failure> {
        let library = &self.library;
        let devices = handles(CL_DEVICE_NOT_FOUND, |room, into, count| {
            call!(library, clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, into, count))
        })?;
        for device in devices {
            let text = |what| text!(library, clGetDeviceInfo(device, what));
            let ulong = |what| number!(library, clGetDeviceInfo(device, what) as u64);
            let uint = |what| number!(library, clGetDeviceInfo(device, what) as u32);
            let size = |what| number!(library, clGetDeviceInfo(device, what) as usize);
            self.found.push(DeviceInfo {
                index: self.found.len(),
                name: text(CL_DEVICE_NAME)?,
                platform: text!(library, clGetPlatformInfo(platform, CL_PLATFORM_NAME))?,
                platform_index,
                platform_version: text!(library, clGetPlatformInfo(platform, CL_PLATFORM_VERSION))?,
                driver: text(CL_DRIVER_VERSION)?,
                // A simulator claims to be of every type.
                gpu: ulong(CL_DEVICE_TYPE)? & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)
                    == CL_DEVICE_TYPE_GPU,
                double: text(CL_DEVICE_EXTENSIONS)?.split(' ').any(|name| name == "cl_khr_fp64"),
                memory: ulong(CL_DEVICE_GLOBAL_MEM_SIZE)?,
                max_buffer: ulong(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
                local_memory: ulong(CL_DEVICE_LOCAL_MEM_SIZE)?,
                max_group_size: size(CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
                compute_units: uint(CL_DEVICE_MAX_COMPUTE_UNITS)? as usize,
            });
            self.handles.push([platform, device]);
        }
        Ok(())
    }
}

/// Asks for a list's length and then for the list. The status `empty` stands for a length of 0.
fn handles(
    empty: i32,
    ask: impl Fn(u32, *mut *mut std::ffi::c_void, *mut u32) -> Result<(), Failure>,
) -> Result<Vec<Handle>, Failure> {
    let mut count = 0;
    match ask(0, null_mut(), &mut count) {
        Err(failure) if failure.status != empty => Err(failure),
        Ok(()) if count > 0 => {
            let mut list = vec![null_mut(); count as usize];
            ask(count, list.as_mut_ptr(), null_mut())?;
            Ok(list.into_iter().map(Handle).collect())
        }
        _ => Ok(vec![]),
    }
}
