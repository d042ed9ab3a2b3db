//! Users' formulas, parsed once and evaluated over any [`Real`].
//!
//! A formula is kept as a program for a stack machine, so that evaluating it needs neither
//! recursion nor the heap and can be inlined into a SIMD kernel.

mod derivative;
mod interval;
mod operator;
mod parse;
mod print;
mod samples;
mod split;
#[cfg(test)]
mod tests;

use std::ops::{Add, Mul, Sub};
use std::sync::Arc;

pub use interval::Interval;
pub use parse::{Constants, SyntaxError, is_function, nearest};
pub(crate) use split::{FIRST_PART, Parts};

use crate::curve::Curve;
use crate::real::Real;
use crate::variables::{NAMES, P, U, V};
use operator::{Binary, Unary};

/// The arguments of source terms, in order. Any scalars follow.
pub const FLOW_VARIABLES: [&str; 6] = ["x", "y", "t", NAMES[P], NAMES[U], NAMES[V]];

/// The arguments of initial and boundary values: x, y and t.
pub const SPACE_AND_TIME: &[&str] = FLOW_VARIABLES.split_at(TIME + 1).0;

/// The index of t in [`FLOW_VARIABLES`].
pub const TIME: usize = 2;

/// The index there of the state's first variable.
pub const FIRST_VARIABLE: usize = TIME + 1;

/// The most bytes in a formula.
const MAX_LENGTH: usize = 1 << 16;

/// The stack depth that suffices for any formula. The deeper operand is evaluated first, so depth n
/// needs 2ⁿ⁻¹ operands (Sethi and Ullman, 1970), which with their operators take ≥ 2ⁿ − 1 bytes.
/// Each of the few operations that join users' formulas to others adds at most one.
const MAX_DEPTH: usize = MAX_LENGTH.ilog2() as usize + 8;

/// A formula in numbered variables.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    program: Vec<Instruction>,
    /// The stack depth that the program needs.
    depth: usize,
}

/// One step of a program. If `swapped`, the left operand was evaluated last.
#[derive(Clone, Debug, PartialEq)]
enum Instruction {
    Number(f64),
    Variable(usize),
    Unary(Unary),
    Binary { operator: Binary, swapped: bool },
}

/// One operation of a formula, with what [`Expression::fold`] has made of its operands.
enum Node<T> {
    Number(f64),
    Variable(usize),
    Unary(Unary, T),
    Binary(Binary, T, T),
}

/// The arguments of a formula. A kernel reads each from its field.
pub(crate) trait Variables<R> {
    /// Any number, from which constants are made.
    fn any(&mut self) -> R;
    fn get(&mut self, index: usize) -> R;
}

impl<R: Copy> Variables<R> for &[R] {
    #[inline(always)]
    fn any(&mut self) -> R {
        self[0]
    }

    #[inline(always)]
    fn get(&mut self, index: usize) -> R {
        self[index]
    }
}

impl Expression {
    /// A plain number.
    pub fn number(value: f64) -> Self {
        Self { program: vec![Instruction::Number(value)], depth: 1 }
    }

    /// The value, if it depends on no argument.
    pub fn as_number(&self) -> Option<f64> {
        match self.program[..] {
            [Instruction::Number(value)] => Some(value),
            _ => None,
        }
    }

    /// Whether the value depends on the argument at `index`.
    pub fn uses(&self, index: usize) -> bool {
        self.program.contains(&Instruction::Variable(index))
    }

    /// Whether a formula in [`FLOW_VARIABLES`] depends on t.
    pub fn depends_on_time(&self) -> bool {
        self.uses(TIME)
    }

    /// Whether a formula in [`FLOW_VARIABLES`] depends on x or y.
    pub fn depends_on_position(&self) -> bool {
        (0..TIME).any(|index| self.uses(index))
    }

    /// Whether a formula in [`FLOW_VARIABLES`] depends on p, u, v or a scalar.
    pub fn depends_on_state(&self) -> bool {
        self.program
            .iter()
            .any(|step| matches!(step, Instruction::Variable(FIRST_VARIABLE..FIRST_PART)))
    }

    /// Whether it depends on the `variable` of the state with this index.
    pub fn uses_variable(&self, variable: usize) -> bool {
        self.uses(FIRST_VARIABLE + variable)
    }

    /// Each use of a table, with the formula of its argument.
    pub fn tables(&self) -> Vec<(Arc<Curve>, Self)> {
        let mut found = Vec::new();
        if self.program.iter().any(|step| matches!(step, Instruction::Unary(Unary::Table(_)))) {
            self.fold(|node: Node<Self>| {
                if let Node::Unary(Unary::Table(curve), argument) = &node {
                    found.push((curve.clone(), argument.clone()));
                }
                node.joined()
            });
        }
        found
    }

    /// The value at `arguments`, which must not be empty.
    #[inline(always)]
    pub fn evaluate<R: Real>(&self, arguments: &[R]) -> R {
        self.evaluate_with(arguments)
    }

