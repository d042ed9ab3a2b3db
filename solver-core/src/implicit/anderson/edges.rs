//! High-order continuous edge basis functions for the coarse pressure correction.
//!
//! When Δt is much less than h/√ζ, the interface jump terms dominate each element's Jacobian block.
//! Block Jacobi then barely corrects continuous pressure modes, and linear ones are too few.

use ndarray::{Array2, Axis};

use crate::discretisation::GroupedMesh;
use crate::element::{Basis, PerShape, Shape};
use crate::linear::invert;
use crate::mesh::plane::{cross, dot, minus};
use crate::mesh::{Across, Face};

/// One function for each non-corner node on a reference element's faces. It is 1 at that node, 0
/// at the other nodes of the perimeter, and extended harmonically into the element.
pub(super) struct EdgeFunctions {
    lattice: Basis,
    /// The values at the lattice's nodes, with a column for each function.
    values: Array2<f64>,
    /// The functions' stiffness matrices for the metric terms rr, rs and ss.
    stiffness: [Array2<f64>; 3],
    mass: Array2<f64>,
}

impl EdgeFunctions {
    pub fn new(shape: Shape, order: usize) -> Self {
        let order = order.max(1);
        let lattice = Basis::lattice(shape, order);
        // The index of the lattice node that lies `step` nodes along `face`.
        let node = |face: usize, step: usize| {
            let place = shape.on_face(face, 2.0 * step as f64 / order as f64 - 1.0);
            lattice.interpolation(&[place]).iter().take_while(|&&value| value < 0.5).count()
        };
        let on_faces = |first| {
            (0..shape.faces())
                .flat_map(move |face| (first..order).map(move |step| node(face, step)))
        };
        let (inner_nodes, perimeter): (Vec<_>, Vec<_>) =
            (on_faces(1).collect(), on_faces(0).collect());

        let mass = invert(lattice.inverse_mass()).expect("a mass matrix is nonsingular");
        let [d_dr, d_ds] = lattice.derivatives(lattice.points());
        let inner_product = |a: &Array2<f64>, b: &Array2<f64>| a.t().dot(&mass).dot(b);
        let stiffness = [
            inner_product(&d_dr, &d_dr),
            inner_product(&d_dr, &d_ds) + inner_product(&d_ds, &d_dr),
            inner_product(&d_ds, &d_ds),
        ];
        // The harmonic extension uses the Laplacian of an equilateral triangle or a square.
        let rs_coefficient = if shape == Shape::Triangle { -0.5 } else { 0.0 };
        let mut system = &stiffness[0] + rs_coefficient * &stiffness[1] + &stiffness[2];
        for node in perimeter {
            system.row_mut(node).fill(0.0);
            system[[node, node]] = 1.0;
        }
        let values =
            invert(system).expect("the system is nonsingular").select(Axis(1), &inner_nodes);

        Self {
            mass: inner_product(&values, &values),
            stiffness: stiffness.map(|part| values.t().dot(&part).dot(&values)),
            lattice,
            values,
        }
    }

    /// The functions at `points`, and their r- and s-derivatives.
    pub fn at(&self, points: &[[f64; 2]]) -> [Array2<f64>; 3] {
        let [d_dr, d_ds] = self.lattice.derivatives(points);
        [self.lattice.interpolation(points), d_dr, d_ds].map(|part| part.dot(&self.values))
    }
}

/// The functions of a whole mesh's edges.
pub(super) struct EdgeSpace {
    per_edge: usize,
    /// For each element and face: its edge, and whether the face runs against the edge.
    face_edges: Vec<[(u32, bool); 4]>,
    /// Each face on a boundary, with the index of that boundary.
    boundary_faces: Vec<(u32, Face)>,
    pub unknown_count: usize,
    /// Each edge's diagonal block of the stiffness matrix, and of the mass matrix.
    stiffness: Vec<f64>,
    pub masses: Vec<f64>,
}

