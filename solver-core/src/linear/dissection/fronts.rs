//! The dense front of one node of a dissection, and its elimination with explicit inverses.
//!
//! A front is [A B; C D]. A and B are the equations of the node's inner unknowns, and C and D give the
//! face unknowns that it sends; A and C act on the inner unknowns, B and D on the face unknowns that it
//! receives. Singular equations give entries that are not finite.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::linalg::solvers::DenseSolveCore;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::{Dissection, ElementMatrix};
use crate::linear::Scalar;

/// Threads share a product by columns. A fixed width keeps the result the same on any number.
const COLUMNS_PER_TASK: usize = 96;

/// A front after elimination.
pub(super) struct Eliminated<T> {
    /// −C A⁻¹.
    pub lower: Mat<T>,
    /// [A⁻¹, −A⁻¹B].
    pub upper: Mat<T>,
    /// D − C A⁻¹B.
    pub complement: Mat<T>,
}

impl Dissection {
    /// Eliminates this node's inner unknowns, given the `complements` of its halves.
    pub(super) fn eliminate_front<T: Scalar>(
        &self,
        matrices: ElementMatrix<T>,
        complements: Vec<Mat<T>>,
    ) -> Eliminated<T> {
        let [inner, sent, received] = self.counts();
        let (rows, columns) = (inner + sent, inner + received);
        if self.halves.is_empty() {
            let matrix = matrices(self.element);
            let entries = matrix.as_slice().expect("an element's matrix is in rows");
            eliminate_state(MatRef::from_row_major_slice(entries, rows, columns), inner)
        } else {
            let front = self.assemble(complements, Mat::zeros(rows, columns));
            eliminate_separator(front.as_ref(), inner, self.first_half)
        }
    }

    /// Adds the halves' complements into a `front` of zeros. A face unknown across the separator
    /// gets the equation sent − received = 0.
    pub(super) fn assemble<T: Scalar>(
        &self,
        complements: Vec<Mat<T>>,
        mut front: Mat<T>,
    ) -> Mat<T> {
        let [inner, _, received] = self.counts();
        (0..inner).for_each(|i| front[(i, i)] = T::from(-1.0));
        for (half, complement) in self.halves.iter().zip(complements) {
            let [rows, columns] = self.places_of(half);
            let constant = inner + received..front.ncols();
            for (from, to) in columns.into_iter().chain(constant).enumerate() {
                let (target, source) = (front.col_as_slice_mut(to), complement.col_as_slice(from));
                rows.iter().zip(source).for_each(|(&row, &x)| target[row] += x);
            }
        }
        front
    }

    /// The rows and the columns of this node's front that the complement of a `half` goes to.
    pub(super) fn places_of(&self, half: &Self) -> [Vec<usize>; 2] {
        let joined = &self.unknowns;
        [
            positions(&half.unknowns.sent, [&joined.inner, &joined.sent]),
            positions(&half.unknowns.received, [&joined.inner, &joined.received]),
        ]
    }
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

fn eliminate_state<T: Scalar>(front: MatRef<T>, inner: usize) -> Eliminated<T> {
    let (a, b, c, d) = front.split_at(inner, inner);
    let inverse = a.partial_piv_lu().inverse();
    let (mut lower, mut upper) = (Mat::zeros(c.nrows(), inner), Mat::zeros(inner, front.ncols()));
    let mut complement = d.to_owned();
    upper.get_mut(.., ..inner).copy_from(&inverse);
    add_product(upper.get_mut(.., inner..), inverse.as_ref(), b, -1.0);
    add_product(lower.as_mut(), c, inverse.as_ref(), -1.0);
    add_product(complement.as_mut(), lower.as_ref(), b, 1.0);
    Eliminated { lower, upper, complement }
}

/// What one half sends depends only on what that half receives. So A = [−I P; Q −I], and half of B
/// and of C is zero, which saves half the work. The counts are the first half's share of each.
fn eliminate_separator<T: Scalar>(
    front: MatRef<T>,
    inner: usize,
    counts: [usize; 3],
) -> Eliminated<T> {
    let ([first, sent, received], (a, b, c, d)) = (counts, front.split_at(inner, inner));
    let (_, p, q, _) = a.split_at(first, first);
    let mut upper = Mat::zeros(inner, front.ncols());
    let (mut inverse, from_received) = upper.split_at_col_mut(inner);

    // With W = (PQ − I)⁻¹, A⁻¹ = [W, WP; QW, QWP − I].
    let mut reduced = -Mat::<T>::identity(first, first);
    add_product(reduced.as_mut(), p, q, 1.0);
    let (mut top, mut bottom) = inverse.as_mut().split_at_row_mut(first);
    let w = reduced.partial_piv_lu().inverse();
    top.as_mut().get_mut(.., ..first).copy_from(&w);
    add_product(top.as_mut().get_mut(.., first..), w.as_ref(), p, 1.0);
    bottom.as_mut().get_mut(.., first..).diagonal_mut().column_vector_mut().fill(T::from(-1.0));
    add_product(bottom, q, top.as_ref(), 1.0);

    let ((b_first, _, _, b_second), inverse) = (b.split_at(first, received), inverse.as_ref());
    let (of_first, of_second) = from_received.split_at_col_mut(received);
    add_product(of_first, inverse.get(.., ..first), b_first, -1.0);
    add_product(of_second, inverse.get(.., first..), b_second, -1.0);

    // C [A⁻¹, −A⁻¹B] holds both the lower factor and the change to D.
    let (_, c_first, c_second, _) = c.split_at(sent, first);
    let (mut lower, mut complement) = (Mat::zeros(c.nrows(), inner), d.to_owned());
    let parts = [(0..sent, c_first, first..inner), (sent..c.nrows(), c_second, 0..first)];
    for (rows, c, across) in parts {
        let (inverse, from_received) = upper.get(across, ..).split_at_col(inner);
        add_product(lower.get_mut(rows.clone(), ..), c, inverse, -1.0);
        add_product(complement.get_mut(rows, ..), c, from_received, 1.0);
    }
    Eliminated { lower, upper, complement }
}

/// `target` += `factor` × `left` × `right`.
fn add_product<T: Scalar>(target: MatMut<T>, left: MatRef<T>, right: MatRef<T>, factor: f64) {
    if target.ncols() < 2 * COLUMNS_PER_TASK {
        return matmul(target, Accum::Add, left, right, T::from(factor), Par::Seq);
    }
    let middle = target.ncols() / 2;
    let ((target_a, target_b), (right_a, right_b)) =
        (target.split_at_col_mut(middle), right.split_at_col(middle));
    rayon::join(
        || add_product(target_a, left, right_a, factor),
        || add_product(target_b, left, right_b, factor),
    );
}
