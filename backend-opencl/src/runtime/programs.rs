//! Builds programs, from the cache where it has them.

use std::ffi::{CStr, CString};
use std::io::{self, Write};
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::{MutexGuard, PoisonError};

use opencl3::program::{CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BUILD_LOG};

use solver_core::error::BackendError;

use super::calls::{Failure, Handle, call, create, number, text};
use super::device::Device;

/// A built program of the [`Device`] that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Program(usize);

impl Device {
    /// Builds `source` with the compiler's `options`.
    pub fn build(&self, source: &str, options: &str) -> Result<Program, BackendError> {
        let c_options = CString::new(options).expect("compiler options hold no NUL");
        let entry = self.cache.as_ref().map(|cache| cache.entry(source, options));
        let cached = entry.as_ref().and_then(|entry| entry.load());
        if let Some(Ok(program)) = cached.map(|binary| self.build_binary(&binary, &c_options)) {
            return Ok(program);
        }
        let program = self.build_source(source, &c_options)?;
        if let Some(entry) = entry
            && let Ok(binary) = self.binary(program)
        {
            // A cache that cannot be written costs the next run a build, and nothing else.
            let _ = entry.store(&binary);
        }
        Ok(program)
    }

    pub(super) fn program(&self, program: Program) -> Handle {
        self.program_list()[program.0]
    }

    fn program_list(&self) -> MutexGuard<'_, Vec<Handle>> {
        self.programs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes `handle` into the teardown's care, then builds it.
    fn adopt_and_build(&self, handle: Handle, options: &CStr) -> Result<Program, Failure> {
        let program = {
            let mut list = self.program_list();
            list.push(handle);
            Program(list.len() - 1)
        };
        call!(
            self.library,
            clBuildProgram(handle, 1, &self.id.0, options.as_ptr(), None, null_mut())
        )?;
        Ok(program)
    }

    fn build_binary(&self, binary: &[u8], options: &CStr) -> Result<Program, Failure> {
        let (context, size, bytes) = (self.context(), binary.len(), binary.as_ptr());
        let handle = create!(
            self.library,
            clCreateProgramWithBinary(context.0, 1, &self.id.0, &size, &bytes, null_mut())
        )?;
        self.adopt_and_build(handle, options)
    }

    fn build_source(&self, source: &str, options: &CStr) -> Result<Program, BackendError> {
        let (context, size, text) = (self.context(), source.len(), source.as_ptr().cast());
        let handle = create!(self.library, clCreateProgramWithSource(context.0, 1, &text, &size))?;
        self.adopt_and_build(handle, options).map_err(|failure| {
            let log =
                text!(self.library, clGetProgramBuildInfo(handle, self.id.0, CL_PROGRAM_BUILD_LOG))
                    .unwrap_or_else(|failure| BackendError::from(failure).0);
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
        // Both answers are lists with an entry for each device, and the context has one.
        let handle = self.program(program);
        let size =
            number!(self.library, clGetProgramInfo(handle, CL_PROGRAM_BINARY_SIZES) as usize)?;
        let mut binary = vec![0_u8; size];
        let mut list = [binary.as_mut_ptr()];
        let (room, into) = (size_of_val(&list), list.as_mut_ptr().cast());
        call!(self.library, clGetProgramInfo(handle, CL_PROGRAM_BINARIES, room, into, null_mut()))?;
        Ok(binary)
    }
}

/// Keeps `source` in a new temporary file.
fn save(source: &str) -> io::Result<PathBuf> {
    let mut file = tempfile::Builder::new().prefix("solver-").suffix(".cl").tempfile()?;
    file.write_all(source.as_bytes())?;
    Ok(file.keep()?.1)
}
