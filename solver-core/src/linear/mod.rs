//! Linear algebra on the host. It knows matrices and vectors, and nothing of flows or devices.

pub mod anderson;
pub mod blocks;
pub mod dissection;
pub mod multigrid;
#[cfg(test)]
mod tests;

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
