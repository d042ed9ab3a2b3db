//! Users' source terms, whose parts that do not depend on the state are read from fields. Their positions and
//! vectors are those of the fixed frame.

use std::sync::Arc;

use super::Arguments;
use super::frame::read_motion;
use crate::backend::{ElementKernel, Field, Machine, Point};
use crate::discretisation::Level;
use crate::expression::{Expression, FIRST_PART, FIRST_VARIABLE, TIME, Variables};
use crate::physics::State;
use crate::real::Real;
use crate::variables::{NVARS, U, V};
use crate::vector::Vector;

/// A formula, with the fields from which its arguments are read.
pub(crate) struct Formula {
    pub expression: Expression,
    pub positions: Field<2>,
    /// The field of each stored part, in order.
    pub parts: Vec<Field<1>>,
    /// Whether the mesh moves.
    pub moves: bool,
}

/// The arguments of a formula at one point, each of which is read where it is used.
struct AtPoint<'a, M: Machine> {
    machine: &'a mut M,
    formula: &'a Formula,
    state: Option<M::View<NVARS>>,
    at: Point,
}

impl<M: Machine> Variables<M::Real> for AtPoint<'_, M> {
    #[inline(always)]
    fn any(&mut self) -> M::Real {
        self.machine.parameter(0)
    }

    #[inline(always)]
    fn get(&mut self, index: usize) -> M::Real {
        let m = &mut *self.machine;
        let view = match (index, self.state) {
            (..TIME, _) if self.formula.moves => {
                let positions = m.open(self.formula.positions);
                return read_motion(m).place(m.get(positions, self.at))[index];
            }
            (..TIME, _) => m.open_columns::<2, 1>(self.formula.positions, index),
            (TIME, _) => return Arguments::read(m).time,
            (FIRST_PART.., _) => m.open(self.formula.parts[index - FIRST_PART]),
            (_, Some(state)) => {
                return variable_at(
                    m,
                    self.at,
                    state,
                    (index - FIRST_VARIABLE, self.formula.moves),
                );
            }
            (_, None) => unreachable!("a stored part does not read the state"),
        };
        m.get(view, self.at)[0]
    }
}

/// A `variable` of the `state`, in the fixed axes even if the mesh `moves`.
#[inline(always)]
fn variable_at<M: Machine>(
    m: &mut M,
    at: Point,
    state: M::View<NVARS>,
    (variable, moves): (usize, bool),
) -> M::Real {
    if moves && (variable == U || variable == V) {
        return m.get(state, at).velocity().turned(read_motion(m).turn)[variable - U];
    }
    let view = m.columns::<NVARS, 1>(state, variable);
    m.get(view, at)[0]
}

impl Formula {
    #[inline(always)]
    fn at<M: Machine>(&self, machine: &mut M, at: Point, state: Option<M::View<NVARS>>) -> M::Real {
        self.expression.evaluate_with(AtPoint { machine, formula: self, state, at })
    }
}

/// A number that does not depend on the state.
#[derive(Clone, Copy)]
pub(crate) enum Coefficient {
    Uniform(f64),
    Stored(Field<1>),
}

/// The source of one variable.
pub(crate) enum SourceTerm {
    /// A sum of terms, each times the variable that it names, if any. A sponge and buoyancy have this form.
    Affine(Vec<(Coefficient, Option<usize>)>),
    /// Any other function of the state.
    General(Formula),
}

/// The source of each variable at the solution points.
#[derive(Clone)]
pub(crate) struct Source {
    pub terms: Arc<[SourceTerm]>,
    /// Whether the mesh moves.
    pub moves: bool,
}

/// Kernels are compared at each launch, so their formulas are compared by address.
impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.terms, &other.terms)
    }
}

impl Source {
    #[inline(always)]
    pub(super) fn of_flow<M: Machine>(
        &self,
        m: &mut M,
        at: Point,
        state: M::View<NVARS>,
    ) -> State<M::Real> {
        let mut source = [m.parameter(0); NVARS];
        for (variable, value) in source.iter_mut().enumerate() {
            *value = self.of(m, at, state, variable);
        }
        let source = Vector(source);
        if self.moves {
            source.with_velocity(read_motion(m).to_mesh(source.velocity()))
        } else {
            source
        }
    }

    #[inline(always)]
    pub(super) fn of<M: Machine>(
        &self,
        m: &mut M,
        at: Point,
        state: M::View<NVARS>,
        variable: usize,
    ) -> M::Real {
        let terms = match &self.terms[variable] {
            SourceTerm::General(formula) => return formula.at(m, at, Some(state)),
            SourceTerm::Affine(terms) => terms,
        };
        let mut sum = m.parameter(0).constant(0.0);
        for &(coefficient, variable) in terms {
            let coefficient = match coefficient {
                Coefficient::Uniform(value) => m.uniform(value),
                Coefficient::Stored(field) => {
                    let view = m.open(field);
                    m.get(view, at)[0]
                }
            };
            sum = match variable {
                Some(variable) => {
                    coefficient.mul_add(variable_at(m, at, state, (variable, self.moves)), sum)
                }
                None => coefficient + sum,
            };
        }
        sum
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
        for at in m.points(self.level.kinds[m.kind()].points) {
            for (field, formula) in &*self.parts {
                let (target, value) = (m.open(*field), formula.at(m, at, None));
                m.set(target, at, Vector([value]));
            }
        }
    }
}
