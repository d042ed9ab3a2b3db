//! The coarse correction, in continuous functions, which carries across the whole mesh what the
//! element blocks cannot.
//!
//! For the pressure it is a Poisson problem on the vertices, with a Jacobi sweep on the edges. Slow,
//! viscous flow also gets Cahouet and Chabard's term in the pressure, and a Helmholtz problem for
//! the velocity. An element's unknowns are then, in order: the pressure on its corners and edges,
//! the divergence on the same, and u and v on its corners.

use std::sync::OnceLock;

use ndarray::{Array2, Axis, concatenate, s};
use sprs::TriMatI;

use super::edges::{EdgeFunctions, EdgeSpace};
use super::unknowns::CoarseUnknowns;
use super::vertices::{VertexSpace, corner_functions};
use crate::backend::{Field, OperatorId, SparsePipeline};
use crate::device::Device;
use crate::discretisation::{Cells, corner, per_shape_operator};
use crate::element::{Basis, PerShape, Shape};
use crate::equations::{Equations, Parameters};
use crate::error::{BackendError, Result};
use crate::linear::multigrid::v_cycle;
use crate::linear::{Singular, SparseMatrix};
use crate::mesh::Face;
use crate::physics::Condition;
use crate::variables::NVARS;

/// The weight that pins a correction to zero where its variable is given.
const PINNED: f64 = 1e4;

/// The edges overlap with each other and with the blocks. From 0.2 to 0.5 do about equally well.
const EDGE_DAMPING: f64 = 0.4;

pub(super) struct CoarseCorrection {
    /// Whether diffusion keeps up with convection across the shortest side.
    pub viscous: bool,
    pub longest_side: f64,
    /// Each element's part of the right-hand side and of the solution, with the operators to and from them.
    pub rhs: Field<1>,
    pub solution: Field<1>,
    pub restriction: PerShape<OperatorId>,
    /// To p, and in viscous flow to u and v.
    pub prolongations: Vec<PerShape<OperatorId>>,
    speed: f64,
    /// Made at the first build, and so only on the rank that builds.
    spaces: OnceLock<(VertexSpace, EdgeSpace)>,
}

/// The coarse functions at an element's solution points, with a column for each unknown.
struct CoarseFunctions {
    /// The functions that correct p, u and v.
    variables: [Array2<f64>; NVARS],
    /// The derivatives of the pressure's functions by r and s.
    d_dr: Array2<f64>,
    d_ds: Array2<f64>,
    divergence: Array2<f64>,
}

impl CoarseCorrection {
    pub fn new(device: &mut Device, equations: &Equations, speed: f64) -> Result<Self> {
        let (cells, level, backend) = (&equations.cells, &equations.level, &mut *device.backend);
        let faces = (0..).zip(cells.mesh.elements()).flat_map(|(element, entry)| {
            (0..entry.shape.faces() as u8).map(move |number| Face { element, number })
        });
        let sides = faces.map(|face| chord(cells, face));
        let [shortest, longest_side] =
            sides.fold([f64::MAX, 0.0], |[a, b], side| [a.min(side), b.max(side)]);
        let viscous = equations.parameters.viscosity > 0.5 * speed * shortest;
        let corrected = if viscous { NVARS } else { 1 };

        let functions = PerShape::from_fn(|shape| {
            CoarseFunctions::new(&level.references[shape].basis, viscous)
        });
        let restriction = PerShape::try_from_fn(|shape| {
            let CoarseFunctions { variables: [p, u, v], d_dr, d_ds, divergence } =
                &functions[shape];
            let weights = level.references[shape].basis.weights();
            let parts = [&(p + divergence), d_dr, d_ds, u, v].map(|part| &part.t() * &weights);
            backend.operator(&parts[..2 + corrected])
        })?;
        let prolongation =
            |k: usize| per_shape_operator(backend, |shape| functions[shape].variables[k].clone());
        let prolongations = (0..corrected).map(prolongation).collect::<Result<_, _>>()?;
        let mut field =
            || level.field_on(backend, |group| functions[group.shape].divergence.ncols());
        let (rhs, solution, spaces) = (field()?, field()?, OnceLock::new());
        Ok(Self { viscous, longest_side, rhs, solution, restriction, prolongations, speed, spaces })
    }

    /// The solve from the right-hand side to the solution, for stages with this γΔt.
    pub fn pipeline(&self, equations: &Equations, gamma_dt: f64) -> Result<SparsePipeline> {
        let (cells, order) = (&*equations.cells, equations.level.space.order);
        let (vertices, edges) =
            self.spaces.get_or_init(|| (VertexSpace::new(cells), EdgeSpace::new(cells, order)));
        let unknowns = CoarseUnknowns::new(vertices, edges, self.viscous);
        let products = self.products(equations, &unknowns, gamma_dt).map_err(|Singular| {
            BackendError(
                "the coarsest matrix of the preconditioner's multigrid has no inverse\n  help: look \
                 for a part of the mesh that is cut off from the rest, or use `--inner pseudo-time`"
                    .into(),
            )
        })?;
        // An unknown's solution lies this far behind its right-hand side in the pipeline's vector.
        let offset: usize = products.iter().map(SparseMatrix::rows).sum();
        let size = |shape| unknowns_of(shape, order, self.viscous);
        let stride = cells.kinds.iter().map(|kind| size(kind.shape)).fold(0, usize::max);
        let mut entries = Vec::new();
        for (element, entry) in cells.mesh.elements().iter().enumerate() {
            let used = unknowns.of(element, entry.shape.faces()).take(size(entry.shape));
            entries.extend(used.map(|unknown| [unknown as u32, (offset + unknown) as u32]));
            entries.resize((element + 1) * stride, [0; 2]);
        }
        let (input, output, inputs) = (self.rhs, self.solution, unknowns.count);
        Ok(SparsePipeline { input, output, entries, stride, inputs, products })
    }

