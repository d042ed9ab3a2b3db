//! The root mean square over the fluid, in which updates and errors are measured.

use super::System;
use crate::backend::Field;
use crate::discretisation::Metrics;
use crate::error::BackendError;

/// A mean over more than this many squares of the flow's length would thin out what happens near
/// the body, so a wider domain counts as this wide.
const WIDEST: f64 = 1000.0;

#[derive(Clone, Copy)]
pub(crate) struct Norm {
    /// The area that each solution point stands for.
    pub mass: Field<1>,
    /// The sum of those.
    pub area: f64,
    counted_area: f64,
}

impl Norm {
    pub fn new(system: &mut System) -> Result<Self, BackendError> {
        let mass = system.field()?;
        let (cells, references) = (&system.cells, &system.level.references);
        let metrics = Metrics::new(cells, references, |reference| reference.basis.points());
        // Some point sets have weights that vanish or are negative, which would make no norm.
        let weights = crate::element::PerShape::from_fn(|shape| {
            let own = references[shape].basis.weights();
            own.mapv(|weight| weight.max(0.01 * own.sum() / own.len() as f64))
        });
        let fill = |element: usize, values: &mut [f64]| {
            let (metrics, weights) = (metrics.of(element), &weights[cells.kind(element).shape]);
            for ((value, weight), metric) in
                values.iter_mut().zip(weights).zip(metrics.iter().cycle())
            {
                *value = weight * metric.jacobian;
            }
        };
        system.backend.write(mass.0, &fill)?;
        let mut area = 0.0;
        for element in 0..cells.mesh.elements().len() {
            let mut values = vec![0.0; weights[cells.kind(element).shape].len()];
            fill(element, &mut values);
            area += values.iter().sum::<f64>();
        }
        Ok(Self { mass, area, counted_area: area.min(WIDEST * system.scales.length.powi(2)) })
    }

    /// The r.m.s. of a quantity whose square has this integral.
    pub fn of_square(&self, integral: f64) -> f64 {
        (integral / self.counted_area).sqrt()
    }
}
