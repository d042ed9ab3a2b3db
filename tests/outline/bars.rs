//! Error bars of steady flows against exact values, and tolerances that are out of reach.

use std::f64::consts::PI;

use crate::support::status::BAD_INPUT;
use crate::support::{BACKENDS, Outcome};
use crate::{COUETTE, COUETTE_MOMENT, assert_covers, folder_with, run, with_bar};

const CAVITY: &str = r#"
geometry.domain = { box = [[0, 0], [1, 1]], top = "lid", rest = "walls" }
fluid.viscosity = 0.1
time.steady = true
boundary.lid = { type = "wall", u = 1 }
boundary.walls.type = "wall"
"#;

#[test]
fn without_a_tolerance_the_main_number_gets_three_digits_on_each_backend() {
    for backend in BACKENDS {
        let folder = folder_with(COUETTE);
        let outcome = folder.solver([&["run", "case.toml"], backend].concat()).succeeds();
        outcome.prints("mesh 2:").prints("inner: Cm = -3.35").says("the error bars leave out");
        assert_covers(&folder, "/forces/inner/cm", COUETTE_MOMENT, 5e-4 * COUETTE_MOMENT.abs());
        assert_eq!(folder.json("summary.json")["accuracy"]["met"], true);
        assert_eq!(folder.list(".", "meshes"), [""; 0]);
    }
}

#[test]
fn a_later_run_on_the_kept_mesh_gives_the_same_number_in_any_units() {
    for scale in [1.0, 1e-3] {
        let folder = folder_with(COUETTE);
        let changes = [
            format!("mesh.scale={scale}"),
            format!("fluid.viscosity={}", 0.1 * scale * scale),
            format!("forces.inner={{length={scale},speed={scale}}}"),
        ];
        run(&folder, &changes.each_ref().map(String::as_str)).succeeds();
        assert_covers(&folder, "/forces/inner/cm", COUETTE_MOMENT, 2e-3);
        assert_eq!(folder.json("summary.json")["mesh"], "case-mesh.msh");
        let mut again = folder.command();
        again.args(["run", "-b", "cpu", "-o", "again", "case-mesh.msh", "case.toml"]);
        Outcome::of(again.args(changes.iter().flat_map(|change| ["--set", change])))
            .succeeds()
            .says("no error bars");
        let [first, second] = ["summary.json", "again/summary.json"]
            .map(|file| folder.json(file)["forces"]["inner"]["cm"].as_f64().unwrap());
        assert!((first - second).abs() < 1e-7, "{first} and {second}");
    }
}

#[test]
fn a_channel_gets_its_pressure_and_its_flow_rate() {
    let folder = folder_with(
        r#"
        geometry.domain = { box = [[0, 0], [3e-3, 1e-3]], angle = 30, left = "in", right = "out", rest = "walls" }
        fluid.viscosity = 1e-6
        time.steady = true
        boundary = { in = { type = "pressure", p = 3.6e-5 }, out.type = "outflow", walls.type = "wall" }
        "#,
    );
    run(&folder, &[]).succeeds().prints("out: flow rate = (1.0000");
    assert_covers(&folder, "/boundaries/out/flow_rate", 1e-6, 5e-10);
}

#[test]
fn a_jet_that_is_far_narrower_than_the_first_triangles_is_found() {
    let folder = folder_with(
        r#"
        geometry.domain = { box = [[0, 0], [1, 1]], left = "in", right = "out", rest = "walls" }
        fluid.viscosity = 1
        time.steady = true
        boundary.in = { type = "inflow", u = "exp(-((y - 0.437)/0.002)^2)" }
        boundary.out.type = "outflow"
        boundary.walls.type = "wall"
        accuracy.out.flow-rate = 1e-5
        "#,
    );
    run(&folder, &[]).succeeds();
    assert_covers(&folder, "/boundaries/out/flow_rate", 0.002 * PI.sqrt(), 1e-5);
}

#[test]
fn a_stream_needs_no_domain_and_may_come_from_any_side() {
    let folder = folder_with(
        r#"
        geometry.rod.circle.diameter = 2e-3
        boundary.stream = { type = "inflow", v = -0.01 }
        fluid.viscosity = 1e-6
        time.steady = true
        forces.rod = { length = 2e-3, speed = 0.01 }
        accuracy.rod.cl = 0.01
        "#,
    );
    run(&folder, &[]).succeeds().says("far boundary");
    // Fornberg (1980) has a drag of 2.000 at Re 20.
    let [lift, bar] = with_bar(&folder, "/forces/rod/cl");
    assert!((lift + 2.0).abs() <= bar + 3e-3, "{lift} ± {bar}");
}

