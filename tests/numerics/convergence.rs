//! Errors fall at the design order, on the advected Taylor–Green vortex.

use std::f64::consts::TAU;
use std::sync::Arc;

use solver_core::mesh::{Grid, Mesh, Sides, Tiling};
use solver_core::observe::ErrorMeter;

use crate::flows::{CPU, Hardware, POCL, problem};

/// The formulas in `[initial]` are the exact solution at any t.
pub const TAYLOR_GREEN: &str = r#"
fluid.viscosity = 0.1
inner.tolerance = 1e-10
time.end = 1
[initial]
p = "-(cos(2*(x - t)) + cos(2*(y - 0.5*t)))/4*exp(-0.4*t)"
u = "1 - cos(x - t)*sin(y - 0.5*t)*exp(-0.2*t)"
v = "0.5 + sin(x - t)*cos(y - 0.5*t)*exp(-0.2*t)"
"#;

/// One period of the flow in x and y, with grid lines that are sine waves of `amplitude`.
pub fn periodic_square(cells: usize, tiling: Tiling, amplitude: f64) -> Arc<Mesh> {
    let grid = Grid { cells: [cells; 2], tiling, geometry_order: 4, sides: [Sides::Periodic; 2] };
    let wavy = |along: f64, across: f64| TAU * along + amplitude * (TAU * across).sin();
    Arc::new(grid.mesh(|[x, y]| [wavy(x, y), wavy(y, x)]).unwrap())
}

/// The L2 errors of the pressure and of the velocity at the end.
fn errors(hardware: Hardware, mesh: &Arc<Mesh>, changes: &[&str]) -> [f64; 2] {
    let problem = problem(TAYLOR_GREEN, changes);
    let mut flow = hardware.finish(mesh, &problem);
    let meter = ErrorMeter::new(&flow, problem.initial.values.map(Some).into());
    let norms = meter.measure(&mut flow).unwrap();
    let [p, u, v] = [0, 1, 2].map(|variable| norms[variable].unwrap().l2);
    [p, u.hypot(v)]
}

/// Asserts minimum orders for [pressure, velocity], from the errors before and after halving h
/// or Δt.
#[track_caller]
fn assert_orders([coarse, fine]: [[f64; 2]; 2], min_orders: [f64; 2], label: &str) {
    for (index, name) in ["pressure", "velocity"].into_iter().enumerate() {
        let (coarse, fine) = (coarse[index], fine[index]);
        let order = (coarse / fine).log2();
        let found = format!("{label}, {name}: order {order:.2} from {coarse:.2e} and {fine:.2e}");
        println!("{found}");
        assert!(order >= min_orders[index], "{found}");
    }
}

/// Degree k gives order k + 1 in the velocity and at least k in the pressure. Half an order is
/// allowed for meshes this coarse.
pub fn assert_order_in_space(hardware: Hardware, tiling: Tiling, degree: u8, more: &[&str]) {
    let space = format!("space.order={degree}");
    // The temporal and iteration errors must stay below the spatial error.
    let (step, tolerance) = if degree < 6 { (0.0125, 1e-10) } else { (0.00625, 3e-12) };
    let [step, tolerance] = [format!("time.step={step}"), format!("inner.tolerance={tolerance}")];
    let changes =
        [&[&space, "time.end=0.1", "time.tolerance=1e-9", &step, &tolerance], more].concat();
    let errors =
        [6, 12].map(|cells| errors(hardware, &periodic_square(cells, tiling, 0.2), &changes));
    let design = [degree, degree + 1].map(f64::from);
    assert_orders(errors, design.map(|order| order - 0.5), &format!("{tiling:?}, degree {degree}"));
}

fn curved_mixed_meshes_give_the_design_order_in_space(hardware: Hardware) {
    assert_order_in_space(hardware, Tiling::Mixed, 2, &[]);
}

#[test]
#[ignore = "long"]
fn other_degrees_give_the_design_order_through_opencl() {
    for degree in [1, 3] {
        assert_order_in_space(POCL, Tiling::Mixed, degree, &[]);
    }
}

#[test]
fn each_shape_and_other_degrees_give_the_design_order() {
    for degree in [1, 3] {
        assert_order_in_space(CPU, Tiling::Mixed, degree, &[]);
    }
    for tiling in [Tiling::Triangles, Tiling::Quadrilaterals] {
        (1..=6).for_each(|degree| assert_order_in_space(CPU, tiling, degree, &[]));
    }
}

fn each_scheme_gives_its_design_order_in_time(hardware: Hardware) {
    let mesh = periodic_square(4, Tiling::Quadrilaterals, 0.0);
    // The design orders are those of [pressure, velocity].
    for (scheme, step, design) in [
        ("backward-euler", 0.05, [1.0, 1.0]),
        ("sdirk33", 0.2, [3.0, 3.0]),
        // The pressure has only order 2, as it is interpolated from stages of stage order 1.
        ("sdirk43", 0.1, [2.0, 4.0]),
    ] {
        let errors = [step, 0.5 * step].map(|step| {
            let time = format!("time={{ end = 0.8, step = {step}, scheme = '{scheme}' }}");
            errors(hardware, &mesh, &["space.order=7", &time])
        });
        assert_orders(errors, design.map(|order| order - 0.25), scheme);
    }
}

on_every_backend!(
    curved_mixed_meshes_give_the_design_order_in_space,
    each_scheme_gives_its_design_order_in_time
);
