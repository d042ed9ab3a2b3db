//! The summary's flow rates through periodic sides, and its mean pressures.

use serde_json::Value;

use crate::cases::{POISEUILLE, assert_near, channel, grid, run};
use crate::support::Folder;

const WALLS: &str = "[boundary.bottom]\ntype = 'wall'\n[boundary.top]\ntype = 'wall'\n";

fn rates<const N: usize>(summary: &Value, names: [&str; N]) -> [f64; N] {
    names.map(|name| summary["flow_rates"][name].as_f64().unwrap())
}

fn pressures<const N: usize>(summary: &Value, names: [&str; N]) -> [f64; N] {
    names.map(|name| summary["boundaries"][name]["pressure"].as_f64().unwrap())
}

/// A steady flow in [0, 2] × [0, 1], between walls, with the `ends` at x = 0 and x = 2.
fn periodic_channel(ends: [&str; 2], order: usize, source: &str) -> Folder {
    let folder = Folder::new();
    let sides = ["bottom", "top", ends[0], ends[1]];
    folder.write("channel.msh", grid([4, 2], &sides, |a, b| [2.0 * a, b]));
    let case = "[fluid]\nviscosity = 0.1\n[time]\nsteady = true\n";
    folder
        .write("case.toml", format!("{case}[space]\norder = {order}\n[source]\n{source}\n{WALLS}"));
    folder
}

#[test]
fn a_body_force_drives_the_exact_rate_through_periodic_sides() {
    let (l, r) = ("periodic_x_l", "periodic_x_r");
    for ends in [[l, r], [r, l]] {
        let folder = periodic_channel(ends, 4, "u = 0.8\nv = -1000");
        folder.solver(["import", "channel.msh", "imported.pyfrm"]).succeeds();
        for mesh in ["channel.msh", "imported.pyfrm"] {
            folder.solver(["run", "-b", "cpu", mesh, "case.toml"]).succeeds();
            let summary = folder.json("summary.json");
            assert_near(&rates(&summary, ends), &[-2.0 / 3.0, 2.0 / 3.0], 1e-9);
            let [bottom, top] = pressures(&summary, ["bottom", "top"]);
            assert_near(&[bottom - top], &[1000.0], 1e-9);
            assert!(summary["boundaries"][l].is_null());
        }
    }
}

#[test]
fn the_rate_through_periodic_sides_is_the_conserved_one() {
    // The mesh repeats after a length of 1. So a shift by 1 only moves the cut to other faces of the
    // same flow, which is far from resolved.
    let rate = |shift: f64| {
        let folder = Folder::new();
        let sides = ["bottom", "top", "periodic_0_l", "periodic_0_r"];
        let mesh = grid([4, 2], &sides, |a, b| [2.0 * a + shift, b]);
        folder.write("channel.msh", mesh);
        let case = "[fluid]\nviscosity = 0.1\n[time]\nsteady = true\n[space]\norder = 1\n";
        let source = "[source]\nu = '0.8 + y*sin(pi*x)'\nv = '2*cos(pi*x) - 100'\n";
        folder.write("case.toml", [case, source, WALLS].concat());
        run(&folder, "case.toml", &[]).succeeds();
        rates(&folder.json("summary.json"), ["periodic_0_r"])
    };
    assert_near(&rate(0.0), &rate(1.0), 1e-9);
}

#[test]
fn mean_pressures_of_poiseuille_flow_are_exact() {
    let folder = channel("case.toml", POISEUILLE);
    run(&folder, "case.toml", &[]).succeeds();
    let found = pressures(&folder.json("summary.json"), ["inlet", "outlet", "bottom", "Top"]);
    assert_near(&found, &[1.6, 0.0, 0.8, 0.8], 1e-9);
}

#[test]
fn mean_pressures_leave_out_the_normal_viscous_stress() {
    // A flow towards a stagnation point, with p = −(x² + y²)/2 and a normal stress of 2ν.
    let given = |name| format!("[boundary.{name}]\ntype = 'inflow'\nu = 'x'\nv = '-y'\n");
    let sides = ["inlet", "outlet", "bottom", "Top"];
    let case = "[fluid]\nviscosity = 1\n[time]\nsteady = true\n[space]\norder = 3\n";
    let folder = channel("case.toml", &(case.to_owned() + &sides.map(given).concat()));
    run(&folder, "case.toml", &[]).succeeds();
    let found = pressures(&folder.json("summary.json"), sides);
    assert_near(&found.map(|p| p - found[0]), &[0.0, -2.0, -0.5, -1.0], 1e-8);
}
