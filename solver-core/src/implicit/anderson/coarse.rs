//! The coarse correction, in continuous functions, which removes the global errors that block
//! Jacobi leaves.
//!
//! For the pressure it is a Poisson problem on the vertices, with a Jacobi sweep on the edges.
//! Diffusive flow also gets Cahouet and Chabard's term in the pressure, and a Helmholtz problem for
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
use crate::discretisation::{GroupedMesh, per_shape_operator};
use crate::element::{Basis, PerShape, Shape};
use crate::equations::{Equations, Parameters};
use crate::error::{BackendError, Result};
use crate::linear::multigrid::v_cycle;
use crate::linear::{Singular, SparseMatrix, compressed};
use crate::mesh::Face;
use crate::physics::Condition;
use crate::variables::NVARS;

/// The penalty that holds a correction at zero where its variable is given.
const DIRICHLET_PENALTY: f64 = 1e4;

/// A far field's Robin term is made this many times too strong. Too weak a term overcorrects the
/// pressure there, and stalls a stage that is shorter than the build's; a strong one costs nothing.
const ROBIN_MARGIN: f64 = 30.0;

/// Edge corrections overlap each other and block Jacobi. Values from 0.2 to 0.5 perform alike.
const EDGE_DAMPING: f64 = 0.4;

pub(super) struct CoarseCorrection {
    /// Whether the viscous corrections are on.
    pub diffusive: bool,
    /// Each element's part of the right-hand side and of the solution, and their transfers.
    pub rhs: Field<1>,
    pub solution: Field<1>,
    pub restriction: PerShape<OperatorId>,
    /// To p, and in diffusive flow to u and v.
    pub prolongations: Vec<PerShape<OperatorId>>,
    /// Created by the first call of `pipeline`, and so only on the root rank.
    spaces: OnceLock<(VertexSpace, EdgeSpace)>,
}

/// The coarse functions at an element's solution points, with a column for each unknown.
struct CoarseFunctions {
    /// The functions that correct p, u and v.
    variables: [Array2<f64>; NVARS],
    /// The r- and s-derivatives of the pressure's functions.
    d_dr: Array2<f64>,
    d_ds: Array2<f64>,
    divergence: Array2<f64>,
}

impl CoarseCorrection {
    pub fn new(device: &mut Device, equations: &Equations, diffusive: bool) -> Result<Self> {
        let (level, backend) = (&equations.level, &mut *device.backend);
        let corrected = if diffusive { NVARS } else { 1 };

        let functions = PerShape::from_fn(|shape| {
            CoarseFunctions::new(&level.references[shape].basis, diffusive)
        });
        let restriction = PerShape::try_from_fn(|shape| {
            let CoarseFunctions { variables: [p, u, v], d_dr, d_ds, divergence } =
                &functions[shape];
            let weights = level.references[shape].basis.weights();
            let parts = [&(p + divergence), d_dr, d_ds, u, v].map(|part| &part.t() * &weights);
            // Continuity and the momentum along r and s give p. The last two parts give u and v.
            backend.operator(&parts[..2 + corrected])
        })?;
        let prolongation =
            |k: usize| per_shape_operator(backend, |shape| functions[shape].variables[k].clone());
        let prolongations = (0..corrected).map(prolongation).collect::<Result<_, _>>()?;
        let mut field = || level.field_on(backend, |kind| functions[kind.shape].divergence.ncols());
        let (rhs, solution, spaces) = (field()?, field()?, OnceLock::new());
        Ok(Self { diffusive, rhs, solution, restriction, prolongations, spaces })
    }

