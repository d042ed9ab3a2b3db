//! Adaptive time steps, and steps that the solver retries at a shorter length.

use crate::support::{CPU, Folder};
use crate::{number, run_example};

#[test]
fn a_step_far_too_long_is_retried_and_the_run_recovers() {
    let changes = ["space.order=2", "time.step=50", "time.end=50", "time.scheme=sdirk33"];
    let (folder, outcome) = run_example("cylinder-short", "cylinder-short", CPU, &changes);
    outcome.succeeds();
    assert!(number(&folder, "/retries") > 0.0);
    assert_eq!((number(&folder, "/steps"), number(&folder, "/time")), (1.0, 50.0));
    let drag = number(&folder, "/forces/wall/cd");
    assert!((0.8..1.6).contains(&drag), "Cd = {drag}");
}

#[test]
fn adaptive_steps_land_on_outputs_and_agree_with_short_fixed_ones() {
    let changes = ["space.order=2", "time.end=0.5", "output.fields-every=0.17"];
    let [fixed, adaptive] = ["dfg-2d3", "dfg-2d3-adaptive"].map(|name| {
        let (folder, outcome) = run_example(name, "dfg", CPU, &changes);
        outcome.succeeds();
        folder
    });
    let drags = [&fixed, &adaptive].map(|folder| number(folder, "/forces/cylinder/cd"));
    assert!((drags[0] - drags[1]).abs() < 1e-4, "{drags:?}");
    assert!(number(&adaptive, "/steps") < number(&fixed, "/steps"));
    let forces = adaptive.read("forces-cylinder.csv");
    assert!(["\n0.17,", "\n0.34,", "\n0.5,"].iter().all(|time| forces.contains(time)), "{forces}");
}

#[test]
fn a_flow_that_a_force_drives_from_rest_is_the_same_in_other_units() {
    let folder = Folder::new();
    folder.solver(["example", "taylor-couette"]).succeeds();
    let torque = |length: f64, speed: f64| {
        let case = format!(
            "[constants]\nL = {length:e}\nU = {speed:e}\n[mesh]\nscale = 'L'\n\
             [fluid]\nviscosity = '0.02*L*U'\n[space]\norder = 2\n[time]\nend = 'L/U'\n\
             [source]\nu = '-y*(U/L)^2'\n[boundary.inner]\ntype = 'wall'\n\
             [boundary.outer]\ntype = 'wall'\n[forces.outer]\nlength = 'L'\nspeed = 'U'\n"
        );
        folder.write("driven.toml", case);
        folder.solver([&["run", "annulus.msh", "driven.toml"], CPU].concat()).succeeds();
        number(&folder, "/forces/outer/cm")
    };
    let torques = [torque(1.0, 1.0), torque(1e-3, 1e3), torque(1e3, 1e-3)];
    let agree = torques.iter().all(|torque| (torque - torques[0]).abs() < 1e-6);
    assert!(agree && torques[0] > 1.0, "{torques:?}");
}

/// On the sides the normal velocity changes sign while the tangential velocity is far from the
/// free stream's, so the far field's upwinding switches between very different values.
#[test]
fn slow_flow_along_a_far_field_needs_no_retry() {
    let changes = ["space.order=1", "fluid.viscosity=1", "time.step=0.5", "time.end=5"];
    let (folder, outcome) = run_example("cylinder", "cylinder", CPU, &changes);
    outcome.succeeds();
    assert_eq!(number(&folder, "/retries"), 0.0);
}

/// The far-field flux is not differentiable at this uniform initial state, so the run is
/// sensitive to round-off.
#[test]
fn a_stream_past_a_cylinder_is_the_same_at_another_speed() {
    let [slow, fast] = [1e-3, 1e3].map(|speed: f64| {
        let speed_keys =
            ["initial.u", "boundary.inlet.u", "boundary.outlet.u", "forces.wall.speed"];
        let times = [("time.step", 0.05), ("time.end", 0.2), ("output.fields-every", 0.2)];
        let mut changes = speed_keys.map(|key| format!("{key}={speed}")).to_vec();
        changes.extend(times.map(|(key, time)| format!("{key}={}", time / speed)));
        changes.push(format!("fluid.viscosity={}", speed / 200.0));
        changes.extend(["initial.v=0", "space.order=2"].map(String::from));
        let changes: Vec<_> = changes.iter().map(String::as_str).collect();
        let (folder, outcome) = run_example("cylinder", "cylinder", CPU, &changes);
        outcome.succeeds();
        number(&folder, "/forces/wall/cd")
    });
    assert!((slow - fast).abs() < 1e-6, "{slow} and {fast}");
}

/// In both cases, the preconditioner's blocks are too ill-conditioned for bfloat16.
#[test]
fn creeping_flow_and_very_short_steps_converge() {
    for case in [
        ["space.order=4", "fluid.viscosity=1", "time.step=0.1", "time.end=0.1"],
        ["space.order=2", "fluid.viscosity=0.005", "time.step=2e-5", "time.end=6e-5"],
    ] {
        let changes = [&case[..], &["time.scheme=backward-euler"]].concat();
        let (folder, outcome) = run_example("cylinder-short", "cylinder-short", CPU, &changes);
        outcome.succeeds();
        assert_eq!(number(&folder, "/retries"), 0.0);
    }
}

#[test]
fn an_output_just_before_the_end_causes_no_tiny_last_step() {
    let changes = ["space.order=2", "time.end=0.2", "output.fields-every=0.066666"];
    let (folder, outcome) = run_example("dfg-2d3-adaptive", "dfg", CPU, &changes);
    outcome.succeeds();
    let forces = folder.read("forces-cylinder.csv");
    assert!(forces.contains("\n0.133332,") && !forces.contains("\n0.199998,"), "{forces}");
}
