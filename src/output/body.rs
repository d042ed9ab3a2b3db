//! Reads the gauges of a moving body: its path, the fluid's loads on it, and their power.

use solver_core::flow::Flow;
use solver_core::observe::{ForceMeter, Load};
use solver_core::problem::{ANGLE, Frame, lever};
use solver_io::case::Gauge;

use super::readings::NEGLIGIBLE;
use crate::failure::Result;

/// A body's rates are judged against at least this share of U.
const LEAST_SPEED: f64 = 0.01;

/// A meter for the boundaries that move with the mesh.
pub fn body_meter(flow: &Flow) -> ForceMeter {
    let moving = flow.problem().boundaries.iter().filter(|boundary| boundary.moves);
    ForceMeter::from_common_flux(
        flow,
        &Vec::from_iter(moving.filter_map(|boundary| flow.mesh().boundary(&boundary.name))),
    )
}

/// A body at one time.
pub struct BodyReading {
    frame: Frame,
    loads: [f64; 3],
}

impl BodyReading {
    pub fn new(meter: &ForceMeter, flow: &mut Flow) -> Result<Self> {
        let frame = flow.frame();
        let Load { pressure, viscous, .. } = meter.load(flow, frame.pose.pivot)?;
        Ok(Self { frame, loads: [0, 1, 2].map(|index| pressure[index] + viscous[index]) })
    }

    /// The value and the scale of a `gauge` of the body. Angles are in degrees.
    pub fn of(&self, gauge: Gauge, flow: &Flow) -> (f64, f64) {
        let (problem, speed, length) = (flow.problem(), flow.scales().speed, flow.scales().length);
        let (Frame { pose, rates }, lever) = (self.frame, |index| lever(index, length));
        let least_force = NEGLIGIBLE
            * problem.density()
            * speed
            * (speed * length).max(problem.viscosity)
            * problem.typical_depth(length);
        let force = (0..3)
            .map(|index| self.loads[index] / lever(index))
            .fold(0.0, f64::hypot)
            .max(least_force);
        let body_speed = (0..3)
            .map(|index| rates[index] * lever(index))
            .fold(0.0, f64::hypot)
            .max(LEAST_SPEED * speed);
        let shown = |index: usize, value: f64, least: f64| {
            let unit = if index == ANGLE { 1f64.to_degrees() } else { 1.0 };
            (unit * value, unit * value.abs().max(least))
        };
        match gauge {
            Gauge::Displacement(index) => {
                let stiffness = problem
                    .springs()
                    .find(|&(free, _)| free == index)
                    .map_or(0.0, |(_, spring)| spring.stiffness);
                shown(
                    index,
                    pose.displacement[index],
                    (force * lever(index) / stiffness).min(length / lever(index)),
                )
            }
            Gauge::Rate(index) => shown(index, rates[index], body_speed / lever(index)),
            Gauge::Load(index) => (self.loads[index], force * lever(index)),
            _ => (
                self.loads.iter().zip(rates).map(|(load, rate)| load * rate).sum(),
                force * body_speed,
            ),
        }
    }
}
