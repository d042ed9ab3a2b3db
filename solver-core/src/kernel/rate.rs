//! The second pass of a residual, which completes the right-hand side R.

use std::sync::Arc;

use crate::backend::{ElementKernel, Field, Machine, Point};
use crate::discretisation::Level;
use crate::physics::State;

/// R at an element's solution points.
pub(crate) struct Rate<M: Machine> {
    divergence: M::Tile<3>,
    from_neighbours: Option<M::Tile<2>>,
    inverse_jacobian: M::Tile<1>,
    run: usize,
}

impl<M: Machine> Rate<M> {
    /// Goes on from the `divergence` that [`super::Fluxes`] left.
    #[inline(always)]
    pub fn new(m: &mut M, level: &Level, divergence: Field<3>) -> Self {
        let group = &level.groups[m.kind()];
        let mut from_neighbours = None;
        if level.is_viscous() {
            let fluxes = m.across(level.viscous_trace, level.points_per_face);
            let lifted = m.scratch(group.points);
            m.product(group.operators.lift, &[fluxes], lifted);
            from_neighbours = Some(lifted);
        }
        Self {
            divergence: m.open(divergence),
            from_neighbours,
            inverse_jacobian: m.open(level.inverse_jacobian),
            run: group.points_per_metric,
        }
    }

    #[inline(always)]
    pub fn at(&self, m: &mut M, at: Point) -> State<M::Real> {
        let mut divergence = m.get(self.divergence, at);
        if let Some(tile) = self.from_neighbours {
            // What leaves a neighbour enters here.
            divergence = divergence.with_velocity(divergence.velocity() - m.get(tile, at));
        }
        divergence * -m.get_shared(self.inverse_jacobian, at, self.run)[0]
    }
}

/// Turns a divergence into R, in place.
pub(crate) struct StoreRate {
    pub level: Arc<Level>,
    pub field: Field<3>,
}

impl ElementKernel for StoreRate {
    const NAME: &'static str = "rate";

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let (rate, target) = (Rate::new(m, &self.level, self.field), m.open(self.field));
        for at in m.points(self.level.groups[m.kind()].points) {
            let rate = rate.at(m, at);
            m.set(target, at, rate);
        }
    }
}
