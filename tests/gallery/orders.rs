//! The order of convergence of steady solutions to exact ones. `--nocapture` prints the table.

use std::f64::consts::TAU;
use std::sync::Arc;

use solver_core::flow::{Flow, Start};
use solver_core::mesh::{Grid, Mesh, Sides, Tiling};
use solver_core::observe::ErrorMeter;
use solver_core::variables::{U, V};
use solver_io::case::Case;

use crate::support::repository;

fn rectangle(tiling: Tiling, refinement: usize) -> Mesh {
    let sides = [Sides::Named("sides", "sides"); 2];
    let grid = Grid { cells: [3 * refinement, 4 * refinement], tiling, geometry_order: 1, sides };
    grid.mesh(|[a, b]| [1.5 * a - 0.5, 2.0 * b - 0.5]).unwrap()
}

fn ring(tiling: Tiling, refinement: usize) -> Mesh {
    let sides = [Sides::Named("inner", "outer"), Sides::Periodic];
    let grid = Grid { cells: [2 * refinement, 12 * refinement], tiling, geometry_order: 4, sides };
    grid.mesh(|[a, b]| [(1.0 + a) * (TAU * b).cos(), (1.0 + a) * (TAU * b).sin()]).unwrap()
}

fn velocity_error(name: &str, mesh: Mesh, degree: u8) -> f64 {
    let config = repository(&format!("configs/{name}.toml"));
    let Case { problem, outputs, .. } =
        Case::load(&config, &[format!("space.order={degree}")]).unwrap();
    let backend = backend_cpu::open(1, problem.precision);
    let mut flow = Flow::new(Arc::new(mesh), &problem, backend, Start::Initial).unwrap();
    flow.step(problem.time.end).unwrap();
    let errors = ErrorMeter::new(&flow, outputs.errors.unwrap().exact).measure(&mut flow).unwrap();
    errors[U].unwrap().l2.hypot(errors[V].unwrap().l2)
}

fn assert_orders(name: &str, mesh: fn(Tiling, usize) -> Mesh) {
    let mut least_margin = f64::INFINITY;
    for tiling in [Tiling::Triangles, Tiling::Quadrilaterals] {
        for degree in 1..=4 {
            let [coarse, fine] =
                [2, 4].map(|refinement| velocity_error(name, mesh(tiling, refinement), degree));
            let order = (coarse / fine).log2();
            println!(
                "{name}, {tiling:?}, p = {degree}: {coarse:.1e} to {fine:.1e}, order {order:.2}"
            );
            assert!(order.is_finite());
            least_margin = least_margin.min(order - f64::from(degree));
        }
    }
    // The design order is p + 1; half an order is allowed for meshes this coarse.
    assert!(least_margin >= 0.5, "an order is only p + {least_margin:.2}");
}

#[test]
fn kovasznay_flow_converges_at_the_design_order() {
    assert_orders("kovasznay", rectangle);
}

#[test]
fn taylor_couette_flow_converges_at_the_design_order() {
    assert_orders("taylor-couette", ring);
}
