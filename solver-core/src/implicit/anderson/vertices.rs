//! Continuous linear elements on the mesh's vertices.

use ndarray::{Array2, Axis};
use sprs::TriMatI;

use crate::discretisation::GroupedMesh;
use crate::element::{Basis, PerShape, Rule, Shape};
use crate::linear::{SparseMatrix, compressed, diagonal_matrix};
use crate::mesh::{Across, Face};

/// The linear (on a quadrilateral, bilinear) shape functions, in the order of the corners.
pub(super) fn corner_functions(shape: Shape) -> Basis {
    Basis::through(shape, 1, shape.corners().to_vec()).expect("corners are unisolvent")
}

pub(super) struct VertexSpace {
    /// The vertex at each corner of each element.
    pub corner_vertices: Vec<[u32; 4]>,
    /// The diagonal of the lumped mass matrix.
    pub masses: Vec<f64>,
    stiffness: SparseMatrix,
}

impl VertexSpace {
    pub fn new(grouped: &GroupedMesh) -> Self {
        let (corner_vertices, count) = number_vertices(grouped);
        let rules = PerShape::from_fn(|shape| {
            let rule = Rule::of_degree(2).on(shape).expect("each shape has a rule of degree 2");
            (corner_functions(shape).derivatives(&rule.points), rule.weights)
        });
        let (mut matrix, mut masses) = (TriMatI::new((count, count)), vec![0.0; count]);
        for (element, cell) in grouped.mesh.elements().iter().enumerate() {
            let corners = cell.shape.faces();
            let vertex = |k: usize| corner_vertices[element][k] as usize;
            let positions =
                Array2::from_shape_fn((corners, 2), |(k, d)| grouped.mesh.corner(element, k)[d]);
            let ((local, area), depth) =
                (stiffness(&positions, &rules[cell.shape]), grouped.depth(element));
            local
                .indexed_iter()
                .for_each(|((a, b), &x)| matrix.add_triplet(vertex(a), vertex(b), depth * x));
            (0..corners).for_each(|k| masses[vertex(k)] += depth * area / corners as f64);
        }
        Self { corner_vertices, masses, stiffness: compressed(&matrix) }
    }

    /// The matrix of −∇² + `shift`, with a lumped Robin term or a Dirichlet penalty: each boundary
    /// face adds its `boundary_weight` to the diagonal at both of its vertices.
    pub fn helmholtz(
        &self,
        grouped: &GroupedMesh,
        shift: f64,
        boundary_weight: impl Fn(u32, Face) -> f64,
    ) -> SparseMatrix {
        let mut diagonal: Vec<f64> = self.masses.iter().map(|mass| mass * shift).collect();
        for (element, cell) in grouped.mesh.elements().iter().enumerate() {
            for (number, across) in cell.across().iter().enumerate() {
                let &Across::Boundary(index) = across else { continue };
                let weight =
                    boundary_weight(index, Face { element: element as u32, number: number as u8 });
                for end in [number, (number + 1) % cell.shape.faces()] {
                    diagonal[self.corner_vertices[element][end] as usize] += weight;
                }
            }
        }
        &self.stiffness + &diagonal_matrix(diagonal)
    }
}

/// ∫ ∇φ_a·∇φ_b over the straight element with these corners, and its area.
fn stiffness(
    corners: &Array2<f64>,
    (derivatives, weights): &([Array2<f64>; 2], Vec<f64>),
) -> (Array2<f64>, f64) {
    let (mut sum, mut area) = (Array2::zeros((corners.nrows(), corners.nrows())), 0.0);
    for (point, weight) in weights.iter().enumerate() {
        let [d_dr, d_ds] = derivatives.each_ref().map(|matrix| matrix.index_axis(Axis(0), point));
        let [[x_r, y_r], [x_s, y_s]] =
            [d_dr, d_ds].map(|row| [0, 1].map(|d| row.dot(&corners.column(d))));
        let gradient = |a: usize| [y_s * d_dr[a] - y_r * d_ds[a], x_r * d_ds[a] - x_s * d_dr[a]];
        let jacobian = (x_r * y_s - x_s * y_r).abs();
        let scale = weight / jacobian;
        area += weight * jacobian;
        for ((a, b), sum) in sum.indexed_iter_mut() {
            *sum += scale * (gradient(a)[0] * gradient(b)[0] + gradient(a)[1] * gradient(b)[1]);
        }
    }
    (sum, area)
}

/// The vertex at each corner of each element, and the number of vertices. Corners are matched
/// across faces, so periodic images share one vertex.
fn number_vertices(grouped: &GroupedMesh) -> (Vec<[u32; 4]>, usize) {
    let domain = &grouped.domain;
    let corners = |element: usize| domain.faces[usize::from(domain.kind_of[element])];
    let (mut vertices, mut count) = (vec![[u32::MAX; 4]; domain.kind_of.len()], 0);
    for element in domain.kinds.iter().flatten().map(|&element| element as usize) {
        for corner in 0..corners(element) {
            let mut pending = vec![(element, corner)];
            let known = vertices[element][corner] != u32::MAX;
            while let Some((element, corner)) = pending.pop() {
                if vertices[element][corner] != u32::MAX {
                    continue;
                }
                vertices[element][corner] = count;
                // Face k runs from corner k to k + 1, and a neighbour traverses it in reverse.
                let previous_face = (corner + corners(element) - 1) % corners(element);
                for (face, offset) in [(corner, 1), (previous_face, 0)] {
                    pending.extend(domain.partners[element][face].map(|partner| {
                        let other = partner.element as usize;
                        (other, (usize::from(partner.number) + offset) % corners(other))
                    }));
                }
            }
            count += u32::from(!known);
        }
    }
    (vertices, count as usize)
}
