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
    block.indexed_iter_mut().for_each(|((row, column), x)| *x *= time * unit(column) / unit(row));
    inverse.fill(f64::NAN);
    inverse.iter_mut().zip(invert(block).iter().flatten()).for_each(|(to, x)| *to = damping * x);
}
