//! The discretisation at one order, resident on a backend.

use std::sync::Arc;

use ndarray::Array2;

use super::cells::{Kind, PerGeometry};
use super::geometry::Metrics;
use super::operators::{Matrices, Operators};
use super::{Cells, ReferenceElement};
use crate::backend::{Backend, Field, FieldSize, Fill, Machine};
use crate::element::{PerShape, Shape};
use crate::error::{BackendError, FlowError};
use crate::nodal::Nodal;
use crate::physics::Fluid;
use crate::problem::{Condition, Problem, Scales, Space};

/// What a kernel needs to know of one kind of element.
pub(crate) struct ElementGroup {
    pub shape: Shape,
    pub operators: Operators,
    pub conditions: Vec<Condition>,
    /// The numbers of solution points, of face points, and of points of the volume flux.
    pub points: usize,
    pub face_points: usize,
    pub volume_points: usize,
    /// How many of each of those in a row share their geometry.
    pub points_per_metric: usize,
    pub face_points_per_metric: usize,
    pub volume_points_per_metric: usize,
}

/// Operators, geometry and face buffers of one order.
pub(crate) struct Level {
    pub order: usize,
    pub references: PerShape<ReferenceElement>,
    pub groups: Vec<ElementGroup>,
    /// The groups' operators, for derivatives on the host.
    pub matrices: Matrices,
    pub points_per_face: usize,
    pub fluid: Fluid<f64>,
    pub far_field_compressibility: f64,
    /// J∇r and J∇s at the solution points.
    pub cofactors: Field<4>,
    /// The same at the points of the volume flux.
    pub volume_cofactors: Field<4>,
    pub inverse_jacobian: Field<1>,
    /// The unit normal, the length and the outer share.
    pub face_geometry: Field<4>,
    /// In boundary elements: the given p, u and v, and the condition's place in the group or −1.
    pub boundary_values: Field<4>,
    /// At the face points, the state whose residual is taken next.
    pub trace: Field<3>,
    /// Each element's part of the common viscous flux.
    pub viscous_trace: Field<2>,
}

impl Level {
    pub fn new(
        backend: &mut dyn Backend,
        cells: &Cells,
        problem: &Problem,
        space: &Space,
        scales: &Scales,
    ) -> Result<Arc<Self>, FlowError> {
        let references = PerShape::try_from_fn(|shape| {
            // A shape that the mesh lacks may have been given no usable points.
            let in_use = cells.kinds.iter().any(|kind| kind.shape == shape);
            let spare = Space::new(space.order);
            ReferenceElement::new(shape, if in_use { space } else { &spare }).ok_or_else(|| {
                let cause = format!("order {} lacks the chosen points or rule", space.order);
                problem.origin.refuse(cause, "leave the point sets and rules at their defaults")
            })
        })?;
        let per_face = references[cells.kinds[0].shape].points_per_face();
        let mut matrices = Matrices::new();
        let operators =
            PerShape::try_from_fn(|shape| references[shape].place(backend, &mut matrices))?;
        let group =
            |kind: &Kind| ElementGroup::new(kind, &references[kind.shape], operators[kind.shape]);
        let groups: Vec<_> = cells.kinds.iter().map(group).collect();
        let sizes =
            |points: fn(&ElementGroup) -> usize| groups.iter().map(points).collect::<Vec<_>>();

        let volume = Metrics::new(cells, &references, |reference| reference.basis.points());
        let in_volume = sizes(|own| own.points / own.points_per_metric);
        let cofactors = filled(backend, in_volume.clone(), &|e, v| volume.fill_cofactors(e, v))?;
        let inverse_jacobian = filled(backend, in_volume, &|element, values| {
            let pairs = values.iter_mut().zip(volume.of(element));
            pairs.for_each(|(value, metric)| *value = metric.jacobian.recip());
        })?;
        let mut volume_cofactors = cofactors;
        if space.volume_rule.is_some() {
            let metrics = Metrics::new(cells, &references, ReferenceElement::volume_points);
            let points = sizes(|own| own.volume_points / own.volume_points_per_metric);
            volume_cofactors = filled(backend, points, &|e, v| metrics.fill_cofactors(e, v))?;
        }
        let on_faces = Metrics::new(cells, &references, |reference| &reference.face_points);
        let face_geometry =
            filled(backend, sizes(|own| own.face_points / own.face_points_per_metric), &|e, v| {
                on_faces.fill_faces(e, per_face, space.bias, v);
            })?;

        let penalty = space.penalty.unwrap_or(scales.penalty);
        Ok(Arc::new(Self {
            order: space.order,
            points_per_face: per_face,
            fluid: Fluid {
                viscosity: problem.viscosity,
                compressibility: scales.compressibility,
                penalty: if problem.viscosity > 0.0 { penalty } else { 0.0 },
            },
            far_field_compressibility: scales.far_field_compressibility,
            cofactors,
            volume_cofactors,
            inverse_jacobian,
            face_geometry,
            boundary_values: zeros(backend, sizes(ElementGroup::boundary_points))?,
            trace: zeros(backend, sizes(|own| own.face_points))?,
            viscous_trace: zeros(backend, sizes(|own| own.face_points))?,
            references,
            groups,
            matrices,
        }))
    }

