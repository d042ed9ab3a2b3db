//! The fluid that enters through each boundary, and how far an inlet's profile is from developed.

use super::{FlowMeter, ForceMeter};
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
    /// The length of that part, and its area.
    pub width: f64,
    area: f64,
}

/// What enters through all boundaries at one time.
pub struct Intakes<'a> {
    /// The intake of each mesh boundary.
    pub of_boundaries: Vec<Intake>,
    meter: &'a ForceMeter,
    /// The flow rate into the fluid at each of the meter's points.
    rates: Vec<f64>,
}

/// Rough differences of pressure behind an inlet.
pub struct Entrance {
    /// The pressure that is gained or lost while the profile develops: its mean convective
    /// acceleration times the entrance length, and at most its dynamic pressure. It is zero for a
    /// parallel flow, steady or not.
    pub loss: f64,
    /// The drop in pressure that drives the intake.
    pub drop: f64,
}

impl FlowMeter {
    /// What enters the flow now.
    pub fn intakes(&self, flow: &mut Flow) -> Result<Intakes<'_>> {
        let Self(meter) = self;
        let rates: Vec<f64> = self.point_rates(flow)?.into_iter().map(|out| -out).collect();
        let mut of_boundaries = vec![Intake::default(); flow.mesh().boundaries().len()];
        for (point, &rate) in meter.points().iter().zip(&rates) {
            let intake = &mut of_boundaries[point.boundary];
            intake.net += rate;
            if rate > 0.0 {
                intake.gross += rate;
                intake.width += point.weight;
                intake.area += point.area;
            }
        }
        Ok(Intakes { of_boundaries, meter, rates })
    }
}

impl Intakes<'_> {
    /// The flow rate of all that enters.
    pub fn total(&self) -> f64 {
        self.of_boundaries.iter().map(|intake| intake.gross).sum()
    }

    /// The [`Entrance`] of a `boundary` through which fluid enters.
    pub fn entrance(&self, flow: &mut Flow, boundary: usize) -> Result<Entrance> {
        let Intake { gross, width, area, .. } = self.of_boundaries[boundary];
        let state = self.meter.sampler.sample(flow, Quantity::ReducedState)?;
        let gradient = self.meter.sampler.sample(flow, Quantity::Gradient)?;
        let (mut power, mut acceleration, mut dynamic_pressure) = (0.0, [0.0; 2], 0.0);
        for (i, (point, &rate)) in self.meter.points().iter().zip(&self.rates).enumerate() {
            power += rate * state[[i, P]];
            if point.boundary == boundary && rate > 0.0 {
                let (u, v, share) = (state[[i, U]], state[[i, V]], rate / gross);
                let [a_x, a_y] =
                    [U, V].map(|k| u * gradient[[i, 2 * k]] + v * gradient[[i, 2 * k + 1]]);
                acceleration = [acceleration[0] + share * a_x, acceleration[1] + share * a_y];
                dynamic_pressure += share * 0.5 * (u * u + v * v);
            }
        }
        let (viscosity, size) = (flow.problem().viscosity, flow.mesh().size());
        let per_depth = gross * (width / area);
        let length = (ENTRANCE_LENGTH * (per_depth / viscosity) * width).min(size);
        let loss = dynamic_pressure.min(acceleration[0].hypot(acceleration[1]) * length);

        let whole = (power / self.total()).abs();
        let poiseuille_gradient = 12.0 * viscosity * per_depth / width.powi(3);
        // The split between inlets follows from the drops along their own branches.
        let is_alone = gross > SOLE_SHARE * self.total();
        let drop = if is_alone { whole } else { whole.min(poiseuille_gradient * size) };
        // A body force drives a flow with no drop.
        Ok(Entrance { loss, drop: drop.max(poiseuille_gradient * width) })
    }
}
