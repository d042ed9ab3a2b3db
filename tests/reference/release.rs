//! This build keeps the flags of every release, and opens and resumes the runs that they stored.

use std::process::Command;

use crate::support::{Outcome, SOLVER, reference};

#[test]
fn flags_and_stored_runs_of_each_release_still_work() {
    let mut command = Command::new("python3");
    command.arg(reference("tools/check_release.py")).arg(SOLVER);
    Outcome::of(&mut command).succeeds().prints(" 0 faults");
}
