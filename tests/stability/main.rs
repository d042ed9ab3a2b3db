//! Stability against exact and published eigenvalues, critical values, kicked runs, and sweeps.

mod critical;
mod kick;
mod modes;
#[path = "../support/mod.rs"]
mod support;
mod sweep;

use support::{Folder, Outcome};

/// A fluid that turns rigidly in a disc. Its modes are those of Stokes flow, carried round.
const DISC: &str = r#"
constants.R = 1
geometry.domain = { circle.radius = "R", rest = "wall" }
fluid.viscosity = 0.1
space.order = 4
time.steady = true
boundary.wall = { type = "wall", u = "-y", v = "x" }
"#;

/// Kolmogorov's flow u = sin y, in a periodic box whose longest wave has the wavenumber `k`.
const KOLMOGOROV: &str = r#"
constants = { Re = 3, k = 0.5 }
geometry.domain = { box = [[0, 0], ["2*pi/k", "2*pi"]], periodic = ["x", "y"] }
fluid.viscosity = "1/Re"
space.order = 4
time.steady = true
initial.u = "sin(y)"
source.u = "sin(y)/Re"
"#;

/// A folder with the example `poiseuille`, and `case` as `case.toml`.
fn folder_with(case: &str) -> Folder {
    let folder = Folder::new();
    folder.solver(["example", "poiseuille"]).succeeds();
    folder.write("case.toml", case);
    folder
}

/// Runs these `words` on one thread of the CPU.
fn solver(folder: &Folder, words: &str) -> Outcome {
    folder.solver(words.split(' ').chain(["-b", "cpu", "--threads=1"]))
}

/// A number under `stability` in the summary.
#[track_caller]
fn number(folder: &Folder, pointer: &str) -> f64 {
    let all = &folder.json("summary.json")["stability"];
    all.pointer(pointer)
        .and_then(|value| value.as_f64())
        .unwrap_or_else(|| panic!("no {pointer} in {all:#}"))
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}

/// The root of a function that changes its sign once between two `ends`.
fn root(mut ends: [f64; 2], function: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..60 {
        let middle = 0.5 * (ends[0] + ends[1]);
        ends[usize::from(function(middle) * function(ends[0]) < 0.0)] = middle;
    }
    ends[0]
}

/// Meshalkin and Sinai's continued fraction, which is 0 at a `growth` rate of [`KOLMOGOROV`].
fn dispersion(growth: f64, reynolds: f64, k: f64) -> f64 {
    let term = |n: i32| {
        let square = k * k + f64::from(n * n);
        2.0 * square * (square / reynolds + growth) / (k * (square - 1.0))
    };
    0.5 * term(0) + (1..30).rev().fold(0.0, |rest, n| (term(n) + rest).recip())
}
