//! Transfers, launches and the limits on both.

use super::*;

#[test]
fn buffers_start_as_zeros_and_transfers_honour_offsets() {
    let mut device = pocl();
    let [a, b, empty] = [20, 13, 0].map(|bytes| device.buffer(bytes).unwrap());
    device.write(a, 8, &[7_u32, 8]).unwrap();
    device.write(b.starting_at(3), 1, &[8_u32]).unwrap();
    device.write::<u8>(empty, 0, &[]).unwrap();
    let (mut first, mut second) = ([9_u32; 5], [9; 2]);
    device.read_all(&mut [(a, 0, &mut first), (b, 4, &mut second), (empty, 0, &mut [])]).unwrap();
    assert_eq!((first, second), ([0, 0, 7, 8, 0], [8, 0]));
    assert_error_contains(device.write(b, 10, &[1_u32]), &["4 bytes at offset 10", "13 bytes"]);
}

#[test]
fn a_read_may_be_larger_than_the_pinned_memory() {
    let (mut device, values) = (pocl(), Vec::from_iter(0..300_000_u32));
    let (buffer, mut found) = (device.upload(&values).unwrap(), vec![0; values.len()]);
    device.read(buffer, 0, &mut found).unwrap();
    assert!(found == values);
}

#[test]
fn each_kernel_object_keeps_its_own_arguments() {
    let mut device = pocl();
    let (program, buffer) = (device.build(SCALE, "").unwrap(), device.buffer(32).unwrap());
    device.write(buffer, 0, &[1.0_f64; 4]).unwrap();
    let [double, triple] = [2.0_f64, 3.0].map(|factor| {
        let kernel = device.kernel(program, "scale").unwrap();
        device.set_buffers(kernel, 0, &[buffer]).unwrap();
        device.set_scalar(kernel, 1, &[factor]).unwrap();
        kernel
    });
    device.launch(double, 2, 2).unwrap();
    device.launch(double, 0, 2).unwrap();
    // The first call only starts the timing of launches.
    assert!(device.synchronise().unwrap().is_zero());
    device.launch(triple, 1, 2).unwrap();
    assert!(!device.synchronise().unwrap().is_zero());
    let mut values = [0.0; 4];
    device.read(buffer, 0, &mut values).unwrap();
    assert_eq!(values, [6.0, 6.0, 2.0, 2.0]);
}

#[test]
fn a_freed_buffer_never_reaches_the_driver() {
    let mut device = pocl();
    let program = device.build(SCALE, "").unwrap();
    let kernel = device.kernel(program, "scale").unwrap();
    let [old, new] = [16; 2].map(|bytes| device.buffer(bytes).unwrap());
    device.set_buffers(kernel, 0, &[old]).unwrap();
    device.set_scalar(kernel, 1, &[1.0_f64]).unwrap();
    device.free(old).unwrap();
    assert_error_contains(device.free(old), &["freed"]);
    assert_error_contains(device.launch(kernel, 1, 2), &["argument 0 of scale", "freed"]);
    device.set_buffers(kernel, 0, &[new]).unwrap();
    device.launch(kernel, 1, 2).unwrap();
}

#[test]
fn limits_are_refused_with_both_numbers() {
    let mut devices = Devices::list().unwrap();
    let info = &mut devices.found[0];
    (info.max_buffer, info.memory, info.local_memory, info.max_group_size) = (600, 1000, 256, 64);
    let mut device = devices.open(&devices.found[0]).unwrap();
    assert_error_contains(device.buffer(601), &["601 bytes", "allows 600"]);
    let first = device.buffer(600).unwrap();
    assert_error_contains(device.buffer(401), &["1001 bytes", "has 1000"]);
    device.free(first).unwrap();
    device.buffer(401).unwrap();
    device.check_group("k", 64, 256).unwrap();
    assert_error_contains(device.check_group("k", 65, 256), &["65 work-items", "allows 64"]);
    assert_error_contains(
        device.check_group("k", 64, 257),
        &["257 bytes of local memory", "allows 256"],
    );
}

#[test]
fn a_failed_build_shows_its_log_and_saves_the_source() {
    let source = "kernel void broken(global int *x) { x[0] = no_such_name; }";
    let mut device = pocl();
    device.builds_on_threads = true;
    let program = device.build(source, "").unwrap();
    let message = device.kernel(program, "broken").unwrap_err().to_string();
    assert!(message.contains("clBuildProgram") && message.contains("no_such_name"), "{message}");
    let path = message.split("saved as ").nth(1).unwrap().lines().next().unwrap();
    assert_eq!(std::fs::read_to_string(path).unwrap(), source);
    std::fs::remove_file(path).unwrap();
}

#[test]
fn programs_that_are_built_side_by_side_keep_their_own_source_and_options() {
    let mut device = pocl();
    device.builds_on_threads = true;
    let source = |n| format!("kernel void put(global int *x) {{ x[0] = {n} + OFFSET; }}");
    let programs = [0, 1, 2].map(|n| device.build(&source(n), "-DOFFSET=10").unwrap());
    let buffer = device.buffer(4).unwrap();
    for (program, expected) in programs.into_iter().zip(10..) {
        let (kernel, mut value) = (device.kernel(program, "put").unwrap(), [0_i32]);
        device.set_buffers(kernel, 0, &[buffer]).unwrap();
        device.launch(kernel, 1, 1).unwrap();
        device.read(buffer, 0, &mut value).unwrap();
        assert_eq!(value, [expected]);
    }
}

#[test]
fn two_devices_work_on_other_threads_and_close_in_either_order() {
    for first in 0..2 {
        let workers = [pocl(), pocl()]
            .map(|mut device| std::thread::spawn(move || (triple(&mut device).unwrap(), device)));
        let mut devices = Vec::from(workers.map(|worker| worker.join().unwrap()));
        assert!(devices.iter().all(|(values, _)| *values == TRIPLED));
        let (_, closed_first) = devices.remove(first);
        closed_first.close().unwrap();
        let (_, mut last) = devices.remove(0);
        assert_eq!(triple(&mut last).unwrap(), TRIPLED);
        last.close().unwrap();
    }
}