    /// A V-cycle on the vertices, whose last product also does the local solves.
    fn products(
        &self,
        equations: &Equations,
        unknowns: &CoarseUnknowns,
        gamma_dt: f64,
    ) -> Result<Vec<SparseMatrix>, Singular> {
        let Parameters { viscosity, far_field_compressibility, .. } = equations.parameters;
        let (cells, CoarseUnknowns { vertices, edges, on_vertices: first, count, .. }) =
            (&*equations.cells, *unknowns);
        let pressure_weight = |boundary: u32, face: Face| match cells.condition(boundary) {
            // A far field lets the flow through in proportion to the pressure.
            Condition::FarField { compressibility, .. } => {
                let zeta = compressibility.unwrap_or(far_field_compressibility);
                0.5 * chord(cells, face) / (gamma_dt * zeta.sqrt())
            }
            condition => f64::from(condition.sets_pressure()) * PINNED,
        };
        let mut matrix = vertices.helmholtz(cells, 0.0, pressure_weight);
        let mut local: Vec<_> =
            edges.inverse(&edges.laplacian(pressure_weight), EDGE_DAMPING).collect();
        if self.viscous {
            // The second term keeps the operator above the convection that it leaves out.
            let inertia = (gamma_dt * viscosity).recip() + (0.5 * self.speed / viscosity).powi(2);
            let pinned =
                |boundary, _| f64::from(cells.condition(boundary).constrains_velocity()) * PINNED;
            let velocity = vertices.helmholtz(cells, inertia, pinned);
            let [p, u] = [&matrix, &velocity].map(|block| Some(block.view()));
            matrix = sprs::bmat(&[[p, None, None], [None, u, None], [None, None, u]]);
            let diffusion = viscosity * gamma_dt;
            let on_edges = edges.inverse(&edges.masses, EDGE_DAMPING * diffusion);
            local.extend(
                on_edges.map(|(row, column, x)| (row, unknowns.divergence_on_edges + column, x)),
            );
            let on_vertex =
                |(k, mass)| (first + k, unknowns.divergence_on_vertices + k, diffusion / mass);
            local.extend(vertices.masses.iter().enumerate().map(on_vertex));
        }
        let mut products = v_cycle(matrix, cells.closed, first)?;
        let last = products.pop().expect("a cycle has a product");
        let mut joined = TriMatI::new((count, last.cols().max(count)));
        let moved =
            last.iter().map(|(&x, (row, column))| (first + row as usize, column as usize, x));
        moved.chain(local).for_each(|(row, column, x)| joined.add_triplet(row, column, x));
        products.push(joined.to_csr());
        Ok(products)
    }
}

impl CoarseFunctions {
    fn new(basis: &Basis, viscous: bool) -> Self {
        let (shape, points) = (basis.shape(), basis.points());
        let (linear, edges) =
            (corner_functions(shape), EdgeFunctions::new(shape, basis.order()).at(points));
        let [d_dr, d_ds] = linear.derivatives(points);
        let corners = [linear.interpolation(points), d_dr, d_ds];
        let [p, d_dr, d_ds] =
            [0, 1, 2].map(|part| concatenate![Axis(1), corners[part], edges[part]]);
        // Functions in the columns from `first` on. Only viscous flow has any but the pressure's.
        let placed = |functions: &Array2<f64>, first: usize| {
            let mut all = Array2::zeros((points.len(), unknowns_of(shape, basis.order(), viscous)));
            if first == 0 || viscous {
                all.slice_mut(s![.., first..first + functions.ncols()]).assign(functions);
            }
            all
        };
        let [u, v] = [0, shape.faces()].map(|skip| placed(&corners[0], 2 * p.ncols() + skip));
        let (d_dr, d_ds, divergence) = (placed(&d_dr, 0), placed(&d_ds, 0), placed(&p, p.ncols()));
        Self { variables: [placed(&p, 0), u, v], d_dr, d_ds, divergence }
    }
}

/// The number of an element's coarse unknowns.
fn unknowns_of(shape: Shape, order: usize, viscous: bool) -> usize {
    let pressures = shape.faces() * order.max(1);
    if viscous { 2 * (pressures + shape.faces()) } else { pressures }
}

/// The distance between a face's ends.
fn chord(cells: &Cells, face: Face) -> f64 {
    let (element, number) = (face.element as usize, usize::from(face.number));
    let next = (number + 1) % cells.mesh.elements()[element].shape.faces();
    let [from, to] = [number, next].map(|end| corner(&cells.mesh, element, end));
    (to[0] - from[0]).hypot(to[1] - from[1])
}
