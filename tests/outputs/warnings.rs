//! Cases that are easily misread: each gives what the user meant, or a warning.

use std::f64::consts::TAU;

use crate::cases::{POISEUILLE, assert_near, channel, grid, run, table};
use crate::support::status::BAD_INPUT;
use crate::support::{BACKENDS, Folder};

/// The drop that drives Poiseuille's flow rate of 2/3 through the channel, at Re 100.
const PRESSURE_DROP: &str = r#"
fluid.viscosity = 0.01
time.steady = true
boundary.inlet = { type = "pressure", p = 0.16 }
boundary.outlet.type = "pressure"
boundary.bottom.type = "wall"
boundary.top.type = "wall"
[flow-rates]
"#;

fn set<'a>(changes: &[&'a str]) -> Vec<&'a str> {
    changes.iter().flat_map(|change| ["--set", change]).collect()
}

fn warnings(folder: &Folder) -> String {
    folder.json("summary.json")["warnings"].to_string()
}

fn rate(folder: &Folder) -> f64 {
    folder.json("summary.json")["flow_rates"]["outlet"].as_f64().unwrap()
}

#[test]
fn a_drop_in_static_pressure_drives_poiseuille_flow_either_way() {
    for backend in BACKENDS {
        let folder = channel("case.toml", PRESSURE_DROP);
        // The channel is turned, so that the ends' normals lie along no axis.
        let turned = |a: f64, b: f64| [1.6 * a - 0.6 * b, 1.2 * a + 0.8 * b];
        folder.write("channel.msh", grid([4, 2], &["bottom", "top", "inlet", "outlet"], turned));
        for (outlet, expected) in [("0", 2.0 / 3.0), ("0.32", -2.0 / 3.0)] {
            let change = format!("boundary.outlet.p={outlet}");
            let line = ["run", "channel.msh", "case.toml", "--set=space.order=4", "--set", &change];
            folder.solver([&line, backend].concat()).succeeds();
            assert_near(&[rate(&folder)], &[expected], 1e-9);
            assert_eq!(warnings(&folder), "[]");
        }
    }
}

#[test]
fn a_pressure_inlet_gives_the_right_rate_or_a_warning() {
    let folder = channel("case.toml", PRESSURE_DROP);
    let mut warned = Vec::new();
    for (tilt, reynolds) in [(0.0, 100.0), (0.02, 1.0), (0.02, 300.0), (0.1, 60.0)] {
        let tilted = |a: f64, b: f64| [2.0 * a + (1.0 - a) * tilt * (b - 0.5), b];
        folder.write("channel.msh", grid([4, 2], &["bottom", "top", "inlet", "outlet"], tilted));
        let viscosity = format!("fluid.viscosity={}", 1.0 / reynolds);
        let drop = format!("boundary.inlet.p={}", 16.0 / reynolds);
        run(&folder, "case.toml", &set(&[&viscosity, &drop])).succeeds();
        let is_warned_of = warnings(&folder).contains("`inlet` is not developed");
        let error = (1.5 * rate(&folder) - 1.0).abs();
        assert_eq!(is_warned_of, error > 1e-3, "tilt {tilt}, Re {reynolds}: error {error}");
        warned.push(is_warned_of);
    }
    assert_eq!(warned, [false, false, true, true]);
}

#[test]
fn a_disturbed_flow_between_two_pressures_settles() {
    let folder = channel("case.toml", PRESSURE_DROP);
    let kick = "initial={u = '0.1*sin(9*y)*y*(1 - y)', v = '0.05*sin(3*x)*y*(1 - y)'}";
    let changes = ["time.steady=false", "time.end=150", "space.order=4", kick];
    run(&folder, "case.toml", &set(&changes)).succeeds();
    assert_near(&[rate(&folder)], &[2.0 / 3.0], 1e-5);
}

#[test]
fn an_oscillating_drop_drives_womersley_flow() {
    let folder = channel("case.toml", PRESSURE_DROP);
    let changes = [
        "time={steady = false, end = 12, step = 0.05}",
        "fluid.viscosity=0.1",
        "space.order=5",
        "boundary.inlet.p=2*cos(t)",
    ];
    run(&folder, "case.toml", &set(&changes)).succeeds();
    // Each mode sin(nπy) of the profile is driven from rest, and decays at the rate ν(nπ)².
    let exact = |t: f64| -> f64 {
        let mode = |n: i32| {
            let k = 0.5 * TAU * f64::from(n);
            let decay = 0.1 * k * k;
            8.0 / (k * k) * (decay * (t.cos() - (-decay * t).exp()) + t.sin())
                / (1.0 + decay * decay)
        };
        (1..400).step_by(2).map(mode).sum()
    };
    let (header, rows) = table(&folder, "flow-rates.csv");
    let outlet = header.split(',').position(|name| name == "rate_outlet").unwrap();
    rows.iter().for_each(|row| assert_near(&[row[outlet]], &[exact(row[0])], 3e-4));
    assert_eq!(warnings(&folder), "[]");
}

