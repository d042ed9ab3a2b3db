//! How well each element resolves the velocity, from the decay of its modes.

use rayon::prelude::*;
use solver_core::element::{PerShape, Shape, degrees};
use solver_core::mesh::MeshField;

/// For each element, an estimate of the r.m.s. velocity in the first degree that its polynomials
/// lack, over the greatest speed. It carries the decay from the lowest degrees to the highest one
/// degree further. At order 0 there is no decay to go by, and all are 1.
pub fn missing_modes(field: MeshField) -> Vec<f64> {
    let speeds = field.values.values().as_chunks().0.iter().map(|&[_, u, v]| u * u + v * v);
    let greatest = speeds.fold(f64::MIN_POSITIVE, f64::max).sqrt();
    let degree_of = PerShape::from_fn(|shape| {
        let modes = degrees(shape, field.bases[shape].order()).into_iter();
        let degree =
            |(i, j): (usize, usize)| if shape == Shape::Triangle { i + j } else { i.max(j) };
        modes.map(degree).collect::<Vec<_>>()
    });
    let estimate = |element: usize| {
        let shape = field.mesh.elements()[element].shape;
        let (basis, values) = (&field.bases[shape], field.values.matrix(element));
        let area = if shape == Shape::Triangle { 2.0 } else { 4.0 };
        let amplitude = |wanted: usize| {
            let modes = basis.to_modes().outer_iter().zip(&degree_of[shape]);
            let energies = modes.filter(|(_, degree)| **degree == wanted).map(|(mode, _)| {
                mode.dot(&values.column(1)).powi(2) + mode.dot(&values.column(2)).powi(2)
            });
            (energies.sum::<f64>() / area).sqrt() / greatest
        };
        match basis.order() {
            0 => 1.0,
            // The mean says nothing about the size of the variations, so the flow's speed stands in.
            1 => amplitude(1).powi(2),
            order => {
                let (first, last) = (amplitude(1), amplitude(order));
                last * (last / first).min(1.0).powf(((order - 1) as f64).recip())
            }
        }
    };
    (0..field.mesh.elements().len()).into_par_iter().map(estimate).collect()
}
