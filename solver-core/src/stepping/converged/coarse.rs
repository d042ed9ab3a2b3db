//! The corrections in continuous functions, which carry what the blocks cannot across the mesh.
//!
//! The pressure's is a Poisson problem on the vertices, with a Jacobi sweep on the edges. Slow,
//! viscous flow also gets Cahouet and Chabard's term in the pressure, and a Helmholtz problem for
//! the velocity. An element's unknowns are then, in order: the pressure on its corners and edges,
//! the divergence on the same, and u and v on its corners.

use ndarray::{Array2, Axis, concatenate, s};
use sprs::TriMatI;

use super::edges::{EdgeFunctions, Edges};
use super::multigrid;
use super::unknowns::Unknowns;
use super::vertices::{Vertices, corner_functions};
use crate::backend::{Field, OperatorId, SparseMatrix, SparsePipeline};
use crate::discretisation::{Cells, corner, per_shape_operator};
use crate::element::{Basis, PerShape, Shape};
use crate::error::BackendError;
use crate::mesh::Face;
use crate::problem::Condition;
use crate::stepping::System;

/// The weight that pins a correction to zero where its variable is given.
const PINNED: f64 = 1e4;

/// The edges overlap with each other and with the blocks. From 0.2 to 0.5 do about equally well.
const EDGE_DAMPING: f64 = 0.4;

/// The corrections that a flow gets.
#[derive(Clone, Copy)]
pub(super) struct Coarse {
    order: usize,
    pub viscous: bool,
    pub longest_side: f64,
}

/// The functions of an element's unknowns at its solution points, with a column for each unknown.
struct Sampled {
    /// With their derivatives by r and s.
    pressure: [Array2<f64>; 3],
    divergence: Array2<f64>,
    velocity: [Array2<f64>; 2],
}

impl Coarse {
    /// A flow counts as viscous if diffusion keeps up with it across the shortest side.
    pub fn new(system: &System) -> Self {
        let faces = (0..).zip(system.cells.mesh.elements()).flat_map(|(element, own)| {
            (0..own.shape.faces() as u8).map(move |number| Face { element, number })
        });
        let sides = faces.map(|face| chord(&system.cells, face));
        let [shortest, longest_side] =
            sides.fold([f64::MAX, 0.0], |[a, b], side| [a.min(side), b.max(side)]);
        let viscous = system.problem.viscosity > 0.5 * system.scales.speed * shortest;
        Self { order: system.level.order, viscous, longest_side }
    }

    /// The unknowns of an element.
    pub fn size(self, shape: Shape) -> usize {
        let pressures = shape.faces() * self.order.max(1);
        if self.viscous { 2 * (pressures + shape.faces()) } else { pressures }
    }

    /// The operator to the unknowns' right sides.
    pub fn restriction(self, system: &mut System) -> Result<PerShape<OperatorId>, BackendError> {
        PerShape::try_from_fn(|shape| {
            let basis = &system.level.references[shape].basis;
            let Sampled { pressure: [values, by_r, by_s], divergence, velocity: [u, v] } =
                self.sample(basis);
            let weights = basis.weights();
            let parts = [values + divergence, by_r, by_s, u, v].map(|part| &part.t() * &weights);
            system.backend.operator(&parts[..2 + self.variables()])
        })
    }

    /// The operators from the unknowns to p, or to p, u and v.
    pub fn prolongations(
        self,
        system: &mut System,
    ) -> Result<Vec<PerShape<OperatorId>>, BackendError> {
        let prolongation = |variable: usize| {
            per_shape_operator(&mut *system.backend, |shape| {
                let Sampled { pressure: [p, ..], velocity: [u, v], .. } =
                    self.sample(&system.level.references[shape].basis);
                [p, u, v][variable].clone()
            })
        };
        (0..self.variables()).map(prolongation).collect()
    }

    fn variables(self) -> usize {
        if self.viscous { 3 } else { 1 }
    }

    fn sample(self, basis: &Basis) -> Sampled {
        let (shape, points) = (basis.shape(), basis.points());
        let (linear, edges) =
            (corner_functions(shape), EdgeFunctions::new(shape, self.order).at(points));
        let [by_r, by_s] = linear.derivatives(points);
        let corners = [linear.interpolation(points), by_r, by_s];
        let pressure = [0, 1, 2].map(|part| concatenate![Axis(1), corners[part], edges[part]]);
        let placed = |own: &Array2<f64>, first: usize| {
            let mut all = Array2::zeros((points.len(), self.size(shape)));
            if first == 0 || self.viscous {
                all.slice_mut(s![.., first..first + own.ncols()]).assign(own);
            }
            all
        };
        let count = pressure[0].ncols();
        Sampled {
            divergence: placed(&pressure[0], count),
            pressure: pressure.each_ref().map(|own| placed(own, 0)),
            velocity: [0, shape.faces()].map(|skip| placed(&corners[0], 2 * count + skip)),
        }
    }

