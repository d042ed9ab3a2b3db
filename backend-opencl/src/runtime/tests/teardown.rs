//! However a device is shut down, all its objects are released once and in order.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::trace::ALL_OBJECT_KINDS;
use super::*;

/// Opens a device, makes every kind of OpenCL call on it, and closes it.
fn exercise(log: &NamedTempFile, fault: Option<Fault>) -> Result<()> {
    let mut device = open(log, fault)?;
    triple(&mut device)?;
    let [a, b] = [device.buffer(16)?, device.buffer(16)?];
    let program = device.build(SCALE, "")?;
    let kernel = device.kernel(program, "scale")?;
    device.set_buffers(kernel, 0, &[a])?;
    device.set_scalar(kernel, 1, &[2.0_f64])?;
    device.synchronise()?;
    device.launch(kernel, 1, 2)?;

    device.read_all(&mut [(a, 0, &mut [0_u64]), (b, 0, &mut [0])])?;
    device.free(b)?;
    device.finish()?;
    device.close()
}

#[test]
fn closing_drains_the_queue_and_releases_in_order() {
    let log = NamedTempFile::new().unwrap();
    let mut device = open(&log, None).unwrap();
    triple(&mut device).unwrap();
    device.close().unwrap();
    assert_eq!(Trace::read(log.path()).assert_clean_teardown(), ALL_OBJECT_KINDS);
}

#[test]
fn closing_waits_for_builds_that_nothing_used() {
    let log = NamedTempFile::new().unwrap();
    let mut device = open(&log, None).unwrap();
    triple(&mut device).unwrap();
    device.builds_on_threads = true;
    device.build(SCALE, "-DUNUSED").unwrap();
    device.close().unwrap();
    assert_eq!(Trace::read(log.path()).assert_clean_teardown(), ALL_OBJECT_KINDS);
}

#[test]
fn a_panic_unwinds_through_the_teardown() {
    let log = NamedTempFile::new().unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| exercise(&log, Some(Fault::Panic(1))))).is_err());
    assert_eq!(Trace::read(log.path()).assert_clean_teardown(), ALL_OBJECT_KINDS);
}

#[test]
fn a_failure_of_any_call_is_named_and_leaks_nothing() {
    let log = NamedTempFile::new().unwrap();
    exercise(&log, None).unwrap();
    let full_trace = Trace::read(log.path());
    let first_after_listing =
        full_trace.calls().position(|name| name == "clCreateContext").unwrap();
    for (name, number) in full_trace.calls().zip(1..) {
        let log = NamedTempFile::new().unwrap();
        let outcome = exercise(&log, Some(Fault::Fail(number)));
        let trace = Trace::read(log.path());
        assert_eq!(trace.fault(), Some(name));
        // A platform that cannot be listed is skipped, which is no error unless it is PoCL.
        if number as usize > first_after_listing || outcome.is_err() {
            assert_error_contains(outcome, &[name, "CL_OUT_OF_RESOURCES"]);
        }
        trace.assert_clean_teardown();
    }
}
