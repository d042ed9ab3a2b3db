//! The factors of a dissection as dense products, which a device runs level by level.
//!
//! With a node's front [A B; C D], the way up the tree adds −C A⁻¹ b to the right-hand sides of the
//! face unknowns that the node sends. The way down finds its inner unknowns, A⁻¹ b − A⁻¹B x, from
//! those that it receives. Explicit inverses leave no triangular solve to run in sequence.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use faer::linalg::matmul::matmul;
use faer::linalg::solvers::DenseSolveCore;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use super::{Dissection, ElementMatrix, indices};
use crate::linear::dense::DenseProduct;

/// Threads share a product by columns. A fixed width keeps the result the same on any number.
const COLUMNS_PER_TASK: usize = 96;

/// A factorisation into [`DenseProduct`]s.
pub struct Factorisation<'a> {
    /// The elements' matrices.
    pub matrices: ElementMatrix<'a>,
    /// The products' vector holds the right-hand side, and from this entry on the solution.
    pub solution: usize,
    /// Whether entries are rounded to 16 bits.
    pub compact: bool,
    /// Once this is set, the work ends early and the products are incomplete.
    pub interrupt: &'a AtomicBool,
}

/// For each height above the leaves, the products of the way up and of the way down.
type Levels = Vec<[Vec<DenseProduct>; 2]>;

/// A front after elimination.
struct Eliminated {
    /// −C A⁻¹.
    lower: Mat<f64>,
    /// [A⁻¹, −A⁻¹B].
    upper: Mat<f64>,
    /// D − C A⁻¹B.
    complement: Mat<f64>,
}

impl Factorisation<'_> {
    /// The steps that solve with all `trees`. The products of a step are independent. Only the
    /// elements' states have a right-hand side.
    pub fn steps(&self, trees: &[Dissection]) -> Vec<Vec<DenseProduct>> {
        let levels: Vec<_> = trees.par_iter().map(|tree| self.eliminate(tree).0).collect();
        let (mut up, down): (Vec<_>, Vec<_>) = join(levels).into_iter().map(Into::into).unzip();
        up.extend(down.into_iter().rev());
        up.retain(|step: &Vec<_>| !step.is_empty());
        up
    }

    fn eliminate(&self, tree: &Dissection) -> (Levels, Mat<f64>) {
        let (levels, complements): (Vec<_>, Vec<_>) =
            tree.halves.par_iter().map(|half| self.eliminate(half)).unzip();
        if self.interrupt.load(Ordering::Relaxed) {
            return (Vec::new(), Mat::new());
        }
        let ([inner, sent, received], is_leaf) = (tree.counts(), tree.halves.is_empty());
        let Eliminated { lower, upper, complement } = if is_leaf {
            let matrix = (self.matrices)(tree.element);
            let entries = matrix.as_slice().expect("an element's matrix is in rows");
            eliminate_state(
                MatRef::from_row_major_slice(entries, inner + sent, inner + received),
                inner,
            )
        } else {
            let front = tree.assemble(complements, Mat::zeros(inner + sent, inner + received));
            eliminate_separator(front.as_ref(), inner, tree.first_half)
        };
        let entries = |ranges: &[Range<usize>], first: usize| -> Vec<u32> {
            indices(ranges).map(|index| (first + index) as u32).collect()
        };
        let (unknowns, mut level) = (&tree.unknowns, [Vec::new(), Vec::new()]);
        if inner > 0 && sent > 0 {
            let ends = [entries(&unknowns.sent, 0), entries(&unknowns.inner, 0)];
            level[0].push(DenseProduct::new(lower.as_ref(), ends, !is_leaf, self.compact));
        }
        if inner > 0 {
            let known = [entries(&unknowns.inner, 0), entries(&unknowns.received, self.solution)];
            let ends = [entries(&unknowns.inner, self.solution), known.concat()];
            level[1].push(DenseProduct::new(upper.as_ref(), ends, false, self.compact));
        }
        let mut levels = join(levels);
        levels.push(level);
        (levels, complement)
    }
}

fn join(parts: Vec<Levels>) -> Levels {
    let mut joined = vec![[Vec::new(), Vec::new()]; parts.iter().map(Vec::len).max().unwrap_or(0)];
    for part in parts {
        for ([all_up, all_down], [up, down]) in joined.iter_mut().zip(part) {
            all_up.extend(up);
            all_down.extend(down);
        }
    }
    joined
}

fn eliminate_state(front: MatRef<f64>, inner: usize) -> Eliminated {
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
fn eliminate_separator(front: MatRef<f64>, inner: usize, counts: [usize; 3]) -> Eliminated {
    let ([first, sent, received], (a, b, c, d)) = (counts, front.split_at(inner, inner));
    let (_, p, q, _) = a.split_at(first, first);
    let mut upper = Mat::zeros(inner, front.ncols());
    let (mut inverse, from_received) = upper.split_at_col_mut(inner);

    // With W = (PQ − I)⁻¹, A⁻¹ = [W, WP; QW, QWP − I].
    let mut reduced = -Mat::<f64>::identity(first, first);
    add_product(reduced.as_mut(), p, q, 1.0);
    let (mut top, mut bottom) = inverse.as_mut().split_at_row_mut(first);
    let w = reduced.partial_piv_lu().inverse();
    top.as_mut().get_mut(.., ..first).copy_from(&w);
    add_product(top.as_mut().get_mut(.., first..), w.as_ref(), p, 1.0);
    bottom.as_mut().get_mut(.., first..).diagonal_mut().column_vector_mut().fill(-1.0);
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
fn add_product(target: MatMut<f64>, left: MatRef<f64>, right: MatRef<f64>, factor: f64) {
    if target.ncols() < 2 * COLUMNS_PER_TASK {
        return matmul(target, Accum::Add, left, right, factor, Par::Seq);
    }
    let middle = target.ncols() / 2;
    let ((target_a, target_b), (right_a, right_b)) =
        (target.split_at_col_mut(middle), right.split_at_col(middle));
    rayon::join(
        || add_product(target_a, left, right_a, factor),
        || add_product(target_b, left, right_b, factor),
    );
}