    #[inline(always)]
    pub(crate) fn evaluate_with<R: Real>(&self, mut arguments: impl Variables<R>) -> R {
        let mut top = arguments.any();
        let mut below = [top; MAX_DEPTH];
        let mut height = 0;
        for instruction in &self.program {
            match *instruction {
                Instruction::Number(value) => {
                    (below[height], top) = (top, top.constant(value));
                    height += 1;
                }
                Instruction::Variable(index) => {
                    (below[height], top) = (top, arguments.get(index));
                    height += 1;
                }
                Instruction::Unary(ref operator) => top = operator.apply(top),
                Instruction::Binary { operator, swapped } => {
                    height -= 1;
                    let other = below[height];
                    let (left, right) = if swapped { (top, other) } else { (other, top) };
                    top = operator.apply(left, right);
                }
            }
        }
        top
    }

    /// Visits each operation after its operands, and returns what `visit` makes of the last.
    fn fold<T>(&self, mut visit: impl FnMut(Node<T>) -> T) -> T {
        let pop = |stack: &mut Vec<T>| stack.pop().expect("operands precede their operator");
        let mut stack = Vec::new();
        for instruction in self.program.iter().cloned() {
            let node = match instruction {
                Instruction::Number(value) => Node::Number(value),
                Instruction::Variable(index) => Node::Variable(index),
                Instruction::Unary(operator) => Node::Unary(operator, pop(&mut stack)),
                Instruction::Binary { operator, swapped } => {
                    let (last, first) = (pop(&mut stack), pop(&mut stack));
                    let (left, right) = if swapped { (last, first) } else { (first, last) };
                    Node::Binary(operator, left, right)
                }
            };
            stack.push(visit(node));
        }
        pop(&mut stack)
    }

    /// The formula with the argument at `index` fixed to `value`.
    pub(crate) fn fixing(&self, index: usize, value: f64) -> Self {
        self.substituting(|other| (other == index).then(|| Self::number(value)))
    }

    /// The formula with each argument for which there is a `replacement` replaced.
    pub(crate) fn substituting(&self, replacement: impl Fn(usize) -> Option<Self>) -> Self {
        self.fold(|node| match node {
            Node::Variable(index) => replacement(index).unwrap_or_else(|| node.joined()),
            _ => node.joined(),
        })
    }

    /// The polynomial in t that equals each formula at its time. The times ascend, and there are two or more.
    /// Outside the span between the last two, it is the nearer of their formulas.
    pub(crate) fn through(nodes: &[(f64, &Self)]) -> Self {
        let [(start, _), (end, _)] = nodes[nodes.len() - 2..] else {
            unreachable!("there are two nodes")
        };
        let share = Curve::new("ramp", &[[start, 0.0], [end, 1.0]]);
        let (share, place) =
            (Self::variable(TIME).unary(Unary::Table(share.into())), |time: f64| {
                (time - start) / (end - start)
            });
        let term = |&(own, formula): &(f64, &Self)| {
            let factor = |&(other, _): &(f64, &Self)| {
                (share.clone() - Self::number(place(other)))
                    .binary(Binary::Divide, Self::number(place(own) - place(other)))
            };
            nodes
                .iter()
                .filter(|(other, _)| *other != own)
                .map(factor)
                .fold(Self::number(1.0), Self::mul)
                * formula.clone()
        };
        nodes.iter().map(term).reduce(Self::add).expect("there are two nodes")
    }

    /// The argument at `index`.
    pub fn variable(index: usize) -> Self {
        Self { program: vec![Instruction::Variable(index)], depth: 1 }
    }

    /// Its natural logarithm.
    pub(crate) fn ln(self) -> Self {
        self.unary(Unary::Call(crate::real::Function::Log))
    }

    fn unary(mut self, operator: Unary) -> Self {
        if let Some(value) = self.as_number() {
            return Self::number(operator.apply(value));
        }
        self.program.push(Instruction::Unary(operator));
        self
    }

    fn binary(self, operator: Binary, right: Self) -> Self {
        if let Some(right) = right.as_number() {
            if let Some(left) = self.as_number() {
                return Self::number(operator.apply(left, right));
            } else if let Some(power) = operator.as_integer_power(right) {
                return self.unary(power);
            }
        }
        let swapped = right.depth > self.depth;
        let (mut first, second) = if swapped { (right, self) } else { (self, right) };
        first.depth = first.depth.max(second.depth + 1);
        first.program.extend(second.program);
        first.program.push(Instruction::Binary { operator, swapped });
        first
    }
}

impl Node<Expression> {
    /// The formula of this operation on its operands.
    fn joined(self) -> Expression {
        match self {
            Self::Number(value) => Expression::number(value),
            Self::Variable(index) => Expression::variable(index),
            Self::Unary(operator, operand) => operand.unary(operator),
            Self::Binary(operator, left, right) => left.binary(operator, right),
        }
    }
}

impl Mul<f64> for Expression {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self * Self::number(factor)
    }
}

impl Add for Expression {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        if other.as_number() == Some(0.0) { self } else { self.binary(Binary::Add, other) }
    }
}

impl Sub for Expression {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        match other.as_number() {
            Some(0.0) => self,
            _ if self == other => Self::number(0.0),
            _ => self.binary(Binary::Subtract, other),
        }
    }
}

impl Mul for Expression {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        match [self.as_number(), other.as_number()] {
            [Some(0.0), _] | [_, Some(1.0)] => self,
            [Some(1.0), _] | [_, Some(0.0)] => other,
            _ => self.binary(Binary::Multiply, other),
        }
    }
}
