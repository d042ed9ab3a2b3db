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

    /// The filled slots, except the one that the next update overwrites.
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

    /// The combination of least update norm, or `None` if an update is zero or not finite.
    /// `regularisation` is added to the diagonal of the scaled Gram matrix.
    pub fn combination(&self, regularisation: f64) -> Option<Combination> {
        let filled = self.iterations.min(DEPTH);
        let scales = Col::from_fn(filled, |i| self.gram[i][i].abs().sqrt().recip());
        let mut cosines = Mat::from_fn(filled, filled, |i, j| match i == j {
            true => 1.0 + regularisation,
            false => self.gram[i][j] * scales[i] * scales[j],
        });
        let (_, solution) = factorise_and_solve(cosines.as_mut(), scales.as_mat());
        let sum = solution.col(0).transpose() * &scales;
        let weights: Vec<_> = (0..filled).map(|i| solution[(i, 0)] * scales[i] / sum).collect();
        let null_part: f64 = weights.iter().zip(self.null_parts).map(|(w, part)| w * part).sum();
        null_part.is_finite().then_some(Combination { weights, null_part })
    }
}
