//! The corrected gradient of the local discontinuous Galerkin method.

use std::sync::Arc;

use super::Arguments;
use super::faces::Faces;
use super::scalars::Sides;
use crate::backend::{ElementKernel, Field, Machine, Point};
use crate::discretisation::{Level, StateField};
use crate::variables::{NVARS, P, U, V};
use crate::vector::Vector;

/// The corrected r- and s-derivatives of `N` variables, from which the x- and y-derivatives follow.
pub(super) struct Derivatives<M: Machine, const N: usize> {
    d_dr: M::View<N>,
    d_ds: M::View<N>,
    cofactors: M::View<4>,
    inverse_jacobian: M::View<1>,
    /// How many consecutive points share their metric terms: 1, unless the element is affine.
    points_per_metric: usize,
}

impl<M: Machine, const N: usize> Derivatives<M, N> {
    /// Differentiates the `values` at the solution points, corrected by the faces' `common` values.
    #[inline(always)]
    pub fn new(m: &mut M, level: &Level, values: M::View<N>, common: M::View<N>) -> Self {
        let kind = &level.kinds[m.kind()];
        let (d_dr, d_ds) = (m.scratch(kind.points), m.scratch(kind.points));
        m.product(kind.operators.gradient[0], &[values, common], d_dr);
        m.product(kind.operators.gradient[1], &[values, common], d_ds);
        let cofactors = m.open(level.cofactors);
        let inverse_jacobian = m.open(level.inverse_jacobian);
        Self { d_dr, d_ds, cofactors, inverse_jacobian, points_per_metric: kind.points_per_metric }
    }

    /// The x- and y-derivatives.
    #[inline(always)]
    pub fn physical(&self, m: &mut M, at: Point) -> [Vector<M::Real, N>; 2] {
        let inv_j = m.get_broadcast(self.inverse_jacobian, at, self.points_per_metric)[0];
        let Vector([r_x, r_y, s_x, s_y]) =
            m.get_broadcast(self.cofactors, at, self.points_per_metric) * inv_j;
        let (d_dr, d_ds) = (m.get(self.d_dr, at), m.get(self.d_ds, at));
        [(d_dr * r_x).add_scaled(d_ds, s_x), (d_dr * r_y).add_scaled(d_ds, s_y)]
    }
}

/// Stores the gradient of each variable, for output. The launch parameters are t and θ.
#[derive(Clone, PartialEq)]
pub(crate) struct Gradient {
    pub level: Arc<Level>,
    pub state: StateField,
    pub target: Field<{ 2 * NVARS }>,
}

impl ElementKernel for Gradient {
    const NAME: &'static str = "gradient";

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let kind = &self.level.kinds[m.kind()];
        let theta = Arguments::read(m).theta;
        let faces = Faces::open(m, &self.level, self.state.trace, theta);
        let common = m.scratch(kind.face_points);
        for at in m.points(kind.face_points) {
            let face = faces.point(m, at);
            let [inner, outer] = faces.states(m, at, face.normal);
            m.set(common, at, face.common(inner, outer));
        }
        let (state, target) = (m.open(self.state.values), m.open(self.target));
        let derivatives = Derivatives::new(m, &self.level, state, common);
        for at in m.points(kind.points) {
            let [x, y] = derivatives.physical(m, at);
            m.set(target, at, Vector([x[P], y[P], x[U], y[U], x[V], y[V]]));
        }
        for index in 0..self.level.scalars {
            let mark = m.scratch_mark();
            let (sides, common) =
                (Sides::open(m, &self.level, self.state.trace, index), m.scratch(kind.face_points));
            for at in m.points(kind.face_points) {
                let face = faces.point(m, at);
                let value = sides.at(m, &faces, at, face).common;
                m.set(common, at, Vector([value]));
            }
            let values = m.columns::<NVARS, 1>(state, NVARS + index);
            let target = m.columns::<{ 2 * NVARS }, 2>(target, 2 * (NVARS + index));
            let derivatives = Derivatives::new(m, &self.level, values, common);
            for at in m.points(kind.points) {
                let [x, y] = derivatives.physical(m, at);
                m.set(target, at, Vector([x[0], y[0]]));
            }
            m.release_scratch(mark);
        }
    }
}
