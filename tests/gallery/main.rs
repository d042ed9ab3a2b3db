//! Default settings give the right answers: on published benchmarks, on exact solutions, and on
//! cases that are hard to converge.

mod invariance;
mod orders;
mod published;
mod steady;
mod steps;
#[path = "../support/mod.rs"]
mod support;

use support::{Folder, Outcome};

/// Runs the example `name` on `mesh` in a new folder, with each of `changes` as a `--set`.
fn run_example(name: &str, mesh: &str, backend: &[&str], changes: &[&str]) -> (Folder, Outcome) {
    let folder = Folder::new();
    folder.solver(["example", name]).succeeds();
    let mut command = folder.command();
    command.args(["run", &format!("{mesh}.msh"), &format!("{name}.toml")]).args(backend);
    let outcome = Outcome::of(command.args(changes.iter().flat_map(|change| ["--set", change])));
    (folder, outcome)
}

/// A number of a run's summary, by its JSON pointer.
fn number(folder: &Folder, pointer: &str) -> f64 {
    let summary = folder.json("summary.json");
    let found = summary.pointer(pointer).and_then(|value| value.as_f64());
    found.unwrap_or_else(|| panic!("no number at {pointer} in {summary:#}"))
}
