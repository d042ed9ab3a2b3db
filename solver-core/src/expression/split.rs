//! Takes formulas in [`FLOW_VARIABLES`] apart, so that the parts that seldom change can be stored.

use super::operator::{Binary, Unary};
use super::{Expression, FLOW_VARIABLES, Node, TIME};
use crate::variables::NVARS;

/// The index of the first stored part among a formula's arguments.
pub(crate) const FIRST_PART: usize = FLOW_VARIABLES.len();

/// The most parts that are stored. Each is a field, and so an argument of a kernel.
pub(crate) const MAX_PARTS: usize = 24;

/// The constant term of an affine function of the state, and then its factors on p, u and v.
/// `None` stands for a term that the formula lacks.
pub(crate) type Coefficients = [Option<Expression>; 1 + NVARS];

/// Distinct sub-expressions. Other formulas refer to each as the argument [`FIRST_PART`] + its index.
#[derive(Debug, Default)]
pub(crate) struct Parts(pub Vec<Expression>);

impl Parts {
    /// The index of `part`, which is added if it is new. `None` if there is no room for it.
    pub fn index_of(&mut self, part: &Expression) -> Option<usize> {
        let Self(parts) = self;
        parts.iter().position(|known| known == part).or_else(|| {
            (parts.len() < MAX_PARTS).then(|| {
                parts.push(part.clone());
                parts.len() - 1
            })
        })
    }

    /// `formula`, with its greatest sub-expressions in x, y and t replaced by parts.
    pub fn extract_state_free(&mut self, formula: &Expression) -> Expression {
        self.extract(formula, TIME + 1)
    }

    /// `formula`, with its greatest sub-expressions in x and y replaced by parts.
    pub fn extract_steady(&mut self, formula: &Expression) -> Expression {
        self.extract(formula, TIME)
    }

    /// Replaces the sub-expressions in the first `count` arguments, while there is room for them.
    fn extract(&mut self, formula: &Expression, count: usize) -> Expression {
        let mut stored = |(part, is_fixed): (Expression, bool)| {
            let index = (is_fixed && part.program.len() > 1).then(|| self.index_of(&part));
            index.flatten().map_or(part, |index| Expression::variable(FIRST_PART + index))
        };
        let whole = formula.fold(|node: Node<(Expression, bool)>| match node {
            Node::Number(value) => (Expression::number(value), true),
            Node::Variable(index) => (Expression::variable(index), index < count),
            Node::Unary(operator, (operand, is_fixed)) => (operand.unary(operator), is_fixed),
            Node::Binary(operator, (left, true), (right, true)) => {
                (left.binary(operator, right), true)
            }
            Node::Binary(operator, left, right) => {
                (stored(left).binary(operator, stored(right)), false)
            }
        });
        stored(whole)
    }
}

impl Expression {
    /// The coefficients, as formulas in x, y and t, if this one is affine in the state.
    pub(crate) fn affine_coefficients(&self) -> Option<Coefficients> {
        let term = |index: usize, value: Self| {
            let mut coefficients = Coefficients::default();
            coefficients[index] = Some(value);
            Some(coefficients)
        };
        self.fold(|node: Node<Option<Coefficients>>| match node {
            Node::Number(value) => term(0, Self::number(value)),
            Node::Variable(index @ ..=TIME) => term(0, Self::variable(index)),
            Node::Variable(index) => term(index - TIME, Self::number(1.0)),
            Node::Unary(operator, operand) => match (operator, operand?) {
                (_, [Some(value), None, None, None]) => term(0, value.unary(operator)),
                (Unary::Negate, all) => Some(all.map(|value| Some(value?.unary(operator)))),
                _ => None,
            },
            Node::Binary(operator, left, right) => match (operator, left?, right?) {
                (_, [Some(a), None, None, None], [Some(b), None, None, None]) => {
                    term(0, a.binary(operator, b))
                }
                (Binary::Add | Binary::Subtract, left, right) => Some(sum(operator, left, right)),
                (Binary::Multiply, [Some(factor), None, None, None], all)
                | (Binary::Multiply, all, [Some(factor), None, None, None]) => {
                    Some(all.map(|value| Some(scaled(value?, factor.clone()))))
                }
                (Binary::Divide, all, [Some(divisor), None, None, None]) => {
                    Some(all.map(|value| Some(value?.binary(operator, divisor.clone()))))
                }
                _ => None,
            },
        })
    }
}

/// Adds or subtracts term by term. A constant term of 0, as in `p - 0`, is dropped.
fn sum(operator: Binary, mut left: Coefficients, right: Coefficients) -> Coefficients {
    for (total, term) in left.iter_mut().zip(right) {
        *total = match (total.take(), term) {
            (Some(a), Some(b)) => Some(a.binary(operator, b)),
            (None, Some(b)) if operator == Binary::Subtract => Some(b.unary(Unary::Negate)),
            (a, b) => a.or(b),
        };
    }
    left[0].take_if(|constant| constant.as_number() == Some(0.0));
    left
}

/// A product with 0 is kept, as `factor` may not be finite.
fn scaled(value: Expression, factor: Expression) -> Expression {
    if value.as_number() == Some(1.0) { factor } else { value.binary(Binary::Multiply, factor) }
}
