//! The map from the reference shape to each element, and the sizes and quality that follow from it.

use super::Across;
use super::plane::{Extent, cross, distance, minus};
use super::{Element, Face, MAX_GEOMETRY_ORDER, Mesh};
use crate::element::Shape;
use crate::error::format_point;
use crate::linear::components::Components;

/// An element's map at one reference point.
pub(super) struct MappedPoint {
    pub position: [f64; 2],
    /// ∂(x, y)/∂r and ∂(x, y)/∂s.
    pub tangents: [[f64; 2]; 2],
}

/// Silvester's polynomials of a barycentric coordinate, each as [value, slope]. Polynomial n is 1
/// at n/order and 0 at k/order for k < n. Each Lagrange polynomial is a product of these.
fn silvester(order: usize, coordinate: f64) -> [[f64; 2]; MAX_GEOMETRY_ORDER + 1] {
    let mut table = [[1.0, 0.0]; MAX_GEOMETRY_ORDER + 1];
    for n in 0..order {
        let ([value, slope], scale) = (table[n], ((n + 1) as f64).recip());
        let factor = order as f64 * coordinate - n as f64;
        table[n + 1] = [value * factor * scale, (slope * factor + value * order as f64) * scale];
    }
    table
}

/// Calls `visit` with [value, ∂/∂r, ∂/∂s] of each Lagrange polynomial of a lattice, in node order.
pub(super) fn lagrange(shape: Shape, order: usize, at: [f64; 2], mut visit: impl FnMut([f64; 3])) {
    let [a, b] = at.map(|x| 0.5 * (x + 1.0));
    let [along_r, along_s] = [a, b].map(|x| silvester(order, x));
    if shape == Shape::Triangle {
        let along_third = silvester(order, 1.0 - a - b);
        for (i, j) in shape.lattice_indices(order) {
            let ([f, df], [g, dg], [h, dh]) = (along_r[i], along_s[j], along_third[order - i - j]);
            visit([f * g * h, 0.5 * g * (df * h - f * dh), 0.5 * f * (dg * h - g * dh)]);
        }
    } else {
        let [back_r, back_s] = [a, b].map(|x| silvester(order, 1.0 - x));
        let line = |[f, df]: [f64; 2], [g, dg]: [f64; 2]| [f * g, 0.5 * (df * g - f * dg)];
        for (i, j) in shape.lattice_indices(order) {
            let [f, df] = line(along_r[i], back_r[order - i]);
            let [g, dg] = line(along_s[j], back_s[order - j]);
            visit([f * g, df * g, f * dg]);
        }
    }
}

/// The (bi)linear map through the corners of a shape. A triangle's fourth corner is not used.
fn straight_map(shape: Shape, corners: [[f64; 2]; 4], at: [f64; 2]) -> MappedPoint {
    let [first, second, third, fourth] = corners;
    let [a, b] = at.map(|x| 0.5 * (x + 1.0));
    let along_r = minus(second, first);
    let (along_s, twist) = match shape {
        Shape::Triangle => (minus(third, first), [0.0; 2]),
        Shape::Quadrilateral => (minus(fourth, first), minus(minus(third, fourth), along_r)),
    };
    let tangent = |along: [f64; 2], other: f64| [0, 1].map(|d| 0.5 * (along[d] + other * twist[d]));
    MappedPoint {
        position: [0, 1].map(|d| first[d] + (a * along_r[d] + b * (along_s[d] + a * twist[d]))),
        tangents: [tangent(along_r, b), tangent(along_s, a)],
    }
}

impl Mesh {
    /// The physical position of an element's `reference` point.
    pub fn position(&self, element: usize, reference: [f64; 2]) -> [f64; 2] {
        self.map(element, reference).position
    }

    /// The physical position of the centroid of an element's reference shape.
    pub fn centre(&self, element: usize) -> [f64; 2] {
        self.position(element, self.elements[element].shape.centre())
    }

    /// ∂(x, y)/∂r and ∂(x, y)/∂s at the `reference` point of an element.
    pub fn tangents(&self, element: usize, reference: [f64; 2]) -> [[f64; 2]; 2] {
        self.map(element, reference).tangents
    }

    /// The derivative of a `face`'s position by `along`, which runs from −1 to 1 with the fluid on the left.
    pub fn face_tangent(&self, face: Face, along: f64) -> [f64; 2] {
        let element = face.element as usize;
        let at = |along| self.elements()[element].shape.on_face(face.number.into(), along);
        let [dr, ds] = [0, 1].map(|d| at(1.0)[d] - at(0.0)[d]);
        let [r, s] = self.tangents(element, at(along));
        [0, 1].map(|d| r[d] * dr + s[d] * ds)
    }

