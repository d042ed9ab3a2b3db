//! A run heeds the memory that is free for it.

use crate::short_run::solver;
use crate::support::status::BAD_INPUT;
use crate::support::{Folder, Outcome};

const IN_TIME: &str = "--set time={steady=false,end=1e-3,step=1e-3} --set space.order=3";

/// Runs the `command` on the steady cavity, with this many `mib` of memory.
fn with_memory(mib: &str, command: &str) -> (Outcome, Folder) {
    let folder = Folder::new();
    folder.solver(["example", "cavity"]).succeeds();
    let line = format!("{command} cavity.msh cavity.toml");
    (solver(&folder, &line, &[("SOLVER_MEMORY_MIB", mib)]), folder)
}

#[test]
fn a_case_that_cannot_fit_is_refused_before_any_output() {
    for (flags, remedy) in [
        (String::new(), "in place of `steady`"),
        (format!("{IN_TIME} --set inner.solver=direct"), "inner.solver=iterative"),
        (IN_TIME.into(), "--inner pseudo-time"),
    ] {
        let (outcome, folder) = with_memory("2", &format!("run -b cpu {flags}"));
        outcome.exits(BAD_INPUT).says("only 2.0 MiB are free").says(remedy);
        assert!(folder.list(".", ".json").is_empty());
        with_memory("2", &format!("check {flags}")).0.succeeds().says("refused").says(remedy);
    }
    with_memory("2G", "check").0.exits(BAD_INPUT).says("SOLVER_MEMORY_MIB");
}

#[test]
fn the_direct_solver_is_the_default_only_with_room_for_its_factors() {
    for (mib, linear_solver) in [("1000", "direct"), ("20", "iterative")] {
        with_memory(mib, &format!("check {IN_TIME}")).0.succeeds().prints(linear_solver);
        with_memory(mib, &format!("run -b cpu {IN_TIME}")).0.succeeds().says(linear_solver);
    }
}
