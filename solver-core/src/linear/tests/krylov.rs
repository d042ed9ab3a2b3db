//! Ritz values against the known eigenvalues of a matrix that is not normal.

use faer::linalg::solvers::Solve;
use faer::{Col, ColRef, Mat};

use super::noise;
use crate::linear::Complex;
use crate::linear::krylov::Krylov;

/// Block triangular, with the eigenvalues 0.1 − k ± (1 + k) i.
fn matrix(size: usize) -> Mat<f64> {
    let mut random = noise(3);
    Mat::from_fn(size, size, |i, j| {
        let k = (i / 2) as f64;
        match (i / 2).cmp(&(j / 2)) {
            std::cmp::Ordering::Greater => 0.0,
            std::cmp::Ordering::Less => 0.3 * random(),
            std::cmp::Ordering::Equal if i == j => 0.1 - k,
            std::cmp::Ordering::Equal => (1.0 + k) * (j as f64 - i as f64),
        }
    })
}

fn basis(matrix: &Mat<f64>, shifts: &[f64], steps: usize) -> Krylov<f64> {
    let (size, mut random) = (matrix.nrows(), noise(4));
    let mut krylov = Krylov::new((0..size).map(|_| random()).collect());
    for &shift in shifts {
        let factors = (matrix - Mat::<f64>::identity(size, size) * shift).partial_piv_lu();
        let solve = |x: &[f64]| factors.solve(ColRef::from_slice(x)).iter().copied().collect();
        (0..steps).for_each(|_| krylov.step(shift, solve));
    }
    krylov
}

#[test]
fn residuals_are_true_across_changes_of_shift() {
    let matrix = matrix(600);
    let (krylov, complex) = (
        basis(&matrix, &[0.5, 8.0, 2.0], 10),
        Mat::from_fn(600, 600, |i, j| Complex::from(matrix[(i, j)])),
    );
    let all = krylov.ritz();
    for ritz in &all {
        let vector = Col::from_iter(krylov.vector(ritz));
        let residual = (&complex * &vector - &vector * faer::Scale(ritz.value)).norm_l2();
        assert!((residual - ritz.residual).abs() < 1e-9 + 1e-6 * residual, "{residual}, {ritz:?}");
    }
    for exact in [Complex::new(0.1, 1.0), Complex::new(-0.9, -2.0)] {
        assert!(all.iter().any(|ritz| (ritz.value - exact).norm() < 1e-8), "{exact}");
    }
}

#[test]
fn a_basis_that_spans_the_space_has_all_eigenvalues() {
    let all = basis(&matrix(4), &[1.0], 9).ritz();
    let mut values = Vec::from_iter(all.iter().map(|ritz| ritz.value));
    values.sort_by(|a, b| a.im.total_cmp(&b.im));
    let exact = [(-0.9, -2.0), (0.1, -1.0), (0.1, 1.0), (-0.9, 2.0)];
    assert_eq!(values.len(), exact.len());
    assert!(
        values
            .iter()
            .zip(exact)
            .all(|(value, (re, im))| (value - Complex::new(re, im)).norm() < 1e-12)
    );
}
