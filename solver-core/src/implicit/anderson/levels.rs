//! The level of the pressure in closed regions, which the equations leave free.

use crate::backend::Field;
use crate::device::Device;
use crate::equations::{Equations, PointWeights, RmsNorm};
use crate::error::Result;
use crate::nodal::Nodal;
use crate::variables::{NVARS, P};

/// A region in which no boundary sets the pressure.
pub(super) struct ClosedRegion {
    /// A pressure of 1 in the region: a null vector of the equations.
    pub ones: Field<NVARS>,
    /// Its squared norm.
    pub weight: f64,
    /// The field whose scalar product with a state is the mean pressure over the region's volume.
    pub averaging: Field<NVARS>,
    /// The element, the point and the variable at which a factorisation holds the pressure, and the point's area.
    pub pin: ([usize; 3], f64),
    /// Weights by area, which are zero outside the region.
    by_area: RmsNorm,
    /// The mean pressure of the first state, which every later one keeps.
    pub level: Option<f64>,
}

impl ClosedRegion {
    pub fn all(
        device: &mut Device,
        equations: &Equations,
        weights: &PointWeights,
    ) -> Result<Vec<Self>> {
        let new = |region: &Vec<usize>| {
            let sum = |values: &Nodal| region.iter().flat_map(|&e| values.element(e)).sum::<f64>();
            let mut field = |pressure: &(dyn Fn(f64, f64) -> f64 + Sync)| {
                let field = device.variables()?;
                let fill = |element: usize, values: &mut [f64]| {
                    values.fill(0.0);
                    let pairs = weights
                        .volumes
                        .element(element)
                        .iter()
                        .zip(weights.in_norm.element(element));
                    if region.binary_search(&element).is_ok() {
                        let points = values.chunks_exact_mut(field.width()).zip(pairs);
                        points.for_each(|(state, (&area, &weight))| {
                            state[P] = pressure(area, weight)
                        });
                    }
                };
                device.backend.write(field.0, &fill).map(|()| field)
            };
            let (total_area, (element, point, area)) =
                (sum(&weights.volumes), weights.largest_area(region));
            let (ones, averaging) =
                (field(&|_, _| 1.0)?, field(&|area, weight| area / (weight * total_area))?);
            let by_area = RmsNorm { weights: device.field()?, scalar: None };
            device.backend.write(by_area.weights.0, &|element, values| {
                let share = f64::from(region.binary_search(&element).is_ok()) / total_area;
                let areas = weights.volumes.element(element);
                let pairs = values.chunks_exact_mut(2).zip(areas);
                pairs.for_each(|(to, area)| to.copy_from_slice(&[share * area, 0.0]));
            })?;
            Ok(Self {
                ones,
                weight: sum(&weights.in_norm),
                averaging,
                pin: ([element, point, P], area),
                by_area,
                level: None,
            })
        };
        equations.grouped.closed_regions.iter().map(new).collect()
    }

    /// How far the mean pressure of `state` lies above the level. A guess extrapolates the rounding
    /// errors in the mean, which would grow with a high power of the number of steps. The `units` are a
    /// rough speed and pressure.
    pub fn drift(
        &mut self,
        device: &mut Device,
        state: Field<NVARS>,
        units: [f64; 2],
    ) -> Result<f64> {
        let mean = self.by_area.measure(device, vec![state], [&[]; 4], units)?.mean_pressure;
        Ok(mean - *self.level.get_or_insert(mean))
    }
}
