//! The way from a steady flow to the equations of its disturbances.

use super::{Driver, Flow, Quantity};
use crate::error::Result;
use crate::nodal::Elements;
use crate::problem::extent_of_walls;
use crate::stability::{Disturbances, Rates};

/// The memory that a search needs for its Krylov basis, in vectors as long as a state.
const BASIS_STATES: u64 = 200;

impl Flow {
    /// Linearises the equations about the present state.
    ///
    /// # Panics
    /// If the problem is not steady.
    pub fn disturbances(&mut self) -> Result<Disturbances<'_>> {
        let (speed, time) = (self.typical_speed()?, self.time());
        let (walls, length) = (extent_of_walls(self.mesh(), &self.problem), self.scales().length);
        let of_walls = self.mesh().extent().size().into_iter().fold(walls.longer_side(), f64::min);
        let lengths = [length, of_walls.max(length)];
        let rates = Rates::new(
            speed,
            lengths,
            self.problem.viscosity,
            &self.read(Quantity::Gradient, Elements::All)?,
        );
        let (state, interrupt) =
            (self.read(Quantity::ReducedState, Elements::All)?, self.interrupt());
        let Driver::Steady { newton, .. } = &self.local.driver else {
            panic!("the flow is not steady")
        };
        let jacobian = self.local.equations.linearise(&mut self.local.device, state, time)?;
        Ok(Disturbances::new(
            jacobian.equations,
            jacobian.assemble(),
            &newton.weights,
            rates,
            walls,
            interrupt,
        ))
    }

    /// The number of values in a state.
    pub fn unknowns(&self) -> usize {
        self.local.equations.points().sum::<usize>() * self.local.equations.variables().len()
    }

    /// The most memory that [`Self::disturbances`] take, in bytes: that of a search, or of complex factors.
    pub fn bytes_for_disturbances(&self) -> u64 {
        let [matrices, factors] = self.local.equations.bytes_for_kept_factors();
        matrices + factors + factors.max(BASIS_STATES * (self.unknowns() * size_of::<f64>()) as u64)
    }
}
