//! Builds programs from source, or from a cached binary where there is one.

use std::ffi::{CStr, CString};
use std::io::{self, Write};
use std::path::PathBuf;
use std::ptr::null_mut;

use opencl3::program::{CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BUILD_LOG};
use solver_core::error::BackendError;

use super::calls::{Failure, Handle, call, create, get_number, get_text};
use super::device::Device;
use crate::Result;

/// A built program of the [`Device`] that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Program(pub(super) usize);

impl Device {
    /// Builds `source` with the compiler's `options`.
    pub fn build(&mut self, source: &str, options: &str) -> Result<Program> {
        let c_options = CString::new(options).expect("compiler options hold no NUL");
        let cached = self.cache.as_ref().and_then(|cache| cache.load(source, options));
        if let Some(Ok(program)) = cached.map(|binary| self.build_binary(&binary, &c_options)) {
            return Ok(program);
        }
        let program = self.build_source(source, &c_options)?;
        if let Some(cache) = &self.cache
            && let Ok(binary) = self.binary(program)
        {
            // If the cache cannot be written, the next run only has to build the program again.
            let _ = cache.store(source, options, &binary);
        }
        Ok(program)
    }

    /// Registers `handle` first, so that the teardown releases it even if the build fails.
    fn register_and_build(&mut self, handle: Handle, options: &CStr) -> Result<Program, Failure> {
        self.programs.push(handle);
        let (Handle(device), options) = (self.id, options.as_ptr());
        call!(self.library, clBuildProgram(handle, 1, &device, options, None, null_mut()))?;
        Ok(Program(self.programs.len() - 1))
    }

    fn build_binary(&mut self, binary: &[u8], options: &CStr) -> Result<Program, Failure> {
        let (context, size, bytes) = (self.context(), binary.len(), binary.as_ptr());
        let handle = create!(
            self.library,
            clCreateProgramWithBinary(context.0, 1, &self.id.0, &size, &bytes, null_mut())
        )?;
        self.register_and_build(handle, options)
    }

    fn build_source(&mut self, source: &str, options: &CStr) -> Result<Program> {
        let (context, size, text) = (self.context(), source.len(), source.as_ptr().cast());
        let handle = create!(self.library, clCreateProgramWithSource(context.0, 1, &text, &size))?;
        self.register_and_build(handle, options).map_err(|failure| {
            let (library, Handle(id)) = (&self.library, self.id);
            let log = get_text!(library, clGetProgramBuildInfo(handle, id, CL_PROGRAM_BUILD_LOG));
            let log = log.unwrap_or_else(|failure| BackendError::from(failure).to_string());
            let saved = match save(source) {
                Ok(path) => format!("is saved as {}", path.display()),
                Err(error) => format!("could not be saved: {error}"),
            };
            failure.with(format_args!(
                " on {}\n{log}\n  note: the options were {options:?}, and the source {saved}\n  \
                 help: `-b cpu` needs no compiler",
                self.info()
            ))
        })
    }

    fn binary(&self, program: Program) -> Result<Vec<u8>, Failure> {
        // Both queries return a list with an entry per device, and the context has one device.
        let (library, handle) = (&self.library, self.programs[program.0]);
        let size = get_number!(library, clGetProgramInfo(handle, CL_PROGRAM_BINARY_SIZES) as usize);
        let mut binary = vec![0_u8; size?];
        let mut list = [binary.as_mut_ptr()];
        let (bytes, into) = (size_of_val(&list), list.as_mut_ptr().cast());
        call!(library, clGetProgramInfo(handle, CL_PROGRAM_BINARIES, bytes, into, null_mut()))?;
        Ok(binary)
    }
}

/// Saves `source` in a new temporary file that outlives the run.
fn save(source: &str) -> io::Result<PathBuf> {
    let mut file = tempfile::Builder::new().prefix("solver-").suffix(".cl").tempfile()?;
    file.write_all(source.as_bytes())?;
    Ok(file.into_temp_path().keep()?)
}
