//! Positions, sizes and quality, from each element's full map.

use std::fmt;

use super::{Element, Face, MAX_GEOMETRY_ORDER, Mesh};
use crate::element::Shape;

/// A box with sides along the axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    /// The least x and y.
    pub min: [f64; 2],
    /// The greatest x and y.
    pub max: [f64; 2],
}

impl Extent {
    /// The smallest box that holds `points`.
    pub fn around(points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        let empty = Self { min: [f64::INFINITY; 2], max: [f64::NEG_INFINITY; 2] };
        points.into_iter().fold(empty, |Self { min, max }, point| Self {
            min: [0, 1].map(|d| min[d].min(point[d])),
            max: [0, 1].map(|d| max[d].max(point[d])),
        })
    }

    /// Its width and height.
    pub fn size(&self) -> [f64; 2] {
        minus(self.max, self.min)
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y] = [0, 1].map(|d| match [self.min[d], self.max[d]].map(rounded) {
            [from, to] if from == to => from.to_string(),
            [from, to] => format!("{from} to {to}"),
        });
        write!(f, "x = {x}, y = {y}")
    }
}

/// A coordinate with the digits that a message needs.
fn rounded(x: f64) -> f64 {
    if x.abs() < 1e-13 { 0.0 } else { format!("{x:.5e}").parse().unwrap_or(x) }
}

/// A position as a message gives it.
pub(super) fn place([x, y]: [f64; 2]) -> String {
    format!("({}, {})", rounded(x), rounded(y))
}

pub(super) fn minus(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [a[0] - b[0], a[1] - b[1]]
}

pub(super) fn dot(a: [f64; 2], b: [f64; 2]) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

pub(super) fn cross(a: [f64; 2], b: [f64; 2]) -> f64 {
    a[0] * b[1] - a[1] * b[0]
}

pub(super) fn distance(a: [f64; 2], b: [f64; 2]) -> f64 {
    dot(minus(a, b), minus(a, b)).sqrt()
}

/// An element's map at one reference point.
pub(super) struct Mapped {
    pub position: [f64; 2],
    /// The derivatives of the position by r and by s.
    pub tangents: [[f64; 2]; 2],
}

/// Silvester's polynomials of a barycentric coordinate, with their slopes. The one at `n` is 1 at
/// n/order and 0 at the lattice lines below; each Lagrange polynomial is a product of them.
fn silvester(order: usize, coordinate: f64) -> [[f64; 2]; MAX_GEOMETRY_ORDER + 1] {
    let mut table = [[1.0, 0.0]; MAX_GEOMETRY_ORDER + 1];
    for n in 0..order {
        let ([value, slope], scale) = (table[n], ((n + 1) as f64).recip());
        let factor = order as f64 * coordinate - n as f64;
        table[n + 1] = [value * factor * scale, (slope * factor + value * order as f64) * scale];
    }
    table
}

/// Visits the Lagrange polynomials of a lattice in its order: value, and slopes by r and s.
pub(super) fn lagrange(shape: Shape, order: usize, at: [f64; 2], mut visit: impl FnMut([f64; 3])) {
    let [a, b] = at.map(|x| 0.5 * (x + 1.0));
    let [along_r, along_s] = [a, b].map(|x| silvester(order, x));
    if shape == Shape::Triangle {
        let rest = silvester(order, 1.0 - a - b);
        for (i, j) in (0..=order).flat_map(|j| (0..=order - j).map(move |i| (i, j))) {
            let ([f, df], [g, dg], [h, dh]) = (along_r[i], along_s[j], rest[order - i - j]);
            visit([f * g * h, 0.5 * g * (df * h - f * dh), 0.5 * f * (dg * h - g * dh)]);
        }
    } else {
        let [back_r, back_s] = [a, b].map(|x| silvester(order, 1.0 - x));
        let line = |[f, df]: [f64; 2], [g, dg]: [f64; 2]| [f * g, 0.5 * (df * g - f * dg)];
        for (i, j) in (0..=order).flat_map(|j| (0..=order).map(move |i| (i, j))) {
            let [f, df] = line(along_r[i], back_r[order - i]);
            let [g, dg] = line(along_s[j], back_s[order - j]);
            visit([f * g, df * g, f * dg]);
        }
    }
}

