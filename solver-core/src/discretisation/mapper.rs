//! The positions of fixed reference points in each element, and the metric there.

use ndarray::{Array2, aview2};

use crate::element::{Basis, Metric, MetricSampler, PerShape};
use crate::mesh::Mesh;
use crate::problem::depth;

/// Maps one set of reference points for each shape into the elements of a mesh.
pub(crate) struct PointMapper<'a> {
    mesh: &'a Mesh,
    /// The interpolation from an element's nodes to the points, the metric's sampler, and that interpolation in the metric's geometry.
    maps: PerShape<(Array2<f64>, MetricSampler, Array2<f64>)>,
}

impl<'a> PointMapper<'a> {
    /// `order` is the solution's order. The metric uses the geometry interpolated to that order.
    pub fn new(mesh: &'a Mesh, order: usize, points: &PerShape<Vec<[f64; 2]>>) -> Self {
        let maps = PerShape::from_fn(|shape| {
            let (degree, points) = (mesh.geometry_order_of(shape), &points[shape]);
            let interpolation = Basis::lattice(shape, degree).interpolation(points);
            (
                interpolation,
                MetricSampler::new(shape, degree, order, points),
                MetricSampler::positions(shape, degree, order, points),
            )
        });
        Self { mesh, maps }
    }

    /// The position of each point in `element`, from the full-order geometry, and the metric there.
    pub fn map(&self, element: usize) -> Vec<([f64; 2], Metric)> {
        let (interpolation, metrics, _) = &self.maps[self.mesh.elements()[element].shape];
        let nodes = self.mesh.element_nodes(element);
        let positions = interpolation.dot(&aview2(&nodes));
        positions.rows().into_iter().map(|x| [x[0], x[1]]).zip(metrics.sample(&nodes)).collect()
    }

    /// The [`depth`] of a flow at each point in `element`, as its fluxes have it.
    pub fn depths(&self, element: usize, is_axisymmetric: bool) -> Vec<f64> {
        let (.., interpolation) = &self.maps[self.mesh.elements()[element].shape];
        let radii = interpolation.dot(&aview2(&self.mesh.element_nodes(element)).column(1));
        radii.into_iter().map(|radius| depth(is_axisymmetric, radius)).collect()
    }
}
