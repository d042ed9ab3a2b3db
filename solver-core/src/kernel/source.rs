//! Users' source terms.

use std::sync::Arc;

use crate::backend::{ElementKernel, Field, Machine, Point};
use crate::discretisation::Level;
use crate::expression::Expression;
use crate::physics::State;
use crate::vector::Vector;

/// Where the source at a solution point comes from. The time is the launch's first parameter.
#[derive(Clone)]
pub(crate) enum Source {
    /// A field, for sources that do not depend on the state.
    Stored(Field<3>),
    /// Formulas, evaluated at these positions.
    Formulas(Arc<[Expression; 3]>, Field<2>),
}

impl Source {
    #[inline(always)]
    pub(super) fn at<M: Machine>(
        &self,
        m: &mut M,
        at: Point,
        mut state: State<M::Real>,
    ) -> State<M::Real> {
        match self {
            Self::Stored(field) => {
                let tile = m.open(*field);
                m.get(tile, at)
            }
            Self::Formulas(formulas, positions) => {
                let positions = m.open(*positions);
                let (Vector([x, y]), Vector([p, u, v])) = (m.get(positions, at), state);
                let arguments = [x, y, m.parameter(0), p, u, v];
                for (value, formula) in state.0.iter_mut().zip(&**formulas) {
                    *value = formula.evaluate(&arguments);
                }
                state
            }
        }
    }
}

/// Stores a source that does not depend on the state.
pub(crate) struct EvaluateSource {
    pub level: Arc<Level>,
    pub source: Source,
    pub target: Field<3>,
}

impl ElementKernel for EvaluateSource {
    const NAME: &'static str = "source";

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let (target, unused) = (m.open(self.target), Vector([m.parameter(0); 3]));
        for at in m.points(self.level.groups[m.kind()].points) {
            let source = self.source.at(m, at, unused);
            m.set(target, at, source);
        }
    }
}
