//! The tables of the final state: along walls, and along lines.

use std::path::PathBuf;

use solver_core::error::{BackendError, InputError};
use solver_core::flow::Flow;
use solver_core::observe::ForceMeter;
use solver_io::case::{Distribution, ForceFormula, Outputs};
use solver_io::table::{Cell, csv_bytes};

use super::folder::{Folder, write_whole};
use super::samples::{Finder, Samples};
use super::{forces, names};
use crate::failure::Failure;

/// A table that is written whole, at the end.
pub struct Profile {
    pub file: PathBuf,
    along: Along,
}

enum Along {
    Walls(ForceMeter, Distribution),
    Line(Samples, [f64; 2]),
}

/// Sets up all the profiles of a case, and touches no file.
pub fn plan(
    outputs: &Outputs,
    flow: &Flow,
    finder: &Finder,
    folder: &Folder,
) -> Result<Vec<Profile>, InputError> {
    let walls = outputs.distributions.iter().map(|own| {
        let gauge = forces::gauge(flow, &own.boundaries, &own.origin, ForceFormula::CommonFlux)?;
        Ok(Profile { file: folder.path(&own.file), along: Along::Walls(gauge, own.clone()) })
    });
    let lines = outputs.lines.iter().map(|own| {
        let along = Along::Line(Samples::new(flow, finder.line(own)?, own.gradients), own.ends[0]);
        Ok(Profile { file: folder.path(&own.file), along })
    });
    walls.chain(lines).collect()
}

impl Profile {
    /// Writes it, for the flow's present state.
    pub fn write(&self, flow: &mut Flow, folder: &Folder) -> Result<(), Failure> {
        let bytes = match &self.along {
            Along::Walls(gauge, wanted) => {
                let columns = names(["boundary", "s", "x", "y", "cp", "cf"]);
                csv_bytes(&columns, &wall_rows(gauge, wanted, flow)?)
            }
            Along::Line(samples, from) => {
                let rows = samples.rows(flow, |[x, y]| (x - from[0]).hypot(y - from[1]))?;
                csv_bytes(&samples.columns("s"), &rows)
            }
        };
        folder.claim(&self.file)?;
        write_whole(&self.file, &bytes)
    }
}

fn wall_rows(
    gauge: &ForceMeter,
    wanted: &Distribution,
    flow: &mut Flow,
) -> Result<Vec<Cell>, BackendError> {
    let coefficients = stress_coefficients(gauge, flow, wanted.speed, wanted.pressure)?;
    let (mut cells, mut number, mut boundary) = (Vec::new(), 0, None);
    for (point, [cp, cf]) in gauge.points().iter().zip(coefficients) {
        number += u64::from(boundary.replace(point.boundary) != Some(point.boundary));
        let [x, y] = point.position;
        cells.push(Cell::Count(number));
        cells.extend([point.distance, x, y, cp, cf].map(Cell::Number));
    }
    Ok(cells)
}

/// Cp and Cf at each point of `gauge`, for a reference `speed` and `pressure`.
pub fn stress_coefficients(
    gauge: &ForceMeter,
    flow: &mut Flow,
    speed: f64,
    pressure: f64,
) -> Result<Vec<[f64; 2]>, BackendError> {
    let both = gauge.points().iter().zip(gauge.tractions(flow)?).map(|(point, traction)| {
        let tangent = point.tangent();
        let friction = traction.viscous[0] * tangent[0] + traction.viscous[1] * tangent[1];
        [traction.pressure - pressure, friction].map(|stress| stress / (0.5 * speed * speed))
    });
    Ok(both.collect())
}
