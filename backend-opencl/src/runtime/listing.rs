//! Lists the devices of all platforms.
//!
//! Drivers hide the GPUs that a job scheduler did not assign, so every listed device may be used.

use std::fmt;
use std::ptr::null_mut;
use std::sync::Mutex;

use opencl3::device::{
    CL_DEVICE_BOARD_NAME_AMD, CL_DEVICE_EXTENSIONS, CL_DEVICE_GLOBAL_MEM_SIZE,
    CL_DEVICE_LOCAL_MEM_SIZE, CL_DEVICE_MAX_COMPUTE_UNITS, CL_DEVICE_MAX_MEM_ALLOC_SIZE,
    CL_DEVICE_MAX_WORK_GROUP_SIZE, CL_DEVICE_NAME, CL_DEVICE_OPENCL_C_VERSION,
    CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, CL_DEVICE_TYPE, CL_DEVICE_TYPE_ALL,
    CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, CL_DEVICE_VERSION, CL_DEVICE_WAVEFRONT_WIDTH_AMD,
    CL_DRIVER_VERSION,
};
use opencl3::error_codes::{CL_DEVICE_NOT_FOUND, CL_PLATFORM_NOT_FOUND_KHR};
use opencl3::platform::platform::{CL_PLATFORM_NAME, CL_PLATFORM_VERSION};
use solver_core::error::BackendError;

use super::calls::{Failure, Handle, Library, call, get_number, get_text};
use super::hints;
use super::tracer::Tracer;
use crate::Result;

/// The oldest OpenCL C in which the kernels build.
const LEAST_LANGUAGE: [u32; 2] = [1, 2];

/// Lowers the largest allocation of all devices to this many bytes.
const MAX_BUFFER_VARIABLE: &str = "SOLVER_OPENCL_MAX_BUFFER";

const INSTALL_HELP: &str = "install the GPU maker's OpenCL driver (on a cluster, load its CUDA or \
                            ROCm module), or `pocl-opencl-icd` for OpenCL on the CPU; `-b cpu` \
                            needs neither";

/// A device's name and limits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceInfo {
    /// The device's index in [`Devices::found`].
    pub index: usize,
    /// The device's name.
    pub name: String,
    /// The card's name on AMD's driver, whose `name` is only the architecture, such as `gfx90a`.
    pub board: Option<String>,
    /// Why no run can use the device, if that is so.
    pub unusable: Option<String>,
    /// The platform's name.
    pub platform: String,
    /// The platform's index in the OpenCL library's list.
    pub platform_index: usize,
    /// The platform's version, which often names the compiler.
    pub platform_version: String,
    /// The driver's version.
    pub driver: String,
    /// Whether the device is a GPU.
    pub gpu: bool,
    /// Whether the device has double precision.
    pub double: bool,
    /// The global memory, in bytes.
    pub memory: u64,
    /// The largest size of one buffer, in bytes.
    pub max_buffer: u64,
    /// The local memory of a work-group, in bytes.
    pub local_memory: u64,
    /// The maximum number of work-items in a work-group.
    pub max_group_size: usize,
    /// The number of which a work-group's size should be a multiple, or 0 if the device gives none.
    pub group_multiple: usize,
    /// The number of multiprocessors or cores.
    pub compute_units: usize,
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, platform, driver, .. } = self;
        let kind = if self.gpu { "GPU" } else { "not a GPU" };
        self.board.iter().try_for_each(|board| write!(f, "{board}, "))?;
        write!(f, "{name} ({kind}; {platform}, driver {driver})")
    }
}

/// The OpenCL devices of this machine.
pub struct Devices {
    pub(super) library: Library,
    pub(super) found: Vec<DeviceInfo>,
    /// The platform and the device, for each of `found`.
    pub(super) handles: Vec<[Handle; 2]>,
    /// The names of the platforms that show no device.
    pub(super) empty_platforms: Vec<String>,
    /// The errors of the platforms that could not be queried.
    pub failures: Vec<BackendError>,
}

impl Devices {
    /// Queries each platform for its devices. If there are none, the error says what to install.
    pub fn list() -> Result<Self> {
        Self::list_with(Tracer::from_environment()?)
    }

    pub(super) fn list_with(tracer: Option<Tracer>) -> Result<Self> {
        // While one thread initialises PoCL, PoCL tells all other threads that it has no devices.
        static LISTING: Mutex<()> = Mutex::new(());
        let _guard = LISTING.lock();
        let library = Library::load(tracer).map_err(|reason| {
            let cause = "there is no usable OpenCL library";
            BackendError(format!("{cause}\n  help: {INSTALL_HELP}\n  note: {reason}"))
        })?;
        let platforms = query_handles(CL_PLATFORM_NOT_FOUND_KHR, |max, into, count| {
            library.call("clGetPlatformIDs", null_mut(), |cl| cl.clGetPlatformIDs(max, into, count))
        })?;
        let (found, handles, empty_platforms, failures) = Default::default();
        let mut devices = Self { library, found, handles, empty_platforms, failures };
        for (number, platform) in platforms.into_iter().enumerate() {
            // One broken driver should not hide the devices of the others.
            if let Err(failure) = devices.add_platform(number, platform) {
                devices.failures.push(failure.with(format_args!(" on platform {number}")));
            }
        }
        if let Ok(text) = std::env::var(MAX_BUFFER_VARIABLE) {
            let refusal = |_| {
                BackendError(format!(
                    "{MAX_BUFFER_VARIABLE}: {text}: use a number of bytes, from 1024"
                ))
            };
            let limit = text
                .parse()
                .ok()
                .filter(|&bytes: &u64| bytes >= 1024)
                .ok_or(())
                .map_err(refusal)?;
            devices.found.iter_mut().for_each(|info| info.max_buffer = info.max_buffer.min(limit));
        }
        if devices.found.is_empty() {
            let cause = format!("no OpenCL device was found{}", devices.notes());
            return Err(BackendError(format!("{cause}\n  help: {INSTALL_HELP}")));
        }
        Ok(devices)
    }