    /// The bounding box of all nodes.
    pub fn extent(&self) -> Extent {
        Extent::around(self.nodes.iter().copied())
    }

    /// The greatest value of a `function` of the position on these `faces`, on each of which it has at most one peak.
    pub(crate) fn greatest_on(&self, faces: &[Face], function: impl Fn([f64; 2]) -> f64) -> f64 {
        const HALVINGS: i32 = 20;
        let on_face = |&face: &Face| {
            let sample = |along: f64| (function(self.on_face(face, along)), along);
            let closer = |best @ (_, middle): (f64, f64), halvings: i32| {
                let sides = [-1.0, 1.0]
                    .map(|side| sample((middle + side * 0.5f64.powi(halvings)).clamp(-1.0, 1.0)));
                sides.into_iter().fold(best, |best, side| if side.0 > best.0 { side } else { best })
            };
            (0..HALVINGS).fold(sample(0.0), closer).0
        };
        faces.iter().map(on_face).fold(f64::NEG_INFINITY, f64::max)
    }

    /// The centroid of the elements, taken with straight sides.
    pub fn centroid(&self) -> [f64; 2] {
        let (origin, moments) = (self.corner(0, 0), self.moments());
        [0, 1].map(|d| origin[d] + moments[d] / moments[2])
    }

    /// The area of the elements, taken with straight sides.
    pub fn area(&self) -> f64 {
        0.5 * self.moments()[2]
    }

    /// Twice the first moments about the first corner, and twice the area.
    fn moments(&self) -> [f64; 3] {
        let (origin, mut moments) = (self.corner(0, 0), [0.0; 3]);
        for element in 0..self.elements.len() {
            let first = self.corner(element, 0);
            for corner in 2..self.elements[element].shape.faces() {
                let [a, b] = [corner - 1, corner].map(|k| minus(self.corner(element, k), first));
                let [x, y] = [0, 1].map(|d| first[d] - origin[d] + (a[d] + b[d]) / 3.0);
                moments
                    .iter_mut()
                    .zip([x, y, 1.0])
                    .for_each(|(sum, arm)| *sum += cross(a, b) * arm);
            }
        }
        moments
    }

    /// For each face of an element: its length over the element's thickness across it.
    pub fn aspect_ratios(&self, element: usize) -> [f64; 4] {
        let shape = self.elements[element].shape;
        let corners: [_; 4] = std::array::from_fn(|k| self.corner(element, k % shape.faces()));
        // From the diagonals. Side times height is a quadrilateral's area, and twice a triangle's.
        let area = 0.5 * cross(minus(corners[2], corners[0]), minus(corners[3], corners[1])).abs();
        let side_times_height = if shape == Shape::Triangle { 2.0 * area } else { area };
        std::array::from_fn(|k| {
            let side = minus(corners[(k + 1) % 4], corners[k]);
            if k < shape.faces() {
                (side[0] * side[0] + side[1] * side[1]) / side_times_height
            } else {
                0.0
            }
        })
    }

    /// The median over the elements of their longest side.
    pub fn median_element_size(&self) -> f64 {
        let longest_side = |element: usize| {
            let side = |k: usize| distance(self.corner(element, k), self.corner(element, k + 1));
            (0..self.elements[element].shape.faces()).map(side).fold(0.0, f64::max)
        };
        let mut sizes: Vec<f64> = (0..self.elements.len()).map(longest_side).collect();
        *sizes.select_nth_unstable_by(self.elements.len() / 2, f64::total_cmp).1
    }

    /// The elements of each part of the mesh that is cut off from the others.
    pub fn regions(&self) -> Vec<Vec<usize>> {
        let mut regions = Components::new(self.elements.len());
        for (element, cell) in self.elements.iter().enumerate() {
            for across in cell.across() {
                if let Across::Face(partner) = across {
                    regions.join([element, partner.element as usize]);
                }
            }
        }
        regions.into_sets()
    }

    /// The worst element and its quality, from 0 (flat) to 1 (best). Quality is
    /// (J_min / J_max) × (sin θ / sin θ₀), where θ is the sharpest corner and θ₀ is that of the
    /// regular shape. A rectangle of any aspect ratio has quality 1.
    pub fn worst_quality(&self) -> (usize, f64) {
        let quality = |element: usize| {
            let shape = self.elements[element].shape;
            let [least, greatest] = self.jacobian_range(element, 1.0);
            let side = |number: usize| {
                let face = Face { element: element as u32, number: (number % shape.faces()) as u8 };
                let [from, to] = self.face_ends(face);
                minus(to, from).map(|x| x / distance(from, to))
            };
            let sines = (0..shape.faces()).map(|face| cross(side(face), side(face + 1)));
            let regular_sine = if shape == Shape::Triangle { 0.75_f64.sqrt() } else { 1.0 };
            least / greatest * (sines.fold(1.0, f64::min) / regular_sine).clamp(0.0, 1.0)
        };
        let qualities = (0..self.elements.len()).map(|element| (element, quality(element)));
        qualities.min_by(|(_, a), (_, b)| a.total_cmp(b)).expect("a mesh has elements")
    }

