//! The patchwork: one mesh with every kind of element and of boundary, so one run tests them all.

use std::collections::HashSet;
use std::sync::Arc;

use solver_core::mesh::{Across, BuildOptions, EdgeGroup, Grid, Mesh, Sides, Tiling};
use solver_core::problem::Problem;

use crate::flows;

/// The boundary types. Each is also the name of the boundary of that type.
const TYPES: [&str; 9] = [
    "wall",
    "inflow",
    "fixed-pressure",
    "slip",
    "far-field",
    "fixed-velocity",
    "outflow",
    "mirror",
    "pressure",
];

/// No initial or boundary value is constant, and each boundary has both inflow and outflow.
const CASE: &str = r#"
fluid.viscosity = 0.03
time = { start = 0.3, end = 0.36 }
initial = { p = "cos(3*x)*y", u = "0.3 + sin(5*x + 9*y)", v = "cos(11*x - 4*y)" }
[boundary]
wall = { type = "wall", u = "0.2*y*t", v = "0.1*x" }
inflow = { type = "inflow", u = "1 - y*t", v = "0.3*sin(x + t)" }
fixed-pressure = { type = "fixed-pressure", p = "x*t" }
slip = { type = "slip" }
far-field = { type = "far-field", p = "y - t", u = "cos(y)", v = "0.2*x" }
fixed-velocity = { type = "fixed-velocity", u = "0.5*x", v = "t - y" }
outflow = { type = "outflow", p = "0.2*y + t" }
mirror = { type = "mirror" }
pressure = { type = "pressure", p = "0.3*x - t" }
"#;

/// A source that depends on the state, through a branch and a function.
pub const SPONGE: &str =
    "source={ p = '-0.1*x*p', u = 'max(x - 1, 0)*(1 - u)', v = 't*y - tanh(u*v)' }";

/// A buoyant scalar with every kind of condition, and a passive one.
pub const SCALARS: [&str; 10] = [
    "scalar.T={ diffusivity = 0.02, initial = '300 + sin(7*x - 3*y)', buoyancy = [0.2, 1], reference = 299 }",
    "scalar.c={ diffusivity = 0.05, initial = 'cos(4*x*y)', source = 'u*T/300 + x*t' }",
    "boundary.wall.T=300 + x*t",
    "boundary.inflow.T=301 - y",
    "boundary.inflow.c=t",
    "boundary.slip.T={ flux = 'y - t' }",
    "boundary.far-field.T=299",
    "boundary.far-field.c=1",
    "boundary.fixed-velocity.T={ transfer = '1 + x', ambient = '300 + t', flux = 0.1 }",
    "boundary.fixed-velocity.c={ flux = 0 }",
];

/// [`CASE`] with `changes` applied, each as `--set` takes it.
pub fn problem(changes: &[&str]) -> Problem {
    flows::problem(CASE, changes)
}

/// Each type of boundary meets triangles and quadrilaterals, both straight and curved.
pub fn mesh() -> Arc<Mesh> {
    let mesh = mesh_of_size([16, 9]);
    let combinations = mesh.elements().iter().flat_map(|element| {
        element.across().iter().filter_map(|across| match across {
            Across::Boundary(index) => Some((element.shape, element.curved, index)),
            _ => None,
        })
    });
    assert_eq!(combinations.collect::<HashSet<_>>().len(), 2 * 2 * TYPES.len());
    mesh
}

/// A mixed mesh, sheared on the left and curved on the right. The boundary edges of each kind of
/// element cycle through the boundary types.
pub fn mesh_of_size(cells: [usize; 2]) -> Arc<Mesh> {
    let sides = [Sides::Named("", ""); 2];
    let mut raw = Grid { cells, tiling: Tiling::Mixed, geometry_order: 3, sides }.raw(|[x, y]| {
        let bend = (x - 0.5).max(0.0);
        [
            2.0 * x + 0.2 * y + 0.2 * bend * (4.0 * y).sin(),
            y + 0.1 * x + 0.3 * bend * (3.0 * x + y).cos(),
        ]
    });
    let mut groups = TYPES.map(|name| EdgeGroup { name: name.into(), edges: vec![] });
    // The index of the next boundary type, for each shape, straight and curved.
    let mut next_types = [0, 2, 4, 6];
    for &edge in raw.groups.iter().flat_map(|group| &group.edges) {
        let holds_edge = |nodes: &[u32]| edge.iter().all(|end| nodes.contains(end));
        let (cell, nodes) = raw.cells_with_nodes().find(|(_, nodes)| holds_edge(nodes)).unwrap();
        // The cell is curved if a node lies right of the middle. At geometry order 3, a row of
        // the grid has 3 × cells + 1 nodes.
        let curved =
            nodes.iter().any(|&node| 2 * (node as usize % (3 * cells[0] + 1)) > 3 * cells[0]);
        let next_type = &mut next_types[2 * cell.shape as usize + usize::from(curved)];
        groups[*next_type % TYPES.len()].edges.push(edge);
        *next_type += 1;
    }
    raw.groups = groups.into();
    let (mesh, _) = raw.build(&BuildOptions::default()).unwrap();
    let is_boundary = |across: &Across| matches!(across, Across::Boundary(_));
    let kinds =
        mesh.elements().iter().map(|e| (e.shape, e.curved, e.across().iter().any(is_boundary)));
    // Two shapes, straight or curved, at a boundary or not.
    assert_eq!(kinds.collect::<HashSet<_>>().len(), 2 * 2 * 2);
    Arc::new(mesh)
}
