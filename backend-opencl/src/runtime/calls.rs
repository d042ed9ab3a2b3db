//! The single path into the OpenCL library. It names the call in each error and informs the tracer.

use std::ffi::c_void;
use std::sync::Arc;

use cl3::OpenClRuntime;
use opencl3::error_codes::{CL_SUCCESS, DLOPEN_FUNCTION_NOT_AVAILABLE, error_text};
use opencl3::types::cl_int;
use solver_core::error::BackendError;

use super::tracer::Tracer;
use crate::Result;

/// An OpenCL object: a platform, device, context, queue, program, kernel, buffer or event.
#[derive(Clone, Copy, Debug)]
pub(super) struct Handle(pub *mut c_void);

// SAFETY: OpenCL objects belong to no thread (OpenCL 1.2, appendix A.2).
unsafe impl Send for Handle {}
// SAFETY: all calls are thread-safe except `clSetKernelArg`, which is made only via `&mut Device`.
unsafe impl Sync for Handle {}

/// A call that did not succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Failure {
    pub call: &'static str,
    pub status: cl_int,
}

impl Failure {
    /// The error, with `detail` appended to its message.
    pub fn with(self, detail: impl std::fmt::Display) -> BackendError {
        BackendError(format!("{}{detail}", BackendError::from(self)))
    }
}

impl From<Failure> for BackendError {
    fn from(Failure { call, status }: Failure) -> Self {
        Self(format!("the OpenCL call {call} failed with {} ({status})", error_text(status)))
    }
}

#[derive(Clone)]
pub(super) struct Library {
    functions: &'static OpenClRuntime,
    tracer: Option<Arc<Tracer>>,
}

impl Library {
    /// Loads the library, or returns the system's reason why that failed.
    pub fn load(tracer: Option<Tracer>) -> Result<Self, String> {
        let functions = cl3::load_library().as_ref().map_err(ToString::to_string)?;
        Ok(Self { functions, tracer: tracer.map(Arc::new) })
    }

    pub fn is_traced(&self) -> bool {
        self.tracer.is_some()
    }

    /// Makes the call `name`, which acts on `object`. Use this through the macro [`call`].
    #[inline]
    pub fn call(
        &self,
        name: &'static str,
        object: *mut c_void,
        function: impl FnOnce(&OpenClRuntime) -> Option<cl_int>,
    ) -> Result<(), Failure> {
        let injected = self.tracer.as_ref().and_then(|tracer| tracer.before_call(name, object));
        let status = injected.or_else(|| function(self.functions));
        match status.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
            CL_SUCCESS => Ok(()),
            status => Err(Failure { call: name, status }),
        }
    }

    /// Makes the call `name`, which returns a new object. Use this through the macro [`create`].
    pub fn create(
        &self,
        name: &'static str,
        function: impl FnOnce(&OpenClRuntime, *mut cl_int) -> Option<*mut c_void>,
    ) -> Result<Handle, Failure> {
        let mut object = std::ptr::null_mut();
        self.call(name, object, |functions| {
            let mut status = CL_SUCCESS;
            object = function(functions, &mut status)?;
            Some(status)
        })?;
        if let Some(tracer) = &self.tracer {
            tracer.trace("new", name, object);
        }
        Ok(Handle(object))
    }
}

/// Calls a function whose first argument is an object and which returns a status.
macro_rules! call {
    ($library:expr, $name:ident($object:expr $(, $argument:expr)* $(,)?)) => {{
        let object: $crate::runtime::calls::Handle = $object;
        $library.call(stringify!($name), object.0, |cl| cl.$name(object.0 $(, $argument)*))
    }};
}

/// Calls a function that returns a new object, and supplies its last argument, `errcode_ret`.
macro_rules! create {
    ($library:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $library.create(stringify!($name), |cl, status| cl.$name($($argument,)* status))
    };
}

/// Asks a `clGet…Info` function for a number. `$type` must match the OpenCL specification.
macro_rules! get_number {
    ($library:expr, $name:ident($($argument:expr),*) as $type:ty) => {{
        let mut value: $type = 0;
        let (size, into) = (size_of::<$type>(), (&raw mut value).cast());
        call!($library, $name($($argument,)* size, into, std::ptr::null_mut())).map(|()| value)
    }};
}

/// Asks a `clGet…Info` function for a string.
macro_rules! get_text {
    ($library:expr, $name:ident($($argument:expr),*)) => {{
        let mut size = 0;
        call!($library, $name($($argument,)* 0, std::ptr::null_mut(), &mut size)).and_then(|()| {
            let mut bytes = vec![0_u8; size];
            let into = bytes.as_mut_ptr().cast();
            call!($library, $name($($argument,)* size, into, std::ptr::null_mut()))?;
            Ok(String::from_utf8_lossy(&bytes).trim_matches(['\0', ' ', '\n']).to_owned())
        })
    }};
}

pub(super) use {call, create, get_number, get_text};