    /// The coarse solve from `rhs` to `solution`, for stages with this γΔt in a flow of this `speed`.
    pub fn pipeline(
        &self,
        equations: &Equations,
        gamma_dt: f64,
        speed: f64,
    ) -> Result<SparsePipeline> {
        let (grouped, order) = (&*equations.grouped, equations.level.space.order);
        let (vertices, edges) =
            self.spaces.get_or_init(|| (VertexSpace::new(grouped), EdgeSpace::new(grouped, order)));
        let unknowns = CoarseUnknowns::new(vertices, edges, self.diffusive);
        let products =
            self.products(equations, &unknowns, gamma_dt, speed).map_err(|Singular| {
                BackendError(
                "the coarsest matrix of the preconditioner's multigrid has no inverse\n  help: use \
                 `--set inner.solver=direct` or `--inner pseudo-time`"
                    .into(),
            )
            })?;
        // In the pipeline's vector, a solution is `offset` entries after its right-hand side.
        let offset: usize = products.iter().map(SparseMatrix::rows).sum();
        let size = |shape| unknown_count(shape, order, self.diffusive);
        let stride = grouped.kinds.iter().map(|kind| size(kind.shape)).fold(0, usize::max);
        let mut entries = Vec::new();
        for (element, cell) in grouped.mesh.elements().iter().enumerate() {
            let used = unknowns.of(element, cell.shape.faces()).take(size(cell.shape));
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
        speed: f64,
    ) -> Result<Vec<SparseMatrix>, Singular> {
        let Parameters { viscosity, far_field_compressibility, .. } = equations.parameters;
        let grouped = &*equations.grouped;
        let CoarseUnknowns { vertices, edges, on_vertices: first, count, .. } = *unknowns;
        let depth = |face: Face| grouped.depth(face.element as usize);
        let pressure_weight = |boundary: u32, face: Face| {
            depth(face)
                * match grouped.condition(boundary) {
                    // A Robin condition, as a far field's normal velocity varies with the pressure.
                    Condition::FarField { compressibility, .. } => {
                        let zeta = compressibility.unwrap_or(far_field_compressibility);
                        let margin = if self.diffusive { 1.0 } else { ROBIN_MARGIN };
                        margin * 0.5 * chord(grouped, face) / (gamma_dt * zeta.sqrt())
                    }
                    condition => f64::from(condition.sets_pressure()) * DIRICHLET_PENALTY,
                }
        };
        let mut matrix = vertices.helmholtz(grouped, 0.0, pressure_weight);
        // A pin, as strong as a coupling between vertices, fixes the level of each closed region.
        for region in &grouped.closed_regions {
            let vertex = vertices.corner_vertices[region[0]][0] as usize;
            matrix[[vertex, vertex]] *= 2.0;
        }
        let mut local: Vec<_> =
            edges.inverse(&edges.laplacian(pressure_weight), EDGE_DAMPING).collect();
        if self.diffusive {
            // (U/2ν)² stands in for the omitted convection.
            let shift = (gamma_dt * viscosity).recip() + (0.5 * speed / viscosity).powi(2);
            let penalty = |boundary, face| {
                depth(face)
                    * f64::from(grouped.condition(boundary).constrains_velocity())
                    * DIRICHLET_PENALTY
            };
            let velocity = vertices.helmholtz(grouped, shift, penalty);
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
        let mut products = v_cycle(matrix, first)?;
        let last = products.pop().expect("a cycle has a product");
        let mut joined = TriMatI::new((count, last.cols().max(count)));
        let moved =
            last.iter().map(|(&x, (row, column))| (first + row as usize, column as usize, x));
        moved.chain(local).for_each(|(row, column, x)| joined.add_triplet(row, column, x));
        products.push(compressed(&joined));
        Ok(products)
    }
}

impl CoarseFunctions {
    fn new(basis: &Basis, diffusive: bool) -> Self {
        let (shape, points) = (basis.shape(), basis.points());
        let linear = corner_functions(shape);
        let edges = EdgeFunctions::new(shape, basis.order()).at(points);
        let [d_dr, d_ds] = linear.derivatives(points);
        let corners = [linear.interpolation(points), d_dr, d_ds];
        let [p, d_dr, d_ds] =
            [0, 1, 2].map(|part| concatenate![Axis(1), corners[part], edges[part]]);
        // Puts `functions` in the columns from `first` on. Only p has columns unless `diffusive`.
        let placed = |functions: &Array2<f64>, first: usize| {
            let mut all =
                Array2::zeros((points.len(), unknown_count(shape, basis.order(), diffusive)));
            if first == 0 || diffusive {
                all.slice_mut(s![.., first..first + functions.ncols()]).assign(functions);
            }
            all
        };
        let [u, v] = [0, shape.faces()].map(|skip| placed(&corners[0], 2 * p.ncols() + skip));
        let (d_dr, d_ds, divergence) = (placed(&d_dr, 0), placed(&d_ds, 0), placed(&p, p.ncols()));
        Self { variables: [placed(&p, 0), u, v], d_dr, d_ds, divergence }
    }
}

fn unknown_count(shape: Shape, order: usize, diffusive: bool) -> usize {
    let pressures = shape.faces() * order.max(1);
    if diffusive { 2 * (pressures + shape.faces()) } else { pressures }
}

/// The distance between a face's ends.
pub(super) fn chord(grouped: &GroupedMesh, face: Face) -> f64 {
    let [from, to] = grouped.mesh.face_ends(face);
    (to[0] - from[0]).hypot(to[1] - from[1])
}
