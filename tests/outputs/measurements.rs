//! The forces, samples, errors and averages of TOML cases, against exact values.

use std::f64::consts::{PI, TAU};

use serde_json::{Value, json};

use crate::cases::{POISEUILLE, assert_near, channel, dataset, grid, run, stats, table};
use crate::support::{BACKENDS, Folder};

/// The columns of the distance along the wall and of Cf, in a table of a wall distribution.
const S: usize = 1;
const CF: usize = 5;

fn numbers<const N: usize>(entry: &Value, keys: [&str; N]) -> [f64; N] {
    keys.map(|key| entry[key].as_f64().unwrap_or_else(|| panic!("no number `{key}` in {entry}")))
}

/// A fluid at rest, so that the pressure everywhere is the formula given at the `outlet`.
fn at_rest(outlet: &str, time: &str) -> String {
    format!(
        "[fluid]\nviscosity = 0.1\ncompressibility = 400\n[space]\norder = 1\n[time]\n{time}\nscheme = 'backward-euler'\n\
         [inner]\nmethod = 'pseudo-time'\n[pseudo-time]\ntolerance = 1e-9\nmax-iterations = 100_000\n\
         [boundary.outlet]\ntype = 'outflow'\np = '{outlet}'\n[boundary.inlet]\ntype = 'wall'\n\
         [boundary.bottom]\ntype = 'wall'\n[boundary.top]\ntype = 'wall'\n"
    )
}

#[test]
fn forces_and_flow_rates_of_poiseuille_flow_are_exact() {
    let outputs = "[forces.bottom]\nlength = 2\nspeed = 0.5\ncentre = [0, 0.5]\n[flow-rates]\n";
    for backend in BACKENDS {
        let folder = channel("case.toml", &[POISEUILLE, outputs].concat());
        folder.solver([&["run", "channel.msh", "case.toml"], backend].concat()).succeeds();

        // Forces are divided by ½U²L = 0.25, and moments by ½U²L² = 0.5. The shear stress is 0.4
        // on a length of 2, ∫p dx = 1.6, and ∫p x dx = 16/15.
        let (header, rows) = table(&folder, "forces-bottom.csv");
        assert_eq!(
            header,
            "t,cd,cl,cm,cd_pressure,cl_pressure,cm_pressure,cd_viscous,cl_viscous,cm_viscous"
        );
        let (pressure, viscous) = (-32.0 / 15.0, 0.8); // The two parts of Cm.
        let expected = [0.3, 3.2, -6.4, pressure + viscous, 0.0, -6.4, pressure, 3.2, 0.0, viscous];
        assert_near(&rows[2], &expected, 1e-9);

        let summary = folder.json("summary.json");
        assert_near(&numbers(&summary["forces"]["bottom"], ["cd", "cl"]), &rows[2][1..3], 0.0);
        // A wall that the case names in no `[forces]` table still has its forces.
        let top = &summary["forces"]["Top"];
        assert_near(&numbers(top, ["cd", "cl"]), &[1.6, 3.2], 1e-9);
        assert_eq!((&top["reference"]["given"], &top["cd_mean"]), (&json!(false), &Value::Null));

        let (header, rows) = table(&folder, "flow-rates.csv");
        assert_eq!(header, "t,rate_bottom,rate_Top,rate_inlet,rate_outlet");
        assert_near(&rows[2], &[0.3, 0.0, 0.0, -2.0 / 3.0, 2.0 / 3.0], 1e-9);
        assert_near(&numbers(&summary["flow_rates"], ["outlet"]), &[2.0 / 3.0], 1e-9);
    }
}

