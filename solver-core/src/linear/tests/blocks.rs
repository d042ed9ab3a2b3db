//! The scaled inverse of a block.

use ndarray::{Array2, aview1};

use super::{greatest, noise};
use crate::linear::blocks::*;

#[test]
fn the_inverse_is_damped_and_the_same_in_any_units() {
    let block = Array2::from_shape_simple_fn((6, 6), noise(4));
    let (mut plain, mut scaled) = ([0.0; 36], [0.0; 36]);
    scaled_inverse(block.clone(), |_| 1.0, 1.0, 0.7, &mut plain);
    let product = aview1(&plain).into_shape_with_order((6, 6)).unwrap().dot(&block);
    assert!(greatest(&(product - 0.7 * Array2::<f64>::eye(6))) < 1e-13);

    let (unit, time) = (|k: usize| if k.is_multiple_of(3) { 1e9 } else { 1.0 }, 1e-6);
    let entry = |(i, j)| block[[i, j]] * unit(i) / (unit(j) * time);
    scaled_inverse(Array2::from_shape_fn((6, 6), entry), unit, time, 0.7, &mut scaled);
    assert!(greatest(&(&aview1(&plain) - &aview1(&scaled))) < 1e-13);
}

#[test]
fn a_singular_block_gives_nans() {
    let mut inverse = [0.0; 4];
    scaled_inverse(Array2::ones((2, 2)), |_| 1.0, 1.0, 1.0, &mut inverse);
    assert!(inverse.iter().all(|x| x.is_nan()));
}
