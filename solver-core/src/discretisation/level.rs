//! The discretisation at one order, resident on a backend.

use std::sync::Arc;

use super::frame::{Hoop, Parts, Rotation};
use super::geometry::Metrics;
use super::grouped::Kind;
use super::operators::{Matrices, Operators};
use super::{GroupedMesh, ReferenceElement};
use crate::backend::{Backend, Field, FieldSize, Fill, Machine};
use crate::element::{PerShape, Shape};
use crate::error::{FlowError, Result};
use crate::physics::{Condition, Exchange};
use crate::problem::{ANGLE, Space};
use crate::variables::NVARS;

/// A state q on a backend. A kernel that writes the values also writes their trace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StateField {
    /// q at the solution points.
    pub values: Field<NVARS>,
    /// q at the face points, where the neighbours read it.
    pub trace: Field<NVARS>,
}

/// The operators, boundary conditions and point counts of one kind of element.
pub(crate) struct KindData {
    pub shape: Shape,
    pub operators: Operators,
    pub conditions: Vec<Condition>,
    /// The numbers of solution points, of face points, and of points of the volume flux.
    pub points: usize,
    pub face_points: usize,
    pub volume_points: usize,
    /// How many consecutive points of each sort share one metric: 1, unless the kind is affine.
    pub points_per_metric: usize,
    pub face_points_per_metric: usize,
    pub volume_points_per_metric: usize,
}

/// The operators and the geometry of one polynomial order.
pub(crate) struct Level {
    pub space: Space,
    /// Whether the residual has viscous fluxes.
    pub viscous: bool,
    /// The number of transported scalars, which follow p, u and v in a state.
    pub scalars: usize,
    pub references: PerShape<ReferenceElement>,
    pub kinds: Vec<KindData>,
    /// The kinds' operators, for derivatives on the host.
    pub matrices: Matrices,
    pub points_per_face: usize,
    /// J∇r and J∇s at the solution points.
    pub cofactors: Field<4>,
    pub inverse_jacobian: Field<1>,
    /// The cofactors at the points of the volume flux, and the inverse Jacobian of a divergence. Round an axis they,
    /// and the faces' Jacobians, are weighted by the radius.
    pub volume_cofactors: Field<4>,
    pub inverse_volume: Field<1>,
    pub hoop: Option<Hoop>,
    /// Whether the mesh moves, and its velocity if it also turns.
    pub moves: bool,
    pub rotation: Option<Rotation>,
    /// The unit normal, the face Jacobian, and the outer side's weight in the common value.
    pub face_geometry: Field<4>,
    /// At the face points of boundary elements: the given state, and the index of the point's
    /// condition in [`KindData::conditions`], or −1 on an interior face. Each scalar's [`Exchange`] follows.
    pub boundary_values: Field<{ NVARS + 1 }>,
    /// Each element's part of the common viscous flux, and then of each scalar's diffusive flux, from the
    /// first pass to the second.
    pub viscous_trace: Field<2>,
}

/// Kernels are compared at each launch, so their levels are compared by address.
impl PartialEq for Level {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Level {
    pub fn new(
        backend: &mut dyn Backend,
        grouped: &GroupedMesh,
        space: &Space,
        viscous: bool,
    ) -> Result<Arc<Self>, FlowError> {
        let references = PerShape::try_from_fn(|shape| {
            // A shape that the mesh lacks may have been given no usable points.
            let in_use = grouped.kinds.iter().any(|kind| kind.shape == shape);
            let fallback = Space::new(space.order);
            ReferenceElement::new(shape, if in_use { space } else { &fallback }).ok_or_else(|| {
                let cause = format!("order {} lacks the chosen points or rule", space.order);
                grouped.origin.refuse(cause, "leave the point sets and rules at their defaults")
            })
        })?;
        let per_face = references[grouped.kinds[0].shape].points_per_face();
        let mut matrices = Matrices::new();
        let operators = PerShape::try_from_fn(|shape| {
            references[shape].upload_operators(backend, &mut matrices)
        })?;
        let data =
            |kind: &Kind| KindData::new(kind, &references[kind.shape], operators[kind.shape]);
        let kinds: Vec<_> = grouped.kinds.iter().map(data).collect();
        let sizes = |points: fn(&KindData) -> usize| kinds.iter().map(points).collect::<Vec<_>>();

        let at_points = Metrics::new(grouped, &references, |reference| reference.basis.points());
        let metric_counts = sizes(|kind| kind.points / kind.points_per_metric);
        let cofactors =
            filled(backend, metric_counts.clone(), &|e, v| at_points.fill_cofactors(e, v))?;
        let mut inverses = |metrics: &Metrics| {
            filled(backend, metric_counts.clone(), &|element, values| {
                let pairs = values.iter_mut().zip(metrics.of(element));
                pairs.for_each(|(value, metric)| *value = metric.jacobian.recip());
            })
        };
        let inverse_jacobian = inverses(&at_points)?;
        let (mut volume_cofactors, mut inverse_volume) = (cofactors, inverse_jacobian);
        if grouped.is_axisymmetric {
            inverse_volume = inverses(&Metrics::swept(grouped, &references, |reference| {
                reference.basis.points()
            }))?;
        }
        if space.volume_rule.is_some() {
            let metrics = Metrics::swept(grouped, &references, ReferenceElement::volume_points);
            let points = sizes(|kind| kind.volume_points / kind.volume_points_per_metric);
            volume_cofactors = filled(backend, points, &|e, v| metrics.fill_cofactors(e, v))?;
        }
        let on_faces = Metrics::swept(grouped, &references, |reference| &reference.face_points);
        let face_geometry = filled(
            backend,
            sizes(|kind| kind.face_points / kind.face_points_per_metric),
            &|e, v| {
                on_faces.fill_faces(e, per_face, space.bias, v);
            },
        )?;

        let (scalars, parts) =
            (grouped.scalars, Parts { grouped, references: &references, kinds: &kinds });
        let turning = grouped.motion.as_ref().filter(|motion| motion.uses(ANGLE));
        let rotation =
            turning.map(|motion| Rotation::new(backend, &parts, motion.pivot)).transpose()?;
        let hoop = grouped
            .is_axisymmetric
            .then(|| Hoop::new(backend, &parts, &mut matrices))
            .transpose()?;
        Ok(Arc::new(Self {
            space: space.clone(),
            viscous,
            scalars,
            points_per_face: per_face,
            cofactors,
            volume_cofactors,
            inverse_jacobian,
            inverse_volume,
            hoop,
            moves: grouped.motion.is_some(),
            rotation,
            face_geometry,
            boundary_values: zeros(
                backend,
                sizes(KindData::boundary_points),
                Exchange::<f64>::WIDTH * scalars,
            )?,
            viscous_trace: zeros(backend, sizes(|kind| kind.face_points), scalars)?,
            references,
            kinds,
            matrices,
        }))
    }