    /// The longer side of the elements' bounding box.
    pub(crate) fn size(&self) -> f64 {
        let nodes = self.element_nodes.iter().map(|&node| self.nodes[node as usize]);
        Extent::around(nodes).longer_side()
    }

    /// A point for a message, in enough digits to find it in this mesh.
    pub fn format_point(&self, point: [f64; 2]) -> String {
        format_point(point, self.size())
    }

    /// An element's tag and position, for a message.
    pub fn describe(&self, element: usize) -> String {
        let centre = self.format_point(self.centre(element));
        format!("element {} near {centre}", self.elements[element].tag)
    }

    /// Multiplies every coordinate by a positive `factor`.
    pub fn scale(&mut self, factor: f64) {
        self.nodes.as_flattened_mut().iter_mut().for_each(|x| *x *= factor);
    }

    pub(super) fn describe_face(&self, face: Face) -> String {
        let [from, to] = self.face_ends(face).map(|end| self.format_point(end));
        format!("the edge from {from} to {to}")
    }

    pub(crate) fn face_ends(&self, face: Face) -> [[f64; 2]; 2] {
        self.face_nodes(face).map(|node| self.nodes[node as usize])
    }

    /// The physical position on a face at the reference coordinate `along`, from −1 to 1.
    pub(crate) fn on_face(&self, face: Face, along: f64) -> [f64; 2] {
        let element = face.element as usize;
        self.position(element, self.elements[element].shape.on_face(face.number.into(), along))
    }

    pub(super) fn element_extent(&self, element: usize) -> Extent {
        Extent::around(self.node_indices(element).iter().map(|&node| self.nodes[node as usize]))
    }

    fn map(&self, element: usize, reference: [f64; 2]) -> MappedPoint {
        self.map_from([0.0; 2], element, reference)
    }

    /// The map with its position measured from `origin`. If that is near, the position is exact
    /// to the rounding of the element's size, however small the element is.
    pub(super) fn map_from(
        &self,
        origin: [f64; 2],
        element: usize,
        reference: [f64; 2],
    ) -> MappedPoint {
        let Element { shape, geometry_order, curved, .. } = self.elements[element];
        if !curved {
            let corners = [0, 1, 2, 3].map(|k| minus(self.corner(element, k), origin));
            return straight_map(shape, corners, reference);
        }
        let numbers = self.node_indices(element);
        // Measured from the first node, so that a mesh far from the origin loses no digits.
        let first = self.nodes[numbers[0] as usize];
        let (mut sums, mut next) = ([[0.0; 2]; 3], 0);
        lagrange(shape, geometry_order.into(), reference, |weights| {
            let [x, y] = minus(self.nodes[numbers[next] as usize], first);
            for (sum, weight) in sums.iter_mut().zip(weights) {
                *sum = [sum[0] + weight * x, sum[1] + weight * y];
            }
            next += 1;
        });
        let [offset, d_dr, d_ds] = sums;
        let position = [0, 1].map(|d| (first[d] - origin[d]) + offset[d]);
        MappedPoint { position, tangents: [d_dr, d_ds] }
    }

    /// The least and greatest Jacobian on an element that is scaled about its centre by `scale`.
    pub(super) fn jacobian_range(&self, element: usize, scale: f64) -> [f64; 2] {
        let Element { shape, geometry_order, curved, .. } = self.elements[element];
        // A straight element's Jacobian is linear, so its corners bound it.
        // A curved element is sampled three times as finely as its nodes.
        let steps = if curved { 3 * usize::from(geometry_order) } else { 1 };
        let (samples, centre) = (shape.lattice_indices(steps), shape.centre());
        samples.fold([f64::INFINITY, f64::NEG_INFINITY], |[least, greatest], (i, j)| {
            let unscaled = [i, j].map(|k| 2.0 * k as f64 / steps as f64 - 1.0);
            let at = [0, 1].map(|d| centre[d] + scale * (unscaled[d] - centre[d]));
            let [d_dr, d_ds] = self.tangents(element, at);
            [least.min(cross(d_dr, d_ds)), greatest.max(cross(d_dr, d_ds))]
        })
    }
}
