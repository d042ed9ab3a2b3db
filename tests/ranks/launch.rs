//! Launches `solver` on several ranks, and compares the results.

use std::process::Command;

use crate::cases::{assert_near, table};
use crate::support::{Folder, Outcome, SOLVER};

/// Runs `solver` with the same `arguments` on several ranks.
pub fn ranks(folder: &Folder, count: usize, arguments: &[&str]) -> Outcome {
    ranks_with_preludes(folder, &vec![""; count], arguments)
}

/// Like [`ranks`], but each rank first runs its line of `preludes` in a shell.
pub fn ranks_with_preludes(folder: &Folder, preludes: &[&str], arguments: &[&str]) -> Outcome {
    let mut command = Command::new("mpirun");
    command.current_dir(folder.path("."));
    // Concurrent `mpirun` processes would race for Open MPI's shared temporary folder.
    command.env("OMPI_MCA_orte_tmpdir_base", folder.path("."));
    // Shared memory only, so that nothing looks for a network. The time limit ends a hang.
    command.args("--oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader".split(' '));
    command.args("--mca mpi_yield_when_idle 1 --allow-run-as-root --timeout 300".split(' '));
    for (rank, prelude) in preludes.iter().enumerate() {
        command.args((rank > 0).then_some(":"));
        let script = format!("{prelude}\nexec \"$0\" \"$@\"");
        command.args(["-n", "1", "sh", "-c", &script, SOLVER]).args(arguments);
    }
    Outcome::of(&mut command)
}

/// Asserts that two subfolders hold the same files, with equal snapshots and tables.
#[track_caller]
pub fn assert_agree(folder: &Folder, [found, expected]: [&str; 2], tolerance: f64) {
    let results = |name, suffix| {
        let mut names = folder.list(name, suffix);
        names.retain(|name| !name.starts_with("checkpoint"));
        names
    };
    assert_eq!(results(found, ""), results(expected, ""));
    let [snapshots, tables] = [".pyfrs", ".csv"].map(|suffix| results(expected, suffix));
    assert!(!snapshots.is_empty() && !tables.is_empty());
    let paths = |name| [found, expected].map(|run| format!("{run}/{name}"));
    for [a, b] in snapshots.iter().map(paths) {
        folder.solver(["compare", &a, &b, "--tol", &tolerance.to_string()]).succeeds();
    }
    for [a, b] in tables.iter().map(paths) {
        let [(header, rows), (expected_header, expected_rows)] =
            [a, b].map(|path| table(folder, &path));
        assert_eq!(header, expected_header);
        assert_near(&rows.concat(), &expected_rows.concat(), tolerance);
    }
}

/// Asserts that `outcome` has this status and one error, which contains `text`.
#[track_caller]
pub fn assert_fails_once(outcome: Outcome, status: i32, text: &str) {
    let outcome = outcome.exits(status);
    let errors: Vec<_> = outcome.stderr.lines().filter(|line| line.starts_with("error")).collect();
    assert!(matches!(errors[..], [error] if error.contains(text)), "{}", outcome.stderr);
}
