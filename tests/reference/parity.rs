//! Each case in `cases/parity` gives PyFR 3.1's forces and probes, on each backend.

use std::process::Command;

use crate::support::{CPU, Outcome, POCL, SOLVER, reference};

/// Solves PyFR's discrete equations with the converged solver, and not in pseudo-time.
const CONVERGED: [&str; 4] = ["--inner", "converged", "--inner-tol", "1e-11"];

fn check(case: &str, backend: &[&str], flags: &[&str]) {
    let folder = reference("cases/parity").join(case.replace('_', "-"));
    let mut command = Command::new("python3");
    command.arg(reference("tools/check_parity.py")).arg(folder);
    command.args(["--", SOLVER, "run", "--threads", "1"]).args(backend).args(flags);
    println!("{case}\n{}", Outcome::of(&mut command).succeeds().prints("PASS").stdout);
}

/// A module of two tests for each case. The attributes go to the test on OpenCL.
macro_rules! on_each_backend {
    ($flags:expr; $($(#[$attribute:meta])? $case:ident,)*) => {$(
        mod $case {
            use super::*;

            #[test]
            fn cpu() {
                check(stringify!($case), CPU, $flags);
            }

            #[test]
            $(#[$attribute])?
            fn opencl() {
                check(stringify!($case), POCL, $flags);
            }
        }
    )*};
}

// Pseudo-time takes minutes on PoCL.
on_each_backend! {
    &[];
    #[ignore = "long"] channel,
    #[ignore = "long"] spinning,
    #[ignore = "long"] forced_box,
    #[ignore = "long"] stock_cycle,
    stock_first_step,
    #[ignore = "long"] stock_steps,
}

/// The cases in which PyFR converged each stage.
mod converged {
    use super::*;

    on_each_backend!(&CONVERGED; channel, #[ignore = "long"] spinning, #[ignore = "long"] forced_box,);
}