#[test]
fn final_tables_run_along_walls_and_lines() {
    let outputs = "[distributions.walls]\nboundaries = ['top', 'bottom']\nspeed = 2\npressure = 1\n\
                   [lines.across]\nfrom = [0.7, -0.5]\nto = [0.7, 1]\npoints = 7\ngradients = true\n";
    let folder = channel("case.toml", &[POISEUILLE, outputs].concat());
    run(&folder, "case.toml", &[]).succeeds();

    let (header, rows) = table(&folder, "distribution-walls.csv");
    assert_eq!((header.as_str(), rows.len()), ("boundary,s,x,y,cp,cf", 40));
    for (wall, rows) in rows.chunks(20).enumerate() {
        assert!(rows.is_sorted_by(|a, b| a[S] < b[S]));
        for row in rows {
            // The arc length s runs with the fluid on its left, so against the flow on the top.
            let (number, x, y, cf) =
                [(1.0, 2.0 - row[S], 1.0, -0.2), (2.0, row[S], 0.0, 0.2)][wall];
            assert_near(row, &[number, row[S], x, y, (0.8 * (2.0 - x) - 1.0) / 2.0, cf], 1e-9);
        }
    }

    let (header, rows) = table(&folder, "line-across.csv");
    assert_eq!(header, "s,x,y,p,u,v,grad_p_x,grad_p_y,grad_u_x,grad_u_y,grad_v_x,grad_v_y");
    assert_eq!(rows.len(), 5, "two points lie outside");
    for (row, y) in rows.iter().zip([0.0, 0.25, 0.5, 0.75, 1.0]) {
        let state = [y + 0.5, 0.7, y, 1.04, 4.0 * y * (1.0 - y), 0.0];
        assert_near(row, &[state, [-0.8, 0.0, 0.0, 4.0 - 8.0 * y, 0.0, 0.0]].concat(), 1e-8);
    }
}

#[test]
fn a_pressure_offset_is_an_error_only_where_a_boundary_sets_the_pressure() {
    let exact = "[exact]\np = '0.8*(2 - x) + 3'\nu = '4*y*(1 - y) + x'\n";
    let open = [POISEUILLE, exact].concat();
    let closed = open.replace("type = \"outflow\"", "type = 'inflow'\nu = '4*y*(1 - y)'");
    for (case, offset) in [(open, 3.0), (closed, 0.0)] {
        let folder = channel("case.toml", &case);
        run(&folder, "case.toml", &[]).succeeds();
        let (header, rows) = table(&folder, "errors.csv");
        assert_eq!(header, "t,p_l2,p_max,u_l2,u_max");
        // The error in u is x, whose r.m.s. on [0, 2] is √(4/3).
        let [time, p_l2, p_max, u_l2, u_max] = rows[3][..] else { panic!("{rows:?}") };
        assert_near(
            &[time, p_l2, p_max, u_l2],
            &[0.3, offset, offset, (4.0f64 / 3.0).sqrt()],
            1e-8,
        );
        assert!((1.95..2.0).contains(&u_max), "{rows:?}");
        assert_eq!(folder.json("summary.json")["errors"]["u"]["l2"], u_l2);
    }
}

#[test]
fn the_torque_on_a_turning_cylinder_is_that_of_couette_flow() {
    let folder = Folder::new();
    let ring = |a: f64, b: f64| [(1.0 + b) * (TAU * a).cos(), (1.0 + b) * (TAU * a).sin()];
    folder.write("ring.msh", grid([24, 2], &["inner", "outer"], ring));
    folder.write(
        "case.toml",
        "[fluid]\nviscosity = 1\n[space]\norder = 4\n[time]\nend = 0.1\nstep = 0.05\n\
         [initial]\nu = '-y*(4/(x^2 + y^2) - 1)/3'\nv = 'x*(4/(x^2 + y^2) - 1)/3'\n\
         [boundary.inner]\ntype = 'wall'\nu = '-y'\nv = 'x'\n[boundary.outer]\ntype = 'wall'\n\
         [distributions.inner]\nspeed = 1\n",
    );
    folder.solver(["run", "-b", "cpu", "--threads", "1", "ring.msh", "case.toml"]).succeeds();
    // With radii a = 1 and b = 2, the torque is 4πν Ω a²b²/(b² − a²) = 16π/3, and Cm is twice
    // that. Without the stress −ν ∇uᵀn, the inner torque would be 5/8 as large.
    let (forces, cm) = (&folder.json("summary.json")["forces"], 2.0 * 16.0 * PI / 3.0);
    let found = ["inner", "outer"].map(|wall| numbers(&forces[wall], ["cm"])[0] / cm);
    assert_near(&found, &[-1.0, 1.0], 1e-3);
    let (_, rows) = table(&folder, "distribution-inner.csv");
    assert!(rows.is_sorted_by(|a, b| a[S] < b[S]) && (rows[rows.len() - 1][S] - TAU).abs() < 0.03);
    // The shear stress on the inner wall is 2ν Ω b²/(b² − a²) = 8/3, and Cf is twice that.
    rows.iter().for_each(|row| assert_near(&[row[CF] / (16.0 / 3.0)], &[1.0], 0.02));
}

