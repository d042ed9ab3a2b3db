//! Dual numbers, for forward-mode automatic differentiation.

use std::ops::{Add, Div, Mul, Neg, Sub};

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
        (self * if slope.is_finite() { slope } else { 0.0 }).with_value(value)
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
        self.if_negative(-self, self)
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

    fn call(self, function: Function) -> Self {
        let (x, value) = (self.value(), self.value().call(function));
        let slope = match function {
            Function::Exp => value,
            Function::Log10 => std::f64::consts::LOG10_E / x,
            Function::Sin => x.cos(),
            Function::Cos => -x.sin(),
            Function::Tan => 1.0 + value * value,
            Function::Asin => (1.0 - x * x).powf(-0.5),
            Function::Acos => -(1.0 - x * x).powf(-0.5),
            Function::Atan => (1.0 + x * x).recip(),
            Function::Sinh => x.cosh(),
            Function::Cosh => x.sinh(),
            Function::Tanh => 1.0 - value * value,
            Function::Floor | Function::Ceil => 0.0,
        };
        self.chain_rule(value, slope)
    }

    fn call2(self, function: Function2, other: Self) -> Self {
        let (a, b) = (self.value(), other.value());
        let value = a.call2(function, b);
        let [by_first, by_second] = match function {
            Function2::Pow => [b * a.powf(b - 1.0), value * a.ln()],
            Function2::Atan2 => [b, -a].map(|part| part / (a * a + b * b)),
        };
        self.chain_rule(value, by_first) + other.chain_rule(0.0, by_second)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slopes_match_differences() {
        fn formula<R: Real>(x: R, function: Function) -> R {
            let powers = x.call2(Function2::Pow, x + 1.0) + x.call2(Function2::Atan2, x * x + 2.0);
            (x.call(function) * x.sqrt() - x.ln().abs()) / powers
        }
        use Function::*;
        for function in [Exp, Log10, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Floor, Ceil]
        {
            let slope = formula(Dual([1.0; 1 + DIRECTIONS]).with_value(0.4), function).0[1];
            let difference = (formula(0.4 + 1e-6, function) - formula(0.4 - 1e-6, function)) / 2e-6;
            assert!((slope - difference).abs() < 1e-7, "{function:?}: {slope} {difference}");
        }
    }
}
