//! Error bars of flows in time, against Stokes's exact flows over a plate.

use std::f64::consts::{PI, TAU};

use crate::support::status::BAD_INPUT;
use crate::{assert_covers, folder_with, run};

/// A plate that oscillates under a deep fluid. Its stress has the amplitude √(νω) = 1.
const PLATE: &str = r#"
geometry.domain = { box = [[0, 0], [2, 3]], periodic = "x", bottom = "plate", top = "lid" }
fluid.viscosity = "1/(2*pi)"
time = { end = 200, stop = "settled" }
boundary.plate = { type = "wall", u = "sin(2*pi*t)" }
boundary.lid.type = "wall"
forces.plate = { length = 2, speed = 1 }
output.fields = false
"#;

#[test]
fn an_amplitude_and_a_frequency_are_within_their_bars() {
    let folder = folder_with(PLATE);
    run(&folder, &["accuracy.plate={cd-amplitude=1e-3,strouhal=1e-3,cd=3e-3}"]).succeeds();
    assert_covers(&folder, "/forces/plate/cd_amplitude", 2.0, 1e-3);
    assert_covers(&folder, "/forces/plate/strouhal", 2.0, 1e-3);
    assert_covers(&folder, "/forces/plate/cd_mean", 0.0, 3e-3);
}

#[test]
fn the_bar_of_a_transient_holds_the_error_of_its_steps() {
    // Under a wall at the speed t, the stress is 2 √(νt/π).
    let exact = -4.0 * (0.5 / TAU / PI).sqrt();
    let ramp = ["time={end=0.5,stop='end'}", "boundary.plate.u=t"];
    let folder = folder_with(PLATE);
    run(&folder, &[&ramp[..], &["accuracy.plate={cd=1e-4,whole-run.cd-min=1e-4}"]].concat())
        .succeeds();
    assert_covers(&folder, "/forces/plate/cd", exact, 1e-4);
    assert_covers(&folder, "/forces/plate/whole_run/cd_min", exact, 1e-4);
    // With these steps alone, the error is 2e-2.
    let coarse = ["time.scheme=backward-euler", "time.step=0.125", "accuracy.plate.cd=1e-2"];
    run(&folder, &[&ramp[..], &coarse].concat()).succeeds();
    assert_covers(&folder, "/forces/plate/cd", exact, 1e-2);
}

#[test]
fn forces_that_never_repeat_end_with_a_warning() {
    let folder = folder_with(PLATE);
    let beat =
        ["boundary.plate.u=sin(2*pi*t)*(1+0.3*sin(t))", "time.end=8", "accuracy.plate.cd-max=1e-3"];
    run(&folder, &beat).succeeds().says("has not settled by `time.end`, and may be chaotic");
    assert!(crate::with_bar(&folder, "/forces/plate/cd_max")[1] > 0.1);
    let ramp = ["boundary.plate.u=t", "time={end=0.2,stop='end'}", "accuracy.plate.strouhal=1e-3"];
    run(&folder, &ramp).succeeds().says("the forces have no periods");
}

#[test]
fn the_bar_holds_where_a_cap_and_not_the_tolerance_limits_the_steps() {
    let vortex = r#"
        geometry.domain.box = [[0, 0], [1, 1]]
        fluid.viscosity = 0.01
        time.end = 2
        initial = { u = "sin(pi*x)*cos(pi*y)", v = "-cos(pi*x)*sin(pi*y)" }
        boundary.default.type = "slip"
    "#;
    for scheme in ["time.scheme=bdf", "time.scheme=sdirk33"] {
        let folder = folder_with(vortex);
        run(&folder, &[scheme]).succeeds();
        assert_covers(&folder, "/rms_speed", 0.5f64.sqrt() * (-0.04 * PI * PI).exp(), 2.4e-4);
    }
}

#[test]
fn a_transient_starts_from_a_snapshot_on_each_mesh_unless_it_would_replace_that() {
    let folder = folder_with(crate::COUETTE);
    run(&folder, &[]).succeeds();
    let changes = ["time={steady=false,end=0.5}", "initial.snapshot=fields-0000.pyfrs"];
    run(&folder, &changes).exits(BAD_INPUT).says("lies among the results");
    run(&folder, &[&changes[..], &["--output=later"]].concat()).succeeds();
    let moment = folder.json("later/summary.json")["forces"]["inner"]["cm"].as_f64().unwrap();
    assert!((moment - crate::COUETTE_MOMENT).abs() < 2e-3, "{moment}");
}

#[test]
fn a_periodic_vortex_with_no_net_flow_aims_at_its_speed_and_halves_fixed_steps_without_a_warning() {
    let folder = folder_with(
        r#"
        geometry.domain = { box = [[0, 0], [2, 2]], periodic = ["x", "y"] }
        fluid.viscosity = 0.1
        time = { end = 1, step = 0.25, scheme = "sdirk33" }
        initial = { u = "sin(pi*x)*cos(pi*y)", v = "-cos(pi*x)*sin(pi*y)" }
        "#,
    );
    run(&folder, &[]).succeeds();
    assert_covers(&folder, "/rms_speed", 0.5f64.sqrt() * (-0.2 * PI * PI).exp(), 5e-5);
    assert!(!folder.json("summary.json")["warnings"].to_string().contains("no effect"));
}
