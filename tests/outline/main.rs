//! Runs from an outline: the geometry's keys, the error bars, and stopping and resuming the loop.

mod bars;
mod geometry;
mod in_time;
mod motion;
mod resume;
#[path = "../support/mod.rs"]
mod support;

use support::{CPU, Folder, Outcome};

/// Creeping flow between a turning circle and a fixed one, whose Cm is exactly [`COUETTE_MOMENT`].
const COUETTE: &str = r#"
geometry.domain = { circle.radius = 2, rest = "outer" }
geometry.inner.circle.radius = 1
fluid.viscosity = 0.1
time.steady = true
boundary.inner = { type = "wall", u = "-y", v = "x" }
boundary.outer.type = "wall"
forces.inner = { length = 1, speed = 1 }
"#;
const COUETTE_MOMENT: f64 = -8.0 * std::f64::consts::PI * 0.1 * 4.0 / 3.0;

/// A folder that holds `case` as `case.toml`.
fn folder_with(case: &str) -> Folder {
    let folder = Folder::new();
    folder.write("case.toml", case);
    folder
}

/// Runs `case.toml` on the CPU, with each of `changes` as a `--set`, or as it is if it is a flag.
fn run(folder: &Folder, changes: &[&str]) -> Outcome {
    let flags = changes.iter().flat_map(|&change| {
        if change.starts_with("--") { vec![change] } else { vec!["--set", change] }
    });
    Outcome::of(folder.command().args(["run", "--threads=1", "case.toml"]).args(CPU).args(flags))
}

/// The number at a `pointer` of the summary, and its error bar.
fn with_bar(folder: &Folder, pointer: &str) -> [f64; 2] {
    let summary = folder.json("summary.json");
    ["", "_error"].map(|suffix| {
        let found = summary.pointer(&format!("{pointer}{suffix}")).and_then(|value| value.as_f64());
        found.unwrap_or_else(|| panic!("no number at {pointer}{suffix} in {summary:#}"))
    })
}

/// Asserts that a number's bar covers the `exact` value, and is within the `tolerance`.
#[track_caller]
fn assert_covers(folder: &Folder, pointer: &str, exact: f64, tolerance: f64) {
    let [value, bar] = with_bar(folder, pointer);
    assert!(
        (value - exact).abs() <= bar && bar <= tolerance,
        "{pointer}: {value} ± {bar} for {exact}"
    );
}
