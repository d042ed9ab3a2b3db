//! The scalars on boundaries: their values, the fluxes that diffuse through them, and Nusselt numbers.

use super::{FlowMeter, ForceMeter};
use crate::error::Result;
use crate::flow::Flow;
use crate::problem::ScalarCondition;
use crate::variables::{NVARS, P};

/// A boundary's mean is weighted by its flow if the net flow is at least this share of all that passes either way,
/// and at least the second share of U times its length.
const ONE_WAY: f64 = 0.5;
const LEAST_FLOW: f64 = 1e-9;

/// A scalar at one point of a boundary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AtWall {
    /// Its value.
    pub value: f64,
    /// Its diffusive flux into the fluid, per unit length.
    pub flux: f64,
}

/// A scalar on a whole boundary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OnBoundary {
    /// Its mean: over the flow through the boundary if there is one, and else over the length.
    pub mean: f64,
    /// Its standard deviation, with the same weights.
    pub deviation: f64,
    /// Its whole diffusive flux into the fluid.
    pub flux: f64,
    /// The boundary's length.
    pub length: f64,
}

/// Turns a scalar's flux into a Nusselt number, q L/(κ ΔT).
#[derive(Clone, Copy, Debug)]
pub struct NusseltScale {
    /// L/κ.
    factor: f64,
    /// The least and the greatest value that boundaries give, or else the scalar's reference.
    range: [f64; 2],
}

impl NusseltScale {
    /// For the scalar at `index`, and the reference `length`.
    pub fn new(flow: &Flow, index: usize, length: f64) -> Self {
        let (scalar, time) = (&flow.problem().scalars[index], flow.time());
        let range = flow
            .problem()
            .given_range(flow.mesh(), index, [time; 2])
            .unwrap_or([scalar.reference; 2]);
        Self { factor: length / scalar.diffusivity, range }
    }

    /// The number for a `flux` per unit length where the wall has this `value`, or NaN if there is no ΔT. That is
    /// the range of the given values, with the sign that makes a cold wall's number positive too. With just one given
    /// value, it is the wall's difference from that.
    pub fn number(self, condition: &ScalarCondition, AtWall { value, flux }: AtWall) -> f64 {
        let ([low, high], is_fixed) = (self.range, matches!(condition, ScalarCondition::Value(_)));
        let difference = if high > low {
            (high - low).copysign(value - 0.5 * (low + high))
        } else {
            value - low
        };
        let has_difference = high > low || !is_fixed && difference != 0.0;
        if has_difference { self.factor * flux / difference } else { f64::NAN }
    }
}

impl ForceMeter {
    /// For each scalar, its state at each point. The meter must be one [`Self::from_common_flux`].
    pub fn scalars(&self, flow: &mut Flow) -> Result<Vec<Vec<AtWall>>> {
        if flow.problem().scalars.is_empty() {
            return Ok(Vec::new());
        }
        let (fluxes, levels) = (self.common_flux(flow)?, flow.offsets().levels);
        let of_scalar = |(index, level): (usize, f64)| {
            let column = NVARS + 2 * index;
            fluxes
                .rows()
                .into_iter()
                .map(|row| AtWall { value: level + row[column], flux: -row[column + 1] })
                .collect()
        };
        Ok(levels.into_iter().enumerate().map(of_scalar).collect())
    }
}

impl FlowMeter {
    /// For each scalar, its state on each mesh boundary.
    pub fn scalars(&self, flow: &mut Flow) -> Result<Vec<Vec<OnBoundary>>> {
        let (Self(meter), scalars) = (self, self.0.scalars(flow)?);
        if scalars.is_empty() {
            return Ok(Vec::new());
        }
        let (fluxes, points) = (meter.common_flux(flow)?, meter.points());
        let on_boundary = |values: &[AtWall], boundary: usize| {
            let range = points.partition_point(|point| point.boundary < boundary)
                ..points.partition_point(|point| point.boundary <= boundary);
            let integral = |term: &dyn Fn(usize) -> f64| {
                range.clone().map(|i| points[i].weight * term(i)).sum::<f64>()
            };
            let (length, net, gross) = (
                integral(&|_| 1.0),
                integral(&|i| fluxes[[i, P]]),
                integral(&|i| fluxes[[i, P]].abs()),
            );
            let is_passage =
                net.abs() > (ONE_WAY * gross).max(LEAST_FLOW * flow.scales().speed * length);
            let weight = |i: usize| if is_passage { fluxes[[i, P]] / net } else { length.recip() };
            let mean = integral(&|i| weight(i) * values[i].value);
            let variance = integral(&|i| weight(i) * (values[i].value - mean).powi(2));
            OnBoundary {
                mean,
                deviation: variance.max(0.0).sqrt(),
                flux: integral(&|i| values[i].flux),
                length,
            }
        };
        let of_scalar = |values: &Vec<AtWall>| {
            (0..flow.mesh().boundaries().len())
                .map(|boundary| on_boundary(values, boundary))
                .collect()
        };
        Ok(scalars.iter().map(of_scalar).collect())
    }
}
