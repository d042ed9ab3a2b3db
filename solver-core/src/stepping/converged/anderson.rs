//! Anderson acceleration: the mix of recent iterates whose updates cancel best.

use ndarray::{Array1, Array2};

use crate::element::invert;

/// How many iterates are kept.
pub(super) const DEPTH: usize = 10;

/// The scalar products of the updates that are kept. Iteration `k` has the slot `k % DEPTH`.
#[derive(Default)]
pub(super) struct History {
    products: [[f64; DEPTH]; DEPTH],
    /// The mean pressure of each update, where the pressure's level is free.
    means: [f64; DEPTH],
    filled: usize,
}

/// The slots that an iteration finds filled, besides its own.
pub(super) fn earlier_slots(iteration: usize) -> impl Iterator<Item = usize> {
    (0..iteration.min(DEPTH)).filter(move |&slot| slot != iteration % DEPTH)
}

impl History {
    /// Takes an update's `products` with itself and the [`earlier_slots`], and returns the square
    /// of its norm. Its `mean` pressure, which has the weight `mean_weight` in them, is left out.
    pub fn push(&mut self, iteration: usize, products: &[f64], mean: f64, mean_weight: f64) -> f64 {
        let own = iteration % DEPTH;
        (self.means[own], self.filled) = (mean, DEPTH.min(iteration + 1));
        for (slot, product) in [own].into_iter().chain(earlier_slots(iteration)).zip(products) {
            let centred = product - mean_weight * mean * self.means[slot];
            (self.products[own][slot], self.products[slot][own]) = (centred, centred);
        }
        self.products[own][own].abs()
    }

    /// The weight of each filled slot, summing to 1, and the mix's drift in mean pressure.
    /// `rounding` is the relative error of the products.
    pub fn mix(&self, rounding: f64) -> Option<(Array1<f64>, f64)> {
        let scales =
            Array1::from_shape_fn(self.filled, |i| self.products[i][i].abs().sqrt().recip());
        let cosines = Array2::from_shape_fn((self.filled, self.filled), |(i, j)| match i == j {
            true => 1.0 + rounding,
            false => self.products[i][j] * scales[i] * scales[j],
        });
        let weights = invert(cosines)?.dot(&scales) * &scales;
        let weights = &weights / weights.sum();
        let drift = weights.iter().zip(self.means).map(|(weight, mean)| weight * mean).sum::<f64>();
        drift.is_finite().then_some((weights, drift))
    }
}
