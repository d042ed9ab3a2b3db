//! The scalars on boundaries: their values, the fluxes that diffuse through them, and Nusselt numbers.

use super::{FlowMeter, ForceMeter};
use crate::error::Result;
use crate::expression::Expression;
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
    /// Its mean: over the flow through the boundary if there is one, and else over the area.
    pub mean: f64,
    /// Its standard deviation, with the same weights.
    pub deviation: f64,
    /// Its whole diffusive flux into the fluid.
    pub flux: f64,
    /// The boundary's area, which in the plane is its length.
    pub area: f64,
}

/// Turns a scalar's flux into a Nusselt number, q L/(κ ΔT).
#[derive(Clone, Debug)]
pub struct NusseltScale {
    /// L/κ.
    factor: f64,
    /// One for each of the mesh's boundaries.
    differences: Vec<Difference>,
}

/// A boundary's ΔT.
#[derive(Clone, Copy, Debug)]
enum Difference {
    None,
    Fixed(f64),
    /// That of the wall's own value from this one.
    From(f64),
}

impl NusseltScale {
    /// For the scalar at `index`, and the reference `length`. ΔT is the range of the given values, with the sign that
    /// makes a cold wall's number positive too. With just one given value, it is the wall's difference from that.
    /// Values that change in time give none.
    pub fn new(flow: &Flow, index: usize, length: f64) -> Self {
        let (problem, mesh, now) = (flow.problem(), flow.mesh(), [flow.time(); 2]);
        let (scalar, mut differences) =
            (&problem.scalars[index], vec![Difference::None; mesh.boundaries().len()]);
        let [low, high] = problem.given_range(mesh, index, now).unwrap_or([scalar.reference; 2]);
        let is_steady = problem.is_steady()
            || !problem
                .boundaries
                .iter()
                .filter_map(|boundary| boundary.scalars[index].value())
                .any(Expression::depends_on_time);
        for (wall, faces) in problem
            .boundaries_in(mesh)
            .filter(|(boundary, _)| is_steady && boundary.condition.is_solid())
        {
            let condition = &wall.scalars[index];
            let is_cold = condition.range_on(mesh, &faces, now).is_some_and(|[least, greatest]| {
                least + greatest < low + high - 1e-6 * (high - low)
            });
            differences[mesh.boundary(&wall.name).expect("it has faces")] = match condition {
                _ if high > low => Difference::Fixed(if is_cold { low - high } else { high - low }),
                ScalarCondition::Value(_) => Difference::None,
                _ => Difference::From(low),
            };
        }
        Self { factor: length / scalar.diffusivity, differences }
    }

    /// The number at a point of the mesh's `boundary`, or NaN if there is no ΔT.
    pub fn number(&self, boundary: usize, AtWall { value, flux }: AtWall) -> f64 {
        match self.differences[boundary] {
            Difference::Fixed(difference) => self.factor * flux / difference,
            Difference::From(level) if value != level => self.factor * flux / (value - level),
            _ => f64::NAN,
        }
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
                range.clone().map(|i| points[i].share() * term(i)).sum::<f64>()
            };
            let (area, net, gross) = (
                integral(&|_| 1.0),
                integral(&|i| fluxes[[i, P]]),
                integral(&|i| fluxes[[i, P]].abs()),
            );
            let is_passage = range.clone().all(|i| points[i].area > 0.0)
                && net.abs() > (ONE_WAY * gross).max(LEAST_FLOW * flow.scales().speed * area);
            let weight = |i: usize| if is_passage { fluxes[[i, P]] / net } else { area.recip() };
            let mean = integral(&|i| weight(i) * values[i].value);
            let variance = integral(&|i| weight(i) * (values[i].value - mean).powi(2));
            OnBoundary {
                mean,
                deviation: variance.max(0.0).sqrt(),
                flux: integral(&|i| values[i].flux),
                area,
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
