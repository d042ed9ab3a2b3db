//! The points and cells that stand for an element, or for one of its faces.

use ndarray::Array2;
use solver_core::element::Shape;

use super::Cells;
use crate::fields::Fields;
use crate::mesh::lattice_places;

// VTK's cell types.
const LINE: u8 = 3;
const TRIANGLE: u8 = 5;
const QUAD: u8 = 9;
const LAGRANGE_CURVE: u8 = 68;
const LAGRANGE_TRIANGLE: u8 = 69;
const LAGRANGE_QUADRILATERAL: u8 = 70;

/// Reference points, and cells of one type between them.
pub(super) struct Pattern {
    pub points: Vec<[f64; 2]>,
    pub cells: Vec<Vec<usize>>,
    pub cell_type: u8,
}

impl Cells {
    /// The intervals along an edge.
    fn intervals(self, exact: usize) -> usize {
        match self {
            Cells::Exact => exact,
            Cells::Order(count) | Cells::Divisor(count) => count,
        }
    }
}

impl Pattern {
    pub fn volume(shape: Shape, cells: Cells, exact: usize) -> Self {
        let n = cells.intervals(exact);
        let (cell_type, cells) = match (shape, cells) {
            (Shape::Triangle, Cells::Divisor(_)) => (TRIANGLE, small_triangles(n)),
            (Shape::Quadrilateral, Cells::Divisor(_)) => (QUAD, small_quadrilaterals(n)),
            (Shape::Triangle, _) => (LAGRANGE_TRIANGLE, vec![lattice_places(shape, n)]),
            (Shape::Quadrilateral, _) => (LAGRANGE_QUADRILATERAL, vec![lagrange_quadrilateral(n)]),
        };
        Self { points: shape.lattice(n), cells, cell_type }
    }

    pub fn face(shape: Shape, face: usize, cells: Cells, exact: usize) -> Self {
        let n = cells.intervals(exact);
        let points =
            (0..=n).map(|i| shape.on_face(face, 2.0 * i as f64 / n as f64 - 1.0)).collect();
        let (cell_type, cells) = match cells {
            Cells::Divisor(_) => (LINE, (0..n).map(|i| vec![i, i + 1]).collect()),
            _ => (LAGRANGE_CURVE, vec![[0, n].into_iter().chain(1..n).collect()]),
        };
        Self { points, cells, cell_type }
    }
}

/// The corners, the edges with r or s rising, then the interior in rows.
fn lagrange_quadrilateral(n: usize) -> Vec<usize> {
    let mut points = vec![[0, 0], [n, 0], [n, n], [0, n]];
    points.extend((1..n).map(|i| [i, 0]));
    points.extend((1..n).map(|j| [n, j]));
    points.extend((1..n).map(|i| [i, n]));
    points.extend((1..n).map(|j| [0, j]));
    points.extend((1..n).flat_map(|j| (1..n).map(move |i| [i, j])));
    points.into_iter().map(|[i, j]| j * (n + 1) + i).collect()
}

fn small_quadrilaterals(n: usize) -> Vec<Vec<usize>> {
    let corners = (0..n).flat_map(|j| (0..n).map(move |i| j * (n + 1) + i));
    corners.map(|low| vec![low, low + 1, low + n + 2, low + n + 1]).collect()
}

fn small_triangles(n: usize) -> Vec<Vec<usize>> {
    let (mut cells, mut row_start) = (Vec::new(), 0);
    for length in (2..=n + 1).rev() {
        for i in 0..length - 1 {
            let (low, high) = (row_start + i, row_start + length + i);
            cells.push(vec![low, low + 1, high]);
            if i + 2 < length {
                cells.push(vec![low + 1, high + 1, high]);
            }
        }
        row_start += length;
    }
    cells
}

/// Elements that share a pattern.
pub(super) struct Block {
    pub pattern: Pattern,
    /// As [`Fields::elements`] lists them.
    pub elements: Vec<(usize, usize)>,
    /// Takes values at the solution points to the pattern's points.
    pub interpolation: Array2<f64>,
    /// The same for their derivatives by r and s.
    pub derivatives: [Array2<f64>; 2],
}

impl Block {
    pub fn new(
        fields: &Fields,
        shape: Shape,
        pattern: Pattern,
        elements: Vec<(usize, usize)>,
    ) -> Self {
        let basis = &fields.bases[shape];
        let (interpolation, derivatives) =
            (basis.interpolation(&pattern.points), basis.derivatives(&pattern.points));
        Self { pattern, elements, interpolation, derivatives }
    }
}
