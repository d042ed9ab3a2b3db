//! The two sides of an element's faces, as the kernels that take gradients see them.

use crate::backend::{Field, Machine, Point};
use crate::discretisation::Level;
use crate::physics::{Fluid, Pair, State};
use crate::problem::Condition;
use crate::real::Real;
use crate::vector::Vector;

/// The geometry of a face at one point.
#[derive(Clone, Copy)]
pub(super) struct FacePoint<R> {
    /// The unit normal, outwards.
    pub normal: Pair<R>,
    /// The face's length per unit of its parameter.
    pub length: R,
    /// The far side's share in the common value; between elements it is also the near side's
    /// share in the viscous flux.
    pub share: R,
}

impl<R: Real> FacePoint<R> {
    /// The value from which gradients are taken.
    #[inline(always)]
    pub fn common<const N: usize>(self, inner: Vector<R, N>, outer: Vector<R, N>) -> Vector<R, N> {
        inner.plus(outer - inner, self.share)
    }
}

/// An element's faces, opened on a machine.
pub(super) struct Faces<'a, M: Machine> {
    conditions: &'a [Condition],
    run: usize,
    geometry: M::Tile<4>,
    given: M::Tile<4>,
    inner: M::Tile<3>,
    outer: M::Tile<3>,
    far_field_compressibility: f64,
}

impl<'a, M: Machine> Faces<'a, M> {
    /// Fetches both sides' values from `trace`.
    #[inline(always)]
    pub fn open(m: &mut M, level: &'a Level, trace: Field<3>) -> Self {
        Self {
            conditions: &level.groups[m.kind()].conditions,
            run: level.groups[m.kind()].face_points_per_metric,
            geometry: m.open(level.face_geometry),
            given: m.open(level.boundary_values),
            inner: m.open(trace),
            outer: m.across(trace, level.points_per_face),
            far_field_compressibility: level.far_field_compressibility,
        }
    }

    /// The same faces if none is on a boundary. Code that is inlined for these has no conditions.
    #[inline(always)]
    pub fn interior(&self) -> Option<Self> {
        if self.conditions.is_empty() { Some(Self { conditions: &[], ..*self }) } else { None }
    }

    #[inline(always)]
    pub fn point(&self, m: &mut M, at: Point) -> FacePoint<M::Real> {
        let Vector([x, y, length, share]) = m.get_shared(self.geometry, at, self.run);
        FacePoint { normal: Vector([x, y]), length, share }
    }

    /// The inner and the outer state; on a boundary, the condition gives the latter.
    #[inline(always)]
    pub fn states(&self, m: &mut M, at: Point, n: Pair<M::Real>) -> [State<M::Real>; 2] {
        let (inner, mut outer) = (m.get(self.inner, at), m.get(self.outer, at));
        for index in 0..self.conditions.len() {
            if let Some((condition, here)) = self.condition(m, at, index) {
                let Vector([p, u, v, _]) = m.get(self.given, at);
                let zeta = m.uniform(match condition {
                    Condition::FarField { compressibility: Some(own), .. } => own,
                    _ => self.far_field_compressibility,
                });
                let state = condition.outer_state(inner, Vector([p, u, v]), n, zeta);
                outer = outer.replaced_where(here, state);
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
        fluid: Fluid<M::Real>,
        [inner, outer]: [State<M::Real>; 2],
        n: Pair<M::Real>,
    ) -> State<M::Real> {
        let mut flux = fluid.common_flux(inner, outer, n);
        for index in 0..self.conditions.len() {
            if let Some((condition, here)) = self.condition(m, at, index)
                && let Some(own) = condition.own_flux(fluid, inner, outer, n)
            {
                flux = flux.replaced_where(here, own);
            }
        }
        flux
    }

    /// This element's part of the common viscous flux, from its `inner` one.
    #[inline(always)]
    pub fn viscous_flux(
        &self,
        m: &mut M,
        at: Point,
        inner: Pair<M::Real>,
        face: FacePoint<M::Real>,
    ) -> Pair<M::Real> {
        let mut flux = inner * face.share;
        for index in 0..self.conditions.len() {
            if let Some((condition, here)) = self.condition(m, at, index) {
                flux = flux.replaced_where(here, condition.viscous_flux(inner, face.normal));
            }
        }
        flux
    }

    /// One of the kind's conditions, with a number that is negative where it holds.
    #[inline(always)]
    fn condition(&self, m: &mut M, at: Point, index: usize) -> Option<(Condition, M::Real)> {
        let here = (m.get(self.given, at)[3] + -(index as f64)).abs() + -0.5;
        if m.may_be_negative(here) { Some((self.conditions[index], here)) } else { None }
    }
}