    #[inline(always)]
    pub fn is_viscous(&self) -> bool {
        self.fluid.viscosity > 0.0
    }

    /// A field of zeros with `points` in each element.
    pub fn field_on<const N: usize>(
        &self,
        backend: &mut dyn Backend,
        points: impl Fn(&ElementGroup) -> usize,
    ) -> Result<Field<N>, BackendError> {
        zeros(backend, self.groups.iter().map(points).collect())
    }

    /// A field of zeros at the solution points.
    pub fn field<const N: usize>(
        &self,
        backend: &mut dyn Backend,
    ) -> Result<Field<N>, BackendError> {
        self.field_on(backend, |group| group.points)
    }

    /// The maps to the positions of the solution points.
    pub fn positions(&self, cells: &Cells) -> PerGeometry<Array2<f64>> {
        cells.positions(|shape| self.references[shape].basis.points().to_vec())
    }

    /// A field of the positions of the solution points.
    pub fn store_positions(
        &self,
        backend: &mut dyn Backend,
        cells: &Cells,
    ) -> Result<Field<2>, BackendError> {
        let (field, positions) = (self.field(backend)?, self.positions(cells));
        backend.write(field.0, &|element, values| {
            let pairs = values.chunks_exact_mut(2).zip(positions.points(element));
            pairs.for_each(|(values, position)| values.copy_from_slice(&position));
        })?;
        Ok(field)
    }

    /// The solution point at which `values` have their greatest velocity part, or first a NaN,
    /// and that magnitude.
    pub fn peak(&self, cells: &Cells, values: &Nodal) -> ([f64; 2], f64) {
        let mut peak = (0, 0, 0.0);
        for element in 0..values.elements() {
            for (point, own) in values.element(element).chunks_exact(3).enumerate() {
                let size = own[1].abs() + own[2].abs();
                let size = if size.is_nan() { f64::INFINITY } else { size };
                if size > peak.2 {
                    peak = (element, point, size);
                }
            }
        }
        let (element, point, size) = peak;
        let basis = &self.references[cells.kind(element).shape].basis;
        (cells.mesh.position(element, basis.points()[point]), size)
    }

    /// The last stage of a kernel that makes a new state.
    #[inline(always)]
    pub fn set_trace<M: Machine>(&self, m: &mut M, state: M::Tile<3>) {
        let trace = m.open(self.trace);
        m.product(self.groups[m.kind()].operators.trace, &[state], trace);
    }
}

impl ElementGroup {
    fn new(kind: &Kind, reference: &ReferenceElement, operators: Operators) -> Self {
        let run = |points: usize| if kind.affine { points } else { 1 };
        Self {
            shape: kind.shape,
            operators,
            conditions: kind.conditions.clone(),
            points: reference.basis.points().len(),
            face_points: reference.face_points.len(),
            volume_points: reference.volume_points().len(),
            points_per_metric: run(reference.basis.points().len()),
            face_points_per_metric: run(reference.points_per_face()),
            volume_points_per_metric: run(reference.volume_points().len()),
        }
    }

    /// The face points, if the kind meets a boundary.
    pub fn boundary_points(&self) -> usize {
        if self.conditions.is_empty() { 0 } else { self.face_points }
    }
}

fn zeros<const N: usize>(
    backend: &mut dyn Backend,
    points: Vec<usize>,
) -> Result<Field<N>, BackendError> {
    backend.allocate(FieldSize { width: N, points, bf16: false }).map(Field)
}

fn filled<const N: usize>(
    backend: &mut dyn Backend,
    points: Vec<usize>,
    fill: Fill,
) -> Result<Field<N>, BackendError> {
    let field = zeros(backend, points)?;
    backend.write(field.0, fill).map(|()| field)
}
