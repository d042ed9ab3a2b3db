//! Linear combinations of states.

use std::sync::Arc;

use crate::backend::{ElementKernel, Field, Machine, OperatorId};
use crate::discretisation::Level;
use crate::element::PerShape;
use crate::real::Real;
use crate::vector::Vector;

/// Sets `target` to a weighted sum of `terms`, of which it may be one. The parameters are two
/// weights for each term: that of its pressure, then that of its velocity.
pub(crate) struct Combine {
    pub level: Arc<Level>,
    pub terms: Vec<Field<3>>,
    /// If given, the terms live on this level, and their sum passes through this operator and
    /// is added to the target.
    pub correction: Option<(Arc<Level>, PerShape<OperatorId>)>,
    pub target: Field<3>,
    /// Whether the level's trace becomes that of the target.
    pub traced: bool,
}

impl Combine {
    /// A plain sum, without a trace.
    pub fn new(level: &Arc<Level>, target: Field<3>, terms: &[Field<3>]) -> Self {
        Self {
            level: level.clone(),
            terms: terms.to_vec(),
            correction: None,
            target,
            traced: false,
        }
    }

    /// The same, setting the level's trace too.
    pub fn traced(self) -> Self {
        Self { traced: true, ..self }
    }
}

impl ElementKernel for Combine {
    const NAME: &'static str = "combine";

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let group = &self.level.groups[m.kind()];
        let points = match &self.correction {
            Some((level, _)) => level.groups[m.kind()].points,
            None => group.points,
        };
        let (mut result, target) = (m.scratch(points), m.open(self.target));
        for at in m.points(points) {
            let mut sum = Vector([m.parameter(0).constant(0.0); 3]);
            for (index, &term) in self.terms.iter().enumerate() {
                let (pressure, velocity) = (m.parameter(2 * index), m.parameter(2 * index + 1));
                let term = m.open(term);
                sum = sum.plus_each(m.get(term, at), Vector([pressure, velocity, velocity]));
            }
            m.set(result, at, sum);
            if self.correction.is_none() {
                m.set(target, at, sum);
            }
        }
        if let Some((_, operator)) = &self.correction {
            let sum = std::mem::replace(&mut result, m.scratch(group.points));
            m.product(operator[group.shape], &[sum], result);
            for at in m.points(group.points) {
                let corrected = m.get(target, at) + m.get(result, at);
                m.set(result, at, corrected);
                m.set(target, at, corrected);
            }
        }
        if self.traced {
            self.level.set_trace(m, result);
        }
    }
}
