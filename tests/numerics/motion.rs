//! Meshes that move and bodies on springs, against exact solutions.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use solver_core::flow::{Flow, Quantity};
use solver_core::mesh::{Grid, Mesh, Sides, Tiling};
use solver_core::observe::ForceMeter;
use solver_core::problem::Problem;
use solver_core::variables::{NVARS, U, V};

use crate::convergence::assert_order_in_space;
use crate::flows::{
    CPU, Hardware, POCL, assert_within, max_magnitude, problem, read, relative_difference, sample,
};

on_every_backend!(
    a_uniform_stream_stays_uniform_under_translation,
    a_turning_mesh_keeps_the_torque_and_the_design_order,
    the_force_on_a_shaken_ring_has_the_order_of_the_time_scheme,
);

/// Each scheme with its order. The loose tolerance keeps BDF from dividing the steps.
const SCHEMES: [(&str, f64); 3] = [
    ("time.tolerance=0.1", 4.0),
    ("time.scheme=sdirk33", 3.0),
    ("time.scheme=backward-euler", 1.0),
];

/// The space between circles of radius 1 and 2.
pub fn ring(rows: usize, tiling: Tiling) -> Arc<Mesh> {
    let sides = [Sides::Named("inner", "outer"), Sides::Periodic];
    let grid = Grid { cells: [rows, 8 * rows], tiling, geometry_order: 4, sides };
    Arc::new(
        grid.mesh(|[r, turn]| [(1.0 + r) * (TAU * turn).cos(), (1.0 + r) * (TAU * turn).sin()])
            .unwrap(),
    )
}

/// The force along x and y on the inner circle, and the moment about its centre.
fn load(flow: &mut Flow) -> [f64; 3] {
    let inner = flow.mesh().boundary("inner").unwrap();
    let load = ForceMeter::from_common_flux(flow, &[inner]).load(flow, [0.0; 2]).unwrap();
    [0, 1, 2].map(|index| load.pressure[index] + load.viscous[index])
}

/// The greatest `error` of any step in the second half of a run.
fn late_error(
    hardware: Hardware,
    mesh: &Arc<Mesh>,
    problem: &Problem,
    error: impl Fn(&mut Flow) -> f64,
) -> f64 {
    let (mut flow, mut errors) = (hardware.start(mesh, problem), Vec::new());
    while !flow.finished() {
        flow.step(problem.time.end).unwrap();
        errors.extend((flow.time() > 0.5 * problem.time.end).then(|| error(&mut flow)));
    }
    max_magnitude(errors)
}

/// Asserts an `order` from the errors before and after halving h or Δt.
#[track_caller]
fn assert_order([coarse, fine]: [f64; 2], order: f64, label: &str) {
    let found =
        format!("{label}: order {:.2} from {coarse:.1e} and {fine:.1e}", (coarse / fine).log2());
    println!("{found}");
    assert!((coarse / fine).log2() > order, "{found}");
}

const STREAM: &str = "
fluid.viscosity = 0.05
time.end = 1
inner.tolerance = 1e-11
initial = { u = 1, v = 0.3 }
boundary.inner = { type = 'inflow', u = 1, v = 0.3 }
boundary.outer = { type = 'far-field', u = 1, v = 0.3 }
motion = { x = 'sin(3*t)', y = '2*t^2' }
";

fn departure_from_stream(flow: &mut Flow) -> f64 {
    relative_difference(&read(flow, Quantity::State), &sample(flow, |_| [0.0, 1.0, 0.3]))
}

fn a_uniform_stream_stays_uniform_under_translation(hardware: Hardware) {
    let error =
        late_error(hardware, &ring(2, Tiling::Mixed), &problem(STREAM, &[]), departure_from_stream);
    assert_within(error, 1e-11, "the stream");
}

/// Its components change in the mesh's axes, which the time scheme has to follow.
#[test]
fn a_uniform_stream_on_a_turning_mesh_has_the_order_of_the_time_scheme() {
    let errors = ["time.step=0.05", "time.step=0.025"].map(|step| {
        let problem = problem(
            STREAM,
            &[
                "motion.angle=60*(1 - cos(t))",
                "motion.pivot=[0.3, -0.5]",
                SCHEMES[0].0,
                "time.end=4",
                "motion.y=0",
                step,
            ],
        );
        late_error(CPU, &ring(1, Tiling::Mixed), &problem, departure_from_stream)
    });
    assert_order(errors, 3.75, "the stream");
}

#[test]
fn vortices_have_the_design_order_on_a_mesh_that_moves_through_them() {
    assert_order_in_space(CPU, Tiling::Mixed, 3, &["motion={ x = '3*t', y = '0.2*sin(5*t)' }"]);
}

