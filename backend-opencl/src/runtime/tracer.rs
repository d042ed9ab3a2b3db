//! Traces each OpenCL call to a file, and injects a failure into a chosen call.
//!
//! The tests of the teardown use this, and a trace names the call inside which a driver crashed.

use std::ffi::c_void;
use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};

use opencl3::error_codes::CL_OUT_OF_RESOURCES;
use opencl3::types::cl_int;
use solver_core::error::BackendError;

use crate::Result;

/// An injected fault. Calls are counted from 1.
#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    /// The call with this number is skipped, and reports a failure.
    Fail(u64),
    /// The first launch at or after this call panics.
    Panic(u64),
}

/// Observes all calls made through one listing of the devices, and the devices opened from it.
pub(super) struct Tracer {
    trace: Option<File>,
    fault: Option<Fault>,
    calls: AtomicU64,
}

impl Tracer {
    pub fn new(trace: Option<File>, fault: Option<Fault>) -> Self {
        Self { trace, fault, calls: AtomicU64::new(0) }
    }

    /// The tracer that `SOLVER_OPENCL_TRACE` and `SOLVER_OPENCL_FAULT` ask for, if either is set.
    pub fn from_environment() -> Result<Option<Self>> {
        let trace = std::env::var_os("SOLVER_OPENCL_TRACE").map(|path| {
            File::options().create(true).append(true).open(&path).map_err(|error| {
                BackendError(format!("SOLVER_OPENCL_TRACE: {}: {error}", path.display()))
            })
        });
        let fault = std::env::var("SOLVER_OPENCL_FAULT").ok().map(|text| {
            let fault = match text.strip_prefix("panic:") {
                Some(number) => number.parse().map(Fault::Panic),
                None => text.parse().map(Fault::Fail),
            };
            let message = format!("SOLVER_OPENCL_FAULT: {text}: use N or panic:N");
            fault.map_err(|_| BackendError(message))
        });
        let (trace, fault) = (trace.transpose()?, fault.transpose()?);
        Ok((trace.is_some() || fault.is_some()).then(|| Self::new(trace, fault)))
    }

    /// Traces a call that is about to be made. If it is to fail, returns the status to report.
    pub fn before_call(&self, name: &str, object: *mut c_void) -> Option<cl_int> {
        let number = self.calls.fetch_add(1, Ordering::Relaxed) + 1;
        if matches!(self.fault, Some(Fault::Panic(from)) if number >= from) {
            assert!(name != "clEnqueueNDRangeKernel", "SOLVER_OPENCL_FAULT asked for a panic");
        }
        let fails = matches!(self.fault, Some(Fault::Fail(at)) if number == at);
        self.trace(if fails { "fault" } else { "call" }, name, object);
        fails.then_some(CL_OUT_OF_RESOURCES)
    }

    /// Writes a line of the trace. `kind` is `call`, `fault`, or `new` for an object just created.
    pub fn trace(&self, kind: &str, name: &str, object: *mut c_void) {
        if let Some(mut trace) = self.trace.as_ref() {
            // One unbuffered write per line survives a crash. A full disk must not stop a teardown.
            let _ = trace.write_all(format!("{kind} {name} {object:p}\n").as_bytes());
        }
    }
}
