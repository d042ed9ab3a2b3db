//! A V-cycle of smoothed-aggregation multigrid (Vaněk, Mandel and Brezina 1996).
//!
//! The cycle is a list of sparse matrices, each of which multiplies a vector and appends its result
//! to that vector. The smoother is multiplied into the transfers beforehand, so a level costs a
//! device one product on the way down and one on the way up.

use ndarray::Array2;
use sprs::TriMatI;

use super::{Singular, SparseMatrix, compressed, diagonal_matrix, invert};

/// A matrix with at most this many rows is the coarsest level, and is inverted directly.
const COARSEST: usize = 400;

/// A connection is strong if its entry exceeds this share of the two diagonals' geometric mean.
const STRONG: f64 = 0.08;

/// Each root r gives a Jacobi sweep damped by 1/(r ρ), where ρ bounds the spectral radius of D⁻¹A.
/// The smoother is two such sweeps. One more, with the usual 4/(3ρ), smooths the prolongation.
const CHEBYSHEV_ROOTS: [f64; 2] = [0.3, 0.88];
const PROLONGATION_ROOT: f64 = 0.75;

/// The products that take a right-hand side to an approximate solution, which is the last one's
/// result. The right-hand side occupies `vector[first..]`.
pub fn v_cycle(matrix: SparseMatrix, first: usize) -> Result<Vec<SparseMatrix>, Singular> {
    let size = matrix.rows();
    if size <= COARSEST {
        return Ok(vec![stack_columns(&[(first, &dense_inverse(&matrix)?)])]);
    }

    let diagonal: Vec<f64> = (0..size).map(|i| matrix[[i, i]]).collect();
    let row_sums = matrix.outer_iterator().map(|row| row.l1_norm());
    let radius = row_sums.zip(&diagonal).map(|(sum, entry)| sum / entry).fold(0.0, f64::max);
    let jacobi = |root: f64| diagonal_matrix(diagonal.iter().map(|x| 1.0 / (root * radius * x)));
    let identity = SparseMatrix::eye(size);
    let error_after = |smoother: &SparseMatrix| &identity - &(smoother * &matrix);
    let [low, high] = CHEBYSHEV_ROOTS.map(jacobi);
    let smoother = &low + &(&error_after(&low) * &high);

    let prolongation = &error_after(&jacobi(PROLONGATION_ROOT)) * &aggregates(&matrix, &diagonal);
    let coarse = &prolongation.transpose_view().to_csr() * &(&matrix * &prolongation);
    let smoothed = &error_after(&smoother) * &prolongation;
    let mut products = vec![stack_columns(&[(first, &smoothed.transpose_view().to_csr())])];
    products.extend(v_cycle(coarse, first + size)?);
    let end = first + size + products.iter().map(SparseMatrix::rows).sum::<usize>();
    let pre_and_post = &smoother + &(&error_after(&smoother) * &smoother);
    products.push(stack_columns(&[(first, &pre_and_post), (end - smoothed.cols(), &smoothed)]));
    Ok(products)
}

/// One matrix from several, each of which starts at the column given with it.
fn stack_columns(parts: &[(usize, &SparseMatrix)]) -> SparseMatrix {
    let columns = parts.iter().map(|(first, part)| first + part.cols()).max().unwrap_or(0);
    let mut joined = TriMatI::new((parts[0].1.rows(), columns));
    for (first, part) in parts {
        for (&value, (row, column)) in *part {
            joined.add_triplet(row as usize, first + column as usize, value);
        }
    }
    compressed(&joined)
}

fn dense_inverse(matrix: &SparseMatrix) -> Result<SparseMatrix, Singular> {
    let size = matrix.rows();
    let mut dense = Array2::zeros((size, size));
    matrix.iter().for_each(|(x, (row, column))| dense[[row as usize, column as usize]] += x);
    let mut inverse = TriMatI::new((size, size));
    for ((row, column), &value) in invert(dense).ok_or(Singular)?.indexed_iter() {
        inverse.add_triplet(row, column, value);
    }
    Ok(compressed(&inverse))
}

/// The tentative prolongation: each row has a 1 in the column of its unknown's aggregate.
fn aggregates(matrix: &SparseMatrix, diagonal: &[f64]) -> SparseMatrix {
    let size = matrix.rows();
    let connections = |row: usize| {
        let range = matrix.indptr().outer_inds_sz(row);
        let columns = matrix.indices()[range.clone()].iter().map(|&column| column as usize);
        let others = columns.zip(&matrix.data()[range]).filter(move |&(column, _)| column != row);
        // Rounded to f32, so that round-off does not break the ties of a regular mesh.
        others.map(move |(column, value)| {
            (column, f64::from((value.abs() / (diagonal[row] * diagonal[column]).sqrt()) as f32))
        })
    };
    let (mut seeded, mut count) = (vec![None; size], 0);
    for row in 0..size {
        let strong = || connections(row).filter(|&(_, x)| x > STRONG).map(|(column, _)| column);
        if strong().next().is_some() && strong().chain([row]).all(|i| seeded[i].is_none()) {
            strong().chain([row]).for_each(|i| seeded[i] = Some(count));
            count += 1;
        }
    }
    // Each remaining unknown joins the aggregate to which it is most strongly connected, or is
    // left to the smoother if that connection is below a quarter of `STRONG`.
    let mut tentative = TriMatI::new((size, count));
    for row in 0..size {
        let nearby = connections(row).filter_map(|(column, x)| Some((seeded[column]?, x)));
        let best = nearby.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, x)| x > 0.25 * STRONG);
        if let Some(aggregate) = seeded[row].or(best.map(|(aggregate, _)| aggregate)) {
            tentative.add_triplet(row, aggregate, 1.0);
        }
    }
    compressed(&tentative)
}
