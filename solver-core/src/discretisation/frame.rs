//! The geometry that a turning mesh and an axis of symmetry add to a level.

use ndarray::{Array1, Array2, Axis, aview2};

use super::geometry::Metrics;
use super::level::{KindData, filled};
use super::operators::{Matrices, per_shape_operator};
use super::{GroupedMesh, ReferenceElement};
use crate::backend::{Backend, Field, OperatorId};
use crate::element::{Basis, MetricSampler, PerShape};
use crate::error::Result;

/// What [`super::Level::new`] has made, and the fields here are made from.
pub(super) struct Parts<'a> {
    pub grouped: &'a GroupedMesh,
    pub references: &'a PerShape<ReferenceElement>,
    pub kinds: &'a [KindData],
}

/// The velocity of a mesh that turns at a unit rate. It is the curl of one continuous polynomial in each element, so
/// it has no discrete divergence even in curved ones.
#[derive(Clone, Copy)]
pub(crate) struct Rotation {
    /// Along J∇r and J∇s, at the points of the volume flux.
    pub inside: Field<2>,
    /// Along the unit normal, at the face points.
    pub normal: Field<1>,
}

/// The sources of momentum that weighting by the radius leaves.
#[derive(Clone, Copy)]
pub(crate) struct Hoop {
    /// The discrete divergence of a unit pressure's flux, which its source must cancel exactly.
    pub pressure: Field<2>,
    /// The weighted Jacobian over y², at the points of the volume flux, and the projection from there.
    pub weights: Field<1>,
    pub projection: PerShape<OperatorId>,
}

impl Parts<'_> {
    fn sizes(&self, points: fn(&KindData) -> usize) -> Vec<usize> {
        self.kinds.iter().map(points).collect()
    }
}

impl Rotation {
    pub(super) fn new(backend: &mut dyn Backend, parts: &Parts, pivot: [f64; 2]) -> Result<Self> {
        let Parts { grouped, references, .. } = *parts;
        let lattices =
            PerShape::from_fn(|shape| Basis::lattice(shape, references[shape].basis.order() + 1));
        let to_lattice = grouped.per_geometry(|shape, geometry_order| {
            MetricSampler::positions(
                shape,
                geometry_order,
                references[shape].basis.order(),
                lattices[shape].points(),
            )
        });
        // −½ |x − pivot|², less its value at the first node, so that a far element loses no digits.
        let stream_function = |element: usize| {
            let nodes = grouped.mesh.element_nodes(element);
            let (first, nodes) = (Array1::from(nodes[0].to_vec()), aview2(&nodes));
            let offsets = to_lattice.of(element).dot(&(&nodes - &first));
            let arm = first - Array1::from(pivot.to_vec());
            -(&offsets * &offsets).sum_axis(Axis(1)) / 2.0 - offsets.dot(&arm)
        };
        let curl_at = |points: fn(&ReferenceElement) -> &[[f64; 2]]| {
            let derivatives =
                PerShape::from_fn(|shape| lattices[shape].derivatives(points(&references[shape])));
            move |element: usize| {
                let [d_dr, d_ds] = derivatives[grouped.kind(element).shape]
                    .each_ref()
                    .map(|d| d.dot(&stream_function(element)));
                d_ds.into_iter().zip(d_dr).map(|(d_ds, d_dr)| [d_ds, -d_dr])
            }
        };
        let (inside, on_faces) =
            (curl_at(ReferenceElement::volume_points), curl_at(|reference| &reference.face_points));
        let metrics = Metrics::new(grouped, references, |reference| &reference.face_points);
        let fill_normal = |element: usize, values: &mut [f64]| {
            let shape = grouped.kind(element).shape;
            let points = on_faces(element).zip(metrics.of(element).into_iter().cycle()).enumerate();
            for (value, (point, ([along_r, along_s], metric))) in values.iter_mut().zip(points) {
                let normal @ [n_r, n_s] = shape.normal(point / references[shape].points_per_face());
                let [x, y] = metric.normal(normal);
                *value = (along_r * n_r + along_s * n_s) / x.hypot(y);
            }
        };
        let fill_inside = |element: usize, values: &mut [f64]| {
            values.iter_mut().zip(inside(element).flatten()).for_each(|(to, from)| *to = from);
        };
        Ok(Self {
            inside: filled(backend, parts.sizes(|kind| kind.volume_points), &fill_inside)?,
            normal: filled(backend, parts.sizes(|kind| kind.face_points), &fill_normal)?,
        })
    }
}

impl Hoop {
    pub(super) fn new(
        backend: &mut dyn Backend,
        parts: &Parts,
        matrices: &mut Matrices,
    ) -> Result<Self> {
        let Parts { grouped, references, kinds } = *parts;
        let projections = PerShape::from_fn(|shape| {
            let ReferenceElement { basis, volume_rule, .. } = &references[shape];
            volume_rule
                .as_ref()
                .map_or_else(|| Array2::eye(basis.points().len()), |rule| basis.projection(rule))
        });
        let projection = per_shape_operator(backend, |shape| projections[shape].clone())?;
        matrices.extend(
            kinds
                .iter()
                .map(|kind| (projection[kind.shape], vec![projections[kind.shape].clone()])),
        );

        let inside = Metrics::swept(grouped, references, ReferenceElement::volume_points);
        let on_faces = Metrics::swept(grouped, references, |reference| &reference.face_points);
        let fill_pressure = |element: usize, values: &mut [f64]| {
            let kind = &kinds[usize::from(grouped.domain.kind_of[element])];
            let (metrics, mut faces) = (inside.of(element), vec![0.0; 4 * kind.face_points]);
            on_faces.fill_faces(element, references[kind.shape].points_per_face(), 0.0, &mut faces);
            let along = |axis: usize| {
                Array2::from_shape_fn((metrics.len(), 2), |(point, d)| {
                    metrics[point].cofactors[axis][d]
                })
            };
            let through = Array2::from_shape_fn((kind.face_points, 2), |(point, d)| {
                faces[4 * point + d] * faces[4 * point + 2]
            });
            let terms =
                matrices[&kind.operators.divergence].iter().zip([along(0), along(1), through]);
            let sum = terms
                .fold(Array2::zeros((kind.points, 2)), |sum: Array2<f64>, (matrix, flux)| {
                    sum + matrix.dot(&flux)
                });
            values.iter_mut().zip(sum).for_each(|(to, from)| *to = from);
        };
        let positions = grouped.metric_positions(references, ReferenceElement::volume_points);
        let fill_weights = |element: usize, values: &mut [f64]| {
            for (value, (metric, [_, y])) in
                values.iter_mut().zip(inside.of(element).into_iter().zip(positions.points(element)))
            {
                *value = if y > 0.0 { metric.jacobian / (y * y) } else { 0.0 };
            }
        };
        Ok(Self {
            pressure: filled(backend, parts.sizes(|kind| kind.points), &fill_pressure)?,
            weights: filled(backend, parts.sizes(|kind| kind.volume_points), &fill_weights)?,
            projection,
        })
    }
}
