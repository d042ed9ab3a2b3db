//! The derivatives of an element's map, as the discretisation sees them.
//!
//! The map is sampled at the equispaced points of the solution's order (at least 1). The
//! derivatives and the Jacobian are formed there and interpolated, as in PyFR, so geometry of a
//! higher order than the solution is reduced to the solution's order.

use ndarray::Array2;

use super::{Basis, Shape};

/// The metric terms of the map from (r, s) to (x, y) at a point.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Metric {
    /// J∇r and J∇s, which are (y_s, −x_s) and (−y_r, x_r).
    pub cofactors: [[f64; 2]; 2],
    /// The Jacobian J.
    pub jacobian: f64,
}

impl Metric {
    /// Maps a normal of the reference element to the physical normal. The result's length is the
    /// face's arc length per unit of the face parameter.
    pub fn normal(&self, reference: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|d| reference[0] * self.cofactors[0][d] + reference[1] * self.cofactors[1][d])
    }
}

/// Gives the metric at fixed reference points, for any element of one shape and geometry order.
#[derive(Clone, Debug)]
pub struct MetricSampler {
    derivatives: [Array2<f64>; 2],
    interpolation: Array2<f64>,
}

impl MetricSampler {
    /// For elements with nodes of `geometry_order` that carry a solution of `order`.
    pub fn new(shape: Shape, geometry_order: usize, order: usize, at: &[[f64; 2]]) -> Self {
        let samples = Basis::lattice(shape, order.max(1));
        let sampling = Basis::lattice(shape, geometry_order).interpolation(samples.points());
        let derivatives = samples.derivatives(samples.points()).map(|d| d.dot(&sampling));
        Self { derivatives, interpolation: samples.interpolation(at) }
    }

    /// The matrix from an element's nodes to the positions `at` some points, in the geometry that the metric has.
    pub fn positions(
        shape: Shape,
        geometry_order: usize,
        order: usize,
        at: &[[f64; 2]],
    ) -> Array2<f64> {
        let samples = Basis::lattice(shape, order.max(1));
        samples
            .interpolation(at)
            .dot(&Basis::lattice(shape, geometry_order).interpolation(samples.points()))
    }

    /// The metric at each point, for an element with these `nodes`.
    pub fn sample(&self, nodes: &[[f64; 2]]) -> Vec<Metric> {
        let mut metrics = vec![Metric::default(); self.interpolation.nrows()];
        for (sample, weights) in self.interpolation.columns().into_iter().enumerate() {
            // Measured from the first node, so that a mesh far from the origin loses no digits.
            let [[x_r, y_r], [x_s, y_s]] = self.derivatives.each_ref().map(|derivative| {
                derivative.row(sample).iter().zip(nodes).fold([0.0; 2], |sum, (w, node)| {
                    [0, 1].map(|d| sum[d] + w * (node[d] - nodes[0][d]))
                })
            });
            for (metric, w) in metrics.iter_mut().zip(weights) {
                let cofactors = metric.cofactors.as_flattened_mut().iter_mut();
                cofactors.zip([y_s, -x_s, -y_r, x_r]).for_each(|(sum, c)| *sum += w * c);
                metric.jacobian += w * (x_r * y_s - x_s * y_r);
            }
        }
        metrics
    }
}