    /// A field of zeros, where `points` gives the number of points per element of each kind.
    pub fn field_on<const N: usize>(
        &self,
        backend: &mut dyn Backend,
        points: impl Fn(&KindData) -> usize,
    ) -> Result<Field<N>> {
        self.field_with_scalars(backend, points, 0)
    }

    /// The same with `per_scalar` more numbers at each point for each scalar.
    pub fn field_with_scalars<const N: usize>(
        &self,
        backend: &mut dyn Backend,
        points: impl Fn(&KindData) -> usize,
        per_scalar: usize,
    ) -> Result<Field<N>> {
        zeros(backend, self.kinds.iter().map(points).collect(), per_scalar * self.scalars)
    }

    /// A field of zeros at the solution points.
    pub fn field<const N: usize>(&self, backend: &mut dyn Backend) -> Result<Field<N>> {
        self.field_on(backend, |kind| kind.points)
    }

    /// A field of zeros with a number for each variable at each solution point.
    pub fn variables(&self, backend: &mut dyn Backend) -> Result<Field<NVARS>> {
        self.field_with_scalars(backend, |kind| kind.points, 1)
    }

    /// A state of zeros.
    pub fn state(&self, backend: &mut dyn Backend) -> Result<StateField> {
        let trace = self.field_with_scalars(backend, |kind| kind.face_points, 1)?;
        Ok(StateField { values: self.variables(backend)?, trace })
    }

    /// A field of the positions of the solution points.
    pub fn positions(&self, backend: &mut dyn Backend, grouped: &GroupedMesh) -> Result<Field<2>> {
        let positions = grouped.positions(|shape| self.references[shape].basis.points().to_vec());
        filled(backend, self.kinds.iter().map(|kind| kind.points).collect(), &|element, values| {
            let pairs = values.chunks_exact_mut(2).zip(positions.points(element));
            pairs.for_each(|(values, position)| values.copy_from_slice(&position));
        })
    }

    /// The last stage of a kernel that makes a new state: sets the `trace` of its `values`, which are the variables from the `first` on.
    #[inline(always)]
    pub fn set_trace<M: Machine, const N: usize>(
        &self,
        m: &mut M,
        values: M::View<N>,
        trace: Field<NVARS>,
        first: usize,
    ) {
        let trace = m.open_columns::<NVARS, N>(trace, first);
        m.product(self.kinds[m.kind()].operators.trace, &[values], trace);
    }
}

impl KindData {
    fn new(kind: &Kind, reference: &ReferenceElement, operators: Operators) -> Self {
        let sharing = |points: usize| if kind.affine { points } else { 1 };
        Self {
            shape: kind.shape,
            operators,
            conditions: kind.conditions.clone(),
            points: reference.basis.points().len(),
            face_points: reference.face_points.len(),
            volume_points: reference.volume_points().len(),
            points_per_metric: sharing(reference.basis.points().len()),
            face_points_per_metric: sharing(reference.points_per_face()),
            volume_points_per_metric: sharing(reference.volume_points().len()),
        }
    }

    /// The number of face points if the kind touches a boundary, else 0.
    pub fn boundary_points(&self) -> usize {
        if self.conditions.is_empty() { 0 } else { self.face_points }
    }
}

fn zeros<const N: usize>(
    backend: &mut dyn Backend,
    points: Vec<usize>,
    more: usize,
) -> Result<Field<N>> {
    let width = N + more;
    backend.allocate(FieldSize { width, points, matrix_type: None }).map(|id| Field(id, width))
}

pub(super) fn filled<const N: usize>(
    backend: &mut dyn Backend,
    points: Vec<usize>,
    fill: Fill,
) -> Result<Field<N>> {
    let field = zeros(backend, points, 0)?;
    backend.write(field.0, fill).map(|()| field)
}
