//! Each parity case gives PyFR 3.1's forces and probes, on each backend.

use std::process::Command;

use crate::support::{CPU, Outcome, POCL, SOLVER, reference};

fn check(case: &str, backend: &[&str]) {
    let mut command = Command::new("python3");
    command.arg(reference("tools/check_parity.py")).arg(reference("cases/parity").join(case));
    Outcome::of(command.args(["--", SOLVER, "run"]).args(backend)).succeeds().prints("PASS");
}

macro_rules! on_each_backend {
    ($($case:ident),*) => {$(
        mod $case {
            use super::*;

            #[test]
            fn cpu() {
                check(&stringify!($case).replace('_', "-"), CPU);
            }

            #[test]
            fn opencl() {
                check(&stringify!($case).replace('_', "-"), POCL);
            }
        }
    )*};
}

on_each_backend!(channel, spinning, forced_box, stock_cycle, stock_first_step, stock_steps);
