//! Drag and lift in a stream that is not along x, and the warning where no angle is given.

use std::f64::consts::TAU;

use crate::cases::{assert_near, channel, grid, ini, run, table};
use crate::support::Folder;
use crate::support::status::BAD_INPUT;

const STREAM: &str = r#"
constants.alpha = 30
fluid.viscosity = 0.1
time.steady = true
boundary.body.type = "wall"
boundary.far = { type = "far-field", u = "cos(alpha*pi/180)", v = "sin(alpha*pi/180)" }
forces.body = { length = 2, speed = 1, centre = [0.3, 0.1] }
"#;

const WARNING: &str = "the stream is at";

/// [`STREAM`] past an ellipse, which has a lift and a moment.
fn ellipse() -> Folder {
    let folder = channel("case.toml", STREAM);
    let ring =
        |a: f64, b: f64| [(1.0 + 3.0 * b) * (TAU * a).cos(), (0.5 + 3.0 * b) * (TAU * a).sin()];
    folder.write("channel.msh", grid([8, 3], &["body", "far"], ring));
    folder
}

/// What `solver check` says of the `files`, with the `changes`.
fn check(folder: &Folder, files: &str, changes: &[&str]) -> String {
    let changes = changes.iter().flat_map(|change| ["--set", change]);
    folder.solver(["check"].into_iter().chain(files.split(' ')).chain(changes)).succeeds().stderr
}

#[test]
fn an_angle_turns_drag_and_lift_with_their_parts_and_leaves_the_moment() {
    let folder = ellipse();
    let along =
        "forces.along={boundaries=['body'], length=2, speed=1, centre=[0.3, 0.1], angle='alpha'}";
    run(&folder, "case.toml", &["--set", along]).succeeds().says("forces.body.angle = 30`");
    let [plain, turned] = ["body", "along"].map(|name| {
        let (_, mut rows) = table(&folder, &format!("forces-{name}.csv"));
        rows.pop().unwrap().split_off(1)
    });
    let (sin, cos) = (0.5, 0.75f64.sqrt());
    let turn = |f: &[f64]| [f[0] * cos + f[1] * sin, f[1] * cos - f[0] * sin, f[2]];
    assert!(plain.len() == 9 && plain.iter().all(|value| value.abs() > 1e-3), "{plain:?}");
    assert_near(&turned, &Vec::from_iter(plain.chunks(3).flat_map(turn)), 1e-13);

    let summary = folder.json("summary.json");
    let forces = &summary["forces"];
    assert_near(
        &["cd", "cl", "cm"].map(|key| forces["along"][key].as_f64().unwrap()),
        &turned[..3],
        1e-13,
    );
    assert_eq!(["body", "along"].map(|name| &forces[name]["reference"]["angle"]), [0.0, 30.0]);
    let warnings = summary["warnings"].to_string();
    assert!(warnings.contains("the drag of `body` is along x"), "{warnings}");
    assert!(folder.read("report.html").contains("The drag is at 30° to x."));
    for angle in ["forces.body.angle=1/0", "forces.body.angle=x"] {
        run(&folder, "case.toml", &["--set", angle]).exits(BAD_INPUT).says("angle");
    }
}

#[test]
fn only_a_constant_uniform_stream_off_x_without_an_angle_is_warned_of() {
    let folder = ellipse();
    let said = |changes: &[&str]| check(&folder, "channel.msh case.toml", changes);
    for angle in ["30", "-0.25", "180"] {
        let said = said(&[&format!("constants.alpha={angle}")]);
        assert!(said.contains(&format!("`forces.body.angle = {angle}`")), "{said}");
    }
    for changes in [
        &["forces.body.angle=0"][..],
        &["forces.body.angle=alpha"],
        &["constants.alpha=360"],
        &["boundary.far.v=0.5 + 0.01*x"],
        &["boundary.far.v=0.5*cos(t)", "time.steady=false", "time.end=1"],
        &["boundary.far.u=0", "boundary.far.v=0"],
    ] {
        assert!(!said(changes).contains(WARNING), "{changes:?}");
    }
    let pyfr = ini("");
    let (settings, _) = pyfr.split_once("[soln-bcs").unwrap();
    let sections = "[soln-bcs-body]\ntype = no-slp-wall\n\
        [soln-bcs-far]\ntype = ac-char-riem-inv\nac-zeta = 4\np = 0\nu = 1\nv = 1\n";
    folder.write("case.ini", format!("{settings}{sections}"));
    assert!(!check(&folder, "channel.msh case.ini", &[]).contains(WARNING));
}

#[test]
fn a_body_in_a_straight_channel_is_warned_of_but_no_wall_and_no_junction() {
    let folder = Folder::new();
    let upright = r#"
        geometry.domain = { box = [[0, 0], [3, 6]], bottom = "inlet", top = "outlet", rest = "walls" }
        fluid.viscosity = 0.1
        time.steady = true
        boundary.inlet = { type = "inflow", v = 1 }
        boundary.outlet.type = "outflow"
        boundary.walls.type = "wall"
    "#;
    folder.write("case.toml", upright);
    let said = |changes: &[&str]| check(&folder, "case.toml", changes);
    let post = "geometry.post.circle={centre=[1.5, 3], diameter=1}";
    assert!(said(&[post]).contains("at 90° to x, but the drag of `post` is along x"));
    for changes in [
        &[][..],
        &[post, "boundary.inlet.v=x*(3 - x)"],
        &[post, "geometry.domain.left=side", "boundary.side={type='inflow', u=1}"],
        &[post, "geometry.domain.right=outlet", "geometry.domain.top=walls"],
    ] {
        assert!(!said(changes).contains(WARNING), "{changes:?}");
    }
}
