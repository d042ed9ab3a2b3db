//! The pressure correction: a Poisson problem in continuous linear elements on the vertices,
//! with a Jacobi sweep on the functions of the edges.

use ndarray::{Array2, Axis, concatenate};
use sprs::TriMatI;

use super::edges::{EdgeFunctions, Edges};
use super::multigrid;
use crate::backend::{Chain, Field, OperatorId};
use crate::discretisation::{Cells, corner, per_shape_operator};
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

/// An element's functions: those of its corners, then those of its edges.
pub(super) fn functions(shape: Shape, order: usize) -> usize {
    shape.faces() * order.max(1)
}

/// The operators between the solution points and those functions.
pub(super) fn transfers(system: &mut System) -> Result<[PerShape<OperatorId>; 2], BackendError> {
    let (level, backend) = (&system.level, &mut *system.backend);
    let sampled = PerShape::from_fn(|shape| {
        let (points, linear) = (level.references[shape].basis.points(), corner_functions(shape));
        let ([by_r, by_s], edges) =
            (linear.derivatives(points), EdgeFunctions::new(shape, level.order).at(points));
        let corners = [linear.interpolation(points), by_r, by_s];
        [0, 1, 2].map(|part| concatenate![Axis(1), corners[part], edges[part]])
    });
    let to_coarse = PerShape::try_from_fn(|shape| {
        let weights = level.references[shape].basis.weights();
        backend.operator(&sampled[shape].each_ref().map(|part| &part.t() * &weights))
    })?;
    Ok([to_coarse, per_shape_operator(backend, |shape| sampled[shape][0].clone())?])
}

/// Whether no boundary sets the level of the pressure.
pub(super) fn is_closed(cells: &Cells) -> bool {
    !cells.kinds.iter().flat_map(|kind| &kind.conditions).any(|own| own.sets_pressure())
}

/// The solve from the functions' right sides to their corrections, for stages with γΔt = `span`.
pub(super) fn chain(system: &System, span: f64, [input, output]: [Field<1>; 2]) -> Chain {
    let (cells, mesh) = (&system.cells, &system.cells.mesh);
    let (vertices, count) = number_vertices(cells);
    let rules = PerShape::from_fn(|shape| {
        let rule = Rule::of_degree(2).on(shape).expect("each shape has a rule of degree 2");
        (corner_functions(shape).derivatives(&rule.points), rule.weights)
    });

    let leak = |boundary: usize, face: Face| match cells.boundaries[boundary].condition {
        // A far field lets the flow through in proportion to the pressure.
        Condition::FarField { compressibility, .. } => {
            let (element, number) = (face.element as usize, usize::from(face.number));
            let next = (number + 1) % mesh.elements()[element].shape.faces();
            let [from, to] = [number, next].map(|own| corner(mesh, element, own));
            let zeta = compressibility.unwrap_or(system.level.far_field_compressibility);
            0.5 * (to[0] - from[0]).hypot(to[1] - from[1]) / (span * zeta.sqrt())
        }
        condition if condition.sets_pressure() => PINNED,
        _ => 0.0,
    };

    let mut matrix = TriMatI::<f64, u32>::new((count, count));
    for (element, own) in mesh.elements().iter().enumerate() {
        let (corners, vertex) =
            (own.shape.faces(), |corner: usize| vertices[element][corner] as usize);
        let positions =
            Array2::from_shape_fn((corners, 2), |(own, d)| corner(mesh, element, own)[d]);
        for ((a, b), &value) in stiffness(&positions, &rules[own.shape]).indexed_iter() {
            matrix.add_triplet(vertex(a), vertex(b), value);
        }
        for (face, across) in own.across().iter().enumerate() {
            let &Across::Boundary(index) = across else { continue };
            let weight = leak(index as usize, Face { element: element as u32, number: face as u8 });
            for end in [vertex(face), vertex((face + 1) % corners)] {
                matrix.add_triplet(end, end, weight);
            }
        }
    }

    // The edges' unknowns come before the vertices', both in the input and in the last product.
    let edges = Edges::new(cells, system.level.order, leak);
    let on_edges = edges.inverse.rows();
    let products = multigrid::v_cycle(matrix.to_csr(), is_closed(cells), &edges.inverse);
    let solution = products.iter().map(|product| product.rows() as u32).sum::<u32>();
    let size = |shape| functions(shape, system.level.order);
    let (stride, mut entries) =
        (cells.kinds.iter().map(|kind| size(kind.shape)).fold(0, usize::max), Vec::new());
    for (element, own) in mesh.elements().iter().enumerate() {
        let corners =
            vertices[element][..own.shape.faces()].iter().map(|own| own + on_edges as u32);
        let unknowns = corners.chain(edges.unknowns(element, own.shape.faces()));
        entries.extend(unknowns.map(|unknown| [unknown, solution + unknown]));
        entries.resize((element + 1) * stride, [0; 2]);
    }
    Chain { input, output, entries, stride, inputs: on_edges + count, products }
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
