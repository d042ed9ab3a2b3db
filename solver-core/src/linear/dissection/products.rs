//! The factors of a dissection as dense products, which a device runs level by level.
//!
//! With a node's front [A B; C D], the way up the tree adds −C A⁻¹ b to the right-hand sides of the
//! face unknowns that the node sends. The way down finds its inner unknowns, A⁻¹ b − A⁻¹B x, from
//! those that it receives. Explicit inverses leave no triangular solve to run in sequence.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use faer::Mat;
use rayon::prelude::*;

use super::fronts::Eliminated;
use super::{Dissection, ElementMatrix, indices};
use crate::linear::dense::DenseProduct;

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
        let ([inner, sent, _], is_leaf) = (tree.counts(), tree.halves.is_empty());
        let Eliminated { lower, upper, complement } =
            tree.eliminate_front(self.matrices, complements);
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
