//! Where fixed reference points lie in each element, and the metric there.

use std::collections::HashMap;

use ndarray::{Array2, aview2};

use crate::element::{Basis, Metric, MetricSampler, PerShape, Shape};
use crate::mesh::Mesh;

/// Maps one set of reference points for each shape into the elements of a mesh.
pub(super) struct Geometry<'a> {
    mesh: &'a Mesh,
    order: usize,
    points: PerShape<Vec<[f64; 2]>>,
    maps: HashMap<(Shape, u8), (Array2<f64>, MetricSampler)>,
}

impl<'a> Geometry<'a> {
    /// For a solution of `order`, which decides how much of the geometry the metric sees.
    pub fn new(mesh: &'a Mesh, order: usize, points: PerShape<Vec<[f64; 2]>>) -> Self {
        Self { mesh, order, points, maps: HashMap::new() }
    }

    /// The position of each point in `element`, from its full map, and the metric there.
    pub fn of(&mut self, element: usize) -> Vec<([f64; 2], Metric)> {
        let own = &self.mesh.elements()[element];
        let (shape, degree) = (own.shape, usize::from(own.geometry_order));
        let (map, metrics) = self.maps.entry((shape, own.geometry_order)).or_insert_with(|| {
            let points = &self.points[shape];
            let map = Basis::lattice(shape, degree).interpolation(points);
            (map, MetricSampler::new(shape, degree, self.order, points))
        });
        let nodes = self.mesh.element_nodes(element);
        let positions = map.dot(&aview2(&nodes));
        positions.rows().into_iter().map(|x| [x[0], x[1]]).zip(metrics.sample(&nodes)).collect()
    }
}
