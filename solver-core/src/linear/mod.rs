//! Linear algebra on the host. It knows matrices and vectors, and nothing of flows or devices.

pub mod anderson;
pub mod blocks;
pub mod dissection;
pub mod multigrid;

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use ndarray::Array2;

/// A sparse matrix in compressed rows.
pub type SparseMatrix = sprs::CsMatI<f64, u32>;

/// A matrix that has no finite inverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Singular;

/// The sparse matrix with these `values` on its diagonal.
pub fn diagonal_matrix(values: impl IntoIterator<Item = f64>) -> SparseMatrix {
    let values: Vec<f64> = values.into_iter().collect();
    let (size, last) = (values.len(), values.len() as u32);
    SparseMatrix::new((size, size), (0..=last).collect(), (0..last).collect(), values)
}

/// The inverse of a square matrix, by LU with row pivoting, if it has a finite one.
pub fn invert(matrix: Array2<f64>) -> Option<Array2<f64>> {
    let size = matrix.nrows();
    let inverse = Mat::from_fn(size, size, |i, j| matrix[[i, j]]).partial_piv_lu().inverse();
    inverse.is_all_finite().then(|| Array2::from_shape_fn((size, size), |(i, j)| inverse[(i, j)]))
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// Seeded numbers between −1 and 1.
    pub fn noise(mut seed: u64) -> impl FnMut() -> f64 {
        move || {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (seed >> 11) as f64 / (1u64 << 52) as f64 - 1.0
        }
    }

    /// The greatest magnitude, or a NaN if there is one.
    pub fn greatest<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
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
}
