//! A flow that blows up reports the time and the position, and keeps its last good state.

use std::sync::Arc;

use solver_core::error::FlowError;
use solver_core::flow::Quantity;
use solver_core::mesh::{Grid, Sides, Tiling};

use crate::flows::{Hardware, problem, read};

const STREAM: &str = r#"
fluid.viscosity = 0.01
space.order = 1
time = { end = 1, step = 0.1, scheme = "backward-euler" }
pseudo-time.max-iterations = 10
initial = { u = 1, v = "0.1*sin(2*pi*x)" }
"#;

/// Each source is zero up to t = 0.2, and then becomes NaN or huge within 0.1 of `POSITION`.
const NAN_SOURCE: &str = "source.u=sqrt(min(0, max(0.200001 - t, hypot(x - 0.7, y - 0.3) - 0.1)))";
const RUNAWAY_SOURCE: &str =
    "source.u=1e30*max(0, min(t - 0.200001, 0.1 - hypot(x - 0.7, y - 0.3)))*u^2";
const POSITION: [f64; 2] = [0.7, 0.3];

fn a_blow_up_reports_its_step_and_position(hardware: Hardware) {
    let sides = [Sides::Periodic; 2];
    let grid = Grid { cells: [10, 10], tiling: Tiling::Quadrilaterals, geometry_order: 1, sides };
    let mesh = Arc::new(grid.mesh(|point| point).unwrap());
    let [pseudo_time, converged] = ["inner.method=pseudo-time", "inner.method=converged"];
    for changes in
        [[pseudo_time, NAN_SOURCE], [pseudo_time, RUNAWAY_SOURCE], [converged, NAN_SOURCE]]
    {
        let problem = problem(STREAM, &changes);
        let mut flow = hardware.start(&mesh, &problem);
        (0..2).for_each(|_| drop(flow.step(problem.time.end).unwrap()));
        let last_good = read(&mut flow, Quantity::State);
        let Err(FlowError::Diverged(divergence)) = flow.step(problem.time.end) else {
            panic!("{changes:?} did not diverge");
        };
        let distance =
            (divergence.position[0] - POSITION[0]).hypot(divergence.position[1] - POSITION[1]);
        assert!(distance < 0.2, "{changes:?}: {divergence}");
        assert_eq!((divergence.step, divergence.time, flow.time()), (3, 0.2, 0.2), "{changes:?}");
        assert!(read(&mut flow, Quantity::State) == last_good, "{changes:?}");
        flow.close().unwrap();
    }
}
on_every_backend!(a_blow_up_reports_its_step_and_position);
