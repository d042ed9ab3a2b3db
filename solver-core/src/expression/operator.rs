//! The operators and functions of the language: their names and their values.
//!
//! A value must be the same on each machine, also for NaN and infinite arguments. So these use only
//! IEEE arithmetic and the C library's functions, and not the quicker `ln`, `min` and `max` of `Real`.

use std::sync::Arc;

use crate::curve::Curve;
use crate::real::{Function, Function2, Real};

/// The greatest exponent that is evaluated by repeated multiplication.
const MAX_INTEGER_POWER: f64 = 16.0;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Unary {
    Negate,
    Abs,
    Sqrt,
    /// An integer power other than 0.
    Power(i8),
    Call(Function),
    Table(Arc<Curve>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// The quotient that goes with `Modulo`: Python's `//`.
    FloorDivide,
    /// The remainder with the sign of the divisor, as in Python.
    Modulo,
    /// The difference if it is positive, and otherwise 0.
    Fdim,
    Hypot,
    CopySign,
    Call(Function2),
}

impl Unary {
    /// The functions of one argument. Where a function has two names, the first is printed.
    pub(super) const NAMED: &[(&str, Unary)] = &[
        ("abs", Unary::Abs),
        ("fabs", Unary::Abs),
        ("sqrt", Unary::Sqrt),
        ("exp", Unary::Call(Function::Exp)),
        ("exp2", Unary::Call(Function::Exp2)),
        ("expm1", Unary::Call(Function::Expm1)),
        ("log", Unary::Call(Function::Log)),
        ("log2", Unary::Call(Function::Log2)),
        ("log10", Unary::Call(Function::Log10)),
        ("log1p", Unary::Call(Function::Log1p)),
        ("cbrt", Unary::Call(Function::Cbrt)),
        ("sin", Unary::Call(Function::Sin)),
        ("cos", Unary::Call(Function::Cos)),
        ("tan", Unary::Call(Function::Tan)),
        ("asin", Unary::Call(Function::Asin)),
        ("acos", Unary::Call(Function::Acos)),
        ("atan", Unary::Call(Function::Atan)),
        ("sinh", Unary::Call(Function::Sinh)),
        ("cosh", Unary::Call(Function::Cosh)),
        ("tanh", Unary::Call(Function::Tanh)),
        ("asinh", Unary::Call(Function::Asinh)),
        ("acosh", Unary::Call(Function::Acosh)),
        ("atanh", Unary::Call(Function::Atanh)),
        ("erf", Unary::Call(Function::Erf)),
        ("erfc", Unary::Call(Function::Erfc)),
        ("tgamma", Unary::Call(Function::Tgamma)),
        ("lgamma", Unary::Call(Function::Lgamma)),
        ("floor", Unary::Call(Function::Floor)),
        ("ceil", Unary::Call(Function::Ceil)),
        ("trunc", Unary::Call(Function::Trunc)),
        ("round", Unary::Call(Function::Round)),
        ("rint", Unary::Call(Function::Rint)),
        ("nearbyint", Unary::Call(Function::Rint)),
    ];

    #[inline(always)]
    pub(super) fn apply<R: Real>(&self, a: R) -> R {
        match *self {
            Unary::Negate => -a,
            Unary::Abs => a.abs(),
            Unary::Sqrt => a.sqrt(),
            Unary::Power(exponent) => {
                let mut product = a;
                for _ in 1..exponent.abs() {
                    product = product * a;
                }
                if exponent < 0 { a.constant(1.0) / product } else { product }
            }
            Unary::Call(function) => a.call(function),
            Unary::Table(ref curve) => a.look_up(curve),
        }
    }
}

impl Binary {
    pub(super) const POWER: Binary = Binary::Call(Function2::Pow);

    /// The functions of two arguments. Where a function has two names, the first is printed.
    pub(super) const NAMED: &[(&str, Binary)] = &[
        ("pow", Binary::POWER),
        ("atan2", Binary::Call(Function2::Atan2)),
        ("min", Binary::Call(Function2::Fmin)),
        ("fmin", Binary::Call(Function2::Fmin)),
        ("max", Binary::Call(Function2::Fmax)),
        ("fmax", Binary::Call(Function2::Fmax)),
        ("fmod", Binary::Call(Function2::Fmod)),
        ("remainder", Binary::Call(Function2::Remainder)),
        ("fdim", Binary::Fdim),
        ("hypot", Binary::Hypot),
        ("copysign", Binary::CopySign),
    ];

    #[inline(always)]
    pub(super) fn apply<R: Real>(self, a: R, b: R) -> R {
        match self {
            Binary::Add => a + b,
            Binary::Subtract => a - b,
            Binary::Multiply => a * b,
            Binary::Divide => a / b,
            Binary::FloorDivide => ((a - modulo(a, b)) / b).call(Function::Round),
            Binary::Modulo => modulo(a, b),
            Binary::Fdim => (a - b).if_negative(a.constant(0.0), a - b),
            Binary::Hypot => (a * a + b * b).sqrt(),
            // The sign of a NaN differs between machines, so only a number below 0 counts as negative.
            Binary::CopySign => b.if_negative(-a.abs(), a.abs()),
            // C leaves open which of 0 and −0 is the greater. Adding 0 turns both into 0.
            Binary::Call(function @ (Function2::Fmin | Function2::Fmax)) => {
                a.call2(function, b) + 0.0
            }
            Binary::Call(function) => a.call2(function, b),
        }
    }

    /// The equivalent repeated product, if this is a power and `right` a small integer.
    pub(super) fn as_integer_power(self, right: f64) -> Option<Unary> {
        let is_small = right.fract() == 0.0 && (1.0..=MAX_INTEGER_POWER).contains(&right.abs());
        (self == Binary::POWER && is_small).then_some(Unary::Power(right as i8))
    }
}

#[inline(always)]
fn modulo<R: Real>(a: R, b: R) -> R {
    let rest = a.call2(Function2::Fmod, b);
    b.if_negative(-rest, rest).if_negative(rest + b, rest)
}
