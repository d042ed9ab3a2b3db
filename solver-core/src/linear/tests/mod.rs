//! Tests of each part, and of the dense inverse.

mod anderson;
mod blocks;
mod dissection;
mod krylov;
mod multigrid;

use ndarray::Array2;

use super::{compressed, invert};

/// Seeded numbers between −1 and 1.
fn noise(mut seed: u64) -> impl FnMut() -> f64 {
    move || {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    }
}

/// The greatest magnitude, or a NaN if there is one.
fn greatest<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().map(|x| x.abs()).max_by(f64::total_cmp).unwrap_or(0.0)
}

#[test]
fn an_inverse_needs_row_exchanges_and_a_singular_matrix_has_none() {
    let mut random = noise(1);
    for size in [0, 2, 7, 40] {
        let entry = |(row, column)| if row == column { 0.0 } else { random() };
        let matrix = Array2::from_shape_fn((size, size), entry);
        let product = invert(matrix.clone()).unwrap().dot(&matrix);
        assert!(greatest(&(product - Array2::<f64>::eye(size))) < 1e-11, "size {size}");
    }
    assert_eq!(invert(Array2::ones((3, 3))), None);
    assert_eq!(invert(Array2::from_elem((1, 1), f64::NAN)), None);
}

#[test]
fn triplets_are_sorted_and_their_duplicates_summed() {
    let mut triplets = sprs::TriMatI::new((4, 3));
    for (row, column, value) in [(2, 1, 1.0), (0, 2, 2.0), (2, 0, 3.0), (2, 1, 4.0)] {
        triplets.add_triplet(row, column, value);
    }
    assert_eq!(compressed(&triplets), triplets.to_csr());
}
