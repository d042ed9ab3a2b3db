//! Linear combinations of states.

use std::ops::Mul;
use std::sync::Arc;

use crate::backend::{ElementKernel, Field, Machine, OperatorId};
use crate::discretisation::{Level, StateField};
use crate::element::PerShape;
use crate::real::Real;
use crate::variables::{NVARS, P};
use crate::vector::Vector;

/// A term of a linear combination: a field, with one weight on its pressure and one on the variables
/// that have a time derivative.
#[derive(Clone, Copy)]
pub(crate) struct Term {
    pub field: Field<NVARS>,
    pub pressure: f64,
    pub evolving: f64,
}

impl Field<NVARS> {
    /// The term q.
    pub(crate) fn term(self) -> Term {
        Term { field: self, pressure: 1.0, evolving: 1.0 }
    }

    /// The term M q: the variables that have a time derivative.
    pub(crate) fn evolving(self) -> Term {
        Term { pressure: 0.0, ..self.term() }
    }

    /// The term (I − M) q.
    pub(crate) fn pressure(self) -> Term {
        Term { evolving: 0.0, ..self.term() }
    }
}

impl Term {
    /// The launch parameters of the [`Combine`] that sums `terms`.
    pub fn weights(terms: &[Self]) -> Vec<f64> {
        terms.iter().flat_map(|term| [term.pressure, term.evolving]).collect()
    }
}

impl Mul<f64> for Term {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { pressure: self.pressure * factor, evolving: self.evolving * factor, ..self }
    }
}

/// Sets `target` to a weighted sum of `terms`, which may include the target. The launch
/// parameters are [`Term::weights`].
#[derive(Clone, PartialEq)]
pub(crate) struct Combine {
    pub level: Arc<Level>,
    pub terms: Vec<Field<NVARS>>,
    /// The terms' level and an operator. If set, the kernel does target += operator × sum.
    pub correction: Option<(Arc<Level>, PerShape<OperatorId>)>,
    pub target: Field<NVARS>,
    /// Where the target's trace goes, if it has one.
    pub trace: Option<Field<NVARS>>,
}

impl Combine {
    pub fn sum(level: &Arc<Level>, target: Field<NVARS>, terms: &[Term]) -> Self {
        let terms = terms.iter().map(|term| term.field).collect();
        Self { level: level.clone(), terms, correction: None, target, trace: None }
    }

    pub fn for_state(level: &Arc<Level>, state: StateField, terms: &[Term]) -> Self {
        Self { trace: Some(state.trace), ..Self::sum(level, state.values, terms) }
    }
}

impl ElementKernel for Combine {
    const NAME: &'static str = "combine";

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let mark = m.scratch_mark();
        self.run_on::<M, NVARS>(m, 0);
        for scalar in 0..self.level.scalars {
            m.release_scratch(mark);
            self.run_on::<M, 1>(m, NVARS + scalar);
        }
    }
}

impl Combine {
    /// Combines `N` variables, from the `first` on.
    #[inline(always)]
    fn run_on<M: Machine, const N: usize>(&self, m: &mut M, first: usize) {
        let kind = &self.level.kinds[m.kind()];
        let points = match &self.correction {
            Some((level, _)) => level.kinds[m.kind()].points,
            None => kind.points,
        };
        let (mut result, target) =
            (m.scratch(points), m.open_columns::<NVARS, N>(self.target, first));
        for at in m.points(points) {
            let mut sum = Vector([m.parameter(0).constant(0.0); N]);
            for index in 0..m.list_length(&self.terms) {
                let mut weights = [m.parameter(2 * index + 1); N];
                if first == 0 {
                    weights[P] = m.parameter(2 * index);
                }
                let term = m.open_listed(&self.terms, index);
                let term = m.columns::<NVARS, N>(term, first);
                sum = sum.add_product(m.get(term, at), Vector(weights));
            }
            m.set(result, at, sum);
            if self.correction.is_none() {
                m.set(target, at, sum);
            }
        }
        if let Some((_, operator)) = &self.correction {
            let sum = std::mem::replace(&mut result, m.scratch(kind.points));
            m.product(operator[kind.shape], &[sum], result);
            for at in m.points(kind.points) {
                let corrected = m.get(target, at) + m.get(result, at);
                m.set(result, at, corrected);
                m.set(target, at, corrected);
            }
        }
        if let Some(trace) = self.trace {
            self.level.set_trace(m, result, trace, first);
        }
    }
}
