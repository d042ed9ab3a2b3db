//! The V-cycle on the five-point Laplacian.

use ndarray::{Array1, aview1};
use sprs::TriMatI;

use super::noise;
use crate::linear::multigrid::*;
use crate::linear::{Singular, SparseMatrix, diagonal_matrix};

/// The five-point Laplacian on `n` by `n` points: Neumann if `no_flux`, else Dirichlet.
fn laplacian(n: usize, no_flux: bool) -> SparseMatrix {
    let mut matrix = TriMatI::new((n * n, n * n));
    for (i, j) in (0..n).flat_map(|i| (0..n).map(move |j| (i, j))) {
        for (k, l) in [(i + 1, j), (i.wrapping_sub(1), j), (i, j + 1), (i, j.wrapping_sub(1))] {
            let inside = k < n && l < n;
            matrix.add_triplet(i * n + j, i * n + j, f64::from(inside || !no_flux));
            if inside {
                matrix.add_triplet(i * n + j, k * n + l, -1.0);
            }
        }
    }
    matrix.to_csr()
}

/// The factor by which the tenth cycle cuts the residual.
fn convergence_factor(n: usize, no_flux: bool) -> f64 {
    let (matrix, first) = (laplacian(n, no_flux), 5);
    // As the solver does, this pins one unknown to make the matrix regular.
    let pin = diagonal_matrix((0..n * n).map(|i| f64::from(no_flux && i == 0)));
    let products = v_cycle(&matrix + &pin, first).unwrap();
    let mut residual = &matrix * &Array1::from_shape_simple_fn(n * n, noise(5));
    let cycle = |_| {
        let mut vector = [vec![f64::NAN; first], residual.to_vec()].concat();
        for product in &products {
            vector.extend(product * &aview1(&vector[..product.cols()]));
        }
        let before = residual.dot(&residual);
        residual -= &(&matrix * &aview1(&vector[vector.len() - n * n..]));
        (residual.dot(&residual) / before).sqrt()
    };
    (0..10).map(cycle).collect::<Vec<_>>()[9]
}

#[test]
fn a_cycle_converges_at_a_rate_that_the_mesh_does_not_spoil() {
    for (n, no_flux) in [(30, false), (120, false), (30, true), (120, true)] {
        let factor = convergence_factor(n, no_flux);
        assert!(factor < 0.5, "{n} by {n}, no flux {no_flux}: {factor}");
    }
}

#[test]
fn a_singular_coarsest_matrix_is_an_error() {
    assert_eq!(v_cycle(diagonal_matrix([1.0, 0.0]), 0), Err(Singular));
    assert_eq!(v_cycle(diagonal_matrix([1.0, f64::NAN]), 0), Err(Singular));
}
