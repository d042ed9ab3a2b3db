//! The VTK points and cells that represent an element, or one of its faces.

use ndarray::Array2;
use solver_core::element::{Basis, Shape};

use super::Cells;
use crate::fields::FieldElement;
use crate::mesh::lattice_permutation;

// VTK's cell types.
const LINE: u8 = 3;
const TRIANGLE: u8 = 5;
const QUAD: u8 = 9;
const LAGRANGE_CURVE: u8 = 68;
const LAGRANGE_TRIANGLE: u8 = 69;
const LAGRANGE_QUADRILATERAL: u8 = 70;

/// Points in the reference element, and the VTK cells, all of one type, that join them.
pub(super) struct CellLayout {
    pub points: Vec<[f64; 2]>,
    pub cells: Vec<Vec<usize>>,
    pub cell_type: u8,
}

impl CellLayout {
    /// The layout of a whole element, with `n` intervals along each edge.
    pub fn volume(shape: Shape, cells: Cells, n: usize) -> Self {
        let (cell_type, cells) = match (shape, cells) {
            (Shape::Triangle, Cells::Divisor(_)) => {
                (TRIANGLE, shape.lattice_triangles(n).into_iter().map(Vec::from).collect())
            }
            (Shape::Quadrilateral, Cells::Divisor(_)) => (QUAD, linear_quadrilaterals(n)),
            (Shape::Triangle, _) => (LAGRANGE_TRIANGLE, vec![lattice_permutation(shape, n)]),
            (Shape::Quadrilateral, _) => (LAGRANGE_QUADRILATERAL, vec![lagrange_quadrilateral(n)]),
        };
        Self { points: shape.lattice(n), cells, cell_type }
    }

    /// The layout of one face, with `n` intervals along it.
    pub fn face(shape: Shape, face: usize, cells: Cells, n: usize) -> Self {
        let along = (0..=n).map(|i| 2.0 * i as f64 / n as f64 - 1.0);
        let points = along.map(|along| shape.on_face(face, along)).collect();
        let (cell_type, cells) = match cells {
            Cells::Divisor(_) => (LINE, (0..n).map(|i| vec![i, i + 1]).collect()),
            _ => (LAGRANGE_CURVE, vec![[0, n].into_iter().chain(1..n).collect()]),
        };
        Self { points, cells, cell_type }
    }
}

/// VTK's order of the points: the corners, the edges with r or s rising, then the interior by rows.
fn lagrange_quadrilateral(n: usize) -> Vec<usize> {
    let mut points = vec![[0, 0], [n, 0], [n, n], [0, n]];
    points.extend((1..n).map(|i| [i, 0]));
    points.extend((1..n).map(|j| [n, j]));
    points.extend((1..n).map(|i| [i, n]));
    points.extend((1..n).map(|j| [0, j]));
    points.extend((1..n).flat_map(|j| (1..n).map(move |i| [i, j])));
    points.into_iter().map(|[i, j]| j * (n + 1) + i).collect()
}

fn linear_quadrilaterals(n: usize) -> Vec<Vec<usize>> {
    let corners = (0..n).flat_map(|j| (0..n).map(move |i| j * (n + 1) + i));
    corners.map(|low| vec![low, low + 1, low + n + 2, low + n + 1]).collect()
}

/// Elements that share a layout of cells.
pub(super) struct CellBlock {
    pub layout: CellLayout,
    pub elements: Vec<FieldElement>,
    /// Interpolates from the solution points to the layout's points.
    pub interpolation: Array2<f64>,
    /// Maps values at the solution points to ∂/∂r and ∂/∂s at the layout's points.
    pub derivatives: [Array2<f64>; 2],
}

impl CellBlock {
    pub fn new(basis: &Basis, layout: CellLayout, elements: Vec<FieldElement>) -> Self {
        let interpolation = basis.interpolation(&layout.points);
        let derivatives = basis.derivatives(&layout.points);
        Self { layout, elements, interpolation, derivatives }
    }
}
