//! The derivative of a formula, as another formula.

use super::operator::{Binary, Unary};
use super::{Constants, Expression, Node};
use crate::real::{Function, Function2};

/// The product rule squares a formula's length. A derivative with more operations than this is NaN.
const MAX_OPERATIONS: usize = 1 << 18;

impl Expression {
    /// The derivative by the argument at `index`. At a kink it is that on one side, and a jump adds nothing.
    pub fn derivative(&self, index: usize) -> Self {
        let (_, derivative) = self.fold(|node: Node<(Self, Self)>| match node {
            Node::Number(value) => (Self::number(value), Self::number(0.0)),
            Node::Variable(other) => {
                (Self::variable(other), Self::number(f64::from(other == index)))
            }
            Node::Unary(operator, (a, da)) => {
                let derivative = da * slope(&operator, &a);
                (a.unary(operator), derivative)
            }
            Node::Binary(operator, (a, da), (b, db)) => {
                let [by_a, by_b] = slopes(operator).map(|text| formula(text, [&a, &b]));
                let derivative =
                    Some(da * by_a + db * by_b).filter(|sum| sum.program.len() <= MAX_OPERATIONS);
                (a.binary(operator, b), derivative.unwrap_or(Self::number(f64::NAN)))
            }
        });
        derivative
    }
}

/// The formula in a `text`, with these `operands` for its a and b.
fn formula(text: &str, operands: [&Expression; 2]) -> Expression {
    let parsed = Expression::parse(text, &["a", "b"], &Constants::new()).expect("the rules parse");
    parsed.substituting(|index| Some(operands[index].clone()))
}

fn slope(operator: &Unary, a: &Expression) -> Expression {
    use Function::*;
    let text = match operator {
        Unary::Table(curve) => return a.clone().unary(Unary::Table(curve.derivative().into())),
        Unary::Power(1) => "1",
        Unary::Power(n) => &format!("{n} * a^({n} - 1)"),
        Unary::Negate => "-1",
        Unary::Abs => "copysign(1, a)",
        Unary::Sqrt => "0.5 / sqrt(a)",
        Unary::Call(Exp | Expm1) => "exp(a)",
        Unary::Call(Exp2) => "M_LN2 * exp2(a)",
        Unary::Call(Log) => "1 / a",
        Unary::Call(Log2) => "M_LOG2E / a",
        Unary::Call(Log10) => "M_LOG10E / a",
        Unary::Call(Log1p) => "1 / (1 + a)",
        Unary::Call(Cbrt) => "1 / (3 * cbrt(a)^2)",
        Unary::Call(Sin) => "cos(a)",
        Unary::Call(Cos) => "-sin(a)",
        Unary::Call(Tan) => "1 + tan(a)^2",
        Unary::Call(Asin) => "1 / sqrt(1 - a^2)",
        Unary::Call(Acos) => "-1 / sqrt(1 - a^2)",
        Unary::Call(Atan) => "1 / (1 + a^2)",
        Unary::Call(Sinh) => "cosh(a)",
        Unary::Call(Cosh) => "sinh(a)",
        Unary::Call(Tanh) => "1 - tanh(a)^2",
        Unary::Call(Asinh) => "1 / hypot(a, 1)",
        Unary::Call(Acosh) => "1 / sqrt(a^2 - 1)",
        Unary::Call(Atanh) => "1 / (1 - a^2)",
        Unary::Call(Erf) => "M_2_SQRTPI * exp(-a^2)",
        Unary::Call(Erfc) => "-M_2_SQRTPI * exp(-a^2)",
        // The language has no digamma function, so these two are central differences.
        Unary::Call(Tgamma) => "(tgamma(1.000005 * a) - tgamma(0.999995 * a)) / (1e-5 * a)",
        Unary::Call(Lgamma) => "(lgamma(1.000005 * a) - lgamma(0.999995 * a)) / (1e-5 * a)",
        Unary::Call(Floor | Ceil | Trunc | Round | Rint) => "0",
    };
    formula(text, [a, a])
}

/// The derivatives by the left operand and by the right one.
fn slopes(operator: Binary) -> [&'static str; 2] {
    const LESS: &str = "0.5 - copysign(0.5, a - b)";
    const NOT_LESS: &str = "0.5 + copysign(0.5, a - b)";
    match operator {
        Binary::Add => ["1", "1"],
        Binary::Subtract => ["1", "-1"],
        Binary::Multiply => ["b", "a"],
        Binary::Divide => ["1 / b", "-a / b^2"],
        Binary::FloorDivide => ["0", "0"],
        Binary::Modulo => ["1", "-(a // b)"],
        Binary::Fdim => [NOT_LESS, "-0.5 - copysign(0.5, a - b)"],
        Binary::Hypot => ["a / hypot(a, b)", "b / hypot(a, b)"],
        Binary::CopySign => ["copysign(1, a) * copysign(1, b)", "0"],
        Binary::Call(Function2::Pow) => ["b * a^(b - 1)", "a^b * log(a)"],
        Binary::Call(Function2::Atan2) => ["b / (a^2 + b^2)", "-a / (a^2 + b^2)"],
        Binary::Call(Function2::Fmin) => [LESS, NOT_LESS],
        Binary::Call(Function2::Fmax) => [NOT_LESS, LESS],
        Binary::Call(Function2::Fmod) => ["1", "-trunc(a / b)"],
        Binary::Call(Function2::Remainder) => ["1", "-rint(a / b)"],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derivatives_match_differences() {
        for (text, formula) in Expression::each_operation() {
            for (point, index) in
                [[0.4, 0.7], [1.7, 0.3]].into_iter().flat_map(|point| [(point, 0), (point, 1)])
            {
                let along = |step: f64| {
                    formula.evaluate(&[0, 1].map(|d| point[d] + f64::from(d == index) * step))
                };
                let (difference, found) = (
                    (along(1e-6) - along(-1e-6)) / 2e-6,
                    formula.derivative(index).evaluate(&point),
                );
                let is_near = (found - difference).abs() < 1e-6 * (1.0 + difference.abs());
                assert!(
                    is_near || difference.is_nan(),
                    "{text} by {index} at {point:?}: {found} for {difference}"
                );
            }
        }
    }
}
