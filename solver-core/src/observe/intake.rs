//! The fluid that enters through each boundary, and how far an inlet's profile is from developed.

use super::ForceMeter;
use crate::error::Result;
use crate::flow::{Flow, Quantity};
use crate::variables::{P, U, V};

/// A channel's profile develops within about this many widths for each unit of Reynolds number.
const ENTRANCE_LENGTH: f64 = 0.05;

/// An inlet with this share of all that enters counts as the only one.
const SOLE_SHARE: f64 = 0.99;

/// What enters through one boundary.
#[derive(Clone, Copy, Debug, Default)]
pub struct Intake {
    /// The flow rate through the part of the boundary where fluid enters.
    pub gross: f64,
    /// The same, less the fluid that leaves.
    pub net: f64,
    /// The length of that part.
    pub width: f64,
    /// The rate at which the pressure on the whole boundary does work on the fluid.
    pub power: f64,
}

impl Intake {
    /// Roughly the drop in pressure that drives this intake, which is one of `all`.
    pub fn driving_drop(&self, all: &[Self], flow: &Flow) -> f64 {
        let total = |part: fn(&Self) -> f64| all.iter().map(part).sum::<f64>();
        let entering = total(|intake| intake.gross);
        let whole = (total(|intake| intake.power) / entering).abs();
        let poiseuille_gradient = 12.0 * flow.problem().viscosity * self.gross / self.width.powi(3);
        // The split between inlets follows from the drops along their own branches.
        let is_alone = self.gross > SOLE_SHARE * entering;
        let drop =
            if is_alone { whole } else { whole.min(poiseuille_gradient * flow.mesh().size()) };
        // A body force drives a flow with no drop.
        drop.max(poiseuille_gradient * self.width)
    }
}

/// Measures the [`Intake`] of each boundary.
#[derive(Clone, Debug)]
pub struct IntakeMeter(ForceMeter);

impl IntakeMeter {
    /// A meter for all the boundaries of a flow.
    pub fn new(flow: &Flow) -> Self {
        Self(ForceMeter::on_all_boundaries(flow))
    }

    /// The intake of each mesh boundary.
    pub fn measure(&self, flow: &mut Flow) -> Result<Vec<Intake>> {
        let Self(meter) = self;
        let state = meter.sampler.sample(flow, Quantity::ReducedState)?;
        let mut intakes = vec![Intake::default(); flow.mesh().boundaries().len()];
        for (i, (point, out)) in meter.points().iter().zip(meter.mass_flux(flow)?).enumerate() {
            let (intake, rate) = (&mut intakes[point.boundary], -out * point.weight);
            intake.net += rate;
            intake.power += rate * state[[i, P]];
            if rate > 0.0 {
                intake.gross += rate;
                intake.width += point.weight;
            }
        }
        Ok(intakes)
    }

    /// Roughly the pressure that is gained or lost while the profile that enters through `boundary`
    /// develops: its mean convective acceleration times the entrance length, and at most its dynamic
    /// pressure. It is zero for a parallel flow, steady or not.
    pub fn entrance_loss(&self, flow: &mut Flow, boundary: usize, intake: Intake) -> Result<f64> {
        let Self(meter) = self;
        let state = meter.sampler.sample(flow, Quantity::ReducedState)?;
        let gradient = meter.sampler.sample(flow, Quantity::Gradient)?;
        let (mut acceleration, mut dynamic_pressure) = ([0.0; 2], 0.0);
        for (i, (point, out)) in meter.points().iter().zip(meter.mass_flux(flow)?).enumerate() {
            if point.boundary == boundary && out < 0.0 {
                let (u, v) = (state[[i, U]], state[[i, V]]);
                let [a_x, a_y] =
                    [U, V].map(|k| u * gradient[[i, 2 * k]] + v * gradient[[i, 2 * k + 1]]);
                let share = -out * point.weight / intake.gross;
                acceleration = [acceleration[0] + share * a_x, acceleration[1] + share * a_y];
                dynamic_pressure += share * 0.5 * (u * u + v * v);
            }
        }
        let reynolds = intake.gross / flow.problem().viscosity;
        let length = (ENTRANCE_LENGTH * reynolds * intake.width).min(flow.mesh().size());
        Ok(dynamic_pressure.min(acceleration[0].hypot(acceleration[1]) * length))
    }
}