#[test]
fn an_outflow_that_serves_as_an_inlet_is_warned_of() {
    let folder = channel("case.toml", PRESSURE_DROP);
    run(&folder, "case.toml", &set(&["boundary.outlet.type=outflow"])).succeeds();
    assert_eq!(warnings(&folder), "[]");
    run(&folder, "case.toml", &set(&["boundary.inlet.type=outflow"])).succeeds();
    assert!(warnings(&folder).contains("outflow `inlet`") && rate(&folder) < 0.5);
    // With both ends in one group, as much leaves through it as enters.
    folder.write("ends.msh", grid([4, 2], &["wall", "wall", "ends", "ends"], |a, b| [2.0 * a, b]));
    let ends = "fluid.viscosity = 0.01\ntime.steady = true\nboundary.wall.type = 'wall'\n\
                boundary.ends = { type = 'outflow', p = '0.08*(2 - x)' }";
    folder.write("ends.toml", ends);
    folder.solver("run -b cpu ends.msh ends.toml".split(' ')).succeeds().says("outflow `ends`");
    // The flow runs backwards only in the middle of the run.
    let reversing = ["time.end=3", "boundary.inlet.u=4*y*(1 - y)*cos(2*t)", "space.order=2"];
    folder.write("case.toml", POISEUILLE);
    run(&folder, "case.toml", &set(&reversing)).succeeds().says("outflow `outlet`");
    // Fluid at rest enters nowhere.
    let resting = ["boundary.inlet.u=0", "initial={p = 0, u = 0}", "boundary.outlet.p=3"];
    run(&folder, "case.toml", &set(&resting)).succeeds();
    assert_eq!(warnings(&folder), "[]");
    // The eddy that is left when a flow dies away makes no inlet.
    let dying = ["fluid.viscosity=0.01", "time.end=9", "boundary.inlet.u=4*y*(1 - y)*exp(-t)"];
    run(&folder, "case.toml", &set(&dying)).succeeds();
    assert!(!warnings(&folder).contains("outflow"));
    folder.write("case.toml", PRESSURE_DROP);
    let [inlet, outlet] = ["inlet", "outlet"]
        .map(|end| format!("boundary.{end}={{type = 'outflow', p = '-9.81*y'}}"));
    run(&folder, "case.toml", &set(&["source.v=-9.81", &inlet, &outlet])).succeeds();
    assert_eq!(warnings(&folder), "[]");
}

#[test]
fn a_warning_about_the_results_lasts_as_long_as_the_flow_is_the_same() {
    let folder = channel("case.toml", &PRESSURE_DROP.replacen("pressure", "outflow", 1));
    let flags = [&["--resume"], &set(&["time={steady = false, end = 3}"])[..]].concat();
    for _ in 0..2 {
        run(&folder, "case.toml", &flags).succeeds();
        assert_eq!(warnings(&folder).matches("outflow `inlet`").count(), 1);
    }
    let last = folder.json("summary.json")["steps"].clone();
    let line = format!(
        "restart -b cpu channel.msh checkpoint-step-{last}.pyfrs --set time.end=4 --set boundary.inlet.type=pressure"
    );
    folder.solver(line.split(' ')).succeeds();
    assert!(!warnings(&folder).contains("outflow"));
}

#[test]
fn one_of_two_inlets_is_warned_of_though_a_filter_takes_most_of_the_drop() {
    let folder = channel("case.toml", PRESSURE_DROP);
    let tilted = |a: f64, b: f64| [4.0 * a + (1.0 - a) * 0.1 * (b - 0.5), b];
    folder.write("channel.msh", grid([8, 2], &["bottom", "top", "inlet", "outlet"], tilted));
    // A second stream is blown in through the top, and the filter fills the last quarter.
    let changes = [
        "fluid.viscosity=0.02",
        "boundary.inlet.p=200",
        "boundary.top={type = 'inflow', v = '-0.3*exp(-9*(x - 2)**2)'}",
        "source.u=-400*max(x - 3, 0)*u",
    ];
    run(&folder, "case.toml", &set(&changes)).succeeds().says("`inlet` is not developed");
}

