//! What a run in time outputs between its steps, when it ends, and what it says of a failure.

use crate::cases::{POISEUILLE, channel, run, times};
use crate::support::Folder;
use crate::support::status::{DIVERGED, STOPPED};

/// Poiseuille flow from rest with automatic steps, and these further settings.
fn from_rest(changes: &[&str]) -> (Folder, crate::support::Outcome) {
    let folder = channel("case.toml", &POISEUILLE.replace("step = 0.1\n", ""));
    let at_rest = ["initial.u=0", "initial.p=0", "flow-rates.every-steps=1"];
    let flags: Vec<_> =
        at_rest.iter().chain(changes).flat_map(|change| ["--set", change]).collect();
    let outcome = run(&folder, "case.toml", &flags);
    (folder, outcome)
}

fn column(folder: &Folder, file: &str, name: &str) -> Vec<f64> {
    let table = folder.read(file);
    let mut rows = table.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let index = rows.next().unwrap().iter().position(|&other| other == name).unwrap();
    rows.map(|row| row[index].parse().unwrap()).collect()
}

#[test]
fn a_short_pulse_after_a_long_rest_is_not_missed() {
    for pulse in [
        "max(0, 1 - abs(t - 613)/0.01)",
        "0.5*(copysign(1, t - 613) - copysign(1, t - 615))",
        "0.5*(copysign(1, t - 613) - copysign(1, t - 613.002))",
    ] {
        let (folder, outcome) =
            from_rest(&["time.end=1000", &format!("boundary.inlet.u=6*y*(1 - y)*{pulse}")]);
        outcome.succeeds();
        let peak = column(&folder, "flow-rates.csv", "rate_outlet").into_iter().fold(0.0, f64::max);
        assert!((peak - 1.0).abs() < 2e-3, "{pulse}: {peak}");
    }
}

#[test]
fn a_pulse_in_a_source_that_multiplies_the_velocity_is_not_missed() {
    let (folder, outcome) =
        from_rest(&["time.end=505", "source.u=-u*100*exp(-((t - 500)/0.02)^2)"]);
    outcome.succeeds();
    // The pressure has to push the same flow through the drag: Cl gains 100 × 2/3 × 4.
    let lift = column(&folder, "forces-bottom.csv", "cl").into_iter().fold(0.0, f64::min);
    assert!(lift < -250.0, "{lift}");
}

#[test]
fn periodic_forces_end_a_run_only_if_the_forcing_stays_as_it_is() {
    for (factor, span) in [("1", 0.0..50.0), ("(1.5 + 0.5*tanh(t - 60))", 60.0..110.0)] {
        let inflow = format!("boundary.inlet.u=4*y*(1 - y)*(1 + 0.2*sin(3*t))*{factor}");
        let (folder, outcome) =
            from_rest(&["time.end=120", "time.stop=settled", "space.order=2", &inflow]);
        outcome.succeeds();
        let time = folder.json("summary.json")["time"].as_f64().unwrap();
        assert!(span.contains(&time), "{factor}: {time}");
    }
}

#[test]
fn the_first_row_after_a_sudden_start_has_no_impulse() {
    let (folder, outcome) = from_rest(&["time.step=0.001", "time.end=0.003"]);
    outcome.succeeds();
    // The impulse, spread over the step, would be a lift of about 2700.
    let lift = column(&folder, "forces-bottom.csv", "cl");
    assert!(lift.len() == 3 && lift.iter().all(|lift| lift.abs() < 60.0), "{lift:?}");
}

#[test]
fn outputs_between_fixed_steps_hold_the_state_at_their_own_times() {
    let (folder, outcome) = from_rest(&[
        "boundary.inlet.u=6*y*(1 - y)*t^2",
        "time.step=0.03",
        "output.fields-every=0.1",
    ]);
    outcome.succeeds();
    assert_eq!(times(&folder, "forces-bottom.csv").len(), 10);
    let list = folder.read("fields.pvd");
    assert!(["\"0.1\"", "\"0.2\""].iter().all(|time| list.contains(time)), "{list}");
    let (exact, outcome) = from_rest(&["boundary.inlet.u=6*y*(1 - y)*t^2", "time.end=0.2"]);
    outcome.succeeds();
    let last = exact.list(".", ".pyfrs").pop().unwrap();
    folder.copy(exact.path(&last), "exact.pyfrs");
    folder.solver(["compare", "--tol", "1e-3", "fields-0002.pyfrs", "exact.pyfrs"]).succeeds();
}

