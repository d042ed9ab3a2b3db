//! A flow in a periodic channel, so that ranks also exchange halos across its ends.

use std::f64::consts::TAU;

use crate::cases::grid;
use crate::support::Folder;

/// A flow driven by two sliding walls, in a channel that is periodic along x.
pub const PERIODIC: &str = r#"
[fluid]
viscosity = 0.05
[space]
order = 2
bias = 0.25
[time]
end = 0.04
step = 0.02
[initial]
u = "1 + 0.2*sin(pi*x)*cos(pi*y)"
v = "-0.2*cos(pi*x)*sin(pi*y)"
[boundary.bottom]
type = "wall"
u = 1
[boundary.top]
type = "wall"
u = "1 + t"
[probes.some]
points = [[0.1, 0.3], [1.9, 0.8], [1.1, 0.5]]
"#;

/// Appended to a case, selects the pseudo-time solver with two multigrid levels.
pub const MULTIGRID: &str = "
[inner]
method = 'pseudo-time'
[pseudo-time]
max-iterations = 2
control.tolerance = 1e-3
multigrid.cycle = [[2, 1], [1, 1], [2, 1]]
";

/// Appended to [`PERIODIC`], adds probe gradients, residuals and a source, so that their kernels
/// run too. The OpenCL tests leave them out, as they are slow to build.
pub const MORE_KERNELS: &str = "gradients = true\n[residuals.all]\n[source]\nu = '0.3*cos(t)'\n";

/// Appended to a case, selects the pseudo-time solver with forward Euler pseudo-steps.
pub const EULER: &str = "
[inner]
method = 'pseudo-time'
[pseudo-time]
scheme = 'euler'
max-iterations = 5
";

/// A folder with `case.toml` and `mesh.msh`: wavy triangles and quadrilaterals, periodic in x.
pub fn periodic(cells: [usize; 2], case: &str) -> Folder {
    let folder = Folder::new();
    let sides = ["bottom", "top", "periodic_0_l", "periodic_0_r"];
    let wavy = |a: f64, b: f64| [2.0 * a, b + 0.2 * (TAU * a).sin() * b * (1.0 - b)];
    folder.write("mesh.msh", grid(cells, &sides, wavy));
    folder.write("case.toml", case);
    folder
}
