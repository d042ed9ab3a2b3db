//! How well each element resolves the velocity, from the decay of its modes.

use rayon::prelude::*;
use solver_core::element::{PerShape, Shape, mode_indices};
use solver_core::mesh::MeshField;
use solver_core::variables::{NVARS, U, V};

/// For each element of order p, an estimate of the r.m.s. velocity in the modes of degree p + 1,
/// relative to the greatest speed. It extrapolates the modal decay from degree 1 to degree p.
/// At order 0 there is no decay, and every estimate is 1.
pub fn truncation_errors(field: MeshField) -> Vec<f64> {
    let states = field.values.values().chunks(NVARS);
    let squared_speeds = states.map(|state| state[U] * state[U] + state[V] * state[V]);
    let max_speed = squared_speeds.fold(f64::MIN_POSITIVE, f64::max).sqrt();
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
                mode.dot(&values.column(U)).powi(2) + mode.dot(&values.column(V)).powi(2)
            });
            (energies.sum::<f64>() / area).sqrt() / max_speed
        };
        match basis.order() {
            0 => 1.0,
            // The mean says nothing of smoothness, so the greatest speed stands in for degree 0.
            1 => amplitude(1).powi(2),
            order => {
                let (first, last) = (amplitude(1), amplitude(order));
                last * (last / first).min(1.0).powf(((order - 1) as f64).recip())
            }
        }
    };
    (0..field.mesh.elements().len()).into_par_iter().map(estimate).collect()
}
