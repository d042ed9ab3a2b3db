//! Pressure and friction along each boundary whose forces are recorded, for the report.

use solver_core::error::BackendError;
use solver_core::flow::Flow;
use solver_core::observe::ForceMeter;
use solver_report::report::{Wall, thinned};

use super::forces::ForceRecord;
use super::profiles::stress_coefficients;
use super::report::time_of;

/// Each boundary's name, gauge and reference speed.
pub struct Walls(Vec<(String, ForceMeter, f64)>);

impl Walls {
    pub fn new(flow: &Flow, forces: &[ForceRecord]) -> Self {
        let walls = flow.problem().boundaries.iter().filter_map(|boundary| {
            let record =
                forces.iter().find(|own| own.wanted.boundaries.contains(&boundary.name))?;
            let gauge =
                ForceMeter::from_common_flux(flow, &[flow.mesh().boundary(&boundary.name)?]);
            Some((boundary.name.clone(), gauge, record.reference().speed))
        });
        Self(walls.collect())
    }

    /// The pressure counts from the first that the case gives a boundary as a plain number.
    pub fn measure(&self, flow: &mut Flow) -> Result<Vec<Wall>, BackendError> {
        let open = flow.problem().boundaries.iter().filter(|own| own.condition.sets_pressure());
        let reference_pressure =
            open.filter_map(|own| own.values[0].as_number()).next().unwrap_or(0.0);
        let measure = |(name, gauge, speed): &(String, ForceMeter, f64)| {
            let both = stress_coefficients(gauge, flow, *speed, reference_pressure)?;
            let [pressure, friction] = [0, 1].map(|k| {
                thinned(
                    gauge.points().iter().zip(&both).map(|(point, own)| [point.distance, own[k]]),
                )
            });
            let jumps = gauge.points().windows(2).filter(|pair| pair[0].piece != pair[1].piece);
            Ok(Wall {
                name: name.clone(),
                breaks: jumps.map(|pair| pair[1].distance).collect(),
                reference_speed: *speed,
                time: time_of(flow),
                reference_pressure,
                pressure,
                friction,
            })
        };
        self.0.iter().map(measure).collect()
    }
}
