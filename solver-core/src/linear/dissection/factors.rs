//! The elimination up a dissection's tree, and the solves with its factors.
//!
//! Each node has a dense front [A B; C D]. A and B are the equations of its inner unknowns, and C
//! and D give the face unknowns that it sends; A and C act on the inner unknowns, B and D on the
//! face unknowns that it receives. Singular equations give a solution that is not finite.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use faer::linalg::matmul::matmul;
use faer::perm::Perm;
use faer::{Accum, Col, Mat, MatRef, Par};
use rayon::prelude::*;

use super::{Dissection, ElementMatrix, indices};
use crate::linear::factorise_and_solve;

/// The block LU factors of a dissection's matrix.
pub struct Factors<'a> {
    tree: &'a Dissection,
    /// A⁻¹B.
    upper: Mat<f64>,
    /// The LU of A, its row exchanges, and C. A single solve needs none of them.
    lower: Option<(Mat<f64>, Perm<usize>, Mat<f64>)>,
    halves: Vec<Factors<'a>>,
}

impl Dissection {
    /// Factorises the matrix, for any number of solves.
    pub fn factorise(&self, matrices: ElementMatrix) -> Factors<'_> {
        self.eliminate(matrices, None, &AtomicBool::new(false)).expect("nothing interrupts it").0
    }

    /// Replaces the constant term k of one system K x + k = 0 by the solution x. Needs about a
    /// third of the memory of [`Self::factorise`]. Once `interrupt` is set, it gives up with zeros.
    pub fn solve_once(&self, matrices: ElementMatrix, x: &mut [f64], interrupt: &AtomicBool) {
        let eliminated = self.eliminate(matrices, Some(x), interrupt);
        x.fill(0.0);
        eliminated.inspect(|(factors, _)| factors.solve_upper(x));
    }

    /// Returns this subtree's factors and its Schur complement D − C A⁻¹B. A constant term `k` is
    /// carried as a last column of B and D.
    fn eliminate(
        &self,
        matrices: ElementMatrix,
        k: Option<&[f64]>,
        interrupt: &AtomicBool,
    ) -> Option<(Factors<'_>, Mat<f64>)> {
        let [inner, sent, received] = self.counts();
        let (rows, columns) = (inner + sent, inner + received + usize::from(k.is_some()));
        // Only subtrees run in parallel, so results do not depend on the number of threads.
        let halves = self.halves.par_iter().map(|half| half.eliminate(matrices, k, interrupt));
        let (halves, complements): (Vec<_>, Vec<_>) = halves.collect::<Option<_>>()?;
        if interrupt.load(Ordering::Relaxed) {
            return None;
        }
        let mut front = if halves.is_empty() {
            let matrix = matrices(self.element);
            let equations = indices(&self.unknowns.inner).chain(indices(&self.unknowns.sent));
            let constant = k.map_or(Vec::new(), |k| equations.map(|row| k[row]).collect());
            Mat::from_fn(rows, columns, |i, j| *matrix.get((i, j)).unwrap_or_else(|| &constant[i]))
        } else {
            self.assemble(complements, Mat::zeros(rows, columns))
        };
        let (mut a, b, c, d) = front.split_at_mut(inner, inner);
        let (pivots, upper) = factorise_and_solve(a.as_mut(), b.as_ref());
        let mut complement = d.to_owned();
        matmul(&mut complement, Accum::Add, &c, &upper, -1.0, Par::Seq);
        let lower = k.is_none().then(|| (a.to_owned(), pivots, c.to_owned()));
        Some((Factors { tree: self, upper, lower, halves }, complement))
    }

    /// Adds the halves' complements into a `front` of zeros. A face unknown across the separator
    /// gets the equation sent − received = 0.
    pub(super) fn assemble(&self, complements: Vec<Mat<f64>>, mut front: Mat<f64>) -> Mat<f64> {
        let (joined, [inner, _, received]) = (&self.unknowns, self.counts());
        (0..inner).for_each(|i| front[(i, i)] = -1.0);
        for (half, complement) in self.halves.iter().zip(complements) {
            let rows = positions(&half.unknowns.sent, [&joined.inner, &joined.sent]);
            let columns = positions(&half.unknowns.received, [&joined.inner, &joined.received]);
            let constant = inner + received..front.ncols();
            for (from, to) in columns.into_iter().chain(constant).enumerate() {
                let (target, source) = (front.col_as_slice_mut(to), complement.col_as_slice(from));
                rows.iter().zip(source).for_each(|(&row, x)| target[row] += x);
            }
        }
        front
    }
}

