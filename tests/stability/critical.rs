//! Critical values, of the fluid and of the geometry.

use crate::support::status::{DIVERGED, STOPPED};
use crate::{KOLMOGOROV, assert_near, dispersion, folder_with, number, root, solver};

#[test]
fn a_wave_in_a_channel_starts_to_grow_at_one_value_from_either_side() {
    let folder = folder_with("");
    let found = [3000, 10000].map(|start| {
        let words = "stability poiseuille.msh poiseuille.toml --critical constants.Re --modes 1";
        solver(&folder, &format!("{words} --set constants.Re={start}"))
            .succeeds()
            .says("turns unstable above");
        assert_near(number(&folder, "/angular_frequency"), 0.261_232_7, 5e-5);
        assert_near(
            number(&folder, "/critical"),
            5814.829,
            number(&folder, "/critical_change").min(5.0),
        );
        number(&folder, "/critical")
    });
    assert_near(found[0], found[1], 0.02);
}

#[test]
fn a_real_eigenvalue_crosses_within_its_error_bar_and_the_loop_resumes() {
    let folder = folder_with(KOLMOGOROV);
    let words = "stability case.toml --critical constants.Re --modes 1 --resume";
    solver(&folder, &format!("{words} --wall-time=0s")).exits(STOPPED);
    solver(&folder, words).succeeds().says("does not oscillate");
    let exact = root([1.0, 3.0], |reynolds| dispersion(0.0, reynolds, 0.5));
    assert_near(number(&folder, "/critical"), exact, number(&folder, "/critical_error").min(1e-3));
}

#[test]
fn a_number_of_the_geometry_has_a_critical_value() {
    let folder = folder_with(KOLMOGOROV);
    solver(&folder, "stability case.toml --critical constants.k --modes 1")
        .succeeds()
        .says("turns unstable below");
    let exact = root([0.5, 0.99], |k| dispersion(0.0, 3.0, k));
    assert_near(number(&folder, "/critical"), exact, number(&folder, "/critical_error").min(4e-4));
}

#[test]
fn a_flow_that_is_always_stable_has_none() {
    let folder = folder_with(
        "fluid.viscosity = 1\nspace.order = 2\ntime.steady = true\nboundary.walls.type = 'wall'\n",
    );
    solver(&folder, "stability poiseuille.msh case.toml --critical fluid.viscosity")
        .exits(DIVERGED)
        .says("the flow is stable from");
}

/// Auteri, Parolini and Quartapelle (2002). Many weakly damped modes hide this one.
#[test]
#[ignore = "long"]
fn the_cavity_starts_to_oscillate_near_re_8018() {
    let folder = folder_with("");
    folder.solver(["example", "cavity"]).succeeds();
    solver(
        &folder,
        "stability cavity.msh cavity.toml --set fluid.viscosity=1/7000 --critical fluid.viscosity",
    )
    .succeeds();
    assert_near(number(&folder, "/critical").recip(), 8018.0, 160.0);
    assert_near(number(&folder, "/angular_frequency"), 2.83, 0.02);
}
