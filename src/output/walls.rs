//! Pressure and friction coefficients along walls, for the final tables and for the report.

use solver_core::flow::Flow;
use solver_core::observe::ForceMeter;
use solver_core::variables::P;
use solver_io::table::Cell;
use solver_report::report::{Wall, decimated};

use super::forces::ForceRecord;
use super::report::time_of;
use crate::failure::Result;

pub const COLUMNS: [&str; 6] = ["boundary", "s", "x", "y", "cp", "cf"];

pub struct WallMeter {
    pub meter: ForceMeter,
    /// The reference speed of Cp and Cf.
    pub speed: f64,
    /// The reference pressure of Cp.
    pub pressure: f64,
}

impl WallMeter {
    /// The name and the meter of each boundary that is a part of any of the `forces`. The reference
    /// pressure is the first constant boundary pressure in the case, or else 0.
    pub fn for_report(flow: &Flow, forces: &[ForceRecord]) -> Vec<(String, Self)> {
        let boundaries = flow.problem().boundaries.iter();
        let mut outlets = boundaries.clone().filter(|boundary| boundary.condition.sets_pressure());
        let pressure = outlets.find_map(|boundary| boundary.values[P].as_number()).unwrap_or(0.0);
        let meters = boundaries.map(|boundary| &boundary.name).filter_map(|name| {
            let record = forces.iter().find(|record| record.spec.boundaries.contains(name))?;
            let meter = ForceMeter::from_common_flux(flow, &[flow.mesh().boundary(name)?]);
            Some((name.clone(), Self { meter, speed: record.reference().speed, pressure }))
        });
        meters.collect()
    }

    /// A row of [`COLUMNS`] for each point. The boundaries are numbered from 1.
    pub fn rows(&self, flow: &mut Flow) -> Result<Vec<Cell>> {
        let (mut cells, mut number, mut boundary) = (Vec::new(), 0, None);
        for (point, [cp, cf]) in self.meter.points().iter().zip(self.cp_and_cf(flow)?) {
            number += u64::from(boundary.replace(point.boundary) != Some(point.boundary));
            let [x, y] = point.position;
            cells.push(Cell::Count(number));
            cells.extend([point.distance, x, y, cp, cf].map(Cell::Number));
        }
        Ok(cells)
    }

    /// The report's curves for the boundary `name`.
    pub fn curves(&self, name: &str, flow: &mut Flow) -> Result<Wall> {
        let (points, coefficients) = (self.meter.points(), self.cp_and_cf(flow)?);
        let samples = points.iter().map(|point| point.distance).zip(&coefficients);
        let gaps = points.windows(2).filter(|pair| pair[0].curve != pair[1].curve);
        Ok(Wall {
            name: name.to_owned(),
            breaks: gaps.map(|pair| pair[1].distance).collect(),
            reference_speed: self.speed,
            time: time_of(flow),
            reference_pressure: self.pressure,
            pressure: decimated(samples.clone().map(|(distance, &[cp, _])| [distance, cp])),
            friction: decimated(samples.map(|(distance, &[_, cf])| [distance, cf])),
        })
    }

    fn cp_and_cf(&self, flow: &mut Flow) -> Result<Vec<[f64; 2]>> {
        let dynamic_pressure = 0.5 * self.speed * self.speed;
        let tractions = self.meter.points().iter().zip(self.meter.tractions(flow)?);
        let coefficients = tractions.map(|(point, traction)| {
            let ([t_x, t_y], [f_x, f_y]) = (point.tangent(), traction.viscous);
            let stresses = [traction.pressure - self.pressure, f_x * t_x + f_y * t_y];
            stresses.map(|stress| stress / dynamic_pressure)
        });
        Ok(coefficients.collect())
    }
}