    /// The solve from the right sides to the unknowns, for stages with γΔt = `span`.
    pub fn chain(
        self,
        system: &System,
        span: f64,
        [input, output]: [Field<1>; 2],
    ) -> SparsePipeline {
        let (cells, viscosity) = (&system.cells, system.problem.viscosity);
        let leak = |boundary: usize, face: Face| match cells.boundaries[boundary].condition {
            // A far field lets the flow through in proportion to the pressure.
            Condition::FarField { compressibility, .. } => {
                let zeta = compressibility.unwrap_or(system.level.far_field_compressibility);
                0.5 * chord(cells, face) / (span * zeta.sqrt())
            }
            condition if condition.sets_pressure() => PINNED,
            _ => 0.0,
        };
        let (vertices, edges) = (Vertices::new(cells), Edges::new(cells, self.order, leak));
        let unknowns = Unknowns::new(&vertices, &edges, self.viscous);
        let (first, inputs) = (unknowns.on_vertices, unknowns.count);
        let mut matrix = vertices.helmholtz(cells, 0.0, leak);
        let mut direct: Vec<_> = edges.inverse(&edges.energies, EDGE_DAMPING).collect();
        if self.viscous {
            // The second term keeps the operator above the convection that it leaves out.
            let inertia =
                (span * viscosity).recip() + (0.5 * system.scales.speed / viscosity).powi(2);
            let free = [Condition::Outflow, Condition::FixedPressure];
            let pinned = |boundary: usize, _| {
                if free.contains(&cells.boundaries[boundary].condition) { 0.0 } else { PINNED }
            };
            let velocity = vertices.helmholtz(cells, inertia, pinned);
            matrix = block_diagonal(&[&matrix, &velocity, &velocity]);
            let diffusion = viscosity * span;
            let on_edge = edges.inverse(&edges.masses, EDGE_DAMPING * diffusion);
            direct.extend(
                on_edge.map(|(row, column, x)| (row, unknowns.divergence_on_edges + column, x)),
            );
            let on_vertex = |(own, mass)| {
                (first + own, unknowns.divergence_on_vertices + own, diffusion / mass)
            };
            direct.extend(vertices.masses.iter().enumerate().map(on_vertex));
        }
        let mut products = multigrid::v_cycle(matrix, is_closed(cells), first);
        let last = products.pop().expect("a cycle has a product");
        let mut joined = TriMatI::new((inputs, last.cols().max(inputs)));
        let lowered =
            last.iter().map(|(&x, (row, column))| (first + row as usize, column as usize, x));
        lowered.chain(direct).for_each(|(row, column, x)| joined.add_triplet(row, column, x));
        products.push(joined.to_csr());

        let (entries, stride) =
            self.entries(cells, &unknowns, products.iter().map(SparseMatrix::rows).sum());
        SparsePipeline { input, output, entries, stride, inputs, products }
    }

    /// [`SparsePipeline::entries`] and their stride, where an unknown's solution lies `offset` behind it.
    fn entries(self, cells: &Cells, unknowns: &Unknowns, offset: usize) -> (Vec<[u32; 2]>, usize) {
        let stride = cells.kinds.iter().map(|kind| self.size(kind.shape)).fold(0, usize::max);
        let mut entries = Vec::new();
        for (element, own) in cells.mesh.elements().iter().enumerate() {
            let used = unknowns.of(element, own.shape.faces()).take(self.size(own.shape));
            entries.extend(used.map(|own| [own as u32, (offset + own) as u32]));
            entries.resize((element + 1) * stride, [0; 2]);
        }
        (entries, stride)
    }
}

/// Whether no boundary sets the level of the pressure.
pub(super) fn is_closed(cells: &Cells) -> bool {
    !cells.kinds.iter().flat_map(|kind| &kind.conditions).any(|own| own.sets_pressure())
}

/// The distance between a face's ends.
fn chord(cells: &Cells, face: Face) -> f64 {
    let (element, number) = (face.element as usize, usize::from(face.number));
    let next = (number + 1) % cells.mesh.elements()[element].shape.faces();
    let [from, to] = [number, next].map(|own| corner(&cells.mesh, element, own));
    (to[0] - from[0]).hypot(to[1] - from[1])
}

fn block_diagonal(blocks: &[&SparseMatrix]) -> SparseMatrix {
    let row = |own: usize| {
        (0..blocks.len()).map(|k| (k == own).then(|| blocks[k].view())).collect::<Vec<_>>()
    };
    sprs::bmat(&(0..blocks.len()).map(row).collect::<Vec<_>>())
}
