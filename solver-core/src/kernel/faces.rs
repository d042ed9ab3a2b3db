//! The two sides of an element's faces, as the kernels that take gradients see them.

use super::frame::MeshVelocity;
use crate::backend::{Field, Machine, Point};
use crate::discretisation::Level;
use crate::physics::{Condition, Exchange, Pair, Parameters, State};
use crate::real::Real;
use crate::variables::NVARS;
use crate::vector::Vector;

/// The geometry of a face at one point.
#[derive(Clone, Copy)]
pub(super) struct FacePoint<R> {
    /// The unit normal, outwards.
    pub normal: Pair<R>,
    /// The face's Jacobian: its length per unit of its parameter.
    pub jacobian: R,
    /// The outer side's weight in the common value. Between elements it is also the inner side's
    /// weight in the common viscous flux.
    pub outer_weight: R,
}

impl<R: Real> FacePoint<R> {
    /// The value from which gradients are taken.
    #[inline(always)]
    pub fn common<const N: usize>(self, inner: Vector<R, N>, outer: Vector<R, N>) -> Vector<R, N> {
        inner.add_scaled(outer - inner, self.outer_weight)
    }
}

/// Views of the geometry, the boundary values and both sides' traces on an element's faces.
pub(super) struct Faces<'a, M: Machine> {
    conditions: &'a [Condition],
    /// How many consecutive points share their metric terms: 1, unless the element is affine.
    points_per_metric: usize,
    geometry: M::View<4>,
    boundary_values: M::View<{ NVARS + 1 }>,
    inner: M::View<NVARS>,
    outer: M::View<NVARS>,
    theta: Parameters<M::Real>,
    mesh_velocity: Option<MeshVelocity<M, 1>>,
}

impl<'a, M: Machine> Faces<'a, M> {
    /// Fetches both sides' values from `trace`.
    #[inline(always)]
    pub fn open(
        m: &mut M,
        level: &'a Level,
        trace: Field<NVARS>,
        theta: Parameters<M::Real>,
    ) -> Self {
        Self {
            conditions: &level.kinds[m.kind()].conditions,
            points_per_metric: level.kinds[m.kind()].face_points_per_metric,
            geometry: m.open(level.face_geometry),
            boundary_values: m.open(level.boundary_values),
            inner: m.open(trace),
            outer: m.across::<NVARS, NVARS>(trace, 0, level.points_per_face),
            theta,
            mesh_velocity: MeshVelocity::on_faces(m, level),
        }
    }

    /// For interior elements, a copy with no conditions, for which the boundary code compiles away.
    #[inline(always)]
    pub fn interior(&self) -> Option<Self> {
        if self.conditions.is_empty() { Some(Self { conditions: &[], ..*self }) } else { None }
    }

    #[inline(always)]
    pub fn point(&self, m: &mut M, at: Point) -> FacePoint<M::Real> {
        let Vector([x, y, jacobian, outer_weight]) =
            m.get_broadcast(self.geometry, at, self.points_per_metric);
        FacePoint { normal: Vector([x, y]), jacobian, outer_weight }
    }

    /// The inner and the outer state; on a boundary, the condition gives the outer one.
    #[inline(always)]
    pub fn states(&self, m: &mut M, at: Point, n: Pair<M::Real>) -> [State<M::Real>; 2] {
        let (inner, mut outer) = (m.get(self.inner, at), m.get(self.outer, at));
        for index in 0..self.conditions.len() {
            if let Some((condition, mask)) = self.condition(m, at, index) {
                let Vector([p, u, v, _]) = m.get(self.boundary_values, at);
                let zeta = match condition {
                    Condition::FarField { compressibility: Some(zeta), .. } => m.uniform(zeta),
                    _ => self.theta.far_field_compressibility,
                };
                let w_n = match self.mesh_velocity {
                    Some(velocity) => velocity.along(m, at, [n])[0],
                    None => p.constant(0.0),
                };
                let state = condition.outer_state(inner, Vector([p, u, v]), (n, w_n), zeta);
                outer = outer.replaced_if_negative(mask, state);
            }
        }
        [inner, outer]
    }

    /// The common flux without its viscous part.
    #[inline(always)]
    pub fn inviscid_flux(
        &self,
        m: &mut M,
        at: Point,
        [inner, outer]: [State<M::Real>; 2],
        n: Pair<M::Real>,
    ) -> State<M::Real> {
        let mut flux = self.theta.common_flux(inner, outer, n);
        for index in 0..self.conditions.len() {
            if let Some((condition, mask)) = self.condition(m, at, index)
                && let Some(inviscid) =
                    condition.inviscid_flux_override(self.theta, inner, outer, n)
            {
                flux = flux.replaced_if_negative(mask, inviscid);
            }
        }
        if let Some(velocity) = self.mesh_velocity {
            flux = flux
                + self.theta.common_mesh_flux([inner, outer], n, velocity.along(m, at, [n])[0]);
        }
        flux
    }

    /// This element's part of the common viscous flux, from the flux on its `inner` side.
    #[inline(always)]
    pub fn viscous_flux(
        &self,
        m: &mut M,
        at: Point,
        inner: Pair<M::Real>,
        face: FacePoint<M::Real>,
    ) -> Pair<M::Real> {
        let mut flux = inner * face.outer_weight;
        for index in 0..self.conditions.len() {
            if let Some((condition, mask)) = self.condition(m, at, index) {
                flux = flux.replaced_if_negative(mask, condition.viscous_flux(inner, face.normal));
            }
        }
        flux
    }

    /// What a boundary does to the `scalar`, with a mask that is negative between elements. Interior
    /// elements have neither.
    #[inline(always)]
    pub fn exchange(
        &self,
        m: &mut M,
        at: Point,
        scalar: usize,
    ) -> Option<(Exchange<M::Real>, M::Real)> {
        if self.conditions.is_empty() {
            return None;
        }
        let first = NVARS + 1 + Exchange::<f64>::WIDTH * scalar;
        let view = m.columns::<{ NVARS + 1 }, 4>(self.boundary_values, first);
        let Vector([.., index_here]) = m.get(self.boundary_values, at);
        Some((Exchange::new(m.get(view, at)), index_here))
    }

    /// The kind's condition at `index`, with a mask that is negative where the condition applies.
    #[inline(always)]
    fn condition(&self, m: &mut M, at: Point, index: usize) -> Option<(Condition, M::Real)> {
        let Vector([.., index_here]) = m.get(self.boundary_values, at);
        // Negative where `index_here` equals `index`.
        let mask = (index_here + -(index as f64)).abs() + -0.5;
        if m.may_be_negative(mask) { Some((self.conditions[index], mask)) } else { None }
    }
}
