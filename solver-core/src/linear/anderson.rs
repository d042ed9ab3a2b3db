//! Anderson acceleration: the combination of recent iterates whose updates cancel best.
//!
//! The vectors stay with the caller, who passes in the scalar products of their updates.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};

/// How many iterates are kept.
pub const DEPTH: usize = 10;

/// The Gram matrix of the last updates. Iteration `k` overwrites the slot `k % DEPTH`.
#[derive(Default)]
pub struct Anderson {
    gram: [[f64; DEPTH]; DEPTH],
    /// Each update's coefficient along the operator's null vector, if it has one.
    null_parts: [f64; DEPTH],
    iterations: usize,
}

/// The next iterate, as a combination of the candidates: each slot's iterate plus its update.
pub struct Combination {
    /// The weight of each filled slot. They sum to 1.
    pub weights: Vec<f64>,
    /// The multiple of the null vector that the combined updates add.
    pub null_part: f64,
}

impl Anderson {
    /// The slot of the next update.
    pub fn next_slot(&self) -> usize {
        self.iterations % DEPTH
    }

    /// The slots of the updates that stay when the next one comes.
    pub fn other_slots(&self) -> impl Iterator<Item = usize> + use<> {
        let next = self.next_slot();
        (0..self.iterations.min(DEPTH)).filter(move |&slot| slot != next)
    }

    /// Takes an update's scalar `products` with itself and then with [`Self::other_slots`], and
    /// returns its squared norm. `null_part` times the null vector, whose squared norm is
    /// `null_square`, is projected out of the update.
    pub fn push(&mut self, products: &[f64], null_part: f64, null_square: f64) -> f64 {
        let new = self.next_slot();
        self.null_parts[new] = null_part;
        for (slot, product) in [new].into_iter().chain(self.other_slots()).zip(products) {
            let projected = product - null_square * null_part * self.null_parts[slot];
            (self.gram[new][slot], self.gram[slot][new]) = (projected, projected);
        }
        self.iterations += 1;
        self.gram[new][new].abs()
    }

    /// The combination with the least update, or none if an update is zero or not finite.
    /// `rounding` is the relative error of the products.
    pub fn combination(&self, rounding: f64) -> Option<Combination> {
        let filled = self.iterations.min(DEPTH);
        let scales = Col::from_fn(filled, |i| self.gram[i][i].abs().sqrt().recip());
        let cosines = Mat::from_fn(filled, filled, |i, j| match i == j {
            true => 1.0 + rounding,
            false => self.gram[i][j] * scales[i] * scales[j],
        });
        let solution = cosines.partial_piv_lu().solve(&scales);
        let sum = solution.transpose() * &scales;
        let weights: Vec<_> = (0..filled).map(|i| solution[i] * scales[i] / sum).collect();
        let null_part: f64 = weights.iter().zip(self.null_parts).map(|(w, part)| w * part).sum();
        null_part.is_finite().then_some(Combination { weights, null_part })
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, Array2};

    use super::*;
    use crate::linear::tests::{greatest, noise};

    /// Accelerates x ← x + `update(x)` from zero, with the constants as null vector if `singular`.
    fn iterate(
        size: usize,
        iterations: usize,
        singular: bool,
        update: impl Fn(&Array1<f64>) -> Array1<f64>,
    ) -> Array1<f64> {
        let (mut anderson, mut x) = (Anderson::default(), Array1::zeros(size));
        let (mut updates, mut candidates) = (vec![x.clone(); DEPTH], vec![x.clone(); DEPTH]);
        for _ in 0..iterations {
            let (slot, new) = (anderson.next_slot(), update(&x));
            (candidates[slot], updates[slot]) = (&x + &new, new.clone());
            let slots = [slot].into_iter().chain(anderson.other_slots());
            let products: Vec<_> = slots.map(|slot| new.dot(&updates[slot])).collect();
            anderson.push(&products, if singular { new.mean().unwrap() } else { 0.0 }, size as f64);
            let Combination { weights, null_part } = anderson.combination(1e-15).unwrap();
            let start = Array1::from_elem(size, -null_part);
            x = weights.iter().zip(&candidates).fold(start, |sum, (&w, next)| sum + next * w);
        }
        x
    }

    #[test]
    fn like_gmres_it_solves_n_equations_in_n_plus_one_steps_where_plain_iteration_diverges() {
        let mut random = noise(2);
        let matrix =
            Array2::from_shape_simple_fn((5, 5), &mut random) + 3.0 * Array2::<f64>::eye(5);
        let exact = Array1::from_shape_simple_fn(5, random);
        let found = iterate(5, 6, false, |x| matrix.dot(&(&exact - x)));
        assert!(greatest(&(found - exact)) < 1e-8);
    }

    #[test]
    fn slots_are_reused_and_a_part_along_the_null_vector_does_not_stall_it() {
        // A periodic Laplacian, whose right-hand side has a mean that no solution can meet.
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
}
