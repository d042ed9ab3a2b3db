//! Points, vectors and bounding boxes in the plane.

use std::fmt;

use crate::error::format_coordinate;

/// An axis-aligned bounding box.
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

    /// The width and height.
    pub fn size(&self) -> [f64; 2] {
        minus(self.max, self.min)
    }

    /// The greater of the width and the height.
    pub fn longer_side(&self) -> f64 {
        let [width, height] = self.size();
        width.max(height)
    }

    /// The distance to a `point`, which is 0 inside the box.
    pub fn distance_to(&self, point: [f64; 2]) -> f64 {
        distance(point, [0, 1].map(|d| point[d].max(self.min[d]).min(self.max[d])))
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |x| format_coordinate(x, self.longer_side());
        let [x, y] = [0, 1].map(|d| match [self.min[d], self.max[d]].map(text) {
            [from, to] if from == to => from,
            [from, to] => format!("{from} to {to}"),
        });
        write!(f, "x = {x}, y = {y}")
    }
}

pub fn minus(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [a[0] - b[0], a[1] - b[1]]
}

pub fn dot(a: [f64; 2], b: [f64; 2]) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

pub fn cross(a: [f64; 2], b: [f64; 2]) -> f64 {
    a[0] * b[1] - a[1] * b[0]
}

pub fn distance(a: [f64; 2], b: [f64; 2]) -> f64 {
    dot(minus(a, b), minus(a, b)).sqrt()
}
