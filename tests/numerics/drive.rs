//! A set flow rate through a periodic channel, against exact solutions.

use std::sync::Arc;

use solver_core::mesh::{Grid, Mesh, Sides, Tiling};

use crate::flows::{CPU, Hardware, assert_within, problem};

const CHANNEL: &str = "fluid.viscosity = 0.1\nspace.order = 4\nboundary.walls.type = 'wall'";

/// A channel of width 2, along a direction at `angle` to x.
fn channel(rows: usize, angle: f64) -> Arc<Mesh> {
    let grid = Grid {
        cells: [2, rows],
        tiling: Tiling::Mixed,
        geometry_order: 1,
        sides: [Sides::Periodic, Sides::Named("walls", "walls")],
    };
    let (sin, cos) = angle.sin_cos();
    Arc::new(
        grid.mesh(|[x, y]| [0.7 * x * cos - 2.0 * y * sin, 0.7 * x * sin + 2.0 * y * cos]).unwrap(),
    )
}

#[test]
fn the_steady_force_is_exact_in_a_tilted_channel_and_holds_the_density() {
    let problem = problem(CHANNEL, &["time.steady=true", "drive.flow-rate=3", "fluid.density=800"]);
    let force = CPU.finish(&channel(2, 0.4), &problem).drive_force().unwrap().unwrap();
    assert_within((force / (800.0 * 1.5 * 0.1 * 3.0) - 1.0).abs(), 1e-9, "G");
}

/// With Q = cos 2πt the force is 0.3346298 cos 2πt − 3.4165046 sin 2πt, once a transient of e^(−0.99 t) has died away.
fn an_oscillating_rate_gives_womersleys_force(hardware: Hardware) {
    for (solver, end, exact) in
        [("inner.solver=direct", 7.0, 0.3346298), ("inner.solver=iterative", 7.25, -3.4165046)]
    {
        let problem =
            problem(CHANNEL, &["drive.flow-rate=cos(2*pi*t)", solver, &format!("time.end={end}")]);
        let force = hardware.finish(&channel(6, 0.0), &problem).drive_force().unwrap().unwrap();
        assert_within((force - exact).abs(), 2e-3, solver);
    }
}
on_every_backend!(an_oscillating_rate_gives_womersleys_force);
