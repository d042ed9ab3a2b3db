//! Properties that the method must satisfy to round-off.

use std::sync::Arc;

use solver_core::flow::Quantity;
use solver_core::mesh::{Grid, Mesh, Sides, Tiling};

use crate::flows::{
    CPU, Hardware, assert_within, max_magnitude, problem, read, relative_difference, sample,
};
use crate::patchwork;

/// Uniform flow on the patchwork mesh. A boundary whose own type would disturb it gets another.
const UNIFORM: &str = r#"
fluid.viscosity = 0.03
time = { end = 0.06, step = 0.02 }
initial = { p = 0.7, u = 1, v = -0.4 }
[boundary]
wall = { type = "wall", u = 1, v = -0.4 }
inflow = { type = "inflow", u = 1, v = -0.4 }
fixed-pressure = { type = "fixed-pressure", p = 0.7 }
far-field = { type = "far-field", p = 0.7, u = 1, v = -0.4 }
fixed-velocity = { type = "fixed-velocity", u = 1, v = -0.4 }
slip = { type = "inflow", u = 1, v = -0.4 }
mirror = { type = "inflow", u = 1, v = -0.4 }
outflow = { type = "fixed-pressure", p = 0.7 }
pressure = { type = "fixed-pressure", p = 0.7 }
"#;

fn uniform_flow_stays_uniform_on_a_curved_mesh(hardware: Hardware) {
    let changes = ["inner.method=pseudo-time", "pseudo-time.min-iterations=10"];
    let mut flow = hardware.finish(&patchwork::mesh(), &problem(UNIFORM, &changes));
    let error = relative_difference(
        &read(&mut flow, Quantity::State),
        &sample(&flow, |_| [0.7, 1.0, -0.4]),
    );
    assert_within(error, 1e-13, "the change of uniform flow");
}
on_every_backend!(uniform_flow_stays_uniform_on_a_curved_mesh);

/// Round-off grows with the terms that cancel, which are of size (order + 1)²/h, here up to 1000.
#[test]
fn uniform_flow_has_no_residual_at_any_order() {
    let mesh = patchwork::mesh();
    for (order, aliasing) in (0..=8).flat_map(|order| [(order, "none"), (order, "both")]) {
        let space = format!("space={{ order = {order}, anti-alias = '{aliasing}' }}");
        let mut flow = CPU.start(&mesh, &problem(UNIFORM, &[&space, "inner.method=pseudo-time"]));
        let residual = max_magnitude(read(&mut flow, Quantity::Residual).values().iter().copied());
        assert_within(residual, 1e-9, space);
    }
}

fn sheared_box() -> Arc<Mesh> {
    let sides = [Sides::Named("rim", "rim"); 2];
    let grid = Grid { cells: [3, 3], tiling: Tiling::Mixed, geometry_order: 1, sides };
    Arc::new(grid.mesh(|[x, y]| [x + 0.2 * y, y - 0.1 * x]).unwrap())
}

/// A state of degree 2, whose fluxes order 4 represents exactly.
const QUADRATIC: &str = r#"
fluid = { viscosity = 0.1, compressibility = 3 }
space.order = 4
time = { start = 2, end = 2.1, step = 0.1 }
inner.method = "pseudo-time"
initial = { p = "x*y", u = "x^2 + y", v = "x - 2*y^2" }
source = { p = "-p", u = "t*v", v = "sin(x)*u" }
boundary.rim = { type = "inflow", u = "x^2 + y", v = "x - 2*y^2" }
"#;

fn the_residual_of_a_polynomial_is_that_of_the_equations(hardware: Hardware) {
    let mut flow = hardware.start(&sheared_box(), &problem(QUADRATIC, &[]));
    // R = (−ζ ∇·u, −∇·(u ⊗ u) − ∇p + ν ∇²u) + source, with ζ = 3, ν = 0.1 and t = 2.
    let exact = sample(&flow, |[x, y]| {
        let (p, u, v) = (x * y, x * x + y, x - 2.0 * y * y);
        let divergence = 2.0 * x - 4.0 * y;
        [
            -3.0 * divergence - p,
            -(u * 2.0 * x + v + u * divergence) - y + 0.1 * 2.0 + 2.0 * v,
            -(u - v * 4.0 * y + v * divergence) - x - 0.1 * 4.0 + x.sin() * u,
        ]
    });
    let error = relative_difference(&read(&mut flow, Quantity::Residual), &exact);
    assert_within(error, 1e-11, "the residual of a polynomial");
}
on_every_backend!(the_residual_of_a_polynomial_is_that_of_the_equations);

/// Inviscid shear flow is steady, so that only the filter changes it. In the element's
/// reference coordinate s, u is s + (3s² − 1)/2: the modes of degree 1 and 2.
const SHEAR: &str = r#"
fluid.viscosity = 0
space.order = 2
time = { end = 0.4, step = 0.1 }
inner.method = "pseudo-time"
filter = { strength = 0.9, power = 2, cutoff = 1, every-steps = 2 }
initial.u = "y + 1.5*y^2 - 0.5"
boundary.sides.type = "slip"
"#;

fn the_filter_damps_high_modes_and_later_steps_start_from_the_filtered_state(hardware: Hardware) {
    let sides = [Sides::Periodic, Sides::Named("sides", "sides")];
    let grid = Grid { cells: [3, 1], tiling: Tiling::Quadrilaterals, geometry_order: 1, sides };
    let mesh = Arc::new(grid.mesh(|[x, y]| [x, 2.0 * y - 1.0]).unwrap());
    let mut flow = hardware.finish(&mesh, &problem(SHEAR, &[]));
    // In four steps the filter acts twice. Each time it scales the mode of degree 2 by
    // exp(−0.9 ((2 − 1)/(4 − 1))²), as the cutoff is 1 and the highest total degree is 4.
    let factor = (-0.9 * (1.0_f64 / 3.0).powi(2)).exp().powi(2);
    let expected = sample(&flow, |[_, y]| [0.0, y + factor * (1.5 * y * y - 0.5), 0.0]);
    assert_within(
        relative_difference(&read(&mut flow, Quantity::State), &expected),
        1e-13,
        "the filter",
    );
}
on_every_backend!(the_filter_damps_high_modes_and_later_steps_start_from_the_filtered_state);