impl EdgeSpace {
    pub fn new(grouped: &GroupedMesh, order: usize) -> Self {
        let (elements, per_edge) = (grouped.mesh.elements(), order.saturating_sub(1));
        let functions = PerShape::from_fn(|shape| EdgeFunctions::new(shape, order));
        let mut face_edges = vec![[(u32::MAX, false); 4]; elements.len()];
        let (mut stiffness, mut masses, mut boundary_faces, mut edges) =
            (vec![], vec![], vec![], 0);
        for &element in grouped.domain.kinds.iter().flatten() {
            let (index, (metric, jacobian)) = (element as usize, metric(grouped, element as usize));
            let reference = &functions[elements[index].shape];
            for (number, across) in elements[index].across().iter().enumerate() {
                if face_edges[index][number] == (u32::MAX, false) {
                    face_edges[index][number] = (edges, false);
                    match *across {
                        Across::Face(other) => {
                            face_edges[other.element as usize][usize::from(other.number)] =
                                (edges, true)
                        }
                        Across::Boundary(boundary) => {
                            boundary_faces.push((boundary, Face { element, number: number as u8 }))
                        }
                    }
                    edges += 1;
                    stiffness.resize(edges as usize * per_edge * per_edge, 0.0);
                    masses.resize(stiffness.len(), 0.0);
                }
                let unknown = |node| dof_index(face_edges[index][number], per_edge, node);
                for (a, b) in (0..per_edge).flat_map(|a| (0..per_edge).map(move |b| (a, b))) {
                    let pair = [a, b].map(|node| number * per_edge + node);
                    let terms =
                        metric.iter().zip(&reference.stiffness).map(|(g, part)| g * part[pair]);
                    let entry = unknown(a) * per_edge + unknown(b) % per_edge;
                    stiffness[entry] += terms.sum::<f64>();
                    masses[entry] += jacobian * reference.mass[pair];
                }
            }
        }
        Self {
            per_edge,
            face_edges,
            boundary_faces,
            unknown_count: edges as usize * per_edge,
            stiffness,
            masses,
        }
    }

    /// The edges' blocks of −∇², with a lumped Robin term of `boundary_weight` on the boundary.
    pub fn laplacian(&self, boundary_weight: impl Fn(u32, Face) -> f64) -> Vec<f64> {
        let (mut blocks, size) = (self.stiffness.clone(), self.per_edge);
        for &(boundary, face) in &self.boundary_faces {
            let (edge, _) = self.face_edges[face.element as usize][usize::from(face.number)];
            let robin = 2.0 * boundary_weight(boundary, face) / (size + 1) as f64;
            (0..size).for_each(|node| blocks[(edge as usize * size + node) * size + node] += robin);
        }
        blocks
    }

    /// The rows, columns and values of `factor` times the inverses of the edges' `blocks`.
    pub fn inverse(
        &self,
        blocks: &[f64],
        factor: f64,
    ) -> impl Iterator<Item = (usize, usize, f64)> {
        let size = self.per_edge;
        blocks.chunks_exact(size.pow(2).max(1)).enumerate().flat_map(move |(edge, block)| {
            let entries = invert_definite(block.into(), size).into_iter().enumerate();
            entries.map(move |(k, x)| (edge * size + k / size, edge * size + k % size, factor * x))
        })
    }

    /// The global index of each of the [`EdgeFunctions`] of an element with this number of `faces`.
    pub fn unknowns(&self, element: usize, faces: usize) -> impl Iterator<Item = usize> {
        let (edges, per_edge) = (self.face_edges[element], self.per_edge);
        (0..faces * per_edge).map(move |k| dof_index(edges[k / per_edge], per_edge, k % per_edge))
    }
}

/// Gauss-Jordan elimination of a positive definite matrix, which needs no pivoting. A library's LU takes
/// far longer to set up than to run at the size of an edge's block.
fn invert_definite(mut matrix: Vec<f64>, size: usize) -> Vec<f64> {
    for k in 0..size {
        let pivot = std::mem::replace(&mut matrix[k * size + k], 1.0);
        matrix[k * size..][..size].iter_mut().for_each(|x| *x /= pivot);
        for row in (0..size).filter(|&row| row != k) {
            let factor = std::mem::take(&mut matrix[row * size + k]);
            (0..size).for_each(|j| matrix[row * size + j] -= factor * matrix[k * size + j]);
        }
    }
    matrix
}

fn dof_index((edge, reversed): (u32, bool), per_edge: usize, node: usize) -> usize {
    edge as usize * per_edge + if reversed { per_edge - 1 - node } else { node }
}

/// J ∇r·∇r, J ∇r·∇s, J ∇s·∇s and J of the affine map spanned by the two sides at corner 0, times the depth.
fn metric(grouped: &GroupedMesh, element: usize) -> ([f64; 3], f64) {
    let last = grouped.mesh.elements()[element].shape.faces() - 1;
    let [origin, r, s] = [0, 1, last].map(|k| grouped.mesh.corner(element, k));
    let [r, s] = [r, s].map(|end| minus(end, origin));
    let area = cross(r, s).abs();
    let depth = grouped.depth(element);
    ([dot(s, s), -dot(r, s), dot(r, r)].map(|x| depth * x / area), 0.25 * depth * area)
}

#[cfg(test)]
mod tests {
    use ndarray::aview2;

    use super::*;

    #[test]
    fn a_definite_matrix_times_its_inverse_is_the_identity() {
        let matrix = [[4.0, 1.0, -2.0], [1.0, 3.0, 0.5], [-2.0, 0.5, 5.0]];
        let inverse = invert_definite(matrix.as_flattened().into(), 3);
        let product = aview2(&matrix).dot(&Array2::from_shape_vec((3, 3), inverse).unwrap());
        assert!((product - Array2::<f64>::eye(3)).iter().all(|x| x.abs() < 1e-15));
    }
}
