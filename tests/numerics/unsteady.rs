//! Flow in time with the default solver: its order, and meshes and cases that are hard for it.

use std::f64::consts::TAU;
use std::sync::Arc;

use solver_core::flow::{Flow, Quantity};
use solver_core::mesh::{BuildOptions, EdgeGroup, Grid, Mesh, Sides, Tiling};
use solver_core::observe::ForceMeter;
use solver_core::variables::{NVARS, P, V};

use crate::flows::{
    CPU, Hardware, assert_within, max_magnitude, problem, read, relative_difference, sample,
};

on_every_backend!(pressure_and_forces_keep_the_order_under_an_oscillating_inflow);

fn force(flow: &mut Flow, boundary: &str) -> [f64; 2] {
    let boundary = flow.mesh().boundary(boundary).unwrap();
    let load = ForceMeter::from_common_flux(flow, &[boundary]).load(flow, [0.0; 2]).unwrap();
    [0, 1].map(|axis| load.pressure[axis] + load.viscous[axis])
}

/// u = (1 + y − y²) g and p = (2 − x)(g′ + 2ν g), with g = sin 2t. Order 4 has no error in space.
const OSCILLATING: &str = r#"
fluid.viscosity = 0.1
space.order = 4
time.end = 4
inner.tolerance = 1e-11
initial.p = "2*(2 - x)"
source.u = "(y - y^2)*2*cos(2*t)"
boundary.inlet = { type = "inflow", u = "(1 + y - y^2)*sin(2*t)" }
boundary.outlet = { type = "fixed-pressure" }
boundary.bottom = { type = "wall", u = "sin(2*t)" }
boundary.top = { type = "wall", u = "sin(2*t)" }
"#;

fn pressure_and_forces_keep_the_order_under_an_oscillating_inflow(hardware: Hardware) {
    let sides = [Sides::Named("inlet", "outlet"), Sides::Named("bottom", "top")];
    let grid = Grid { cells: [2, 2], tiling: Tiling::Quadrilaterals, geometry_order: 1, sides };
    let mesh = Arc::new(grid.mesh(|[a, b]| [2.0 * a, b]).unwrap());
    // The loose tolerance keeps BDF from dividing the steps.
    for (scheme, order) in [("time.tolerance=0.1", 4.0), ("time.scheme=sdirk33", 3.0)] {
        let errors = |step: &str| {
            let problem = problem(OSCILLATING, &[scheme, step]);
            let (mut flow, mut errors) = (hardware.start(&mesh, &problem), [0.0f64; 2]);
            while !flow.finished() {
                flow.step(problem.time.end).unwrap();
                let (g, slope) = (2.0 * flow.time()).sin_cos();
                let gradient = 2.0 * slope + 0.2 * g;
                let exact = sample(&flow, |[x, _]| [(2.0 - x) * gradient; NVARS]);
                let found = read(&mut flow, Quantity::State);
                let pairs = found.values().iter().zip(exact.values()).skip(P).step_by(NVARS);
                let [drag, lift] = force(&mut flow, "bottom");
                if flow.time() > 2.0 {
                    errors[0] = errors[0].max(max_magnitude(pairs.map(|(a, b)| a - b)));
                    errors[1] = errors[1].max((drag - 0.2 * g).hypot(lift + 2.0 * gradient));
                }
            }
            errors
        };
        let [coarse, fine] = ["time.step=0.1", "time.step=0.05"].map(errors);
        for (name, index) in [("pressure", 0), ("force", 1)] {
            let found = (coarse[index] / fine[index]).log2();
            println!(
                "{scheme}, {name}: {:.1e} to {:.1e}, order {found:.2}",
                coarse[index], fine[index]
            );
            assert!(found > order - 0.25, "{scheme}: the {name} has order {found:.2}");
        }
    }
}

/// An O-grid round a cylinder of diameter 1, whose layers grow from the `first` by a constant ratio.
fn wall_layers(first: f64) -> Arc<Mesh> {
    const LAYERS: usize = 20;
    let depth =
        |ratio: f64, layers: usize| first * (ratio.powi(layers as i32) - 1.0) / (ratio - 1.0);
    let ratio = (1..).map(|n| 1.0 + 1e-3 * f64::from(n)).find(|&r| depth(r, LAYERS) > 9.5).unwrap();
    let sides = [Sides::Named("body", "outlet"), Sides::Periodic];
    let grid =
        Grid { cells: [LAYERS, 24], tiling: Tiling::Quadrilaterals, geometry_order: 3, sides };
    let map = |[a, b]: [f64; 2]| {
        let (layer, part) = ((a * LAYERS as f64) as usize, (a * LAYERS as f64).fract());
        let radius = 0.5 + (1.0 - part) * depth(ratio, layer) + part * depth(ratio, layer + 1);
        [radius * (TAU * b).cos(), radius * (TAU * b).sin()]
    };
    let mut raw = grid.raw(map);
    let rim = raw.groups.iter_mut().find(|group| group.name == "outlet").unwrap();
    let is_upstream =
        |edge: &mut [u32; 2]| edge.iter().all(|&node| raw.nodes[node as usize][0] < 1e-9);
    let edges = rim.edges.extract_if(.., is_upstream).collect();
    raw.groups.push(EdgeGroup { name: "inlet".into(), edges });
    Arc::new(raw.build(&BuildOptions::default()).unwrap().0)
}

