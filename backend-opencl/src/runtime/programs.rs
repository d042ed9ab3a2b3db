//! A device's programs, which are built side by side while the caller goes on.

use std::thread::{self, JoinHandle};

use solver_core::error::BackendError;

use super::calls::Handle;
use super::compiler::{Built, Compiler};
use super::device::Device;
use crate::Result;

/// Compilers recurse deeply, and expect the stack of a main thread.
const STACK_BYTES: usize = 16 << 20;

/// A program of the [`Device`] that made it. Its build may still be running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Program(pub(super) usize);

/// A build, first on its thread and then ended.
#[derive(Default)]
pub(super) struct Build {
    thread: Option<JoinHandle<Built>>,
    ended: Option<Built>,
}

impl Build {
    /// Waits for the build, and returns its program.
    pub fn wait(&mut self) -> Result<Handle> {
        if let Some(thread) = self.thread.take() {
            self.ended = thread.join().ok();
        }
        let panicked = || Err(BackendError("the build of an OpenCL program panicked".into()));
        self.ended.as_ref().map_or_else(panicked, |built| built.outcome.clone())
    }

    /// Waits for the build, and returns the objects that it made.
    pub fn into_objects(mut self) -> Vec<Handle> {
        let _ = self.wait();
        self.ended.map_or(Vec::new(), |built| built.created)
    }
}

impl Device {
    /// Starts to build `source` with the compiler's `options`. [`Device::kernel`] waits for the
    /// build, and reports its failure unless this call has.
    pub fn build(&mut self, source: &str, options: &str) -> Result<Program> {
        let compiler = Compiler {
            library: self.library.clone(),
            context: self.context(),
            device: self.id,
            device_name: self.info().to_string(),
            cache: self.cache.clone(),
            created: Vec::new(),
        };
        let program = Program(self.programs.len());
        if !self.builds_on_threads {
            self.programs.push(Build { thread: None, ended: Some(compiler.run(source, options)) });
            return self.programs[program.0].wait().map(|_| program);
        }
        let (source, options) = (source.to_owned(), options.to_owned());
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        let thread = builder.spawn(move || compiler.run(&source, &options)).map_err(|error| {
            BackendError(format!("a thread for the OpenCL compiler could not start: {error}"))
        })?;
        self.programs.push(Build { thread: Some(thread), ended: None });
        Ok(program)
    }

    /// Whether the build of `program` is still running.
    pub fn is_building(&self, program: Program) -> bool {
        self.programs[program.0].thread.as_ref().is_some_and(|thread| !thread.is_finished())
    }
}
