//! The second pass of a residual, which adds the neighbours' viscous fluxes and so completes R.

use std::sync::Arc;

use super::Carried;
use crate::backend::{ElementKernel, Field, Machine, Point};
use crate::discretisation::Level;
use crate::variables::NVARS;
use crate::vector::Vector;

/// Gives R of `N` variables at an element's solution points, to a kernel that uses it at once. The last `K`
/// of them diffuse.
pub(crate) struct SecondPass<M: Machine, const N: usize = NVARS, const K: usize = 2> {
    divergence: M::View<N>,
    from_neighbours: Option<M::View<K>>,
    inverse_jacobian: M::View<1>,
    /// How many consecutive points share their metric terms: 1, unless the element is affine.
    points_per_metric: usize,
}

impl<M: Machine> SecondPass<M> {
    /// Continues p, u and v from the `divergence` that [`super::Fluxes`] wrote.
    #[inline(always)]
    pub fn new(m: &mut M, level: &Level, divergence: Field<NVARS>) -> Self {
        Self::from_columns(m, level, divergence, [0, 0])
    }
}

impl<M: Machine> SecondPass<M, 1, 1> {
    /// The same for the scalar at `index`.
    #[inline(always)]
    pub fn of_scalar(m: &mut M, level: &Level, divergence: Field<NVARS>, index: usize) -> Self {
        Self::from_columns(m, level, divergence, [NVARS + index, 2 + index])
    }
}

impl<M: Machine, const N: usize, const K: usize> SecondPass<M, N, K> {
    /// `first` holds the first column in the `divergence`, and that in the level's viscous trace.
    #[inline(always)]
    fn from_columns(m: &mut M, level: &Level, divergence: Field<NVARS>, first: [usize; 2]) -> Self {
        let kind = &level.kinds[m.kind()];
        let mut from_neighbours = None;
        if level.viscous {
            let fluxes = m.across::<2, K>(level.viscous_trace, first[1], level.points_per_face);
            let lifted = m.scratch(kind.points);
            m.product(kind.operators.lift, &[fluxes], lifted);
            from_neighbours = Some(lifted);
        }
        Self {
            divergence: m.open_columns::<NVARS, N>(divergence, first[0]),
            from_neighbours,
            inverse_jacobian: m.open(level.inverse_volume),
            points_per_metric: kind.points_per_metric,
        }
    }

    #[inline(always)]
    pub fn at(&self, m: &mut M, at: Point) -> Vector<M::Real, N> {
        let mut divergence = m.get(self.divergence, at);
        if let Some(view) = self.from_neighbours {
            // Subtracted, as the neighbour's outward normal is the opposite of this element's.
            let lifted = m.get(view, at);
            for k in 0..K {
                divergence.0[N - K + k] = divergence[N - K + k] - lifted[k];
            }
        }
        divergence * -m.get_broadcast(self.inverse_jacobian, at, self.points_per_metric)[0]
    }

    /// Replaces the divergence by R.
    #[inline(always)]
    fn store(&self, m: &mut M, points: usize) {
        for at in m.points(points) {
            let residual = self.at(m, at);
            m.set(self.divergence, at, residual);
        }
    }
}

/// Turns a divergence into R, in place.
#[derive(Clone, PartialEq)]
pub(crate) struct StoreResidual {
    pub level: Arc<Level>,
    pub field: Field<NVARS>,
    pub scalars: Arc<[Carried]>,
}

impl ElementKernel for StoreResidual {
    const NAME: &'static str = "residual";

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let (points, mark) = (self.level.kinds[m.kind()].points, m.scratch_mark());
        SecondPass::new(m, &self.level, self.field).store(m, points);
        for scalar in &*self.scalars {
            m.release_scratch(mark);
            SecondPass::of_scalar(m, &self.level, self.field, scalar.index).store(m, points);
        }
    }
}
