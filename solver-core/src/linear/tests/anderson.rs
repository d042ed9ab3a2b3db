//! Anderson acceleration on small linear systems.

use ndarray::{Array1, Array2};

use super::{greatest, noise};
use crate::linear::anderson::*;

/// Accelerates x ← x + `update(x)` from zero, with the constants as null vector if `singular`.
fn iterate(
    size: usize,
    iterations: usize,
    singular: bool,
    update: impl Fn(&Array1<f64>) -> Array1<f64>,
) -> Array1<f64> {
    let (mut anderson, mut x) = (Anderson::default(), Array1::zeros(size));
    let (mut updates, mut candidates) = (vec![x.clone(); DEPTH], vec![x.clone(); DEPTH]);
    let mut means = [0.0; DEPTH];
    for _ in 0..iterations {
        let (slot, new) = (anderson.next_slot(), update(&x));
        (candidates[slot], updates[slot]) = (&x + &new, new.clone());
        let slots = [slot].into_iter().chain(anderson.other_slots());
        let products: Vec<_> = slots.map(|slot| new.dot(&updates[slot])).collect();
        let (mean, null) = (new.mean().unwrap() * f64::from(singular), (size as f64).sqrt());
        anderson.push(&products, vec![mean * null]);
        means[slot] = mean;
        let weights = anderson.weights(1e-15).unwrap();
        let null_part: f64 = weights.iter().zip(means).map(|(weight, mean)| weight * mean).sum();
        let start = Array1::from_elem(size, -null_part);
        x = weights.iter().zip(&candidates).fold(start, |sum, (&w, next)| sum + next * w);
    }
    x
}

#[test]
fn like_gmres_it_solves_n_equations_in_n_plus_one_steps_where_plain_iteration_diverges() {
    let mut random = noise(2);
    let matrix = Array2::from_shape_simple_fn((5, 5), &mut random) + 3.0 * Array2::<f64>::eye(5);
    let exact = Array1::from_shape_simple_fn(5, random);
    let found = iterate(5, 6, false, |x| matrix.dot(&(&exact - x)));
    assert!(greatest(&(found - exact)) < 1e-8);
}

#[test]
fn slots_are_reused_and_a_part_along_the_null_vector_does_not_stall_it() {
    // A periodic Laplacian, with a right-hand side made inconsistent by a nonzero mean.
    let (size, mut random) = (24, noise(3));
    let exact = Array1::from_shape_simple_fn(size, &mut random);
    let exact = &exact - exact.mean().unwrap();
    let found = iterate(size, 8 * DEPTH, true, |x| {
        let error = |i: usize| exact[i % size] - x[i % size];
        let laplacian = |i| 2.0 * error(i) - error(i + 1) - error(i + size - 1);
        Array1::from_shape_fn(size, |i| 0.4 * laplacian(i) + 1e-9)
    });
    assert!(greatest(&(&found - &exact)) < 1e-6, "{}", found - exact);
}