    /// The devices, platform after platform.
    pub fn found(&self) -> &[DeviceInfo] {
        &self.found
    }

    /// What may explain why a device, or its double precision, is missing.
    pub fn hints(&self) -> Vec<String> {
        hints::all(&self.found, &self.empty_platforms, |name| std::env::var(name).ok())
    }

    /// The failures and the hints, as lines of an error.
    pub(super) fn notes(&self) -> String {
        let notes = self.failures.iter().map(ToString::to_string).chain(self.hints());
        notes.map(|note| format!("\n  note: {note}")).collect()
    }

    fn add_platform(&mut self, platform_index: usize, platform: Handle) -> Result<(), Failure> {
        let library = &self.library;
        let devices = query_handles(CL_DEVICE_NOT_FOUND, |max, into, count| {
            call!(library, clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, max, into, count))
        })?;
        let platform_text = |key| get_text!(library, clGetPlatformInfo(platform, key));
        if devices.is_empty() {
            self.empty_platforms.push(platform_text(CL_PLATFORM_NAME)?);
        }
        for device in devices {
            let text = |key| get_text!(library, clGetDeviceInfo(device, key));
            let ulong = |key| get_number!(library, clGetDeviceInfo(device, key) as u64);
            let uint = |key| get_number!(library, clGetDeviceInfo(device, key) as u32);
            let size = |key| get_number!(library, clGetDeviceInfo(device, key) as usize);
            let extensions = text(CL_DEVICE_EXTENSIONS)?;
            let has = |extension| extensions.split(' ').any(|name| name == extension);
            // The simulator Oclgrind reports every device type, but is not a GPU.
            let gpu = ulong(CL_DEVICE_TYPE)? & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)
                == CL_DEVICE_TYPE_GPU;
            let is_amd = gpu && has("cl_amd_device_attribute_query");
            let board = is_amd.then(|| text(CL_DEVICE_BOARD_NAME_AMD)).transpose()?;
            // Before OpenCL 3.0, the standard lets only a built kernel tell its multiple.
            let group_multiple = match version_in(&text(CL_DEVICE_VERSION)?) {
                _ if is_amd => uint(CL_DEVICE_WAVEFRONT_WIDTH_AMD)? as usize,
                Some([major, _]) if gpu && major >= 3 => {
                    size(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?
                }
                _ => 0,
            };
            let language = version_in(&text(CL_DEVICE_OPENCL_C_VERSION)?);
            let too_old = |[major, minor]: [u32; 2]| {
                format!("its driver has only OpenCL C {major}.{minor}, and 1.2 is needed")
            };
            self.found.push(DeviceInfo {
                index: self.found.len(),
                name: text(CL_DEVICE_NAME)?,
                board: board.filter(|board| !board.is_empty()),
                unusable: language.filter(|&version| version < LEAST_LANGUAGE).map(too_old),
                platform: platform_text(CL_PLATFORM_NAME)?,
                platform_index,
                platform_version: platform_text(CL_PLATFORM_VERSION)?,
                driver: text(CL_DRIVER_VERSION)?,
                gpu,
                double: has("cl_khr_fp64"),
                memory: ulong(CL_DEVICE_GLOBAL_MEM_SIZE)?,
                max_buffer: ulong(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
                local_memory: ulong(CL_DEVICE_LOCAL_MEM_SIZE)?,
                max_group_size: size(CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
                group_multiple,
                compute_units: uint(CL_DEVICE_MAX_COMPUTE_UNITS)? as usize,
            });
            self.handles.push([platform, device]);
        }
        Ok(())
    }
}

/// The major and minor number in a text such as `OpenCL C 1.2 PoCL`.
pub(super) fn version_in(text: &str) -> Option<[u32; 2]> {
    let (major, minor) = text.split(' ').find_map(|word| word.split_once('.'))?;
    Some([major.parse().ok()?, minor.parse().ok()?])
}

/// Queries a list's length and then the list. The status `empty` stands for a length of 0.
fn query_handles(
    empty: i32,
    query: impl Fn(u32, *mut *mut std::ffi::c_void, *mut u32) -> Result<(), Failure>,
) -> Result<Vec<Handle>, Failure> {
    let mut count = 0;
    match query(0, null_mut(), &mut count) {
        Err(failure) if failure.status != empty => Err(failure),
        Ok(()) if count > 0 => {
            let mut list = vec![null_mut(); count as usize];
            query(count, list.as_mut_ptr(), null_mut())?;
            Ok(list.into_iter().map(Handle).collect())
        }
        _ => Ok(vec![]),
    }
}
