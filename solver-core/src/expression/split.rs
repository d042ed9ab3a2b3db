//! Takes formulas in [`super::FLOW_VARIABLES`] apart, so that the parts that seldom change can be stored.

use std::collections::BTreeMap;

use super::operator::{Binary, Unary};
use super::{Expression, FIRST_VARIABLE, Node, TIME};

/// The index of the first stored part among a formula's arguments. It lies past any scalar's.
pub(crate) const FIRST_PART: usize = 1 << 20;

/// The most parts that are stored. Each is a field, and so an argument of a kernel.
pub(super) const MAX_PARTS: usize = 24;

/// The factor of an affine function on each variable of the state, and under `None` its constant term.
pub(crate) type Coefficients = BTreeMap<Option<usize>, Expression>;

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
        let constant = |value: Self| Some(Coefficients::from([(None, value)]));
        let only_constant =
            |terms: &Coefficients| terms.get(&None).filter(|_| terms.len() == 1).cloned();
        let each = |terms: Coefficients, change: &dyn Fn(Self) -> Self| {
            Some(terms.into_iter().map(|(variable, value)| (variable, change(value))).collect())
        };
        self.fold(|node: Node<Option<Coefficients>>| match node {
            Node::Number(value) => constant(Self::number(value)),
            Node::Variable(index @ ..=TIME) => constant(Self::variable(index)),
            Node::Variable(index) => {
                Some([(Some(index - FIRST_VARIABLE), Self::number(1.0))].into())
            }
            Node::Unary(operator, operand) => match (only_constant(operand.as_ref()?), operator) {
                (Some(value), operator) => constant(value.unary(operator)),
                (_, Unary::Negate) => each(operand?, &|value| value.unary(Unary::Negate)),
                _ => None,
            },
            Node::Binary(operator, left, right) => {
                let (left, right) = (left?, right?);
                match (operator, only_constant(&left), only_constant(&right)) {
                    (_, Some(a), Some(b)) => constant(a.binary(operator, b)),
                    (Binary::Add | Binary::Subtract, ..) => Some(sum(operator, left, right)),
                    (Binary::Multiply, Some(factor), _) => {
                        each(right, &|value| scaled(value, factor.clone()))
                    }
                    (Binary::Multiply, _, Some(factor)) => {
                        each(left, &|value| scaled(value, factor.clone()))
                    }
                    (Binary::Divide, _, Some(divisor)) => {
                        each(left, &|value| value.binary(operator, divisor.clone()))
                    }
                    _ => None,
                }
            }
        })
    }
}

/// Adds or subtracts term by term. A constant term of 0, as in `p - 0`, is dropped.
fn sum(operator: Binary, mut left: Coefficients, right: Coefficients) -> Coefficients {
    for (variable, term) in right {
        let total = match left.remove(&variable) {
            Some(earlier) => earlier.binary(operator, term),
            None if operator == Binary::Subtract => term.unary(Unary::Negate),
            None => term,
        };
        left.insert(variable, total);
    }
    left.retain(|variable, value| variable.is_some() || value.as_number() != Some(0.0));
    left
}

/// A product with 0 is kept, as `factor` may not be finite.
fn scaled(value: Expression, factor: Expression) -> Expression {
    if value.as_number() == Some(1.0) { factor } else { value.binary(Binary::Multiply, factor) }
}
