//! The length that edges should have, at any point.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use kurbo::Point;
use spade::{
    DelaunayTriangulation, FloatTriangulation, HasPosition, HierarchyHintGenerator, Point2,
    Triangulation,
};

use crate::cones::{Cone, ConeTree};
use crate::delaunay::to_spade;

/// The least size, over the distance from the origin. Rounding would distort smaller triangles.
const LEAST_SIZE: f64 = 1e-10;

/// A field of sizes: the least of any interpolated sizes, and of cones that rise from single points.
#[derive(Clone)]
pub struct Sizes {
    /// The most by which the size grows over a unit of distance.
    slope: f64,
    background: DelaunayTriangulation<Sample, (), (), (), HierarchyHintGenerator<f64>>,
    cones: Vec<Cone>,
    /// Built by the first look-up after a change.
    tree: OnceCell<ConeTree>,
}

#[derive(Clone, Copy)]
struct Sample {
    position: Point2<f64>,
    size: f64,
}

impl HasPosition for Sample {
    type Scalar = f64;

    fn position(&self) -> Point2<f64> {
        self.position
    }
}

impl Sizes {
    /// Sizes that are linear between `samples`, of which there may be none, and no steeper than `slope`.
    ///
    /// # Panics
    /// If a sample's position is not finite.
    pub fn new(slope: f64, samples: impl IntoIterator<Item = (Point, f64)>) -> Self {
        let samples = samples.into_iter().map(|(at, size)| Sample { position: to_spade(at), size });
        let background =
            DelaunayTriangulation::bulk_load(samples.collect()).expect("finite points");
        let mut sizes = Self { slope, background, cones: Vec::new(), tree: OnceCell::new() };
        sizes.limit_slope();
        sizes
    }

    /// Dijkstra's algorithm, from the least size up. Positive floats sort as their bits do.
    fn limit_slope(&mut self) {
        let vertices = self.background.vertices();
        let mut queue: BinaryHeap<_> =
            vertices.map(|v| Reverse((v.data().size.to_bits(), v.fix()))).collect();
        while let Some(Reverse((bits, vertex))) = queue.pop() {
            let edges = self.background.vertex(vertex).out_edges();
            let bounds = edges.map(|edge| {
                (edge.to().fix(), f64::from_bits(bits) + self.slope * edge.length_2().sqrt())
            });
            for (other, bound) in bounds.collect::<Vec<_>>() {
                let size = &mut self.background.vertex_data_mut(other).size;
                if bound < *size {
                    *size = bound;
                    queue.push(Reverse((bound.to_bits(), other)));
                }
            }
        }
    }

    /// Makes the size at `point` no greater than `size`.
    pub fn limit(&mut self, point: Point, size: f64) {
        if size.is_finite() {
            self.cones.push((point, size));
            self.tree.take();
        }
    }

    /// The size at `point`. It is infinite while nothing limits it.
    pub fn at(&self, point: Point) -> f64 {
        let tree = self.tree.get_or_init(|| ConeTree::new(&mut self.cones.clone()));
        let interpolated = self.interpolated(to_spade(point)).unwrap_or(f64::INFINITY);
        tree.height(point, self.slope, interpolated).max(LEAST_SIZE * point.to_vec2().hypot())
    }

    fn interpolated(&self, point: Point2<f64>) -> Option<f64> {
        if self.background.num_vertices() == 0 {
            return None;
        }
        let inside = self.background.barycentric().interpolate(|vertex| vertex.data().size, point);
        // An outline bulges beyond the samples on it, if only by rounding.
        inside
            .filter(|size| *size > 0.0)
            .or_else(|| Some(self.background.nearest_neighbor(point)?.data().size))
    }
}
