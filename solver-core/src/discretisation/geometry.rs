//! The metric terms of each element and face, as the kernels read them.

use ndarray::Array2;

use super::grouped::PerGeometry;
use super::{GroupedMesh, ReferenceElement};
use crate::element::{Metric, MetricSampler, PerShape};
use crate::mesh::{Across, Face};
use crate::problem::depth;

/// The radius counts as at least this share of an element's size, so that a flux on the axis can still be divided by it.
const LEAST_RADIUS: f64 = 1e-10;

/// The metric at fixed reference points; an affine element has just one.
pub(crate) struct Metrics<'a> {
    grouped: &'a GroupedMesh,
    samplers: PerGeometry<MetricSampler>,
    /// The positions of the points, if the terms are weighted by the radius.
    positions: Option<PerGeometry<Array2<f64>>>,
}

impl<'a> Metrics<'a> {
    pub fn new(
        grouped: &'a GroupedMesh,
        references: &PerShape<ReferenceElement>,
        points: impl Fn(&ReferenceElement) -> &[[f64; 2]],
    ) -> Self {
        let samplers = grouped.per_geometry(|shape, geometry_order| {
            let reference = &references[shape];
            MetricSampler::new(shape, geometry_order, reference.basis.order(), points(reference))
        });
        Self { grouped, samplers, positions: None }
    }

    /// The same, but round an axis each term is multiplied by the circumference 2πy.
    pub fn swept(
        grouped: &'a GroupedMesh,
        references: &PerShape<ReferenceElement>,
        points: impl Fn(&ReferenceElement) -> &[[f64; 2]],
    ) -> Self {
        let positions =
            grouped.is_axisymmetric.then(|| grouped.metric_positions(references, &points));
        Self { positions, ..Self::new(grouped, references, points) }
    }

    pub fn of(&self, element: usize) -> Vec<Metric> {
        let (mesh, kind) = (&self.grouped.mesh, self.grouped.kind(element));
        if !kind.affine {
            let mut metrics = self.samplers.of(element).sample(&mesh.element_nodes(element));
            for (metric, [_, y]) in
                metrics.iter_mut().zip(self.positions.iter().flat_map(|all| all.points(element)))
            {
                let depth = depth(true, y.max(LEAST_RADIUS * metric.jacobian.abs().sqrt()));
                metric
                    .cofactors
                    .as_flattened_mut()
                    .iter_mut()
                    .chain([&mut metric.jacobian])
                    .for_each(|term| *term *= depth);
            }
            return metrics;
        }
        let origin = mesh.corner(element, 0);
        let [[x_r, y_r], [x_s, y_s]] = [1, kind.shape.faces() - 1].map(|end| {
            let end = mesh.corner(element, end);
            [0, 1].map(|d| 0.5 * (end[d] - origin[d]))
        });
        vec![Metric { cofactors: [[y_s, -x_s], [-y_r, x_r]], jacobian: x_r * y_s - x_s * y_r }]
    }

    pub(super) fn fill_cofactors(&self, element: usize, values: &mut [f64]) {
        for (values, metric) in values.chunks_exact_mut(4).zip(self.of(element)) {
            values.copy_from_slice(metric.cofactors.as_flattened());
        }
    }

    /// Fills in the unit normal, face Jacobian and outer weight, for each face of an affine
    /// element or else for each face point. `self` must be sampled at the face points.
    pub(super) fn fill_faces(
        &self,
        element: usize,
        per_face: usize,
        bias: f64,
        values: &mut [f64],
    ) {
        let (grouped, inner) = (self.grouped, self.of(element));
        let sides = grouped.mesh.elements()[element].across();
        let faces = values.chunks_exact_mut(values.len() / sides.len());
        for ((number, across), values) in (0..).zip(sides).zip(faces) {
            let face = Face { element: element as u32, number };
            // Both sides use the left side's normal, so that the flux is exactly conservative.
            let (left, weight) = match *across {
                Across::Face(partner) if grouped.is_left(face, partner) => (face, 0.5 + bias),
                Across::Face(partner) => (partner, 0.5 - bias),
                Across::Boundary(index) => (face, grouped.condition(index).outer_weight()),
            };
            let left_metrics = (left != face).then(|| self.of(left.element as usize));
            let (metrics, sign) =
                left_metrics.as_ref().map_or((&inner, 1.0), |left_metrics| (left_metrics, -1.0));
            let reference = grouped.kind(left.element as usize).shape.normal(left.number.into());
            for (point, values) in values.chunks_exact_mut(4).enumerate() {
                let point = if left == face { point } else { per_face - 1 - point };
                // An affine element has only one metric.
                let index = (usize::from(left.number) * per_face + point) % metrics.len();
                let [x, y] = metrics[index].normal(reference);
                let length = (x * x + y * y).sqrt();
                values.copy_from_slice(&[sign * x / length, sign * y / length, length, weight]);
            }
        }
    }
}
