//! Gmsh's element types, and the order of their nodes.

use solver_core::element::{PerShape, Shape};
use solver_core::mesh::MAX_GEOMETRY_ORDER;

// Gmsh's numbers for the complete elements of each order from 1.
const LINES: [i64; MAX_GEOMETRY_ORDER] = [1, 8, 26, 27, 28, 62, 63, 64, 65, 66];
const TRIANGLES: [i64; MAX_GEOMETRY_ORDER] = [2, 9, 21, 23, 25, 42, 43, 44, 45, 46];
const QUADRILATERALS: [i64; MAX_GEOMETRY_ORDER] = [3, 10, 36, 37, 38, 47, 48, 49, 50, 51];

/// An element type that a 2D mesh may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ElementType {
    Point,
    /// A line of this order. Its two ends are its first nodes.
    Line(u8),
    /// A complete cell of this order.
    Cell(Shape, u8),
    /// A quadrilateral of order 2 without its centre node.
    Serendipity,
}

impl ElementType {
    /// The type with Gmsh's `number`. The error is a cause and a remedy.
    pub fn new(number: i64) -> Result<Self, (String, &'static str)> {
        let order = |numbers: [i64; MAX_GEOMETRY_ORDER]| {
            Some(numbers.iter().position(|&n| n == number)? as u8 + 1)
        };
        let complete = (order(LINES).map(Self::Line))
            .or(order(TRIANGLES).map(|order| Self::Cell(Shape::Triangle, order)))
            .or(order(QUADRILATERALS).map(|order| Self::Cell(Shape::Quadrilateral, order)));
        let (fault, remedy) = match (complete, number) {
            (Some(element_type), _) => return Ok(element_type),
            (_, 15) => return Ok(Self::Point),
            (_, 16) => return Ok(Self::Serendipity),
            (_, 4..=7 | 11..=14 | 17..=19 | 29..=33 | 71..=75 | 79..=83 | 90..=132 | 137) => (
                "is 3D: it has volume elements",
                "the solver is 2D: mesh one plane surface with `gmsh -2`, without Extrude",
            ),
            (_, 20 | 22 | 24 | 39..=41 | 52..=61) => (
                "has incomplete elements above order 2",
                "set Mesh.SecondOrderIncomplete = 0 in Gmsh",
            ),
            _ => (
                "has elements that are not triangles or quadrilaterals up to order 10",
                "set Mesh.ElementOrder between 1 and 10 in Gmsh",
            ),
        };
        Err((format!("the mesh {fault} (Gmsh type {number})"), remedy))
    }

    /// How many nodes the file lists for an element of this type.
    pub fn nodes(self) -> usize {
        match self {
            ElementType::Point => 1,
            ElementType::Line(order) => usize::from(order) + 1,
            ElementType::Cell(shape, order) => shape.points(order.into()),
            ElementType::Serendipity => 8,
        }
    }
}

/// Gmsh's number for a line of an `order` from 1.
pub(super) fn line_number(order: usize) -> i64 {
    LINES[order - 1]
}

/// Gmsh's number for a complete cell of an `order` from 1.
pub(super) fn cell_number(shape: Shape, order: usize) -> i64 {
    PerShape { triangle: TRIANGLES, quadrilateral: QUADRILATERALS }[shape][order - 1]
}

/// The lattice index of each node, in Gmsh's order: the corners, the inner nodes of each
/// edge, then the interior in the same way. VTK numbers its triangles alike.
pub(crate) fn lattice_permutation(shape: Shape, order: usize) -> Vec<usize> {
    let is_triangle = shape == Shape::Triangle;
    let row_start = |j| if is_triangle { j * (2 * order + 3 - j) / 2 } else { j * (order + 1) };
    let mut permutation = Vec::new();
    let step_per_ring = if is_triangle { 3 } else { 2 };
    // The nodes form concentric rings; a ring has `side` intervals along each of its edges.
    for (low, side) in (0..=order).rev().step_by(step_per_ring).enumerate() {
        let high = low + side;
        let corners: &[[usize; 2]] = match (side, is_triangle) {
            (0, _) => &[[low, low]],
            (_, true) => &[[low, low], [high, low], [low, high]],
            (_, false) => &[[low, low], [high, low], [high, high], [low, high]],
        };
        let edges = corners.iter().zip(corners.iter().cycle().skip(1)).flat_map(|(from, to)| {
            (1..side).map(move |k| [0, 1].map(|d| (from[d] * (side - k) + to[d] * k) / side))
        });
        permutation.extend(corners.iter().copied().chain(edges).map(|[i, j]| row_start(j) + i));
    }
    permutation
}