#[test]
fn a_force_at_a_lids_corner_is_called_infinite_and_gets_no_bar() {
    let folder = folder_with(CAVITY);
    run(&folder, &[])
        .succeeds()
        .prints("r.m.s. speed = 0.2")
        .says("the forces on `lid` are infinite");
    run(&folder, &["accuracy.lid.cd=1e-3"])
        .succeeds()
        .prints("with no error bar")
        .says("it is infinite, as the given velocity jumps at (1, 1)");
    let summary = folder.json("summary.json");
    assert!(summary["forces"]["lid"]["cd_error"].is_null() && summary["accuracy"]["met"] == false);
    let smooth = run(&folder, &["accuracy.lid.cd=1e-3", "boundary.lid.u=sin(pi*x)^2"]).succeeds();
    assert!(!smooth.stderr.contains("warning"), "{}", smooth.stderr);
}

#[test]
fn a_tolerance_out_of_reach_ends_with_the_best_result_and_the_reason() {
    let limits: [(&[&str], _); 2] = [
        (&["mesh.max-triangles=300", "accuracy.inner.cm=1e-10"], "300 triangles"),
        (&["--precision=single", "accuracy.inner.cm=1e-6"], "rounding limits it"),
    ];
    for (changes, reason) in limits {
        let folder = folder_with(COUETTE);
        run(&folder, changes).succeeds().says("inner: Cm misses its tolerance").says(reason);
        assert_covers(&folder, "/forces/inner/cm", COUETTE_MOMENT, 1e-2);
        assert!(folder.json("summary.json")["warnings"].to_string().contains(reason));
    }
    let folder = folder_with(COUETTE);
    let mut command = folder.command();
    command.env("SOLVER_MEMORY_MIB", "100").args([
        "run",
        "-b",
        "cpu",
        "--set",
        "accuracy.inner.cm=1e-13",
        "case.toml",
    ]);
    Outcome::of(&mut command).succeeds().says("misses its tolerance").says("MiB of memory");
    run(&folder, &["mesh.max-triangles=10"]).exits(BAD_INPUT).says("needs over 10 triangles");
}

#[test]
fn the_report_shows_the_meshes_and_an_aerofoils_pressure() {
    let folder = crate::Folder::new();
    folder.solver(["example", "aerofoil"]).succeeds();
    folder.copy(folder.path("aerofoil.toml"), "case.toml");
    run(&folder, &["fluid.viscosity=0.1", "accuracy.wing={cd=0.01,cl=0.01}"]).succeeds();
    let report = folder.read("report.html");
    for part in [
        "Meshes and convergence",
        "First mesh: ",
        "wing: Cd = 1.",
        "x/c",
        "leave out the size of the domain",
    ] {
        assert!(report.contains(part), "no `{part}` in the report");
    }
}

#[test]
fn two_coarse_meshes_that_agree_by_luck_do_not_end_the_loop() {
    let folder = folder_with(
        r#"
        geometry.domain.polygon = [[0, 0], "walls", [1, 0], [1.054, 0.27], [1.106, 0.27], [1.16, 0], [4, 0], "out", [4, 1], "walls", [0, 1], "in"]
        fluid.viscosity = 0.005
        time.steady = true
        boundary = { in = { type = "inflow", u = "6*y*(1 - y)" }, out.type = "outflow", walls.type = "wall" }
        "#,
    );
    run(&folder, &[]).succeeds();
    // From a run with a bar of 3e-7.
    assert_covers(&folder, "/boundaries/in/pressure", 0.5609526, 3e-4);
}

#[test]
fn a_fibre_in_creeping_flow_has_lambs_drag() {
    let folder = folder_with(
        r#"
        geometry.fibre.circle.diameter = 1e-6
        boundary.stream = { type = "inflow", u = 1e-3 }
        fluid.viscosity = 1e-6
        time.steady = true
        forces.fibre = { length = 1e-6, speed = 1e-3 }
        "#,
    );
    run(&folder, &[]).succeeds();
    // Lamb (1911), with Kaplun's (1957) next term.
    let epsilon = (0.5 - 0.5772156649 + 8000f64.ln()).recip();
    let drag = 8.0 * PI / 1e-3 * (epsilon - 0.87 * epsilon.powi(3));
    let [value, _] = with_bar(&folder, "/forces/fibre/cd");
    assert!((value / drag - 1.0).abs() < 3e-3, "{value} for {drag}");
}

#[test]
fn the_lowest_order_runs_and_a_curved_slip_boundary_is_warned_of() {
    let folder = folder_with(COUETTE);
    run(&folder, &["space.order=2"]).succeeds();
    assert_covers(&folder, "/forces/inner/cm", COUETTE_MOMENT, 2e-3);
    run(&folder, &["boundary.outer.type=slip"])
        .succeeds()
        .says("the slip boundary `outer` is curved");
    run(&folder, &["space.order=1"]).exits(BAD_INPUT).says("an order of 2 or more");
}
