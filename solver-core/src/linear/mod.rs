//! Linear algebra on the host. It knows matrices and vectors, and nothing of flows or devices.

pub mod anderson;
pub mod blocks;
pub mod components;
pub mod dense;
pub mod dissection;
pub mod multigrid;
#[cfg(test)]
mod tests;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::lu::partial_pivoting::factor;
use faer::linalg::solvers::DenseSolveCore;
use faer::perm::Perm;
use faer::{Mat, MatMut, MatRef, Par};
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

/// Overwrites A by its LU, and returns the row exchanges and A⁻¹B. `PartialPivLu` copies A twice.
fn factorise_and_solve(mut a: MatMut<f64>, b: MatRef<f64>) -> (Perm<usize>, Mat<f64>) {
    let (n, tuning) = (a.nrows(), Default::default());
    let scratch = factor::lu_in_place_scratch::<usize, f64>(n, n, Par::Seq, tuning);
    let (mut order, mut inverse, mut buffer) = (vec![0; n], vec![0; n], MemBuffer::new(scratch));
    let stack = MemStack::new(&mut buffer);
    factor::lu_in_place(a.as_mut(), &mut order, &mut inverse, Par::Seq, stack, tuning);
    let pivots = Perm::new_checked(order.into(), inverse.into(), n);
    let mut x = &pivots * b;
    a.solve_unit_lower_triangular_in_place(&mut x);
    a.solve_upper_triangular_in_place(&mut x);
    (pivots, x)
}
