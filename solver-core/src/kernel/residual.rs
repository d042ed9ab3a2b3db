//! The second pass of a residual, which adds the neighbours' viscous fluxes and so completes R.

use std::sync::Arc;

use crate::backend::{ElementKernel, Field, Machine, Point};
use crate::discretisation::Level;
use crate::physics::State;
use crate::variables::NVARS;

/// Gives R at an element's solution points, to a kernel that uses it at once.
pub(crate) struct SecondPass<M: Machine> {
    divergence: M::View<NVARS>,
    from_neighbours: Option<M::View<2>>,
    inverse_jacobian: M::View<1>,
    /// How many consecutive points share their metric terms: 1, unless the element is affine.
    points_per_metric: usize,
}

impl<M: Machine> SecondPass<M> {
    /// Continues from the `divergence` that [`super::Fluxes`] wrote.
    #[inline(always)]
    pub fn new(m: &mut M, level: &Level, divergence: Field<NVARS>) -> Self {
        let kind = &level.kinds[m.kind()];
        let mut from_neighbours = None;
        if level.viscous {
            let fluxes = m.across(level.viscous_trace, level.points_per_face);
            let lifted = m.scratch(kind.points);
            m.product(kind.operators.lift, &[fluxes], lifted);
            from_neighbours = Some(lifted);
        }
        Self {
            divergence: m.open(divergence),
            from_neighbours,
            inverse_jacobian: m.open(level.inverse_jacobian),
            points_per_metric: kind.points_per_metric,
        }
    }

    #[inline(always)]
    pub fn at(&self, m: &mut M, at: Point) -> State<M::Real> {
        let mut divergence = m.get(self.divergence, at);
        if let Some(view) = self.from_neighbours {
            // Subtracted, as the neighbour's outward normal is the opposite of this element's.
            divergence = divergence.with_velocity(divergence.velocity() - m.get(view, at));
        }
        divergence * -m.get_broadcast(self.inverse_jacobian, at, self.points_per_metric)[0]
    }
}

/// Turns a divergence into R, in place.
#[derive(Clone, PartialEq)]
pub(crate) struct StoreResidual {
    pub level: Arc<Level>,
    pub field: Field<NVARS>,
}

impl ElementKernel for StoreResidual {
    const NAME: &'static str = "residual";

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let second_pass = SecondPass::new(m, &self.level, self.field);
        let target = m.open(self.field);
        for at in m.points(self.level.kinds[m.kind()].points) {
            let residual = second_pass.at(m, at);
            m.set(target, at, residual);
        }
    }
}
