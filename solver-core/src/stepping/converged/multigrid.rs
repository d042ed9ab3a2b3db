//! A V-cycle of smoothed-aggregation multigrid (Vaněk, Mandel and Brezina 1996).
//!
//! The smoothing is multiplied into the transfers beforehand, so a level costs a device one
//! product on the way down and one on the way up.

use ndarray::Array2;
use sprs::TriMatI;

use crate::backend::SparseMatrix;
use crate::element::invert;

/// Up to this size a matrix is inverted outright.
const COARSEST: usize = 400;

/// Entries below this part of their diagonals do not tie vertices into one aggregate.
const STRONG: f64 = 0.08;

/// The products of a [`crate::backend::SparsePipeline`] that take a right side to an approximate solution,
/// which is the last one's result. A `singular` matrix has the constants as its null space.
/// The right side starts at the entry `first`, and ends the vector.
pub(super) fn v_cycle(matrix: SparseMatrix, singular: bool, first: usize) -> Vec<SparseMatrix> {
    let mut products = Vec::new();
    descend(matrix, singular, first, &mut products);
    products
}

/// Adds the products for a right side that starts at the entry `first` and ends the vector.
/// Returns where the solution starts.
fn descend(
    matrix: SparseMatrix,
    singular: bool,
    first: usize,
    products: &mut Vec<SparseMatrix>,
) -> usize {
    let size = matrix.rows();
    if size <= COARSEST {
        products.push(side_by_side(&[(first, &dense_inverse(&matrix, singular))]));
        return first + size;
    }
    // Two Jacobi sweeps, damped by the roots of Chebyshev's polynomial on the upper spectrum.
    let diagonal: Vec<f64> = (0..size).map(|i| matrix[[i, i]]).collect();
    let row_sums = matrix.outer_iterator().map(|row| row.l1_norm());
    let bound = row_sums.zip(&diagonal).map(|(sum, own)| sum / own).fold(0.0, f64::max);
    let jacobi = |root: f64| diagonal_matrix(diagonal.iter().map(|own| 1.0 / (root * bound * own)));
    let identity = SparseMatrix::eye(size);
    let remainder = |sweep: &SparseMatrix| &identity - &(sweep * &matrix);
    let sweep = &jacobi(0.3) + &(&remainder(&jacobi(0.3)) * &jacobi(0.88));

    let prolongation = &remainder(&jacobi(0.75)) * &aggregates(&matrix, &diagonal);
    let coarse = &prolongation.transpose_view().to_csr() * &(&matrix * &prolongation);
    let smoothed = &remainder(&sweep) * &prolongation;
    products.push(side_by_side(&[(first, &smoothed.transpose_view().to_csr())]));
    let (coarse_size, coarse_solution) =
        (coarse.rows(), descend(coarse, singular, first + size, products));
    let both_sweeps = &sweep + &(&remainder(&sweep) * &sweep);
    products.push(side_by_side(&[(first, &both_sweeps), (coarse_solution, &smoothed)]));
    coarse_solution + coarse_size
}

pub(super) fn diagonal_matrix(values: impl Iterator<Item = f64>) -> SparseMatrix {
    let values: Vec<f64> = values.collect();
    let size = values.len() as u32;
    SparseMatrix::new(
        (values.len(), values.len()),
        (0..=size).collect(),
        (0..size).collect(),
        values,
    )
}

/// One matrix of several, each starting at its own column.
fn side_by_side(parts: &[(usize, &SparseMatrix)]) -> SparseMatrix {
    let columns = parts.iter().map(|(first, part)| first + part.cols()).max().unwrap_or(0);
    let mut joined = TriMatI::new((parts[0].1.rows(), columns));
    for (first, part) in parts {
        for (&value, (row, column)) in *part {
            joined.add_triplet(row as usize, first + column as usize, value);
        }
    }
    joined.to_csr()
}

fn dense_inverse(matrix: &SparseMatrix, singular: bool) -> SparseMatrix {
    let size = matrix.rows();
    let trace: f64 = (0..size).map(|i| matrix.get(i, i).unwrap_or(&0.0)).sum();
    // A multiple of the all-ones matrix lifts the constants' eigenvalue and moves no other.
    let lift = if singular { trace.max(1.0) / (size * size) as f64 } else { 0.0 };
    let mut dense = Array2::from_elem((size, size), lift);
    matrix
        .iter()
        .for_each(|(value, (row, column))| dense[[row as usize, column as usize]] += value);
    let mut inverse = TriMatI::new((size, size));
    for ((row, column), &value) in invert(dense).iter().flat_map(|m| m.indexed_iter()) {
        inverse.add_triplet(row, column, value);
    }
    inverse.to_csr()
}

/// Gathers strongly tied vertices: a matrix with a 1 in each row, in its aggregate's column.
fn aggregates(matrix: &SparseMatrix, diagonal: &[f64]) -> SparseMatrix {
    let size = matrix.rows();
    let ties = |own: usize| {
        let range = matrix.indptr().outer_inds_sz(own);
        let row = matrix.indices()[range.clone()].iter().zip(&matrix.data()[range]);
        let others = row
            .map(|(&other, value)| (other as usize, value.abs()))
            .filter(move |tie| tie.0 != own);
        // Equal ties of a regular mesh stay equal in single precision, whatever the units.
        let rounded = |strength: f64| f64::from(strength as f32);
        others.map(move |(other, value)| {
            (other, rounded(value / (diagonal[own] * diagonal[other]).sqrt()))
        })
    };
    let (mut seeded, mut count) = (vec![None; size], 0);
    for own in 0..size {
        let members = || ties(own).filter(|tie| tie.1 > STRONG).map(|tie| tie.0);
        if members().next().is_some() && members().chain([own]).all(|i| seeded[i].is_none()) {
            members().chain([own]).for_each(|i| seeded[i] = Some(count));
            count += 1;
        }
    }
    // The rest join their closest tie. A vertex with no strong one is left to the smoother.
    let mut tentative = TriMatI::new((size, count));
    for own in 0..size {
        let placed = ties(own).filter_map(|(other, strength)| Some((seeded[other]?, strength)));
        let closest = placed.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|tie| tie.1 > 0.25 * STRONG);
        if let Some(aggregate) = seeded[own].or(closest.map(|tie| tie.0)) {
            tentative.add_triplet(own, aggregate, 1.0);
        }
    }
    tentative.to_csr()
}
