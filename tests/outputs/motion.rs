//! What a run writes of a body that moves, and the motions that it refuses.

use std::f64::consts::TAU;

use crate::cases::{adaptive, assert_near, grid, table};
use crate::devices::number;
use crate::kills::assert_survives_kills;
use crate::support::status::BAD_INPUT;
use crate::support::{Folder, Outcome};

/// A tank between circles of radius 1 and 2.
const TANK: &str = "
fluid.viscosity = 0.1
space.order = 4
time = { end = 1, step = 0.02 }
boundary = { inner.type = 'wall', outer.type = 'wall' }
motion.boundaries = ['inner', 'outer']
";

fn ring(case: &str) -> Folder {
    let folder = Folder::new();
    let polar =
        |turn: f64, r: f64| [(TAU * turn).cos(), -(TAU * turn).sin()].map(|part| (1.0 + r) * part);
    folder.write("ring.msh", grid([16, 2], &["inner", "outer"], polar));
    folder.write("case.toml", case);
    folder
}

fn run(folder: &Folder, changes: &[&str]) -> Outcome {
    let flags = changes.iter().flat_map(|&change| ["--set", change]);
    folder.solver(["run", "-bcpu", "--overwrite", "ring.msh", "case.toml"].into_iter().chain(flags))
}

/// The tank has turned by 90° about its centre, which has moved to (0.5, 0). Its fluid moves with it.
#[test]
fn probes_and_samples_are_in_the_fixed_frame() {
    let folder = ring(TANK);
    let rigid =
        ["motion.x=0.5*t", "motion.angle=90*t", "initial={ u = '0.5 - pi/2*y', v = 'pi/2*x' }"];
    run(&folder, &[&rigid[..], &["probes.two.points=[[1.8, 0.6], [-1.8, 0]]"]].concat()).succeeds();
    let velocity = [0.5 - TAU / 4.0 * 0.6, TAU / 4.0 * 1.3];
    let last = |file: &str, names: [&str; 2], back: usize| {
        names.map(|name| folder.column(file, name).into_iter().nth_back(back).unwrap())
    };
    let parsed = |cells: [String; 2]| cells.map(|cell| cell.parse().unwrap());
    assert_near(&parsed(last("probes-two.csv", ["u", "v"], 1)), &velocity, 1e-4);
    assert_eq!(
        last("probes-two.csv", ["u", "v"], 0),
        ["nan", "nan"],
        "the tank has left this point"
    );

    let snapshot = folder.list(".", ".pyfrs").pop().unwrap();
    folder.write("points.csv", "x,y\n1.8,0.6\n");
    folder.solver(["sample", &snapshot, "--points", "points.csv", "-o", "samples.csv"]).succeeds();
    assert_near(&parsed(last("samples.csv", ["u", "v"], 0)), &velocity, 1e-4);

    let (header, rows) = table(&folder, "motion.csv");
    assert_eq!(header, "t,x,y,angle,u,v,angular_velocity,fx,fy,moment,power");
    assert_near(&rows.last().unwrap()[..7], &[1.0, 0.5, 0.0, 90.0, 0.5, 0.0, 90.0], 1e-12);
}

/// The force on the tank accelerates its fluid. Straight lines between the rows would give no force at all, but for a spike at each row.
#[test]
fn a_table_of_motion_gives_the_force_of_the_curve_that_it_samples() {
    let folder = ring(TANK);
    let rows = (0..=40)
        .map(|row| 0.05 * f64::from(row))
        .map(|t| format!("{t},{}\n", 1.0 - (2.0 * t).cos()));
    folder.write("path.csv", format!("t,x\n{}", String::from_iter(rows)));
    let force = |path: &str| {
        run(&folder, &["tables.path.file=path.csv", path]).succeeds();
        number(&folder, "/motion/fx")
    };
    assert_near(
        &[force("motion.x=path(t)"), force("motion.x=1 - cos(2*t)")],
        &[-6.0 * TAU * 2f64.cos(); 2],
        2e-2,
    );
}

/// The spring bears the fluid of a tank that has no mass of its own, and swings with a period of 1.
#[test]
fn the_summary_and_the_report_have_the_amplitude_and_the_frequency() {
    let folder = ring(TANK);
    let spring = "motion.y={ mass = 0, stiffness = '1000*3*pi*(2*pi)^2', start = 0.2 }";
    run(&folder, &[spring, "fluid.density=1000", "time={ end = 20, stop = 'settled' }"])
        .succeeds()
        .says("displacement y, amplitude");
    let found = ["y_amplitude", "y_frequency", "frequency"]
        .map(|key| number(&folder, &format!("/motion/{key}")));
    assert_near(&found, &[0.2, 1.0, 1.0], 1e-3);
    assert!(folder.read("report.html").contains("<dt>displacement y, amplitude<dd>0."));
}

#[test]
fn a_killed_run_with_a_body_on_springs_resumes_bit_for_bit() {
    let springs = "[motion]\nx = '0.05*(1 - cos(4*t))'\ny = { mass = 0.1, stiffness = 20, start = 0.05 }\n\
                   angle = { mass = 0.3, stiffness = 50, start = 2 }\npivot = [1, 0.5]\n";
    assert_survives_kills(&(adaptive() + springs), 10, 5);
}

#[test]
fn motions_that_cannot_be_solved_are_refused_by_name() {
    let folder = ring(TANK);
    let refusals: [(&[&str], &str); 12] = [
        (&["motion.x=sqrt(t)"], "has no finite rate at t = 0"),
        (&["motion.angle={ mass = 1 }", "time={ steady = true }"], "no angle at which to rest"),
        (
            &[
                "motion.angle=t",
                "motion.boundaries=['inner']",
                "boundary.outer={ type = 'inflow', u = 'y' }",
                "time={ steady = true }",
            ],
            "meets a changing flow",
        ),
        (&["motion.x=t", "motion.boundaries=['inner']"], "`inner` would move against `outer`"),
        (&["motion.inner.x=t"], "bodies cannot move against each other"),
        (&["motion.x={ mass = 1, boundaries = ['inner'] }"], "names a second body"),
        (&[], "moves nothing"),
        (&["motion.x=floor(3*t)"], "`motion.x` jumps at t = 0.33"),
        (&["motion.y=sqrt(0.5 - t)"], "`motion.y` is NaN"),
        (&["motion.x=t*y"], "in t alone"),
        (&["motion.x=t^2", "time={ steady = true }"], "cannot be steady"),
        (&["motion.x=t", "inner.method=pseudo-time"], "`motion`"),
    ];
    for (changes, message) in refusals {
        run(&folder, changes).exits(BAD_INPUT).says(message);
    }
}
