//! The inverted diagonal blocks of block Jacobi.

use ndarray::Array2;

use super::invert;

/// Sets `inverse`, row by row, to `damping` times the inverse of `block`, made dimensionless.
///
/// Unknown k is measured in `unit(k)` and its equation in `unit(k) / time`, so that the inverse is
/// pivoted and rounded alike in any units. A singular block gives NaNs, which make the iteration
/// fail at that block.
pub fn scaled_inverse(
    mut block: Array2<f64>,
    unit: impl Fn(usize) -> f64,
    time: f64,
    damping: f64,
    inverse: &mut [f64],
) {
    let units = Vec::from_iter((0..block.nrows()).map(unit));
    for (mut row, row_unit) in block.outer_iter_mut().zip(&units) {
        row.iter_mut().zip(&units).for_each(|(x, unit)| *x *= time * unit / row_unit);
    }
    inverse.fill(f64::NAN);
    if let Some(found) = invert(block) {
        inverse.iter_mut().zip(&found).for_each(|(to, x)| *to = damping * x);
    }
}
