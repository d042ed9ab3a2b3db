//! How well each element resolves the velocity and the scalars, from the decay of its modes.

use rayon::prelude::*;
use solver_core::element::{PerShape, Shape, mode_indices};
use solver_core::mesh::MeshField;
use solver_core::range::range_of;
use solver_core::variables::{NVARS, U, V};

/// A scalar whose range is below this share of its size is uniform but for rounding.
const UNIFORM: f64 = 1e-9;

/// For each element of order p, an estimate of the r.m.s. velocity in the modes of degree p + 1,
/// relative to the greatest speed. It extrapolates the modal decay from degree 1 to degree p.
/// At order 0 there is no decay, and every estimate is 1. Each scalar adds its own, relative to its range.
pub fn truncation_errors(field: MeshField) -> Vec<f64> {
    truncation_errors_above(field, 0.0)
}

/// The same with a greatest speed of at least `least_speed`, for a fluid that may be at rest.
pub fn truncation_errors_above(field: MeshField, least_speed: f64) -> Vec<f64> {
    let states = field.values.values().chunks(field.values.width());
    let squared_speeds = states.map(|state| state[U] * state[U] + state[V] * state[V]);
    let max_speed = squared_speeds.fold(f64::MIN_POSITIVE, f64::max).sqrt();
    let mut errors = of_variables(field, &[U, V], max_speed.max(least_speed));
    for scalar in NVARS..field.values.width() {
        let [low, high] = range_of(field.values.column(scalar));
        if high - low > UNIFORM * low.abs().max(high.abs()) {
            errors
                .iter_mut()
                .zip(of_variables(field, &[scalar], high - low))
                .for_each(|(error, more)| *error = error.hypot(more));
        }
    }
    errors
}

fn of_variables(field: MeshField, variables: &[usize], scale: f64) -> Vec<f64> {
    let mode_degrees = PerShape::from_fn(|shape| {
        let degree = |(i, j)| if shape == Shape::Triangle { i + j } else { usize::max(i, j) };
        mode_indices(shape, field.bases[shape].order()).into_iter().map(degree).collect::<Vec<_>>()
    });
    let estimate = |element: usize| {
        let shape = field.mesh.elements()[element].shape;
        let (basis, values) = (&field.bases[shape], field.values.matrix(element));
        let area = if shape == Shape::Triangle { 2.0 } else { 4.0 };
        let amplitude = |degree: usize| {
            let modes = basis.to_modes().outer_iter().zip(&mode_degrees[shape]);
            let energies = modes.filter(|(_, d)| **d == degree).map(|(mode, _)| {
                variables
                    .iter()
                    .map(|&variable| mode.dot(&values.column(variable)).powi(2))
                    .sum::<f64>()
            });
            (energies.sum::<f64>() / area).sqrt() / scale
        };
        match basis.order() {
            0 => 1.0,
            // The mean says nothing of smoothness, so the scale stands in for degree 0.
            1 => amplitude(1).powi(2),
            order => {
                let (first, last) = (amplitude(1), amplitude(order));
                last * (last / first).min(1.0).powf(((order - 1) as f64).recip())
            }
        }
    };
    (0..field.mesh.elements().len()).into_par_iter().map(estimate).collect()
}