/// The (bi)linear map through the corners of a shape. A triangle's fourth corner is not used.
fn straight_map(
    shape: Shape,
    [first, second, third, fourth]: [[f64; 2]; 4],
    at: [f64; 2],
) -> Mapped {
    let [a, b] = at.map(|x| 0.5 * (x + 1.0));
    let along_r = minus(second, first);
    let (along_s, twist) = match shape {
        Shape::Triangle => (minus(third, first), [0.0; 2]),
        Shape::Quadrilateral => (minus(fourth, first), minus(minus(third, fourth), along_r)),
    };
    let tangent = |along: [f64; 2], other: f64| [0, 1].map(|d| 0.5 * (along[d] + other * twist[d]));
    Mapped {
        position: [0, 1].map(|d| first[d] + (a * along_r[d] + b * (along_s[d] + a * twist[d]))),
        tangents: [tangent(along_r, b), tangent(along_s, a)],
    }
}

impl Mesh {
    /// Where the `reference` point of an element lies.
    pub fn position(&self, element: usize, reference: [f64; 2]) -> [f64; 2] {
        self.map(element, reference).position
    }

    /// Where the centroid of an element's reference shape lies.
    pub fn centre(&self, element: usize) -> [f64; 2] {
        self.position(element, self.elements[element].shape.centre())
    }

    /// The derivatives of the position by r and by s at the `reference` point of an element.
    pub fn tangents(&self, element: usize, reference: [f64; 2]) -> [[f64; 2]; 2] {
        self.map(element, reference).tangents
    }

    /// The box round all nodes.
    pub fn extent(&self) -> Extent {
        Extent::around(self.nodes.iter().copied())
    }

    /// The element of the least quality, and that quality: its least Jacobian over its greatest,
    /// times the sine of its sharpest corner over that of the regular shape. Stretching a
    /// rectangle costs nothing; 1 is best, and 0 is flat.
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
            let regular = if shape == Shape::Triangle { 0.75_f64.sqrt() } else { 1.0 };
            least / greatest * (sines.fold(1.0, f64::min) / regular).clamp(0.0, 1.0)
        };
        let qualities = (0..self.elements.len()).map(|element| (element, quality(element)));
        qualities.min_by(|a, b| a.1.total_cmp(&b.1)).expect("a mesh has elements")
    }

    /// An element's tag and position, for a message.
    pub fn describe(&self, element: usize) -> String {
        format!("element {} near {}", self.elements[element].tag, place(self.centre(element)))
    }

    /// Multiplies every coordinate by a positive `factor`.
    pub fn scale(&mut self, factor: f64) {
        self.nodes.as_flattened_mut().iter_mut().for_each(|x| *x *= factor);
    }

    pub(super) fn describe_face(&self, face: Face) -> String {
        let [from, to] = self.face_ends(face).map(place);
        format!("the edge from {from} to {to}")
    }

    pub(super) fn face_ends(&self, face: Face) -> [[f64; 2]; 2] {
        self.face_nodes(face).map(|node| self.nodes[node as usize])
    }

    /// The point of a face at `along`, from −1 to 1.
    pub(super) fn on_face(&self, face: Face, along: f64) -> [f64; 2] {
        let element = face.element as usize;
        self.position(element, self.elements[element].shape.on_face(face.number.into(), along))
    }

    pub(super) fn element_extent(&self, element: usize) -> Extent {
        Extent::around(self.node_numbers(element).iter().map(|&node| self.nodes[node as usize]))
    }

    pub(super) fn map(&self, element: usize, reference: [f64; 2]) -> Mapped {
        let Element { shape, geometry_order, curved, .. } = self.elements[element];
        let numbers = self.node_numbers(element);
        if !curved {
            let corner =
                |k| numbers[shape.lattice_corner(geometry_order.into(), k % shape.faces())];
            return straight_map(
                shape,
                [0, 1, 2, 3].map(|k| self.nodes[corner(k) as usize]),
                reference,
            );
        }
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
        Mapped { position: [0, 1].map(|d| first[d] + sums[0][d]), tangents: [sums[1], sums[2]] }
    }

    /// The least and greatest Jacobian on an element shrunk towards its centre by `reach`.
    pub(super) fn jacobian_range(&self, element: usize, reach: f64) -> [f64; 2] {
        let Element { shape, geometry_order, curved, .. } = self.elements[element];
        // A straight element's Jacobian is linear, so its corners bound it.
        let steps = if curved { 3 * usize::from(geometry_order) } else { 1 };
        let last = |row| if shape == Shape::Triangle { steps - row } else { steps };
        let samples = (0..=steps).flat_map(|j| (0..=last(j)).map(move |i| [i, j]));
        samples.fold([f64::INFINITY, f64::NEG_INFINITY], |[least, greatest], index| {
            let centre = shape.centre();
            let full = index.map(|i| 2.0 * i as f64 / steps as f64 - 1.0);
            let at = [0, 1].map(|d| centre[d] + reach * (full[d] - centre[d]));
            let [by_r, by_s] = self.tangents(element, at);
            [least.min(cross(by_r, by_s)), greatest.max(cross(by_r, by_s))]
        })
    }
}
