//! The root mean square over the fluid, in which updates and errors are measured.

use super::Equations;
use crate::backend::Field;
use crate::device::Device;
use crate::discretisation::Metrics;
use crate::element::PerShape;
use crate::error::Result;
use crate::kernel::VelocityNorm;
use crate::variables::NVARS;

/// The cap on the r.m.s. norm's divisor, in L². A larger area would hide errors near the body.
const LARGEST_AREA: f64 = 1000.0;

#[derive(Clone, Copy)]
pub(crate) struct RmsNorm {
    /// The quadrature weight times the Jacobian at each solution point.
    pub areas: Field<1>,
    /// The area of the domain.
    pub area: f64,
    capped_area: f64,
}

impl RmsNorm {
    /// The norm for a flow with the reference `length` L.
    pub fn new(device: &mut Device, equations: &Equations, length: f64) -> Result<Self> {
        let (areas, grouped, references) =
            (device.field()?, &equations.grouped, &equations.level.references);
        let metrics = Metrics::new(grouped, references, |reference| reference.basis.points());
        // Some point sets have weights ≤ 0, so each weight is raised to at least 1 % of the mean.
        let weights = PerShape::from_fn(|shape| {
            let exact = references[shape].basis.weights();
            exact.mapv(|weight| weight.max(0.01 * exact.sum() / exact.len() as f64))
        });
        let of_element = |element: usize| {
            let pairs = weights[grouped.kind(element).shape]
                .iter()
                .zip(metrics.of(element).into_iter().cycle());
            pairs.map(|(weight, metric)| weight * metric.jacobian).collect::<Vec<_>>()
        };
        device.backend.write(areas.0, &|element, to| to.copy_from_slice(&of_element(element)))?;
        let area: f64 =
            (0..grouped.mesh.elements().len()).map(|e| of_element(e).iter().sum::<f64>()).sum();
        Ok(Self { areas, area, capped_area: area.min(LARGEST_AREA * length.powi(2)) })
    }

    /// The r.m.s. of a quantity whose square has this `integral`.
    pub fn rms_from_integral(&self, integral: f64) -> f64 {
        (integral / self.capped_area).sqrt()
    }

    /// ∫ (u² + v²) of `field`.
    pub fn velocity_norm_squared(&self, device: &mut Device, field: Field<NVARS>) -> Result<f64> {
        let kernel = VelocityNorm { level: device.level.clone(), areas: self.areas, field };
        Ok(device.reduce(kernel, &[])?[0])
    }
}
