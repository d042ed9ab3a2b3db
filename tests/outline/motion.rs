//! Bodies that fall, float and hang on springs, from their outlines.

use std::f64::consts::PI;

use crate::support::status::BAD_INPUT;
use crate::{assert_covers, folder_with, run, with_bar};

/// A cylinder's drag at Re 20 is about 1, so this one falls at about that speed.
const FALLING: &str = "
geometry.body.circle.diameter = 1
fluid = { viscosity = 0.05, density = 2 }
space.order = 3
time.steady = true
stability.verdict = false
accuracy.motion.v = 0.02
motion.y = { mass = 1, load = -2 }
";

#[test]
fn a_cylinder_falls_at_its_terminal_speed_whether_or_not_gravity_acts_on_the_fluid() {
    for changes in [&[][..], &["source.v=-3", "motion.y.load=-2 - 3*2*pi/4"]] {
        let folder = folder_with(FALLING);
        run(&folder, changes).succeeds();
        assert_covers(&folder, "/motion/v", -1.0, 0.02);
    }
}

#[test]
fn gravity_across_an_open_stream_adds_only_buoyancy() {
    let stream = "geometry.body.circle.diameter = 1\nfluid.viscosity = 0.05\nspace.order = 3\ntime.steady = true\nsource.v = -2\n\
                  stability.verdict = false\naccuracy.body = { cd = 0.02, cl = 0.02 }";
    for kind in ["inflow", "far-field"] {
        let folder = folder_with(stream);
        run(&folder, &[&format!("boundary.stream={{ type = '{kind}', u = 1 }}")]).succeeds();
        assert_covers(&folder, "/forces/body/cd", 2.0, 0.02);
        assert_covers(&folder, "/forces/body/cl", PI, 0.02);
    }
}

/// Haberman and Sayre's factor on Stokes' drag is 1.680 for a sphere of a fifth of the tube's diameter.
#[test]
fn a_sphere_settles_in_a_tube_that_stays_at_rest_and_not_in_one_that_moves_with_it() {
    let folder = folder_with(
        "mesh.axisymmetric = true\ngeometry.ball.circle.diameter = 1\ngeometry.domain = { box = [[-15, 0], [15, 2.5]], rest = 'tube' }\n\
         fluid.viscosity = 100\ntime.steady = true\nmotion.x = { mass = 0, load = '300*pi*0.01' }\nboundary.tube.type = 'wall'",
    );
    run(&folder, &[]).exits(BAD_INPUT).says("the outer wall `tube` moves with `ball`");
    let outcome = run(&folder, &["boundary.tube={ type = 'inflow', u = 0 }"])
        .succeeds()
        .says("the steady flow is stable");
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    let [speed, _] = with_bar(&folder, "/motion/u");
    assert!((0.01 / speed - 1.680).abs() < 1e-3, "{speed}");
}

#[test]
fn gravity_along_the_radius_gets_a_warning() {
    let folder = folder_with(
        "mesh.axisymmetric = true\ngeometry.ball.circle.diameter = 1\nfluid.viscosity = 1\ntime.end = 1\nmotion.x = 't'\nsource.v = -1",
    );
    folder.solver(["check", "case.toml"]).succeeds().says("gravity must act along x");
}
