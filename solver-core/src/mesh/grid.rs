//! Structured meshes, for tests and benchmarks.

use super::{BuildOptions, Cell, EdgeGroup, Mesh, RawMesh};
use crate::element::Shape;
use crate::error::{InputError, Origin};

/// The elements that fill each cell of a [`Grid`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tiling {
    /// One quadrilateral each.
    Quadrilaterals,
    /// Two triangles each.
    Triangles,
    /// Both shapes, in a pattern in which each shape borders on itself and on the other.
    Mixed,
}

/// Two opposite sides of a [`Grid`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sides<'a> {
    /// The boundaries at the low and at the high end. Sides may share a name.
    Named(&'a str, &'a str),
    /// A periodic pair: the sides differ by a translation, or coincide as at an O-grid's cut.
    Periodic,
}

/// A structured mesh on the unit square.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid<'a> {
    /// The number of cells along x and along y.
    pub cells: [usize; 2],
    /// The elements in each cell.
    pub tiling: Tiling,
    /// The degree of the elements' maps, from 1.
    pub geometry_order: u8,
    /// Left and right, then bottom and top.
    pub sides: [Sides<'a>; 2],
}

impl Grid<'_> {
    /// The mesh whose nodes are those of the unit square, moved by `map`.
    pub fn mesh(&self, map: impl Fn([f64; 2]) -> [f64; 2]) -> Result<Mesh, InputError> {
        self.raw(map).build(&BuildOptions::default()).map(|(mesh, _warnings)| mesh)
    }

    /// The mesh of [`Grid::mesh`] before it is checked and connected.
    pub fn raw(&self, map: impl Fn([f64; 2]) -> [f64; 2]) -> RawMesh {
        let order = usize::from(self.geometry_order);
        let last = self.cells.map(|cells| cells * order);
        let node = |[i, j]: [usize; 2]| (j * (last[0] + 1) + i) as u32;
        let mut raw = RawMesh { origin: Origin::file("grid"), ..RawMesh::default() };
        for j in 0..=last[1] {
            let at = |i| map([i as f64 / last[0] as f64, j as f64 / last[1] as f64]);
            raw.nodes.extend((0..=last[0]).map(at));
        }

        for [x, y] in (0..self.cells[1]).flat_map(|y| (0..self.cells[0]).map(move |x| [x, y])) {
            let shape = self.shape([x, y]);
            // The second triangle of a cell is the first, rotated by 180°.
            let rotations: &[_] = if shape == Shape::Triangle { &[false, true] } else { &[false] };
            for &rotated in rotations {
                raw.cell_nodes.extend(shape.lattice_indices(order).map(|(i, j)| {
                    let [i, j] = if rotated { [order - i, order - j] } else { [i, j] };
                    node([x * order + i, y * order + j])
                }));
                let tag = raw.cells.len() as u64 + 1;
                raw.cells.push(Cell { shape, order: self.geometry_order, tag, curved: None });
            }
        }

        for (axis, sides) in self.sides.into_iter().enumerate() {
            let names = match sides {
                Sides::Named(low, high) => [low, high].map(str::to_owned),
                Sides::Periodic => ['l', 'r'].map(|side| format!("periodic_{axis}_{side}")),
            };
            for (name, side) in names.into_iter().zip([0, last[axis]]) {
                let on_side = |n| node(if axis == 0 { [side, n] } else { [n, side] });
                let edge = |k| [k * order, (k + 1) * order].map(on_side);
                let edges = (0..self.cells[1 - axis]).map(edge).collect();
                raw.groups.push(EdgeGroup { name, edges });
            }
        }
        raw
    }

    fn shape(&self, [x, y]: [usize; 2]) -> Shape {
        match self.tiling {
            Tiling::Quadrilaterals => Shape::Quadrilateral,
            Tiling::Mixed if (x + y).div_ceil(2) % 2 == 0 => Shape::Quadrilateral,
            Tiling::Triangles | Tiling::Mixed => Shape::Triangle,
        }
    }
}
