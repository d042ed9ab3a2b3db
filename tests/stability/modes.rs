//! Verdicts, eigenvalues, and the files of the modes.

use crate::support::status::BAD_INPUT;
use crate::support::{CPU, POCL};
use crate::{DISC, KOLMOGOROV, assert_near, dispersion, folder_with, number, root, solver};

const POISEUILLE: &str = "poiseuille.msh poiseuille.toml";

#[test]
fn a_closed_domain_has_the_zeros_of_bessel_functions() {
    let folder = folder_with(DISC);
    solver(&folder, "stability case.toml").succeeds().says("is stable").says("two-dimensional");
    for (order, zero) in [3.831_705_970, 5.135_622_302, 6.380_161_896f64].into_iter().enumerate() {
        assert_near(
            number(&folder, &format!("/eigenvalues/{order}/growth")),
            -0.1 * zero * zero,
            2e-5,
        );
        assert_near(
            number(&folder, &format!("/eigenvalues/{order}/angular_frequency")),
            order as f64,
            2e-5,
        );
    }
    assert_near(number(&folder, "/growth"), -1.468_197_064, number(&folder, "/growth_error"));
    // The operator is normal, so each mode is its own adjoint.
    assert_near(number(&folder, "/eigenvalues/1/condition_number"), 1.0, 1e-3);
}

#[test]
fn a_periodic_box_has_a_real_mode_and_no_drift() {
    let folder = folder_with(KOLMOGOROV);
    solver(&folder, "stability case.toml").succeeds().says("does not oscillate");
    let exact = root([0.0, 1.0], |growth| dispersion(growth, 3.0, 0.5));
    assert_near(number(&folder, "/growth"), exact, number(&folder, "/growth_error"));
    assert_eq!(number(&folder, "/angular_frequency"), 0.0);
    assert!(number(&folder, "/eigenvalues/1/growth").abs() > 0.01);
}

#[test]
fn a_plain_run_gives_a_verdict_on_each_backend_and_in_single_precision() {
    let folder = folder_with("");
    for flags in [CPU, POCL, &["-b", "cpu", "--precision", "single"]] {
        let run = |more: &[&str]| {
            folder
                .solver([&["run", "poiseuille.msh", "poiseuille.toml"], flags, more].concat())
                .succeeds()
        };
        run(&[]).says("warning: the steady flow is unstable").says("St = 0.076");
        assert_eq!(folder.json("summary.json")["stability"]["stable"], false);
        assert_near(number(&folder, "/growth"), 0.003_739_67, 1e-5);
        run(&["--set", "constants.Re=5500"]).says("the steady flow is stable");
        assert_eq!(folder.json("summary.json")["stability"]["stable"], true);
    }
    assert!(folder.list(".", ".pyfrs").iter().all(|name| !name.starts_with("mode")));
}

#[test]
fn a_key_skips_the_verdict_and_the_run_says_so() {
    let folder = folder_with("");
    solver(&folder, &format!("run {POISEUILLE} --set stability.verdict=false"))
        .succeeds()
        .says("is not tested");
    assert!(folder.json("summary.json")["stability"]["stable"].is_null());
}

#[test]
fn eigenvalues_follow_the_units_and_not_the_threads() {
    let folder = folder_with("");
    solver(&folder, &format!("stability {POISEUILLE} --modes 1")).succeeds();
    let growth = number(&folder, "/growth");
    folder
        .solver(["stability", "poiseuille.msh", "poiseuille.toml", "--modes=1", "--threads=2"])
        .succeeds();
    assert_eq!(number(&folder, "/growth"), growth);
    let changes = "mesh.scale=1e-3 fluid.viscosity=3e-6 initial.u=30*(1-1e6*y^2) source.u=180"
        .replace(' ', " --set ");
    solver(&folder, &format!("stability {POISEUILLE} --modes 1 --set {changes}")).succeeds();
    assert_near(number(&folder, "/growth") / 3e4, growth, 1e-7);
}

/// The true flow is stable, but this mesh grows a wave.
#[test]
fn a_mode_that_a_coarse_mesh_grows_is_not_called_unstable() {
    let folder = folder_with(
        "geometry.domain = { box = [[0, -1], ['2*pi', 1]], periodic = 'x', rest = 'wall' }\n\
         fluid.viscosity = 2e-4\ntime.steady = true\ninitial.u = '1 - y^2'\nsource.u = 4e-4\n\
         boundary.wall.type = 'wall'\n",
    );
    solver(&folder, "run case.toml").succeeds().says("warning");
    assert_ne!(folder.json("summary.json")["stability"]["stable"], false);
}

#[test]
fn modes_are_snapshots_that_plot_export_and_the_report_take() {
    let folder = folder_with("");
    solver(&folder, &format!("stability {POISEUILLE} --modes 2"))
        .succeeds()
        .prints("change of order");
    for name in ["mode-1", "mode-1-imag", "adjoint-1", "adjoint-1-imag", "wavemaker-1", "mode-2"] {
        let file = format!("{name}.pyfrs");
        folder.solver(["plot", &file, "--width", "320"]).succeeds();
        folder.solver(["export", "poiseuille.msh", &file, "out.vtu"]).succeeds();
    }
    assert!(!folder.path("mode-2-imag.pyfrs").exists() && !folder.path("mode-3.pyfrs").exists());
    assert!(folder.read("report.html").contains("avemaker"));
    // The modes of another flow do not stay among the results.
    solver(&folder, &format!("run {POISEUILLE} --overwrite")).succeeds();
    assert!(!folder.path("mode-1.pyfrs").exists());
}

#[test]
fn a_key_that_is_no_number_of_the_flow_is_refused() {
    let folder = folder_with("");
    for key in ["constants.re", "initial.u", "space.order", "boundary.walls.type"] {
        solver(&folder, &format!("stability {POISEUILLE} --critical {key}"))
            .exits(BAD_INPUT)
            .says(key);
    }
}

/// At 8° the growth rate is 0.5 % of the frequency, in a wake that amplifies all noise.
#[test]
#[ignore = "long"]
fn an_aerofoil_is_stable_up_to_7_degrees() {
    let folder = folder_with("");
    folder.solver(["example", "polar"]).succeeds();
    for (angle, is_stable) in [(4, true), (7, true), (15, false), (8, false)] {
        folder
            .solver(["run", "polar.toml", "--set", &format!("constants.alpha={angle}")])
            .succeeds();
        assert_eq!(folder.json("summary.json")["stability"]["stable"], is_stable, "{angle}");
    }
    // Kurtulus (2015) finds shedding from 8°, with St = 0.876.
    assert_near(number(&folder, "/strouhal"), 0.876, 0.015);
}

#[test]
#[ignore = "long"]
fn a_cylinder_and_a_square_have_their_reference_eigenvalues() {
    let folder = folder_with("");
    folder.solver(["example", "cylinder-onset"]).succeeds();
    let case = folder.read("cylinder-onset.toml");
    for (old, new, reynolds, expected) in [
        ("[[-60, -30], [200, 30]]", "[[-40, -40], [80, 40]]", 60, [0.0470, 0.7479]),
        ("circle = { diameter = 1 }", "box = [[-0.5, -0.5], [0.5, 0.5]]", 45, [0.0009, 0.6492]),
    ] {
        folder.write("case.toml", case.replace(old, new));
        solver(&folder, &format!("stability case.toml --modes 1 --set constants.Re={reynolds}"))
            .succeeds();
        assert_near(number(&folder, "/growth"), expected[0], 1e-3);
        assert_near(number(&folder, "/angular_frequency"), expected[1], 1e-3);
    }
}