#[test]
fn statistics_cover_the_settled_periods() {
    let case =
        at_rest("0.25 + (1 + 3*max(0, 1 - t/2.2)^2)*sin(2*pi*t/0.77)", "end = 6\nstep = 0.04");
    let folder = channel("case.toml", &(case + "[forces.top]\nlength = 2\nspeed = 0.5\n"));
    run(&folder, "case.toml", &[]).succeeds().says("settled; ").says("St = 5.19");
    let top = &folder.json("summary.json")["forces"]["top"];
    assert_eq!((&top["settled"], &top["regime"]), (&json!(true), &json!("periodic")));
    // The transient ends at t = 2.2, so the window opens with the next period, at 3 × 0.77.
    assert_near(&[top["window"][0].as_f64().unwrap()], &[2.31], 1e-3);
    // Cl = 8p. Without interpolation between the steps, its extremes would be missed by up to 0.1.
    let found = numbers(top, ["strouhal", "cl_mean", "cl_rms", "cl_min", "cl_max", "cd_max"]);
    assert_near(&found, &[4.0 / 0.77, 2.0, 8.0 / 2f64.sqrt(), -6.0, 10.0, 0.0], 2e-4);
    let lift = |t: f64| 2.0 + 8.0 * (1.0 + 3.0 * (1.0 - t / 2.2).powi(2)) * (TAU * t / 0.77).sin();
    let peak = (0..30_000)
        .map(|n| f64::from(n) * 1e-5)
        .max_by(|&a, &b| lift(a).total_cmp(&lift(b)))
        .unwrap();
    assert_near(&numbers(&top["whole_run"], ["cl_max", "cl_max_time"]), &[lift(peak), peak], 2e-3);

    run(&folder, "case.toml", &["--set", "time.end=1.7"])
        .succeeds()
        .says("not settled; last period");
    let top = &folder.json("summary.json")["forces"]["top"];
    assert_eq!((&top["settled"], &top["periods"]), (&json!(false), &json!(1)));
}

#[test]
fn a_flow_that_has_come_to_rest_is_settled() {
    let folder = channel("case.toml", &at_rest("1 + exp(-9*t)", "end = 2\nstep = 0.1"));
    run(&folder, "case.toml", &[]).succeeds().says("steady");
    let top = &folder.json("summary.json")["forces"]["top"];
    assert_eq!((&top["settled"], &top["strouhal"]), (&json!(true), &Value::Null));
}

#[test]
fn windowed_and_continuous_averages_follow_the_trapezoidal_rule() {
    let series = |name: &str, continuous: bool| {
        format!(
            "[averages.{name}]\nname = '{name}-{{t:.1f}}'\nstart = 0.8\nevery = 0.2\n\
             continuous = {continuous}\ndeviations = true\nprecision = 'double'\n\
             means = {{ p = 'p' }}\nfunctions = {{ twice = '2*p' }}\n"
        )
    };
    let case =
        at_rest("t", "end = 1.3\nstep = 0.1") + &series("each", false) + &series("all", true);
    let folder = channel("case.toml", &case);
    run(&folder, "case.toml", &[]).succeeds();
    // The trapezoidal variance of a ramp of length T in steps of h is T²/12 + h²/6.
    for (file, from, to) in [
        ("each-1.0", 0.8, 1.0f64),
        ("each-1.2", 1.0, 1.2),
        ("each-1.3", 1.2, 1.3),
        ("all-1.3", 0.8, 1.3),
    ] {
        let file = format!("{file}.pyfrs");
        let mean = 0.5 * (from + to);
        let deviation = ((to - from).powi(2) / 12.0 + 0.01 / 6.0).sqrt();
        for point in dataset(&folder, &file, "tavg/p1-tri").lanes(ndarray::Axis(1)) {
            assert_near(&point.to_vec(), &[mean, 2.0 * mean, deviation, 2.0 * deviation], 1e-7);
        }
        let stats = stats(&folder, &file);
        assert!(stats.contains("fields = avg-p,fun-avg-twice,std-p,std-fun-avg-twice"), "{stats}");
        assert!(stats.contains(&format!("range = [({from:?}, {to:?})]")), "{stats}");
    }
}
