//! Dual numbers, for forward-mode automatic differentiation.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LOG2_E, LOG10_E};
use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::curve::Curve;
use crate::real::{Function, Function2, Real};

/// How many derivatives are taken at once.
pub(super) const DIRECTIONS: usize = 15;

/// A value and then its derivatives, in one array: a linear map treats them all alike.
pub(super) type Components = [f64; 1 + DIRECTIONS];

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Dual(pub Components);

impl From<f64> for Dual {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self::default().with_value(value)
    }
}

impl Dual {
    #[inline(always)]
    pub fn value(self) -> f64 {
        self.0[0]
    }

    #[inline(always)]
    fn with_value(mut self, value: f64) -> Self {
        self.0[0] = value;
        self
    }

    #[inline(always)]
    fn with_each(mut self, other: Self, operation: impl Fn(f64, f64) -> f64) -> Self {
        // An inclusive range would keep this loop from becoming vector instructions.
        for i in 0..self.0.len() {
            self.0[i] = operation(self.0[i], other.0[i]);
        }
        self
    }

    /// f(self), from f's `value` and `slope`. A non-finite slope, as of √x at 0, is taken as 0.
    #[inline(always)]
    fn chain_rule(self, value: f64, slope: f64) -> Self {
        if slope.is_finite() && slope != 0.0 {
            (self * slope).with_value(value)
        } else {
            value.into()
        }
    }
}

impl Add for Dual {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.with_each(other, |a, b| a + b)
    }
}

impl Sub for Dual {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.with_each(other, |a, b| a - b)
    }
}

impl Mul for Dual {
    type Output = Self;

    #[inline(always)]
    #[allow(clippy::suspicious_arithmetic_impl, reason = "this is the product rule")]
    fn mul(self, other: Self) -> Self {
        let (a, b) = (self.value(), other.value());
        self.with_each(other, |da, db| da * b + db * a).with_value(a * b)
    }
}

impl Div for Dual {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let value = self.value() / other.value();
        ((self - other * value) * other.value().recip()).with_value(value)
    }
}

impl Neg for Dual {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self * -1.0
    }
}

impl Add<f64> for Dual {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: f64) -> Self {
        self.with_value(self.value() + other)
    }
}

impl Mul<f64> for Dual {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: f64) -> Self {
        self.with_each(self, |a, _| a * other)
    }
}

impl Real for Dual {
    fn constant(self, value: f64) -> Self {
        value.into()
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }

    fn abs(self) -> Self {
        self.if_negative(-self, self).with_value(self.value().abs())
    }

    fn sqrt(self) -> Self {
        self.chain_rule(self.value().sqrt(), 0.5 / self.value().sqrt())
    }

    fn ln(self) -> Self {
        self.chain_rule(self.value().ln(), self.value().recip())
    }

    fn min(self, other: Self) -> Self {
        if self.value() < other.value() { self } else { other }
    }

    fn max(self, other: Self) -> Self {
        if self.value() > other.value() { self } else { other }
    }

    fn if_negative(self, then: Self, otherwise: Self) -> Self {
        if self.value() < 0.0 { then } else { otherwise }
    }

    fn look_up(self, curve: &Curve) -> Self {
        let [value, slope] = curve.at(self.value());
        self.chain_rule(value, slope)
    }

    fn call(self, function: Function) -> Self {
        let (x, value) = (self.value(), self.value().call(function));
        let slope = match function {
            Function::Exp => value,
            Function::Exp2 => value * LN_2,
            Function::Expm1 => value + 1.0,
            Function::Log => x.recip(),
            Function::Log2 => LOG2_E / x,
            Function::Log1p => (1.0 + x).recip(),
            Function::Cbrt => value / (3.0 * x),
            Function::Log10 => LOG10_E / x,
            Function::Sin => x.cos(),
            Function::Cos => -x.sin(),
            Function::Tan => 1.0 + value * value,
            Function::Asin => (1.0 - x * x).powf(-0.5),
            Function::Acos => -(1.0 - x * x).powf(-0.5),
            Function::Atan => (1.0 + x * x).recip(),
            Function::Sinh => x.cosh(),
            Function::Cosh => x.sinh(),
            Function::Tanh => 1.0 - value * value,
            Function::Asinh => x.hypot(1.0).recip(),
            Function::Acosh => (x * x - 1.0).powf(-0.5),
            Function::Atanh => (1.0 - x * x).recip(),
            Function::Erf => FRAC_2_SQRT_PI * (-x * x).exp(),
            Function::Erfc => -FRAC_2_SQRT_PI * (-x * x).exp(),
            // The C library has no digamma function, so this one slope is a central difference.
            Function::Tgamma | Function::Lgamma => {
                let step = x * f64::EPSILON.cbrt();
                ((x + step).call(function) - (x - step).call(function)) / (2.0 * step)
            }
            Function::Floor
            | Function::Ceil
            | Function::Trunc
            | Function::Round
            | Function::Rint => 0.0,
        };
        self.chain_rule(value, slope)
    }

    fn call2(self, function: Function2, other: Self) -> Self {
        let (a, b) = (self.value(), other.value());
        let value = a.call2(function, b);
        let [by_first, by_second] = match function {
            Function2::Pow => [b * a.powf(b - 1.0), value * a.ln()],
            Function2::Atan2 => [b, -a].map(|part| part / (a * a + b * b)),
            Function2::Fmin | Function2::Fmax => return if value == b { other } else { self },
            Function2::Fmod | Function2::Remainder => [1.0, ((value - a) / b).round()],
        };
        (self.chain_rule(0.0, by_first) + other.chain_rule(0.0, by_second)).with_value(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expression::Expression;

    fn variable(value: f64) -> Dual {
        Dual([1.0; 1 + DIRECTIONS]).with_value(value)
    }

    #[test]
    fn slopes_match_differences() {
        for (text, formula) in Expression::each_operation() {
            for [x, y] in [[0.4, 0.7], [1.7, 0.3]] {
                let along = |step: f64| formula.evaluate(&[x + step, y + 2.0 * step]);
                let difference = (along(1e-6) - along(-1e-6)) / 2e-6;
                let slope = formula.evaluate(&[variable(x), variable(0.5 * y) * 2.0]).0[1];
                let is_close = (slope - difference).abs() < 1e-7 * (1.0 + slope.abs());
                assert!(is_close || along(0.0).is_nan(), "{text}: {slope} {difference}");
            }
        }
    }

    #[test]
    fn values_are_those_of_plain_numbers() {
        for (text, formula) in Expression::each_operation() {
            for [x, y] in Expression::awkward_arguments() {
                let found = formula.evaluate(&[x, y].map(variable)).value();
                let expected = formula.evaluate(&[x, y]);
                assert_eq!(format!("{found:?}"), format!("{expected:?}"), "{text} at {x}, {y}");
            }
        }
    }
}