/// The inner circle turns at a unit rate, of which the mesh gives it 3. The torque is −4πνB, with B = 4/3.
fn a_turning_mesh_keeps_the_torque_and_the_design_order(hardware: Hardware) {
    let case = "fluid.viscosity = 0.1\ntime.steady = true\nmotion.angle = '3*t*180/pi'\n\
                boundary = { inner = { type = 'wall', u = '2*y', v = '-2*x' }, outer = { type = 'inflow', u = 0 } }";
    let errors = [4, 8].map(|rows| {
        let mut flow = hardware.finish(&ring(rows, Tiling::Mixed), &problem(case, &[]));
        assert_within((load(&mut flow)[2] + 4.0 * PI * 0.1 * 4.0 / 3.0).abs(), 1e-6, "the torque");
        let exact = sample(&flow, |[x, y]| {
            [0.0, -y, x].map(|part| part * (4.0 / (x * x + y * y) - 1.0) / 3.0)
        });
        relative_difference(
            &read(&mut flow, Quantity::State).select(&[U, V]),
            &exact.select(&[U, V]),
        )
    });
    assert_order(errors, 3.5, "the velocity");
}

/// The fluid moves with a tank that does not turn, which order 4 represents exactly.
const TANK: &str = "
fluid.viscosity = 0.1
space.order = 4
time.end = 4
inner.tolerance = 1e-11
boundary = { inner.type = 'wall', outer.type = 'wall' }
";

/// The force is the mass of the fluid that the inner circle displaces, times the acceleration.
fn the_force_on_a_shaken_ring_has_the_order_of_the_time_scheme(hardware: Hardware) {
    let mesh = ring(2, Tiling::Quadrilaterals);
    for (scheme, order) in SCHEMES {
        let errors = ["time.step=0.1", "time.step=0.05"].map(|step| {
            let problem = problem(TANK, &["motion.x=1 - cos(2*t)", scheme, step]);
            late_error(hardware, &mesh, &problem, |flow| {
                load(flow)[0] - PI * 4.0 * (2.0 * flow.time()).cos()
            })
        });
        assert_order(errors, order - 0.25, scheme);
    }
}

/// The tank swings with the mass of its fluid added to its own, even if its own is 0.
#[test]
fn a_tank_on_a_spring_has_the_order_of_the_time_scheme() {
    let mesh = ring(2, Tiling::Quadrilaterals);
    for ((scheme, order), mass) in
        SCHEMES.into_iter().take(2).flat_map(|scheme| [(scheme, 5.0), (scheme, 0.0)])
    {
        let (spring, frequency) = (
            format!("motion.y={{ mass = {mass}, stiffness = 60, start = 0.5 }}"),
            (60.0 / (mass + 3.0 * PI)).sqrt(),
        );
        let errors = ["time.step=0.1", "time.step=0.05"].map(|step| {
            late_error(CPU, &mesh, &problem(TANK, &[&spring, scheme, step]), |flow| {
                let place = 0.5 * (frequency * flow.time()).cos();
                let force = -PI * frequency.powi(2) * place;
                (flow.frame().pose.displacement[1] - place).hypot(load(flow)[1] - force)
            })
        });
        assert_order(errors, order - 0.25, &format!("{scheme}, mass {mass}"));
    }
}

#[test]
fn a_steady_body_rests_where_its_spring_bears_its_load_and_its_buoyancy() {
    let (mesh, gravity) =
        (ring(2, Tiling::Mixed), ["time={ steady = true }", "fluid.density=800", "source.v=-9.81"]);
    let body = [
        "boundary.outer={ type = 'inflow', u = 0 }",
        "motion.y={ mass = 1, stiffness = 5e4, load = -3000 }",
    ];
    let place = CPU
        .finish(&mesh, &problem(TANK, &[gravity.as_slice(), &body].concat()))
        .frame()
        .pose
        .displacement[1];
    assert_within((place - (800.0 * 9.81 * PI - 3000.0) / 5e4).abs(), 1e-7, "the height");
}

/// A short run with a given coordinate and two free ones, a source and a buoyant scalar.
pub fn short_run(changes: &[&str]) -> Problem {
    let run = [
        "time={ end = 0.06, step = 0.02 }",
        "space.order=2",
        "boundary.inner={ type = 'wall', u = '0.1*y', v = '-0.1*x', T = 1 }",
        "motion.y={ mass = 0.2, stiffness = 30, start = 0.1 }",
        "motion.angle={ mass = 0.5, stiffness = 20, damping = 0.1, start = 40 }",
        "motion.pivot=[0.3, 0.1]",
        "source={ u = 'x*t - 0.2*v', v = '-0.1*u*v' }",
        "scalar.T={ diffusivity = 0.1, initial = '0.2*x', buoyancy = [0, 1] }",
    ];
    problem(STREAM, &[&run[..], changes].concat())
}

#[test]
fn the_backends_and_the_solvers_agree() {
    let results = |hardware: Hardware, solver| {
        let mut flow = hardware
            .finish(&ring(2, Tiling::Mixed), &short_run(&["inner.tolerance=1e-12", solver]));
        (read(&mut flow, Quantity::State), flow.body().unwrap())
    };
    let (state, body) = results(CPU, "inner.solver=direct");
    assert_eq!(state.width(), NVARS + 1);
    for (hardware, solver) in [(POCL, "inner.solver=direct"), (CPU, "inner.solver=iterative")] {
        let found = results(hardware, solver);
        assert_within(relative_difference(&found.0, &state), 1e-8, solver);
        let differences =
            found.1.as_flattened().iter().zip(body.as_flattened()).map(|(a, b)| a - b);
        assert_within(max_magnitude(differences), 1e-8, "the body");
    }
}
