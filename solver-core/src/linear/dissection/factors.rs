//! Factors that are kept on the host, real or complex, for solves with a matrix and its transpose.
//!
//! A solve passes short vectors up the tree and down again, so subtrees run in parallel with no
//! shared writes.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use faer::Mat;
use rayon::prelude::*;

use super::fronts::Eliminated;
use super::{Dissection, ElementMatrix};
use crate::linear::{Scalar, add_product};

/// A subtree with fewer states is solved by one thread.
const MIN_STATES_PER_TASK: usize = 2000;

/// The factors of a subtree.
pub struct Factors<T> {
    /// As in [`Eliminated`].
    lower: Mat<T>,
    upper: Mat<T>,
    /// Each half, with [`Dissection::places_of`] it.
    halves: Vec<(Factors<T>, [Vec<usize>; 2])>,
    /// The states of each of the subtree's elements, as indices of the vector. Only a leaf and the root keep them.
    states: Vec<Range<usize>>,
    count: usize,
}

/// What each node of a subtree keeps from the way up for the way down.
struct Kept<T>(Vec<T>, Vec<Kept<T>>);

impl Dissection {
    /// Factorises the matrix, for any number of solves. Gives up once `interrupt` is set.
    pub fn factorise<T: Scalar>(
        &self,
        matrices: ElementMatrix<T>,
        interrupt: &AtomicBool,
    ) -> Option<Factors<T>> {
        let (factors, _) = self.factors_and_complement(matrices, interrupt)?;
        Some(Factors { states: self.states(), ..factors })
    }

    fn states(&self) -> Vec<Range<usize>> {
        match &self.halves[..] {
            [] => self.unknowns.inner.clone(),
            halves => halves.iter().flat_map(Self::states).collect(),
        }
    }

    fn factors_and_complement<T: Scalar>(
        &self,
        matrices: ElementMatrix<T>,
        interrupt: &AtomicBool,
    ) -> Option<(Factors<T>, Mat<T>)> {
        let of_half = |half: &Self| {
            let (factors, complement) = half.factors_and_complement(matrices, interrupt)?;
            Some(((factors, self.places_of(half)), complement))
        };
        let (halves, complements): (Vec<_>, Vec<_>) =
            self.halves.par_iter().map(of_half).collect::<Option<_>>()?;
        if interrupt.load(Ordering::Relaxed) {
            return None;
        }
        let Eliminated { lower, upper, complement } = self.eliminate_front(matrices, complements);
        let (states, count) = match halves.is_empty() {
            true => (self.states(), upper.nrows()),
            false => (Vec::new(), halves.iter().map(|(half, _)| half.count).sum()),
        };
        Some((Factors { lower, upper, halves, states, count }, complement))
    }
}

impl<T: Scalar> Factors<T> {
    /// Replaces the right-hand side of the elements' states by their solution. That of the face unknowns is 0.
    pub fn solve(&self, x: &mut [T], transpose: bool) {
        let (kept, _) = self.up(x, transpose);
        let mut by_leaf = vec![T::from(0.0); self.count];
        self.down(kept, Vec::new(), &mut by_leaf, transpose);
        super::indices(&self.states).zip(by_leaf).for_each(|(index, value)| x[index] = value);
    }

    /// Also returns what the subtree adds to the right-hand side of its parent's front.
    fn up(&self, x: &[T], transpose: bool) -> (Kept<T>, Vec<T>) {
        let (inner, zero) = (self.upper.nrows(), T::from(0.0));
        let size = if transpose { self.upper.ncols() } else { inner + self.lower.nrows() };
        let (mut front, mut of_halves) = (vec![zero; size], Vec::new());
        if let [(first, _), (second, _)] = &self.halves[..] {
            let both = self.join(|| first.up(x, transpose), || second.up(x, transpose));
            for ((kept, terms), (_, places)) in both.into_iter().zip(&self.halves) {
                places[usize::from(transpose)]
                    .iter()
                    .zip(terms)
                    .for_each(|(&to, term)| front[to] += term);
                of_halves.push(kept);
            }
        } else {
            super::indices(&self.states).zip(&mut front).for_each(|(index, to)| *to = x[index]);
        }
        if transpose {
            let own = front[..inner].to_vec();
            front[..inner].fill(zero);
            add_product(&mut front, self.upper.transpose(), &own);
        } else {
            let (own, outer) = front.split_at_mut(inner);
            add_product(outer, self.lower.as_ref(), own);
        }
        let outer = front.split_off(inner);
        (Kept(front, of_halves), outer)
    }

    /// Solves for the subtree's states, given the solution for its `outer` face unknowns.
    fn down(
        &self,
        Kept(mut own, of_halves): Kept<T>,
        outer: Vec<T>,
        states: &mut [T],
        transpose: bool,
    ) {
        if transpose {
            add_product(&mut own, self.lower.transpose(), &outer);
        } else {
            let mut known = std::mem::replace(&mut own, vec![T::from(0.0); self.upper.nrows()]);
            known.extend(&outer);
            add_product(&mut own, self.upper.as_ref(), &known);
        }
        let Ok([first, second]) = <[_; 2]>::try_from(of_halves) else {
            return states.copy_from_slice(&own);
        };
        own.extend(outer);
        let of_half = |index: usize, kept, states: &mut [T]| {
            let (half, places) = &self.halves[index];
            let outer = places[usize::from(!transpose)].iter().map(|&from| own[from]).collect();
            half.down(kept, outer, states, transpose);
        };
        let (a, b) = states.split_at_mut(self.halves[0].0.count);
        self.join(|| of_half(0, first, a), || of_half(1, second, b));
    }

    fn join<R: Send>(&self, a: impl FnOnce() -> R + Send, b: impl FnOnce() -> R + Send) -> [R; 2] {
        if self.count < MIN_STATES_PER_TASK { [a(), b()] } else { rayon::join(a, b).into() }
    }
}
