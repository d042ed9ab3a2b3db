//! Newton's method: its solutions, its convergence, and its errors when there is no solution.

use crate::support::status::{BAD_INPUT, DIVERGED};
use crate::support::{CPU, Folder};
use crate::{number, run_example};

#[test]
fn an_unsteady_run_reaches_the_same_state() {
    let (steady, outcome) = run_example("taylor-couette", "annulus", CPU, &["space.order=2"]);
    outcome.succeeds().says("steady at Newton update");
    let case = steady.read("taylor-couette.toml").replace("steady = true", "end = 30\nstep = 0.5");
    steady.write("in-time.toml", case);
    let flags = ["--set", "space.order=2", "--inner-tol", "1e-11", "-o", "in-time"];
    steady.solver([&["run", "annulus.msh", "in-time.toml"], CPU, &flags].concat()).succeeds();
    let forces = &steady.json("in-time/summary.json")["forces"]["inner"];
    let difference = forces["cm"].as_f64().unwrap() - number(&steady, "/forces/inner/cm");
    assert!(difference.abs() < 1e-8 && forces["regime"] == "steady", "{difference:e}: {forces}");
}

/// Only an exact Jacobian converges quadratically, so this checks each boundary's derivative.
#[test]
fn the_last_updates_converge_quadratically() {
    let inlets = ["type='far-field'", "type='inflow'"];
    for (inlet, outlet) in inlets.into_iter().zip(["type='fixed-pressure'", "type='outflow'"]) {
        let changes = [
            &format!("boundary.inlet.{inlet}"),
            &format!("boundary.outlet.{outlet}"),
            "source.u=-0.01*u*abs(u)",
            "space.order=2",
            "inner.tolerance=1e-11",
            "iterations.newton.header=false",
        ];
        let (folder, outcome) = run_example("cylinder-re40", "cylinder-wide", CPU, &changes);
        outcome.succeeds();
        let table = folder.read("iterations-newton.csv");
        // For Newton's method, the table's residual columns hold the norm of each update.
        let update_norms =
            table.lines().map(|row| row.rsplit(',').next().unwrap().parse::<f64>().unwrap());
        // Quadratic convergence takes at most four updates from 1e-4 to the tolerance.
        assert!(update_norms.filter(|&norm| norm < 1e-4).count() <= 4, "{inlet}:\n{table}");
    }
}

#[test]
fn other_units_give_the_same_coefficients() {
    let drag = |length: f64, speed: f64| {
        let changes = [
            format!("mesh.scale={length}"),
            format!("fluid.viscosity={}", length * speed / 40.0),
            format!("initial.u={speed}"),
            format!("boundary.inlet.u={speed}"),
            format!("forces.wall.length={length}"),
            format!("forces.wall.speed={speed}"),
            format!("lines.wake.from=[{length}, 0]"),
            format!("lines.wake.to=[{}, 0]", 2.0 * length),
            "space.order=1".into(),
        ];
        let changes = changes.each_ref().map(String::as_str);
        let (folder, outcome) = run_example("cylinder-re40", "cylinder-wide", CPU, &changes);
        outcome.succeeds();
        number(&folder, "/forces/wall/cd")
    };
    let drags = [drag(1.0, 1.0), drag(1e-3, 1e3), drag(1e3, 1e-3), drag(1e-3, 1e-3)];
    assert!(drags.iter().all(|drag| (drag - drags[0]).abs() < 1e-9), "{drags:?}");
}

#[test]
fn a_flow_without_a_steady_state_is_reported_as_diverged() {
    let folder = Folder::new();
    folder.solver(["example", "taylor-couette"]).succeeds();
    // No steady state exists: the mass source exp(p) is positive, and the domain is closed.
    folder.write(
        "spin.toml",
        "[fluid]\nviscosity = 0\n[space]\norder = 1\n[time]\nsteady = true\n[source]\nu = '1 + u^2'\n\
         v = '1 + v^2'\np = 'exp(p)'\n[boundary.inner]\ntype = 'slip'\n[boundary.outer]\ntype = 'slip'\n",
    );
    let outcome = folder.solver([&["run", "annulus.msh", "spin.toml"], CPU].concat());
    outcome.exits(DIVERGED).says("no steady state was found");
    assert_eq!(folder.json("summary.json")["status"], "diverged");
}

#[test]
fn inflow_that_cannot_leave_is_refused_before_the_run() {
    let (folder, outcome) = run_example("cavity", "cavity", CPU, &["boundary.lid.v=-0.1"]);
    outcome.exits(BAD_INPUT).says("the domain is closed").says("1.000e-1").says("`lid`");
    assert!(!folder.path("summary.json").exists());
}
