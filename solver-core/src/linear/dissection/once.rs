//! One solve, which carries its right-hand side up the tree and so keeps no lower factors.

use std::sync::atomic::{AtomicBool, Ordering};

use faer::linalg::matmul::matmul;
use faer::{Accum, Col, Mat, Par};
use rayon::prelude::*;

use super::{Dissection, ElementMatrix, indices};
use crate::linear::factorise_and_solve;

/// A⁻¹B of each front in a subtree, with the constant term as a last column.
struct Upper {
    matrix: Mat<f64>,
    halves: Vec<Upper>,
}

impl Dissection {
    /// Replaces the constant term k of one system K x + k = 0 by the solution x. Needs about a
    /// third of the memory of [`Self::factorise`]. Once `interrupt` is set, it gives up with zeros.
    pub fn solve_once(&self, matrices: ElementMatrix, x: &mut [f64], interrupt: &AtomicBool) {
        let eliminated = self.eliminate(matrices, x, interrupt);
        x.fill(0.0);
        eliminated.inspect(|(upper, _)| self.substitute(upper, x));
    }

    /// Also returns this subtree's Schur complement D − C A⁻¹B.
    fn eliminate(
        &self,
        matrices: ElementMatrix,
        k: &[f64],
        interrupt: &AtomicBool,
    ) -> Option<(Upper, Mat<f64>)> {
        let [inner, sent, received] = self.counts();
        let (rows, columns) = (inner + sent, inner + received + 1);
        // Only subtrees run in parallel, so results do not depend on the number of threads.
        let halves = self.halves.par_iter().map(|half| half.eliminate(matrices, k, interrupt));
        let (halves, complements): (Vec<_>, Vec<_>) = halves.collect::<Option<_>>()?;
        if interrupt.load(Ordering::Relaxed) {
            return None;
        }
        let mut front = if halves.is_empty() {
            let matrix = matrices(self.element);
            let equations = indices(&self.unknowns.inner).chain(indices(&self.unknowns.sent));
            let constant = Vec::from_iter(equations.map(|row| k[row]));
            Mat::from_fn(rows, columns, |i, j| *matrix.get((i, j)).unwrap_or_else(|| &constant[i]))
        } else {
            self.assemble(complements, Mat::zeros(rows, columns))
        };
        let (a, b, c, d) = front.split_at_mut(inner, inner);
        let matrix = factorise_and_solve(a, b.as_ref());
        let mut complement = d.to_owned();
        matmul(&mut complement, Accum::Add, &c, &matrix, -1.0, Par::Seq);
        Some((Upper { matrix, halves }, complement))
    }

    fn substitute(&self, upper: &Upper, x: &mut [f64]) {
        let known: Col<f64> = indices(&self.unknowns.received).map(|i| x[i]).chain([1.0]).collect();
        let product = &upper.matrix * known;
        indices(&self.unknowns.inner).zip(product.iter()).for_each(|(i, term)| x[i] -= term);
        self.halves.iter().zip(&upper.halves).for_each(|(half, upper)| half.substitute(upper, x));
    }
}
