//! Linear algebra on the host. It knows matrices and vectors, and nothing of flows or devices.

pub mod anderson;
pub mod blocks;
pub mod components;
pub mod dense;
pub mod dissection;
pub mod krylov;
pub mod multigrid;
#[cfg(test)]
mod tests;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::lu::partial_pivoting::factor;
use faer::linalg::matmul::matmul;
use faer::linalg::solvers::DenseSolveCore;
use faer::perm::Perm;
use faer::traits::{ComplexField, Conjugate};
use faer::{Accum, ColMut, ColRef, Mat, MatMut, MatRef, Par};
use ndarray::Array2;

/// A sparse matrix in compressed rows.
pub type SparseMatrix = sprs::CsMatI<f64, u32>;

/// A complex number.
pub type Complex = faer::c64;

/// `f64` or [`Complex`].
pub trait Scalar:
    ComplexField<Real = f64> + Copy + From<f64> + Into<Complex> + std::ops::AddAssign
{
    /// The number itself, or its real part.
    fn nearest(number: Complex) -> Self;
}

impl Scalar for f64 {
    fn nearest(number: Complex) -> Self {
        number.re
    }
}

impl Scalar for Complex {
    fn nearest(number: Complex) -> Self {
        number
    }
}

/// `target` += `matrix` × `x`.
fn add_product<T: Scalar>(
    target: &mut [T],
    matrix: MatRef<impl Conjugate<Canonical = T>>,
    x: &[T],
) {
    let (target, x) = (ColMut::from_slice_mut(target), ColRef::from_slice(x));
    matmul(target.as_mat_mut(), Accum::Add, matrix, x.as_mat(), T::from(1.0), Par::Seq);
}

/// A matrix that has no finite inverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Singular;

/// The matrix of these `triplets`, whose duplicates are summed. It sorts only within rows, and so is
/// several times as fast as `to_csr`.
pub fn compressed(triplets: &sprs::TriMatI<f64, u32>) -> SparseMatrix {
    let mut ends = vec![0; triplets.rows() + 1];
    triplets.row_inds().iter().for_each(|&row| ends[row as usize + 1] += 1);
    (1..ends.len()).for_each(|row| ends[row] += ends[row - 1]);
    let mut by_row = vec![(0, 0.0); triplets.nnz()];
    for (&value, (row, column)) in triplets.triplet_iter() {
        by_row[ends[row as usize]] = (column, value);
        ends[row as usize] += 1;
    }
    let (mut starts, mut columns, mut values, mut first) = (vec![0], Vec::new(), Vec::new(), 0);
    for &end in &ends[..triplets.rows()] {
        let row = &mut by_row[std::mem::replace(&mut first, end)..end];
        row.sort_by_key(|&(column, _)| column);
        for same in row.chunk_by(|a, b| a.0 == b.0) {
            columns.push(same[0].0);
            values.push(same.iter().map(|(_, value)| value).sum());
        }
        starts.push(columns.len() as u32);
    }
    SparseMatrix::new(triplets.shape(), starts, columns, values)
}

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

/// Overwrites A by its LU, and returns A⁻¹B. `PartialPivLu` copies A twice.
fn factorise_and_solve(mut a: MatMut<f64>, b: MatRef<f64>) -> Mat<f64> {
    let (n, tuning) = (a.nrows(), Default::default());
    let scratch = factor::lu_in_place_scratch::<usize, f64>(n, n, Par::Seq, tuning);
    let (mut order, mut inverse, mut buffer) =
        (vec![0usize; n], vec![0; n], MemBuffer::new(scratch));
    let stack = MemStack::new(&mut buffer);
    factor::lu_in_place(a.as_mut(), &mut order, &mut inverse, Par::Seq, stack, tuning);
    let pivots = Perm::new_checked(order.into(), inverse.into(), n);
    let mut x = &pivots * b;
    a.solve_unit_lower_triangular_in_place(&mut x);
    a.solve_upper_triangular_in_place(&mut x);
    x
}
