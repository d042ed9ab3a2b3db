//! Anderson acceleration: the combination of recent iterates that minimises the combined update.
//!
//! The vectors stay with the caller, who passes in the scalar products of their updates.

use faer::{Col, Mat};

use super::factorise_and_solve;

/// How many iterates are kept.
pub const DEPTH: usize = 10;

/// The Gram matrix of the last updates. Iteration `k` overwrites the slot `k % DEPTH`.
#[derive(Default)]
pub struct Anderson {
    gram: [[f64; DEPTH]; DEPTH],
    /// Each update's components along the operator's null vectors.
    null_parts: [Vec<f64>; DEPTH],
    iterations: usize,
}

impl Anderson {
    /// The slot of the next update.
    pub fn next_slot(&self) -> usize {
        self.iterations % DEPTH
    }

    /// The filled slots, except the one that the next update overwrites.
    pub fn other_slots(&self) -> impl Iterator<Item = usize> + use<> {
        let next = self.next_slot();
        (0..self.iterations.min(DEPTH)).filter(move |&slot| slot != next)
    }

    /// Takes an update's scalar `products` with itself and then with [`Self::other_slots`], and
    /// returns its squared norm. Its `null_parts`, along orthonormal null vectors, are projected out.
    pub fn push(&mut self, products: &[f64], null_parts: Vec<f64>) -> f64 {
        let new = self.next_slot();
        self.null_parts[new] = null_parts;
        for (slot, product) in [new].into_iter().chain(self.other_slots()).zip(products) {
            let pairs = self.null_parts[new].iter().zip(&self.null_parts[slot]);
            let projected = product - pairs.map(|(a, b)| a * b).sum::<f64>();
            (self.gram[new][slot], self.gram[slot][new]) = (projected, projected);
        }
        self.iterations += 1;
        self.gram[new][new].abs()
    }

    /// The weight of each filled slot in the combination of least update norm, or `None` if an
    /// update is zero or not finite. The weights sum to 1. `regularisation` is added to the diagonal
    /// of the scaled Gram matrix.
    pub fn weights(&self, regularisation: f64) -> Option<Vec<f64>> {
        let filled = self.iterations.min(DEPTH);
        let scales = Col::from_fn(filled, |i| self.gram[i][i].abs().sqrt().recip());
        let mut cosines = Mat::from_fn(filled, filled, |i, j| match i == j {
            true => 1.0 + regularisation,
            false => self.gram[i][j] * scales[i] * scales[j],
        });
        let solution = factorise_and_solve(cosines.as_mut(), scales.as_mat());
        let sum = solution.col(0).transpose() * &scales;
        let weights: Vec<_> = (0..filled).map(|i| solution[(i, 0)] * scales[i] / sum).collect();
        weights.iter().all(|weight| weight.is_finite()).then_some(weights)
    }
}