impl Factors<'_> {
    /// Replaces a right-hand side by the solution.
    pub fn solve(&self, x: &mut [f64]) {
        self.solve_lower(x);
        self.solve_upper(x);
    }

    /// Like [`Factors::solve`], for the transposed matrix.
    pub fn solve_transpose(&self, x: &mut [f64]) {
        self.solve_upper_transpose(x);
        self.solve_lower_transpose(x);
    }

    fn solve_lower(&self, x: &mut [f64]) {
        let (lu, pivots, c) = self.lower.as_ref().expect("`factorise` keeps it");
        let unknowns = &self.tree.unknowns;
        self.halves.iter().for_each(|half| half.solve_lower(x));
        replace(x, &unknowns.inner, |b| {
            let mut b = pivots * b;
            lu.solve_unit_lower_triangular_in_place(b.as_mat_mut());
            lu.solve_upper_triangular_in_place(b.as_mat_mut());
            b
        });
        subtract_product(x, &unknowns.sent, c.as_ref(), &unknowns.inner);
    }

    fn solve_upper(&self, x: &mut [f64]) {
        let unknowns = &self.tree.unknowns;
        subtract_product(x, &unknowns.inner, self.upper.as_ref(), &unknowns.received);
        self.halves.iter().for_each(|half| half.solve_upper(x));
    }

    fn solve_upper_transpose(&self, x: &mut [f64]) {
        let unknowns = &self.tree.unknowns;
        self.halves.iter().for_each(|half| half.solve_upper_transpose(x));
        subtract_product(x, &unknowns.received, self.upper.transpose(), &unknowns.inner);
    }

    fn solve_lower_transpose(&self, x: &mut [f64]) {
        let (lu, pivots, c) = self.lower.as_ref().expect("`factorise` keeps it");
        let unknowns = &self.tree.unknowns;
        subtract_product(x, &unknowns.inner, c.transpose(), &unknowns.sent);
        replace(x, &unknowns.inner, |mut b| {
            lu.transpose().solve_lower_triangular_in_place(b.as_mat_mut());
            lu.transpose().solve_unit_upper_triangular_in_place(b.as_mat_mut());
            pivots.as_ref().inverse() * b
        });
        self.halves.iter().for_each(|half| half.solve_lower_transpose(x));
    }
}

/// Replaces the entries of `x` in `ranges` by their image under `map`.
fn replace(x: &mut [f64], ranges: &[Range<usize>], map: impl FnOnce(Col<f64>) -> Col<f64>) {
    let mapped = map(indices(ranges).map(|index| x[index]).collect());
    indices(ranges).zip(mapped.iter()).for_each(|(index, &value)| x[index] = value);
}

/// x[`rows`] −= `matrix` x[`columns`]. A further column of the matrix is a constant term.
fn subtract_product(
    x: &mut [f64],
    rows: &[Range<usize>],
    matrix: MatRef<f64>,
    columns: &[Range<usize>],
) {
    let source: Col<f64> =
        indices(columns).map(|i| x[i]).chain([1.0]).take(matrix.ncols()).collect();
    replace(x, rows, |target| target - matrix * source);
}

/// The index of each unknown of `ranges` in the concatenation of the two `lists`.
fn positions(ranges: &[Range<usize>], lists: [&[Range<usize>]; 2]) -> Vec<usize> {
    let of_range = |range: &Range<usize>| {
        let before = lists.into_iter().flatten().take_while(|other| *other != range);
        let first: usize = before.map(Range::len).sum();
        first..first + range.len()
    };
    ranges.iter().flat_map(of_range).collect()
}
