//! Linear algebra on the host. It knows matrices and vectors, and nothing of flows or devices.

pub mod anderson;
pub mod blocks;
pub mod dissection;
pub mod multigrid;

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

/// The inverse of a small square matrix, by Gauss-Jordan elimination with row pivoting.
pub fn invert(matrix: Array2<f64>) -> Option<Array2<f64>> {
    let n = matrix.nrows();
    let mut a: Vec<f64> = matrix.iter().copied().collect();
    let (mut swaps, mut pivot_row) = (Vec::with_capacity(n), vec![0.0; n]);
    for k in 0..n {
        let best = (k..n).max_by(|&i, &j| a[i * n + k].abs().total_cmp(&a[j * n + k].abs()))?;
        (0..n).for_each(|j| a.swap(k * n + j, best * n + j));
        swaps.push(best);
        let scale = std::mem::replace(&mut a[k * n + k], 1.0).recip();
        pivot_row.iter_mut().zip(&a[k * n..]).for_each(|(p, x)| *p = x * scale);
        for row in a.chunks_exact_mut(n) {
            let factor = std::mem::take(&mut row[k]);
            row.iter_mut().zip(&pivot_row).for_each(|(x, p)| *x -= factor * p);
        }
        a[k * n..][..n].copy_from_slice(&pivot_row);
    }
    for (k, &best) in swaps.iter().enumerate().rev() {
        a.chunks_exact_mut(n).for_each(|row| row.swap(k, best));
    }
    Array2::from_shape_vec((n, n), a).ok().filter(|inverse| inverse.iter().all(|x| x.is_finite()))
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
