#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| solver_fuzz::csv(bytes));
