//! Each cell on its own: straight or curved, anticlockwise, and not folded.

use super::Mesh;
use super::geometry::{dot, lagrange};
use crate::element::{PerShape, Shape};
use crate::error::{InputError, Warning};

/// How far towards its rim an element must be sound: about as far as its solution points lie.
const SOUND_REACH: f64 = 0.9;

/// A Jacobian below this, relative to the square of its element's extent, is rounding error.
const FLAT: f64 = 1e-13;

const UNTANGLE: &str = "refine the mesh there, or set Mesh.HighOrderOptimize = 2 in Gmsh if the \
                        element is curved";

/// Marks the curved elements, and moves the nodes of the others onto their (bi)linear maps.
///
/// As in PyFR, the triangles go first, and all of a shape are judged before any node moves.
pub(super) fn straighten(mesh: &mut Mesh, tolerance: f64) {
    for shape in [Shape::Triangle, Shape::Quadrilateral] {
        let elements = mesh.elements_of(shape);
        let first = mesh.elements[elements.clone()].first();
        let order = first.map_or(1, |element| usize::from(element.geometry_order));
        if order == 1 {
            continue;
        }
        let weights = corner_weights(shape, order);
        let straight = |mesh: &Mesh, element: usize, node: usize| {
            let numbers = mesh.node_numbers(element);
            weights[node].iter().fold([0.0; 2], |sum, &(corner, weight)| {
                [0, 1].map(|d| sum[d] + weight * mesh.nodes[numbers[corner] as usize][d])
            })
        };
        for element in elements.clone() {
            let size = mesh.element_extent(element).size();
            let curved = mesh.node_numbers(element).iter().enumerate().any(|(node, &number)| {
                let (is, would_be) = (mesh.nodes[number as usize], straight(mesh, element, node));
                (0..2).any(|d| (is[d] - would_be[d]).abs() >= tolerance * size[d])
            });
            mesh.elements[element].curved = curved;
        }
        for element in elements {
            if !mesh.elements[element].curved {
                for node in 0..weights.len() {
                    let number = mesh.node_numbers(element)[node];
                    mesh.nodes[number as usize] = straight(mesh, element, node);
                }
            }
        }
    }
}

/// For each node of a lattice: the corners' places in it, and their weights in the linear map.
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

/// Mirrors the clockwise elements, and refuses those that are flat or folded.
pub(super) fn turn_anticlockwise(mesh: &mut Mesh) -> Result<Option<Warning>, InputError> {
    let mirrors = PerShape::from_fn(|shape| {
        let first = mesh.elements[mesh.elements_of(shape)].first();
        first.map_or(Vec::new(), |element| mirror_swaps(shape, element.geometry_order.into()))
    });
    let mut folded_rims = Vec::new();
    for element in 0..mesh.elements.len() {
        let size = mesh.element_extent(element).size();
        let flat = FLAT * dot(size, size);
        let sign = |[least, greatest]: [f64; 2]| {
            let sound = least <= greatest && (least > flat || greatest < -flat);
            sound.then_some(least > 0.0)
        };
        let whole = mesh.jacobian_range(element, 1.0);
        let anticlockwise = sign(whole).or_else(|| sign(mesh.jacobian_range(element, SOUND_REACH)));
        let Some(anticlockwise) = anticlockwise else {
            let fault = if whole[0] < -flat && whole[1] > flat {
                "is inverted in part: its Jacobian changes sign"
            } else {
                "has no area"
            };
            return Err(mesh
                .origin
                .refuse(format!("{} {fault}", mesh.describe(element)), UNTANGLE));
        };
        if whole[0] < -flat && whole[1] > flat {
            folded_rims.push(element);
        }
        if !anticlockwise {
            let own = &mesh.elements[element];
            for &(one, other) in &mirrors[own.shape] {
                mesh.element_nodes.swap(own.first_node + one, own.first_node + other);
            }
        }
    }
    Ok(folded_rims.first().map(|&element| {
        let (count, first) = (folded_rims.len(), mesh.describe(element));
        let cause = format!("elements inverted at their very rim: {count}, such as {first}");
        mesh.origin.warn(cause, UNTANGLE)
    }))
}

/// The pairs of lattice nodes that change places when r and s do.
fn mirror_swaps(shape: Shape, order: usize) -> Vec<(usize, usize)> {
    let lattice = shape.lattice(order);
    let image = |[r, s]: [f64; 2]| lattice.iter().position(|&other| other == [s, r]);
    let pairs = lattice.iter().enumerate().filter_map(|(node, &at)| Some((node, image(at)?)));
    pairs.filter(|(node, image)| node < image).collect()
}
