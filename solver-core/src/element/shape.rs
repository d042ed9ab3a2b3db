//! The reference triangle and quadrilateral.

use std::ops::{Index, IndexMut};

/// The shape of an element. Quadrilaterals sort first, which decides the left side of a face.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Shape {
    /// The square [−1, 1]².
    Quadrilateral,
    /// The triangle (−1, −1), (1, −1), (−1, 1).
    Triangle,
}

impl Shape {
    /// Both shapes.
    pub const ALL: [Shape; 2] = [Shape::Quadrilateral, Shape::Triangle];

    /// The corners, anticlockwise. Face `f` runs from corner `f` to the next.
    pub fn corners(self) -> &'static [[f64; 2]] {
        match self {
            Shape::Triangle => &[[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0]],
            Shape::Quadrilateral => &[[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]],
        }
    }

    /// The number of faces.
    pub fn faces(self) -> usize {
        self.corners().len()
    }

    /// The centroid.
    pub fn centre(self) -> [f64; 2] {
        match self {
            Shape::Triangle => [-1.0 / 3.0; 2],
            Shape::Quadrilateral => [0.0; 2],
        }
    }

    /// The number of points that determine a polynomial of `order`.
    pub fn points(self, order: usize) -> usize {
        match self {
            Shape::Triangle => (order + 1) * (order + 2) / 2,
            Shape::Quadrilateral => (order + 1) * (order + 1),
        }
    }

    /// The point of `face` at `along`, which runs anticlockwise from −1 to 1.
    pub fn on_face(self, face: usize, along: f64) -> [f64; 2] {
        let (from, to) = self.face_ends(face);
        [0, 1].map(|d| 0.5 * (from[d] + to[d]) + 0.5 * (to[d] - from[d]) * along)
    }

    /// The outward normal of `face`, scaled by half the face's length.
    pub fn normal(self, face: usize) -> [f64; 2] {
        let (from, to) = self.face_ends(face);
        [0.5 * (to[1] - from[1]), 0.5 * (from[0] - to[0])]
    }

    fn face_ends(self, face: usize) -> ([f64; 2], [f64; 2]) {
        (self.corners()[face], self.corners()[(face + 1) % self.faces()])
    }

    /// The equispaced points of `order` ≥ 1, in the order of [`Shape::lattice_indices`].
    pub fn lattice(self, order: usize) -> Vec<[f64; 2]> {
        let at = |i: usize| 2.0 * i as f64 / order as f64 - 1.0;
        self.lattice_indices(order).map(|(i, j)| [at(i), at(j)]).collect()
    }

    /// The indices (i, j) along r and s of the points of a lattice, with i running fastest.
    pub fn lattice_indices(self, order: usize) -> impl Iterator<Item = (usize, usize)> {
        let last = move |j| if self == Shape::Triangle { order - j } else { order };
        (0..=order).flat_map(move |j| (0..=last(j)).map(move |i| (i, j)))
    }

    /// The anticlockwise triangles that join the points of the lattice of `order`.
    pub fn lattice_triangles(self, order: usize) -> Vec<[usize; 3]> {
        let length = |row: usize| if self == Self::Triangle { order + 1 - row } else { order + 1 };
        let (mut triangles, mut row_start) = (Vec::new(), 0);
        for row in 0..order {
            for i in 0..length(row) - 1 {
                let (low, high) = (row_start + i, row_start + length(row) + i);
                triangles.push([low, low + 1, high]);
                triangles.extend((i + 1 < length(row + 1)).then_some([low + 1, high + 1, high]));
            }
            row_start += length(row);
        }
        triangles
    }

    /// The index of `corner` in the lattice of `order`.
    pub fn lattice_corner(self, order: usize, corner: usize) -> usize {
        match corner {
            0 => 0,
            1 => order,
            2 => self.points(order) - 1,
            _ => order * (order + 1),
        }
    }
}

/// One value for each shape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PerShape<T> {
    /// The value for triangles.
    pub triangle: T,
    /// The value for quadrilaterals.
    pub quadrilateral: T,
}

impl<T> PerShape<T> {
    /// Makes each shape's value.
    pub fn from_fn(mut value: impl FnMut(Shape) -> T) -> Self {
        Self { quadrilateral: value(Shape::Quadrilateral), triangle: value(Shape::Triangle) }
    }

    /// Makes each shape's value, or gives the first error.
    pub fn try_from_fn<E>(mut value: impl FnMut(Shape) -> Result<T, E>) -> Result<Self, E> {
        Ok(Self { quadrilateral: value(Shape::Quadrilateral)?, triangle: value(Shape::Triangle)? })
    }
}

impl<T> Index<Shape> for PerShape<T> {
    type Output = T;

    fn index(&self, shape: Shape) -> &T {
        match shape {
            Shape::Triangle => &self.triangle,
            Shape::Quadrilateral => &self.quadrilateral,
        }
    }
}

impl<T> IndexMut<Shape> for PerShape<T> {
    fn index_mut(&mut self, shape: Shape) -> &mut T {
        match shape {
            Shape::Triangle => &mut self.triangle,
            Shape::Quadrilateral => &mut self.quadrilateral,
        }
    }
}
