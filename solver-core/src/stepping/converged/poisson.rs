//! The pressure correction: a Poisson problem in continuous linear elements on the vertices.

use ndarray::{Array2, Axis};
use sprs::TriMatI;

use super::multigrid;
use crate::backend::{Chain, Field, OperatorId};
use crate::discretisation::{Cells, per_shape_operator};
use crate::element::{Basis, PerShape, Rule, Shape};
use crate::error::BackendError;
use crate::mesh::{Across, Face};
use crate::problem::Condition;
use crate::stepping::System;

/// The weight that pins the correction to zero where the pressure is given.
const PINNED: f64 = 1e4;

/// The linear functions of the corners, in the corners' order.
fn corner_functions(shape: Shape) -> Basis {
    Basis::through(shape, 1, shape.corners().to_vec()).expect("corners are unisolvent")
}

/// The operators between the solution points and the corners.
pub(super) fn transfers(system: &mut System) -> Result<[PerShape<OperatorId>; 2], BackendError> {
    let (references, backend) = (&system.level.references, &mut *system.backend);
    let values = |shape| corner_functions(shape).interpolation(references[shape].basis.points());
    let to_corners = PerShape::try_from_fn(|shape| {
        let basis = &references[shape].basis;
        let [by_r, by_s] = corner_functions(shape).derivatives(basis.points());
        backend.operator(&[values(shape), by_r, by_s].map(|part| &part.t() * &basis.weights()))
    })?;
    Ok([to_corners, per_shape_operator(backend, values)?])
}

/// Whether no boundary sets the level of the pressure.
pub(super) fn is_closed(cells: &Cells) -> bool {
    !cells.kinds.iter().flat_map(|kind| &kind.conditions).any(|own| own.sets_pressure())
}

/// The solve from the corners' right sides to their corrections, for stages with γΔt = `span`.
pub(super) fn chain(system: &System, span: f64, [input, output]: [Field<1>; 2]) -> Chain {
    let (cells, mesh) = (&system.cells, &system.cells.mesh);
    let (vertices, count) = number_vertices(cells);
    let rules = PerShape::from_fn(|shape| {
        let rule = Rule::of_degree(2).on(shape).expect("each shape has a rule of degree 2");
        (corner_functions(shape).derivatives(&rule.points), rule.weights)
    });

    let mut matrix = TriMatI::<f64, u32>::new((count, count));
    for (element, own) in mesh.elements().iter().enumerate() {
        let (corners, vertex) =
            (own.shape.faces(), |corner: usize| vertices[element][corner] as usize);
        let start = |number: usize| {
            let face = Face { element: element as u32, number: (number % corners) as u8 };
            mesh.nodes()[mesh.face_nodes(face)[0] as usize]
        };
        let positions = Array2::from_shape_fn((corners, 2), |(corner, d)| start(corner)[d]);
        for ((a, b), &value) in stiffness(&positions, &rules[own.shape]).indexed_iter() {
            matrix.add_triplet(vertex(a), vertex(b), value);
        }
        for (face, across) in own.across().iter().enumerate() {
            let &Across::Boundary(index) = across else { continue };
            let (from, to) = (start(face), start(face + 1));
            let weight = match cells.boundaries[index as usize].condition {
                // A far field lets the flow through in proportion to the pressure.
                Condition::FarField { compressibility, .. } => {
                    let zeta = compressibility.unwrap_or(system.level.far_field_compressibility);
                    0.5 * (to[0] - from[0]).hypot(to[1] - from[1]) / (span * zeta.sqrt())
                }
                condition if condition.sets_pressure() => PINNED,
                _ => continue,
            };
            for end in [vertex(face), vertex((face + 1) % corners)] {
                matrix.add_triplet(end, end, weight);
            }
        }
    }

    let products = multigrid::v_cycle(matrix.to_csr(), is_closed(cells));
    let solution = products.iter().map(|product| product.rows() as u32).sum::<u32>();
    let entries =
        vertices.iter().map(|own| own.map(|vertex| [vertex, solution + vertex])).collect();
    Chain { input, output, entries, inputs: count, products }
}

/// ∫ ∇φ_a·∇φ_b over the straight element with these corners.
fn stiffness(
    corners: &Array2<f64>,
    (derivatives, weights): &([Array2<f64>; 2], Vec<f64>),
) -> Array2<f64> {
    let mut sum = Array2::zeros((corners.nrows(), corners.nrows()));
    for (point, weight) in weights.iter().enumerate() {
        let [by_r, by_s] = derivatives.each_ref().map(|own| own.index_axis(Axis(0), point));
        let [[x_r, y_r], [x_s, y_s]] =
            [by_r, by_s].map(|own| [0, 1].map(|d| own.dot(&corners.column(d))));
        let gradient = |a: usize| [y_s * by_r[a] - y_r * by_s[a], x_r * by_s[a] - x_s * by_r[a]];
        let scale = weight / (x_r * y_s - x_s * y_r).abs();
        for ((a, b), sum) in sum.indexed_iter_mut() {
            *sum += scale * (gradient(a)[0] * gradient(b)[0] + gradient(a)[1] * gradient(b)[1]);
        }
    }
    sum
}

/// The vertex at each corner of each element, and their number. Corners are joined through the
/// faces, so periodic ones are too.
fn number_vertices(cells: &Cells) -> (Vec<[u32; 4]>, usize) {
    let domain = &cells.domain;
    let corners = |element: usize| domain.faces[usize::from(domain.kind_of[element])];
    let (mut vertices, mut count) = (vec![[u32::MAX; 4]; domain.kind_of.len()], 0);
    for element in domain.kinds.iter().flatten().map(|&element| element as usize) {
        for corner in 0..corners(element) {
            let (mut open, known) =
                (vec![(element, corner)], vertices[element][corner] != u32::MAX);
            while let Some((element, corner)) = open.pop() {
                if vertices[element][corner] != u32::MAX {
                    continue;
                }
                vertices[element][corner] = count;
                // The face that starts here meets one that ends here, and the other way round.
                let ending = (corner + corners(element) - 1) % corners(element);
                for (face, shift) in [(corner, 1), (ending, 0)] {
                    open.extend(domain.partners[element][face].map(|partner| {
                        let other = partner.element as usize;
                        (other, (usize::from(partner.number) + shift) % corners(other))
                    }));
                }
            }
            count += u32::from(!known);
        }
    }
    vertices
        .iter_mut()
        .flatten()
        .filter(|vertex| **vertex == u32::MAX)
        .for_each(|unused| *unused = 0);
    (vertices, count as usize)
}
