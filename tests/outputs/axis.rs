//! What a run writes of a flow round an axis, and the meshes that it refuses.

use std::f64::consts::PI;

use crate::cases::{assert_near, channel, grid, run, table};
use crate::devices::number;
use crate::support::status::BAD_INPUT;

/// A pipe of radius 1 and length 2, with a mean speed of 1.
const PIPE: &str = "
mesh.axisymmetric = true
fluid.viscosity = 0.1
space.order = 4
time.steady = true
boundary = { inlet = { type = 'inflow', flow-rate = 'pi' }, outlet.type = 'outflow', bottom.type = 'axis', top.type = 'wall' }
";

#[test]
fn a_pipe_has_the_numbers_of_its_body_of_revolution() {
    let folder = channel("case.toml", PIPE);
    let more = [
        "--set=integrals.all.values={ one = 1, u = 'u' }",
        "--set=scalar.T.diffusivity=1",
        "--set=boundary.inlet.T=0",
        "--set=boundary.top.T={ flux = 3 }",
    ];
    run(&folder, "case.toml", &more).succeeds().says("only axisymmetric disturbances are tested");
    let pointers = [
        "/pressure_drop",
        "/flow_rates/outlet",
        "/scales/reynolds",
        "/boundaries/top/T_flux",
        "/forces/top/cd",
    ];
    // The drag balances the pressure drop on the section, and the reference area is π/4.
    let exact = [1.6, PI, 20.0, 3.0 * 4.0 * PI, 1.6 * 8.0];
    assert_near(&pointers.map(|pointer| number(&folder, pointer)), &exact, 1e-8);
    assert_near(&table(&folder, "integrals-all.csv").1[0][1..], &[2.0 * PI; 2], 1e-8);
}

/// Between radii of 1 and 2, Q = (π G/8ν) (15 − 9/ln 2).
#[test]
fn an_annular_inlet_has_its_developed_profile() {
    let folder = channel("case.toml", PIPE);
    folder.write(
        "channel.msh",
        grid([4, 2], &["bottom", "top", "inlet", "outlet"], |a, b| [2.0 * a, 1.0 + b]),
    );
    run(&folder, "case.toml", &["--set=boundary.bottom.type=wall", "--set=space.order=6"])
        .succeeds();
    assert_near(&[number(&folder, "/pressure_drop")], &[1.6 / (15.0 - 9.0 / 2f64.ln())], 1e-5);
}

#[test]
fn a_case_that_disagrees_with_its_axis_is_refused() {
    let folder = channel("case.toml", PIPE);
    for (change, message) in [
        ("mesh.axisymmetric=false", "`bottom` is an axis, but the flow is plane"),
        ("boundary.bottom.type=wall", "`bottom` runs along the axis"),
        ("boundary.top.type=axis", "the axis `top` is not along y = 0"),
        ("motion.y=t", "would move the body off the axis"),
    ] {
        run(&folder, "case.toml", &["--set", change]).exits(BAD_INPUT).says(message);
    }
    folder.write(
        "channel.msh",
        grid([4, 2], &["bottom", "top", "inlet", "outlet"], |a, b| [a, b - 0.4]),
    );
    run(&folder, "case.toml", &[]).exits(BAD_INPUT).says("the mesh crosses the axis");
}
