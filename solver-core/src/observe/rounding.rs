//! How far rounding shows in the results of a run.

use super::ForceMeter;
use crate::error::Result;
use crate::flow::Flow;
use crate::mesh::plane::distance;
use crate::time::divided_difference;
use crate::variables::{U, V};

/// Differences of this many samples leave next to nothing of a signal that the steps resolve.
const STENCIL: usize = 7;

/// A quantity whose scatter is above this share of its size is rounding and nothing else.
const ALL_NOISE: f64 = 0.05;

/// The scatter from step to step of some quantities of one kind.
#[derive(Clone, Debug, Default)]
pub struct Scatter {
    recent: Vec<(f64, Vec<f64>)>,
    /// For each quantity and step: its magnitude, and its departure from a smooth curve.
    samples: Vec<[Vec<f64>; 2]>,
}

impl Scatter {
    /// Adds the `values` at a `time` later than all others.
    pub fn push(&mut self, time: f64, values: Vec<f64>) {
        self.samples.resize(values.len(), Default::default());
        self.recent.drain(..(self.recent.len() + 1).saturating_sub(STENCIL));
        self.recent.push((time, values));
        if self.recent.len() < STENCIL {
            return;
        }
        let span = time - self.recent[0].0;
        let nodes: Vec<_> = self.recent.iter().map(|(at, _)| (at - time) / span).collect();
        let weights = divided_difference(&nodes);
        let gain = weights.iter().map(|weight| weight * weight).sum::<f64>().sqrt();
        for (index, [sizes, departures]) in self.samples.iter_mut().enumerate() {
            let value = |sample: usize| self.recent[sample].1[index];
            let difference: f64 = (0..STENCIL).map(|k| weights[k] * (value(k) - value(0))).sum();
            sizes.push(value(STENCIL - 1).abs());
            departures.push((difference / gain).abs());
        }
    }

    /// The greatest scatter, but at least `least`, relative to the size of the largest quantity, unless
    /// all are zero but for rounding. Both are taken without their top tenth, which leaves out kinks and
    /// sudden starts.
    pub fn relative(&self, least: f64) -> Option<f64> {
        let most = |values: &Vec<f64>| {
            let mut sorted: Vec<f64> = values.iter().copied().filter(|&x| x > 0.0).collect();
            sorted.sort_by(f64::total_cmp);
            sorted.get(sorted.len() * 9 / 10).copied().unwrap_or(0.0)
        };
        let levels: Vec<_> = self.samples.iter().map(|pair| pair.each_ref().map(most)).collect();
        let signals = || levels.iter().filter(|[size, scatter]| *scatter < ALL_NOISE * size);
        let largest = signals().map(|[size, _]| *size).reduce(f64::max)?;
        signals().map(|[_, scatter]| scatter.max(least) / largest).reduce(f64::max)
    }
}

/// The rounding error of the shear stress on the wall `name`, relative to that stress. It comes from
/// the wall's own speed, through the gradient in a thin cell and through the upwinding.
pub fn rounding_of_shear(flow: &mut Flow, name: &str) -> Result<f64> {
    let (mesh, problem, time) = (flow.mesh().clone(), flow.problem(), flow.time());
    let wall = problem.boundaries.iter().find(|b| b.name == name && b.condition.is_wall());
    let Some((wall, index)) = wall.zip(mesh.boundary(name)) else { return Ok(0.0) };
    let diffusion = 0.25 * problem.viscosity * ((problem.space.order + 1) as f64).powi(2);
    let mut rounding = 0.0;
    for face in mesh.boundary_faces(index) {
        let [from, to] = mesh.face_ends(face);
        let [u, v] = [U, V].map(|k| wall.values[k].evaluate(&[from[0], from[1], time]));
        let aspect = mesh.aspect_ratios(face.element as usize)[usize::from(face.number)];
        let upwinding = flow.scales().compressibility.sqrt() * distance(from, to);
        rounding += problem.precision.epsilon() * u.hypot(v) * (diffusion * aspect + upwinding);
    }
    let meter = ForceMeter::from_common_flux(flow, &[index]);
    let stresses = meter.tractions(flow)?.into_iter().zip(meter.points());
    let total: f64 =
        stresses.map(|(t, point)| point.weight * t.viscous[0].hypot(t.viscous[1])).sum();
    Ok(if rounding > 0.0 { rounding / total } else { 0.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scatter(values: impl Fn(f64, f64) -> Vec<f64>) -> f64 {
        let mut scatter = Scatter::default();
        for step in 0..200 {
            let time = 0.1 * f64::from(step) + 0.02 * f64::from(step % 3);
            scatter.push(time, values(time, (1e3 * f64::from(step * step)).sin()));
        }
        scatter.relative(0.0).unwrap()
    }

    #[test]
    fn noise_counts_but_kinks_and_quantities_that_are_zero_do_not() {
        assert!(scatter(|t, _| vec![t.sin() + (t - 9.0).abs()]) < 1e-6);
        assert!(scatter(|t, noise| vec![t.sin(), 1e-4 * noise]) < 1e-6);
        assert!((5e-4..2e-3).contains(&scatter(|t, noise| vec![t.sin() + 1e-3 * noise])));
    }
}
