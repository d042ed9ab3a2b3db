//! The short run that the command-line tests share, with PoCL as the only OpenCL platform.
#![allow(dead_code, reason = "each test target uses only a part of this module")]

use std::fs;

use crate::support::status::FAILED;
use crate::support::trace::Trace;
use crate::support::{Folder, Outcome};

/// The last snapshot that the case in [`folder`] writes.
pub const LAST_SNAPSHOT: &str = "flow-0.2.pyfrs";

/// A folder with `case.ini` and `channel.msh`. The mesh is [0, 2] × [0, 1] in 4 × 2 cells, of
/// which half are split into triangles.
pub fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("channel.msh", include_str!("channel.msh"));
    folder.write("case.ini", include_str!("case.ini"));
    fs::create_dir(folder.path("vendors")).unwrap();
    folder.copy("/etc/OpenCL/vendors/pocl.icd", "vendors/pocl.icd");
    folder
}

/// Runs the binary in a [`folder`] with the arguments in `line` and extra `environment` variables.
pub fn solver(folder: &Folder, line: &str, environment: &[(&str, &str)]) -> Outcome {
    let mut command = folder.command();
    command.env_remove("OCL_ICD_FILENAMES").env("OCL_ICD_VENDORS", folder.path("vendors"));
    Outcome::of(command.args(line.split_whitespace()).envs(environment.iter().copied()))
}

/// Runs the case with `flags`.
pub fn run(folder: &Folder, flags: &str, environment: &[(&str, &str)]) -> Outcome {
    solver(folder, &format!("run {flags} channel.msh case.ini"), environment)
}

/// Runs the case on OpenCL, and returns the trace of its OpenCL calls too.
pub fn run_traced(folder: &Folder, flags: &str, environment: &[(&str, &str)]) -> (Outcome, Trace) {
    folder.write("trace", "");
    let environment = [environment, &[("SOLVER_OPENCL_TRACE", "trace")]].concat();
    let outcome = run(folder, &format!("-b opencl --overwrite {flags}"), &environment);
    (outcome, Trace::read(&folder.path("trace")))
}

/// The OpenCL calls of a single-threaded run, whose order is deterministic.
pub fn calls(folder: &Folder) -> Vec<String> {
    let (outcome, trace) = run_traced(folder, "--threads 1", &[]);
    outcome.succeeds();
    trace.calls().map(String::from).collect()
}

/// Makes the call at `position` of [`calls`] fail, and asserts that the run names the call,
/// exits with `FAILED` and releases all objects.
pub fn assert_fails_cleanly(folder: &Folder, calls: &[String], position: usize) {
    let fault = (position + 1).to_string();
    let (outcome, trace) = run_traced(folder, "--threads 1", &[("SOLVER_OPENCL_FAULT", &fault)]);
    let name = calls[position].as_str();
    assert_eq!(trace.fault(), Some(name), "call {fault}");
    let message = format!("{name} failed with CL_OUT_OF_RESOURCES");
    assert!(
        outcome.status == Some(FAILED) && outcome.stderr.contains(&message),
        "{fault}: {outcome:?}"
    );
    trace.assert_clean_teardown();
}
