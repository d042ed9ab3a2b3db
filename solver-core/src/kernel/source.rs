//! Users' source terms, whose parts that do not depend on the state are read from fields.

use std::sync::Arc;

use super::Arguments;
use crate::backend::{ElementKernel, Field, Machine, Point};
use crate::discretisation::Level;
use crate::expression::{Expression, FIRST_PART, MAX_PARTS};
use crate::physics::State;
use crate::real::Real;
use crate::variables::NVARS;
use crate::vector::Vector;

/// A formula, with the fields from which its arguments are read.
pub(crate) struct Formula {
    expression: Expression,
    positions: Option<Field<2>>,
    /// The stored parts that it uses, each with its index among the arguments.
    parts: Vec<(usize, Field<1>)>,
}

impl Formula {
    /// `parts` holds the field of each stored part, in order.
    pub fn new(expression: Expression, positions: Field<2>, parts: &[Field<1>]) -> Self {
        let parts = (FIRST_PART..).zip(parts.iter().copied());
        Self {
            positions: expression.depends_on_position().then_some(positions),
            parts: parts.filter(|&(index, _)| expression.uses(index)).collect(),
            expression,
        }
    }

    #[inline(always)]
    fn at<M: Machine>(&self, m: &mut M, at: Point, state: State<M::Real>) -> M::Real {
        let mut arguments = [Arguments::read(m).time; FIRST_PART + MAX_PARTS];
        if let Some(field) = self.positions {
            let view = m.open(field);
            arguments[..2].copy_from_slice(&m.get(view, at).0);
        }
        arguments[FIRST_PART - NVARS..FIRST_PART].copy_from_slice(&state.0);
        for &(index, field) in &self.parts {
            arguments[index] = read(m, field, at);
        }
        self.expression.evaluate(&arguments)
    }
}

#[inline(always)]
fn read<M: Machine>(m: &mut M, field: Field<1>, at: Point) -> M::Real {
    let view = m.open(field);
    m.get(view, at)[0]
}

/// The source of one variable.
pub(crate) enum SourceTerm {
    /// The stored constant term, and the stored factors on p, u and v. A sponge has this form.
    Affine(Option<Field<1>>, [Option<Field<1>>; NVARS]),
    /// Any other function of the state.
    General(Formula),
}

/// The source at the solution points.
#[derive(Clone)]
pub(crate) struct Source(pub Arc<[SourceTerm]>);

/// Kernels are compared at each launch, so their formulas are compared by address.
impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Source {
    #[inline(always)]
    pub(super) fn at<M: Machine>(&self, m: &mut M, at: Point, q: State<M::Real>) -> State<M::Real> {
        let mut source = [q[0].constant(0.0); NVARS];
        for (value, term) in source.iter_mut().zip(&*self.0) {
            match term {
                SourceTerm::General(formula) => *value = formula.at(m, at, q),
                SourceTerm::Affine(constant, factors) => {
                    if let Some(constant) = *constant {
                        *value = read(m, constant, at);
                    }
                    for (variable, factor) in factors.iter().enumerate() {
                        if let Some(factor) = *factor {
                            *value = read(m, factor, at).mul_add(q[variable], *value);
                        }
                    }
                }
            }
        }
        Vector(source)
    }
}

/// Stores parts of a source, none of which reads another of them. The launch parameters are t and θ.
#[derive(Clone)]
pub(crate) struct EvaluateSource {
    pub level: Arc<Level>,
    pub parts: Arc<[(Field<1>, Formula)]>,
}

impl PartialEq for EvaluateSource {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.parts, &other.parts)
    }
}

impl ElementKernel for EvaluateSource {
    const NAME: &'static str = "source";

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let unused = Vector([m.parameter(0); NVARS]);
        for at in m.points(self.level.kinds[m.kind()].points) {
            for (field, formula) in &*self.parts {
                let (target, value) = (m.open(*field), formula.at(m, at, unused));
                m.set(target, at, Vector([value]));
            }
        }
    }
}
