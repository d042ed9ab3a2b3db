//! The binary on Mesa's two OpenCL drivers, with llvmpipe as their device.

use crate::short_run::{self, LAST_SNAPSHOT, run, solver};
use crate::support::RUSTICL;
use crate::support::status::FAILED;

/// Mesa's older driver, which has OpenCL 1.1.
const CLOVER: [(&str, &str); 2] = [("OCL_ICD_VENDORS", "libMesaOpenCL.so.1"), ("LP_CL", "1")];

#[test]
fn a_run_on_rusticl_agrees_with_the_cpu_and_repeats_from_the_cache() {
    let (folder, cached) =
        (short_run::folder(), [&RUSTICL[..], &[("SOLVER_CACHE", "cache")]].concat());
    run(&folder, "-b cpu --precision single -o cpu", &[]).succeeds();
    for (name, reference, tolerance) in [("first", "cpu", "1e-4"), ("second", "first", "0")] {
        let flags = format!("-b opencl --precision single -o {name}");
        run(&folder, &flags, &cached).succeeds().says("rusticl");
        let files = format!("{name}/{LAST_SNAPSHOT} {reference}/{LAST_SNAPSHOT}");
        solver(&folder, &format!("compare {files} --tol {tolerance}"), &[]).succeeds();
        assert!(!folder.list("cache", ".clbin").is_empty());
    }
}

#[test]
fn the_variables_that_rusticl_needs_are_named() {
    let folder = short_run::folder();
    run(&folder, "-b opencl", &RUSTICL[..1]).exits(FAILED).says("RUSTICL_ENABLE");
    run(&folder, "", &RUSTICL[..1]).succeeds().says("RUSTICL_ENABLE").says("running on cpu");
    run(&folder, "-b opencl", &RUSTICL).exits(FAILED).says("RUSTICL_FEATURES=fp64");
}

#[test]
fn clover_is_unusable() {
    let folder = short_run::folder();
    solver(&folder, "devices", &CLOVER).succeeds().prints("unusable device 0").prints("C 1.1");
    run(&folder, "-b opencl", &CLOVER).exits(FAILED).says("only OpenCL C 1.1");
}
