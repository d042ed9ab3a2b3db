//! Builds a program from its source, or from a cached binary where there is one.

use std::ffi::{CStr, CString};
use std::io::{self, Write};
use std::path::PathBuf;
use std::ptr::null_mut;

use opencl3::program::{CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BUILD_LOG};
use solver_core::error::BackendError;

use super::cache::Cache;
use super::calls::{Failure, Handle, Library, call, create, get_number, get_text};
use crate::Result;

/// All that one build needs of its device, so that it can run on a thread of its own.
pub(super) struct Compiler {
    pub library: Library,
    pub context: Handle,
    pub device: Handle,
    pub device_name: String,
    pub cache: Option<Cache>,
    /// The program objects made so far. The teardown releases them even if their build failed.
    pub created: Vec<Handle>,
}

/// A build that has ended.
pub(super) struct Built {
    pub outcome: Result<Handle>,
    pub created: Vec<Handle>,
}

impl Compiler {
    pub fn run(mut self, source: &str, options: &str) -> Built {
        Built { outcome: self.load_or_build(source, options), created: self.created }
    }

    fn load_or_build(&mut self, source: &str, options: &str) -> Result<Handle> {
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

    fn build(&mut self, program: Handle, options: &CStr) -> Result<Handle, Failure> {
        self.created.push(program);
        let (Handle(device), options) = (self.device, options.as_ptr());
        call!(self.library, clBuildProgram(program, 1, &device, options, None, null_mut()))?;
        Ok(program)
    }

    fn build_binary(&mut self, binary: &[u8], options: &CStr) -> Result<Handle, Failure> {
        let (context, size, bytes) = (self.context, binary.len(), binary.as_ptr());
        let program = create!(
            self.library,
            clCreateProgramWithBinary(context.0, 1, &self.device.0, &size, &bytes, null_mut())
        )?;
        self.build(program, options)
    }

    fn build_source(&mut self, source: &str, options: &CStr) -> Result<Handle> {
        let (context, size, text) = (self.context, source.len(), source.as_ptr().cast());
        let program = create!(self.library, clCreateProgramWithSource(context.0, 1, &text, &size))?;
        self.build(program, options).map_err(|failure| {
            let (library, Handle(id)) = (&self.library, self.device);
            let log = get_text!(library, clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG));
            let log = log.unwrap_or_else(|failure| BackendError::from(failure).to_string());
            let saved = match save(source) {
                Ok(path) => format!("is saved as {}", path.display()),
                Err(error) => format!("could not be saved: {error}"),
            };
            failure.with(format_args!(
                " on {}\n{log}\n  note: the options were {options:?}, and the source {saved}\n  \
                 help: `-b cpu` needs no compiler",
                self.device_name
            ))
        })
    }

    fn binary(&self, handle: Handle) -> Result<Vec<u8>, Failure> {
        // Both queries return a list with an entry per device, and the context has one device.
        let library = &self.library;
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
