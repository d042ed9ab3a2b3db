//! Linear combinations and norms of states.

use std::sync::Arc;

use crate::backend::{ElementKernel, Field, Machine, OperatorId, Reduction};
use crate::discretisation::Level;
use crate::element::PerShape;
use crate::real::Real;
use crate::variables::COUNT;
use crate::vector::Vector;

/// Sets `target` to a weighted sum of `terms`, which may include the target. The parameters are
/// two weights for each term: the weight of its pressure, then that of its velocity.
#[derive(Clone, PartialEq)]
pub(crate) struct Combine {
    pub level: Arc<Level>,
    pub terms: Vec<Field<COUNT>>,
    /// If given, the terms live on this level, and their sum passes through this operator and
    /// is added to the target.
    pub correction: Option<(Arc<Level>, PerShape<OperatorId>)>,
    pub target: Field<COUNT>,
    /// Where the target's trace goes, if it has one.
    pub trace: Option<Field<COUNT>>,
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
            let mut sum = Vector([m.parameter(0).constant(0.0); COUNT]);
            for (index, &term) in self.terms.iter().enumerate() {
                let (pressure, velocity) = (m.parameter(2 * index), m.parameter(2 * index + 1));
                let term = m.open(term);
                sum = sum.add_product(m.get(term, at), Vector([pressure, velocity, velocity]));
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
        if let Some(trace) = self.trace {
            self.level.set_trace(m, result, trace);
        }
    }
}

/// Totals ∫ (u² + v²) of a field, from the `areas` that the points stand for.
#[derive(Clone, PartialEq)]
pub(crate) struct VelocityNorm {
    pub level: Arc<Level>,
    pub areas: Field<1>,
    pub field: Field<COUNT>,
}

impl ElementKernel for VelocityNorm {
    const NAME: &'static str = "velocity_norm";

    fn totals(&self) -> Vec<Reduction> {
        vec![Reduction::Sum]
    }

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let (field, areas) = (m.open(self.field), m.open(self.areas));
        for at in m.points(self.level.groups[m.kind()].points) {
            let velocity = m.get(field, at).velocity();
            let square = velocity.dot(velocity) * m.get(areas, at)[0];
            m.total(0, Reduction::Sum, square);
        }
    }
}
