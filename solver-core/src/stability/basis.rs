//! A Krylov basis that starts from noise, and the frequencies at which it may have missed a mode.
//!
//! White noise has a product of about 1 with any mode's left eigenvector. The basis bounds that product for each
//! λ. Where the bound is far below 1, an eigenvalue could only hide by chance.

use super::Inverse;
use crate::error::FlowError;
use crate::linear::Complex;
use crate::linear::krylov::{Krylov, norm};

/// The greatest product of the noise with a mode that is missed.
const GREATEST_OVERLAP: f64 = 0.1;
/// The bound is taken this share of the frequency further right, as it is high beside a mode that is known.
const MARGIN: f64 = 0.002;

pub(super) struct Basis {
    pub krylov: Krylov<f64>,
    /// The shift of the solves that made the start from noise, and the length that they left.
    first_shift: f64,
    length: f64,
}

impl Basis {
    pub fn new(inverse: &Inverse<f64>) -> Self {
        let start = inverse.noise();
        Self { first_shift: inverse.shift, length: norm(&start), krylov: Krylov::new(start) }
    }

    pub fn extend(&mut self, inverse: &Inverse<f64>, steps: usize) -> Result<(), FlowError> {
        (0..steps).try_for_each(|_| {
            self.krylov.step(inverse.shift, |vector| inverse.apply(vector, false));
            inverse.of.check_interrupt()
        })
    }

    /// Whether no mode with this `growth` rate can hide at these angular `frequencies`.
    pub fn covers(&self, growth: f64, frequencies: &[f64]) -> bool {
        frequencies.iter().all(|&frequency| {
            let value = Complex::new(growth + MARGIN * frequency, frequency);
            let of_start = self.krylov.greatest_overlap(value);
            of_start * self.length * (value - self.first_shift).norm_sqr() <= GREATEST_OVERLAP
        })
    }
}