#[test]
fn a_wall_that_blows_is_warned_of_and_one_that_turns_is_not() {
    let folder = Folder::new();
    let ring = |a: f64, b: f64| [(TAU * a).cos(), -(TAU * a).sin()].map(|x| (1.0 + b) * x);
    folder.write("ring.msh", grid([6, 1], &["inner", "outer"], ring));
    let case = "fluid.viscosity = 1\ntime.end = 9\nboundary.outer.type = 'outflow'\n";
    for (velocity, blows) in [
        ("u = '-y', v = 'x'", false),
        ("u = '-y*(1 + x)*t', v = 'x*(1 + x)*t'", false),
        ("v = 'sin(t)'", true),
        ("u = '0.02*x - y', v = 'x + 0.02*y'", true),
    ] {
        folder.write("case.toml", format!("{case}boundary.inner = {{type = 'wall', {velocity}}}"));
        let said = folder.solver(["check", "ring.msh", "case.toml"]).succeeds().stderr;
        assert_eq!(said.contains("`inner` has a normal part"), blows, "{velocity}: {said}");
    }
}

#[test]
fn a_kick_is_added_to_a_snapshot_and_initial_values_are_not() {
    let folder = channel("case.toml", &format!("{POISEUILLE}[probes.a]\npoints = [[1.2, 0.25]]\n"));
    run(&folder, "case.toml", &["-o", "base"]).succeeds();
    let start = "initial.snapshot=base/fields-0000.pyfrs";
    let first_velocity = || table(&folder, "probes-a.csv").1[0][4..].to_vec();
    run(&folder, "case.toml", &set(&[start, "initial.v=x*y"])).succeeds();
    assert!(warnings(&folder).contains("`v` has no effect beside `initial.snapshot`"));
    assert_near(&first_velocity(), &[0.75, 0.0], 1e-9);
    for changes in [&[start, "initial.kick.v=x*y"][..], &["initial.kick.v=x*y"]] {
        run(&folder, "case.toml", &set(changes)).succeeds();
        assert_near(&first_velocity(), &[0.75, 0.3], 1e-9);
    }
    run(&folder, "case.toml", &set(&[start, "initial.kick.u=sqrt(x - 1)"]))
        .exits(BAD_INPUT)
        .says("`initial.kick.u` is not finite");
}

#[test]
fn a_study_allows_for_the_slow_convergence_at_a_re_entrant_corner() {
    let folder = Folder::new();
    // A channel over a ridge, whose top is a right angle.
    let ridge =
        |a: f64, b: f64| [4.0 * a, b * 2.0 + (1.0 - b) * (1.0 - (4.0 * a - 2.0).abs()).max(0.0)];
    let sides = ["bottom", "top", "inlet", "outlet"];
    let case = "fluid.viscosity = 1\ntime.steady = true\nboundary.outlet.type = 'outflow'\n\
                boundary.inlet = { type = 'inflow', u = 'y*(2 - y)' }\n\
                boundary.bottom.type = 'wall'\nboundary.top.type = 'wall'";
    folder.write("case.toml", case);
    folder.write("coarse.msh", grid([8, 2], &sides, ridge));
    let graded = |a: f64, b: f64| {
        let from_top = 4.0 * a - 2.0;
        ridge(0.5 + 0.25 * from_top * from_top.abs().min(1.0).powi(3), b.powi(4))
    };
    // Each cell's middle nodes stay halfway between its corners.
    let straight = |a: f64, b: f64| {
        let (xs, ys) = (
            [(24.0 * a + 0.1).floor(), (24.0 * a - 0.1).ceil()],
            [(8.0 * b + 0.1).floor(), (8.0 * b - 0.1).ceil()],
        );
        let ends = [0, 1].map(|end| graded(xs[end] / 24.0, ys[end] / 8.0));
        [0, 1].map(|d| 0.5 * (ends[0][d] + ends[1][d]))
    };
    folder.write("graded.msh", grid([24, 8], &sides, straight));
    folder.solver("run -b cpu graded.msh case.toml --set space.order=4".split(' ')).succeeds();
    let exact = folder.json("summary.json")["forces"]["bottom"]["cd"].as_f64().unwrap();
    let line = "study -b cpu coarse.msh case.toml --orders 2,3,4";
    let table =
        folder.solver(line.split(' ')).succeeds().prints("1 re-entrant corner, as at (2").stdout;
    let drag = |label: &str| -> f64 {
        let row = table.lines().find_map(|row| row.strip_prefix(label)).unwrap();
        row.split_whitespace().next().unwrap().trim_start_matches('?').parse().unwrap()
    };
    let (error, estimate) = ((drag("order 4") - exact).abs(), drag("error"));
    assert!(error < estimate && estimate < 10.0 * error, "{exact}\n{table}");
}

#[test]
fn settings_for_a_shape_that_the_mesh_lacks_are_warned_of() {
    let folder =
        channel("case.toml", &format!("{POISEUILLE}[space.triangle]\npoints = 'alpha-opt'\n"));
    let check = || folder.solver(["check", "channel.msh", "case.toml"]).succeeds().stderr;
    assert!(!check().contains("no effect"));
    folder.write("channel.msh", grid([1, 2], &["bottom", "top", "inlet", "outlet"], |a, b| [a, b]));
    assert!(check().contains("`triangle` has no effect"));
}
