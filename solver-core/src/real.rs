//! The number type over which every formula is written once.
//!
//! A [`Real`] is an `f64`, a backend's SIMD vector, a recorder that emits device code, or a dual
//! number. SIMD lanes have no single truth value, so there is no `PartialOrd`: choose with
//! [`Real::max`] or [`Real::if_negative`]. Write literals on the right (`x * 0.5`), as the left
//! operand supplies the SIMD instruction set or the recording.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::curve::Curve;

/// A function of one number that users' expressions may call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is the C library's function of that name")]
pub enum Function {
    Exp,
    Exp2,
    Expm1,
    Log,
    Log2,
    Log10,
    Log1p,
    Cbrt,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Erf,
    Erfc,
    Tgamma,
    Lgamma,
    Floor,
    Ceil,
    Trunc,
    Round,
    Rint,
}

/// A function of two numbers that users' expressions may call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function2 {
    /// `pow(base, exponent)`.
    Pow,
    /// `atan2(y, x)`, the angle of the point (x, y).
    Atan2,
    /// The lesser number, or the other one if either is NaN.
    Fmin,
    /// The greater number, or the other one if either is NaN.
    Fmax,
    /// The exact remainder of a division that is rounded towards 0.
    Fmod,
    /// The exact remainder of a division that is rounded to the nearest integer.
    Remainder,
}

/// Arithmetic on one number, or on one number for each of several elements.
pub trait Real:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + Add<f64, Output = Self>
    + Mul<f64, Output = Self>
{
    /// The constant `value`. `self` only supplies the SIMD instruction set or the recording.
    fn constant(self, value: f64) -> Self;
    /// `self * factor + term`, fused where the hardware supports it.
    fn mul_add(self, factor: Self, term: Self) -> Self;
    /// The magnitude.
    fn abs(self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// The natural logarithm of a normal number, for the physics. Users get [`Function::Log`].
    fn ln(self) -> Self;
    /// The minimum. It may keep or drop a NaN, unlike [`Function2::Fmin`].
    fn min(self, other: Self) -> Self;
    /// The maximum. It may keep or drop a NaN, so detect NaNs with a sum instead.
    fn max(self, other: Self) -> Self;
    /// `then` where `self < 0`, else `otherwise`.
    fn if_negative(self, then: Self, otherwise: Self) -> Self;
    /// `function(self)`.
    fn call(self, function: Function) -> Self;
    /// `function(self, other)`.
    fn call2(self, function: Function2, other: Self) -> Self;

    /// `curve(self)`. A type that cannot search tries each of the rows.
    #[inline(always)]
    fn look_up(self, curve: &Curve) -> Self {
        let rows = curve.rows();
        let mut value = self.constant(rows[0][1]);
        for pair in rows.windows(2) {
            let [[from, first], [to, last]] = [pair[0], pair[1]];
            let slope = if to > from { (last - first) / (to - from) } else { 0.0 };
            let on_piece = (self.min(self.constant(to)) + -to) * slope + last;
            value = (-self + from).if_negative(on_piece, value);
        }
        value
    }
}

impl Real for f64 {
    fn look_up(self, curve: &Curve) -> f64 {
        curve.at(self)[0]
    }

    fn constant(self, value: f64) -> f64 {
        value
    }

    fn mul_add(self, factor: f64, term: f64) -> f64 {
        // Without the instruction, `f64::mul_add` is a slow library call.
        self * factor + term
    }

    fn abs(self) -> f64 {
        self.abs()
    }

    fn sqrt(self) -> f64 {
        self.sqrt()
    }

    fn ln(self) -> f64 {
        self.ln()
    }

    fn min(self, other: f64) -> f64 {
        self.min(other)
    }

    fn max(self, other: f64) -> f64 {
        self.max(other)
    }

    fn if_negative(self, then: f64, otherwise: f64) -> f64 {
        if self < 0.0 { then } else { otherwise }
    }

    fn call(self, function: Function) -> f64 {
        match function {
            Function::Exp => self.exp(),
            Function::Exp2 => self.exp2(),
            Function::Expm1 => self.exp_m1(),
            Function::Log => self.ln(),
            Function::Log2 => self.log2(),
            Function::Log10 => self.log10(),
            Function::Log1p => self.ln_1p(),
            Function::Cbrt => self.cbrt(),
            Function::Sin => self.sin(),
            Function::Cos => self.cos(),
            Function::Tan => self.tan(),
            Function::Asin => self.asin(),
            Function::Acos => self.acos(),
            Function::Atan => self.atan(),
            Function::Sinh => self.sinh(),
            Function::Cosh => self.cosh(),
            Function::Tanh => self.tanh(),
            Function::Asinh => libm::asinh(self),
            Function::Acosh => libm::acosh(self),
            Function::Atanh => libm::atanh(self),
            Function::Erf => libm::erf(self),
            Function::Erfc => libm::erfc(self),
            Function::Tgamma => libm::tgamma(self),
            Function::Lgamma => libm::lgamma(self),
            Function::Floor => self.floor(),
            Function::Ceil => self.ceil(),
            Function::Trunc => self.trunc(),
            Function::Round => self.round(),
            Function::Rint => self.round_ties_even(),
        }
    }

    #[inline(always)]
    fn call2(self, function: Function2, other: f64) -> f64 {
        match function {
            Function2::Pow => self.powf(other),
            Function2::Atan2 => self.atan2(other),
            Function2::Fmin => self.min(other),
            Function2::Fmax => self.max(other),
            Function2::Fmod => self % other,
            Function2::Remainder => libm::remainder(self, other),
        }
    }
}