#[test]
fn thin_wall_layers_cost_few_more_iterations_with_each_solver() {
    let case = "fluid.viscosity = 0.01\ntime.end = 1\ninitial.u = 1\n\
                boundary.body.type = 'wall'\nboundary.outlet.type = 'outflow'\n\
                boundary.inlet = { type = 'inflow', u = 1 }";
    // Round-off moves the iterative solver's count by some per cent, from a ratio of about 1.5.
    for (solver, most) in [("inner.solver=direct", 1.5), ("inner.solver=iterative", 1.8)] {
        let [thick, thin] = [0.02, 1e-4].map(|first| {
            let mut flow = CPU.finish(&wall_layers(first), &problem(case, &[solver]));
            (flow.residual_evaluations() as f64, force(&mut flow, "body")[0])
        });
        assert_within(thin.0 / thick.0, most, format!("{solver}, ratio of iterations"));
        assert_within((thin.1 / thick.1 - 1.0).abs(), 5e-3, format!("{solver}, drag"));
    }
}

/// Each step extrapolates the rounding errors of the mean pressure, which no equation removes.
#[test]
fn a_closed_domain_keeps_its_mean_pressure_over_many_steps() {
    let sides = [Sides::Periodic; 2];
    let grid = Grid { cells: [4, 4], tiling: Tiling::Quadrilaterals, geometry_order: 1, sides };
    let mesh = Arc::new(grid.mesh(|[a, b]| [TAU * a, TAU * b]).unwrap());
    let case = "fluid.viscosity = 0.01\ntime = { end = 20, step = 0.02 }\n\
                initial = { u = 'sin(x)*cos(y)', v = '-cos(x)*sin(y)' }\nbackend.precision = 'single'";
    let state = read(&mut CPU.finish(&mesh, &problem(case, &[])), Quantity::State);
    let pressures: Vec<f64> = state.values().iter().skip(P).step_by(NVARS).copied().collect();
    // The exact pressure is (cos 2x + cos 2y)/4, times the decay.
    assert_within(max_magnitude(pressures), 0.5 * (-0.8f64).exp() + 0.02, "greatest pressure");
}

/// The wave's errors are far below the tolerance, and BDF would amplify it at the steps that those allow.
#[test]
fn a_weak_wave_on_a_stream_keeps_its_amplitude() {
    let sides = [Sides::Periodic; 2];
    let grid = Grid { cells: [6, 2], tiling: Tiling::Quadrilaterals, geometry_order: 1, sides };
    let mesh = Arc::new(grid.mesh(|position| position).unwrap());
    let case = "fluid.viscosity = 1e-4\ntime.end = 20\ninitial = { u = 1, v = '1e-4*sin(2*pi*x)' }";
    let state = read(&mut CPU.finish(&mesh, &problem(case, &[])), Quantity::State);
    let squares: Vec<f64> = state.values().iter().skip(V).step_by(NVARS).map(|v| v * v).collect();
    let amplitude = (2.0 * squares.iter().sum::<f64>() / squares.len() as f64).sqrt();
    let exact = 1e-4 * (-TAU * TAU * 1e-4 * 20.0).exp();
    assert_within((amplitude / exact - 1.0).abs(), 0.03, "amplitude");
}

/// No pressure can balance a force along either period, even if the mesh lists both as one pair.
#[test]
fn a_uniform_force_accelerates_a_periodic_box() {
    let sides = [Sides::Named("left", "right"), Sides::Named("bottom", "top")];
    let grid = Grid { cells: [3, 3], tiling: Tiling::Triangles, geometry_order: 1, sides };
    let mut raw = grid.raw(|position| position);
    // The nodes lie in four rows of four.
    raw.periodic_nodes = (0..4).flat_map(|k| [[4 * k, 4 * k + 3], [k, 12 + k]]).collect();
    let options = BuildOptions { boundaries: Some(Vec::new()), ..BuildOptions::default() };
    let mesh = Arc::new(raw.build(&options).unwrap().0);
    let case = "fluid.viscosity = 0.1\ntime.end = 1\nsource = { u = 2, v = 3 }";
    let mut flow = CPU.finish(&mesh, &problem(case, &[]));
    let (found, exact) = (read(&mut flow, Quantity::State), sample(&flow, |_| [0.0, 2.0, 3.0]));
    assert_within(relative_difference(&found, &exact), 1e-4, "state");
}
