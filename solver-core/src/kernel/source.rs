//! Users' source terms.

use std::sync::Arc;

use super::Arguments;
use crate::backend::{ElementKernel, Field, Machine, Point};
use crate::discretisation::Level;
use crate::expression::Expression;
use crate::physics::State;
use crate::variables::NVARS;
use crate::vector::Vector;

/// A case's formulas for the source, with the positions of the solution points.
#[derive(Clone)]
pub(crate) struct SourceFormulas {
    pub formulas: Arc<[Expression; NVARS]>,
    pub positions: Field<2>,
}

/// Kernels are compared at each launch, so their formulas are compared by address.
impl PartialEq for SourceFormulas {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.formulas, &other.formulas)
    }
}

impl SourceFormulas {
    #[inline(always)]
    fn at<M: Machine>(&self, m: &mut M, at: Point, mut state: State<M::Real>) -> State<M::Real> {
        let positions = m.open(self.positions);
        let (Vector([x, y]), Vector([p, u, v])) = (m.get(positions, at), state);
        let arguments = [x, y, Arguments::read(m).time, p, u, v];
        for (value, formula) in state.0.iter_mut().zip(&*self.formulas) {
            *value = formula.evaluate(&arguments);
        }
        state
    }
}

/// The source at the solution points.
#[derive(Clone, PartialEq)]
pub(crate) struct Source {
    pub formulas: SourceFormulas,
    /// The cached values of a source that does not depend on the state.
    pub stored: Option<Field<NVARS>>,
}

impl Source {
    #[inline(always)]
    pub(super) fn at<M: Machine>(&self, m: &mut M, at: Point, q: State<M::Real>) -> State<M::Real> {
        let Some(field) = self.stored else { return self.formulas.at(m, at, q) };
        let view = m.open(field);
        m.get(view, at)
    }
}

/// Stores a source that does not depend on the state. The launch parameters are t and θ.
#[derive(Clone, PartialEq)]
pub(crate) struct EvaluateSource {
    pub level: Arc<Level>,
    pub formulas: SourceFormulas,
    pub target: Field<NVARS>,
}

impl ElementKernel for EvaluateSource {
    const NAME: &'static str = "source";

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let (target, unused) = (m.open(self.target), Vector([m.parameter(0); NVARS]));
        for at in m.points(self.level.kinds[m.kind()].points) {
            let source = self.formulas.at(m, at, unused);
            m.set(target, at, source);
        }
    }
}
