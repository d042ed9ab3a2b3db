//! Checks and repairs of single elements: straight or curved, anticlockwise, and not inverted.

use rayon::prelude::*;

use super::geometry::lagrange;
use super::plane::{dot, minus};
use super::{Element, Mesh};
use crate::element::{PerShape, Shape};
use crate::error::{InputError, Warning};

/// The Jacobian must keep its sign in the element scaled by this factor about its centre. That
/// region roughly covers the solution points.
const INTERIOR_SCALE: f64 = 0.9;

/// A Jacobian below this, relative to the square of its element's extent, is rounding error.
const FLAT_TOLERANCE: f64 = 1e-13;

const INVERSION_REMEDY: &str = "refine the mesh there, or set Mesh.HighOrderOptimize = 2 in Gmsh \
                                if the element is curved";

/// Marks the curved elements, and moves the nodes of the others onto their (bi)linear maps.
///
/// As in PyFR, triangles go first, and a shape's elements are all classified before any node moves.
pub(super) fn straighten(mesh: &mut Mesh, tolerance: f64) {
    for shape in [Shape::Triangle, Shape::Quadrilateral] {
        let (elements, order) = (mesh.elements_of(shape), mesh.geometry_order_of(shape));
        if order == 1 {
            continue;
        }
        let weights = corner_weights(shape, order);
        let on_linear_map = |mesh: &Mesh, element: usize, node: usize| {
            let numbers = mesh.node_indices(element);
            weights[node].iter().fold([0.0; 2], |sum, &(corner, weight)| {
                [0, 1].map(|d| sum[d] + weight * mesh.nodes[numbers[corner] as usize][d])
            })
        };
        for element in elements.clone() {
            let size = mesh.element_extent(element).size();
            let curved = mesh.node_indices(element).iter().enumerate().any(|(node, &number)| {
                let offset = minus(mesh.nodes[number as usize], on_linear_map(mesh, element, node));
                (0..2).any(|d| offset[d].abs() >= tolerance * size[d])
            });
            mesh.elements[element].curved = curved;
        }
        for element in elements {
            if mesh.elements[element].curved {
                continue;
            }
            for node in 0..weights.len() {
                let number = mesh.node_indices(element)[node];
                mesh.nodes[number as usize] = on_linear_map(mesh, element, node);
            }
        }
    }
}

/// For each lattice node, the (lattice index, weight) of each corner in the (bi)linear map.
fn corner_weights(shape: Shape, order: usize) -> Vec<Vec<(usize, f64)>> {
    let corners: &[usize] = if shape == Shape::Triangle { &[0, 1, 2] } else { &[0, 1, 3, 2] };
    let at_node = |at| {
        let mut weights = Vec::new();
        lagrange(shape, 1, at, |[weight, ..]| {
            weights.push((shape.lattice_corner(order, corners[weights.len()]), weight));
        });
        weights
    };
    shape.lattice(order).into_iter().map(at_node).collect()
}

/// Mirrors the clockwise elements, and rejects those that are flat or inverted.
pub(super) fn orient_anticlockwise(mesh: &mut Mesh) -> Result<Option<Warning>, InputError> {
    let mirrors = PerShape::from_fn(|shape| mirror_swaps(shape, mesh.geometry_order_of(shape)));
    let mut inverted_at_edge = Vec::new();
    let ranges = (0..mesh.elements.len()).into_par_iter().map(|e| mesh.jacobian_range(e, 1.0));
    for (element, [least, greatest]) in ranges.collect::<Vec<_>>().into_iter().enumerate() {
        let size = mesh.element_extent(element).size();
        let threshold = FLAT_TOLERANCE * dot(size, size);
        // Whether the Jacobian is positive; `None` if it changes sign or nearly vanishes.
        let is_positive = |[least, greatest]: [f64; 2]| {
            (least <= greatest && (least > threshold || greatest < -threshold))
                .then_some(least > 0.0)
        };
        let changes_sign = least < -threshold && greatest > threshold;
        let interior = || is_positive(mesh.jacobian_range(element, INTERIOR_SCALE));
        let Some(anticlockwise) = is_positive([least, greatest]).or_else(interior) else {
            let fault = match changes_sign {
                true => "is inverted in part: its Jacobian changes sign",
                false => "has no area",
            };
            let cause = format!("{} {fault}", mesh.describe(element));
            return Err(mesh.origin.refuse(cause, INVERSION_REMEDY));
        };
        if changes_sign {
            inverted_at_edge.push(element);
        }
        if !anticlockwise {
            let Element { shape, first_node, .. } = mesh.elements[element];
            for &(one, other) in &mirrors[shape] {
                mesh.element_nodes.swap(first_node + one, first_node + other);
            }
        }
    }
    Ok(inverted_at_edge.first().map(|&element| {
        let (count, first) = (inverted_at_edge.len(), mesh.describe(element));
        let cause = format!("elements inverted only at their edge: {count}, such as {first}");
        mesh.origin.warn(cause, INVERSION_REMEDY)
    }))
}

/// The pairs of lattice nodes that swap when r and s are swapped.
fn mirror_swaps(shape: Shape, order: usize) -> Vec<(usize, usize)> {
    let lattice = shape.lattice(order);
    let image = |[r, s]: [f64; 2]| lattice.iter().position(|&other| other == [s, r]);
    let pairs = lattice.iter().enumerate().filter_map(|(node, &at)| Some((node, image(at)?)));
    pairs.filter(|(node, image)| node < image).collect()
}