#[test]
fn a_fixed_step_that_is_too_coarse_is_counted_and_warned_of() {
    let fast = "boundary.inlet.u=4*y*(1 - y)*sin(20*t)";
    for scheme in ["time.scheme=bdf", "time.scheme=sdirk33"] {
        let (folder, outcome) = from_rest(&[fast, scheme, "time.step=0.25", "time.end=3"]);
        outcome.succeeds().says("too long to follow the flow");
        assert!(folder.json("summary.json")["coarse_steps"].as_u64().unwrap() > 0);
        let (folder, outcome) = from_rest(&[fast, scheme, "time.step=0.005"]);
        outcome.succeeds();
        assert_eq!(folder.json("summary.json")["coarse_steps"], 0);
    }
}

#[test]
fn a_run_ends_once_it_has_settled_but_not_before_a_later_change() {
    let later = "boundary.inlet.u=4*y*(1 - y)*(1 + max(0, min(1, t - 200)))";
    for (inflow, span, drag) in
        [("boundary.inlet.v=0", 1.0..200.0, 1.6), (later, 201.0..900.0, 3.2)]
    {
        let (folder, outcome) = from_rest(&["time.end=1000", "time.stop=settled", inflow]);
        outcome.succeeds().says("steady");
        let summary = folder.json("summary.json");
        assert!(span.contains(&summary["time"].as_f64().unwrap()), "{summary:#}");
        assert!((summary["forces"]["bottom"]["cd"].as_f64().unwrap() - drag).abs() < 1e-3);
    }
}

#[test]
fn a_failure_names_the_formula_and_keeps_its_iterations() {
    let (folder, outcome) =
        from_rest(&["boundary.inlet.u=4*y*(1 - y)*sqrt(0.2 - t)", "iterations.all.header=true"]);
    let outcome = outcome.exits(DIVERGED).says("the boundary's u is NaN");
    assert!(!outcome.stderr.contains("refine"), "{}", outcome.stderr);
    assert!(folder.read("iterations-all.csv").contains("nan"));
}

#[test]
fn a_source_that_turns_nan_is_named_however_it_uses_the_state() {
    for source in ["source.v=sqrt(0.2 - t)*(1 - v)", "source.v=sqrt(0.2 - t)*u*v"] {
        let outcome = from_rest(&[source]).1.exits(DIVERGED).says("the source of v is NaN at (");
        assert!(outcome.stderr.contains("at t = 0.2"), "{}", outcome.stderr);
    }
}

#[test]
fn a_failure_at_order_0_is_blamed_on_the_order() {
    let folder = Folder::new();
    folder.solver(["example", "cylinder"]).succeeds();
    let changes = ["--set", "space.order=0", "--set", "inner.solver=iterative"];
    let command = [&["run", "-b", "cpu", "cylinder.msh", "cylinder.toml"][..], &changes].concat();
    folder.solver(command).exits(DIVERGED).says("at order 0 this solver can fail");
}

#[test]
fn the_wall_time_ends_a_step_that_would_take_hours() {
    let folder = channel("case.toml", POISEUILLE);
    let changes = ["time.end=1e5", "time.step=1e5", "boundary.inlet.u=4*y*(1 - y)*sin(100*t)"];
    let flags: Vec<_> = changes.iter().flat_map(|change| ["--set", change]).collect();
    run(&folder, "case.toml", &[&flags[..], &["--wall-time", "0s"]].concat()).exits(STOPPED);
    assert_eq!(folder.json("summary.json")["status"], "stopped");
}

#[test]
fn what_a_formula_does_before_the_start_does_not_count() {
    let (folder, outcome) =
        from_rest(&["time.end=100", "boundary.inlet.u=4*y*(1 - y)*(1 + exp(-3000*t))"]);
    outcome.succeeds();
    let drag = folder.json("summary.json")["forces"]["bottom"]["cd"].as_f64().unwrap();
    assert!((drag - 1.6).abs() < 1e-4, "{drag}");
}

#[test]
fn a_step_that_ends_on_a_jump_in_a_source_does_not_see_it_in_single_precision() {
    let jump = "source.u=(1 + copysign(1, t - 7.5))*(1 + 1e-9*y)";
    let (folder, outcome) =
        from_rest(&["time.end=7.6", "boundary.inlet.u=0", jump, "backend.precision=single"]);
    outcome.succeeds();
    let rows = column(&folder, "forces-bottom.csv", "t").into_iter().zip(column(
        &folder,
        "forces-bottom.csv",
        "cl",
    ));
    let (before, after): (Vec<_>, Vec<_>) = rows.partition(|&(time, _)| time <= 7.5);
    assert!(before.iter().all(|(_, lift)| lift.abs() < 1e-3), "{before:?}");
    // The pressure 2 (x − 2) balances the force.
    assert!((after[after.len() - 1].1 - 8.0).abs() < 1e-2, "{after:?}");
}
