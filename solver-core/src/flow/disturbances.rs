//! The way from a steady flow to the equations of its disturbances.

use super::{Driver, Flow, Quantity};
use crate::error::Result;
use crate::mesh::Extent;
use crate::nodal::Elements;
use crate::problem::wall_points;
use crate::stability::{Disturbances, Place, Rates, body, places};

/// The memory that a search needs for its Krylov basis, in vectors as long as a state.
const BASIS_STATES: u64 = 400;

/// A buoyant fluid oscillates or overturns even at rest, as if it had this share of the speed that buoyancy could drive.
const BUOYANT_SHARE: f64 = 0.5;

impl Flow {
    /// Linearises the equations about the present state.
    ///
    /// # Panics
    /// If the problem is not steady.
    pub fn disturbances(&mut self) -> Result<Disturbances<'_>> {
        let (speed, time) =
            (self.typical_speed()?.max(BUOYANT_SHARE * self.buoyant_speed()), self.time());
        let (walls, length) = (wall_points(self.mesh(), &self.problem), self.scales().length);
        let of_walls = self
            .mesh()
            .extent()
            .size()
            .into_iter()
            .fold(Extent::around(walls.iter().copied()).longer_side(), f64::min);
        let lengths = [length, of_walls.max(length)];
        let gradient = self.read(Quantity::Gradient, Elements::All)?;
        let (state, interrupt) =
            (self.read(Quantity::ReducedState, Elements::All)?, self.interrupt());
        let (q, local) = (self.local.state, &mut self.local);
        let sprung = local.equations.body.clone();
        let border = sprung
            .as_ref()
            .map(|sprung| {
                local.equations.border_of(
                    &mut local.device,
                    (sprung, &body::unknowns(sprung)),
                    q,
                    [time, speed],
                )
            })
            .transpose()?;
        let Driver::Steady { newton, .. } = &self.local.driver else {
            panic!("the flow is not steady")
        };
        let places = places(
            self.mesh(),
            &walls,
            &state,
            &newton.weights.areas,
            self.problem.viscosity / speed,
        );
        let area = |(element, place): (usize, &Place)| {
            place.weight * newton.weights.areas.element(element).iter().sum::<f64>()
        };
        let areas = Vec::from_iter(places.iter().enumerate().map(area));
        let scalars = &self.local.equations.scalars;
        let slowest = self.problem.viscosity.min(scalars.least_diffusivity(&scalars.groups[0]));
        let rates = Rates::new(speed, lengths, slowest, &gradient, &areas)
            .serving(sprung.as_ref().map_or(&[], |sprung| &sprung.frequencies));
        let jacobian = self.local.equations.linearise(&mut self.local.device, state, time)?;
        let mut assembled = jacobian.assemble();
        assembled.border = border
            .zip(sprung)
            .map(|(border, sprung)| body::with_kinematics(border, &sprung))
            .or(assembled.border);
        Ok(Disturbances::new(
            jacobian.equations,
            assembled,
            &newton.weights,
            (rates, speed),
            &places,
            interrupt,
        ))
    }

    /// The number of values in a state.
    pub fn unknowns(&self) -> usize {
        self.local.equations.points().sum::<usize>() * self.local.equations.width()
    }

    /// The most memory that [`Self::disturbances`] take, in bytes: that of a search, or of complex factors.
    pub fn bytes_for_disturbances(&self) -> u64 {
        let [matrices, factors] = self.local.equations.bytes_for_kept_factors();
        matrices + factors + factors.max(BASIS_STATES * (self.unknowns() * size_of::<f64>()) as u64)
    }
}
