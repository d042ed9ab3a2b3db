//! The operators and functions of the language: their names and their values.

use std::f64::consts::LOG2_E;

use crate::real::{Function, Function2, Real};

/// The greatest exponent that is evaluated by repeated multiplication.
const MAX_INTEGER_POWER: f64 = 16.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unary {
    Negate,
    Abs,
    Sqrt,
    Log,
    Log2,
    Trunc,
    Round,
    /// An integer power other than 0.
    Power(i8),
    Call(Function),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// The remainder with the sign of the divisor, as in Python.
    Modulo,
    /// The remainder with the sign of the dividend, as in C.
    Fmod,
    Min,
    Max,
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
        ("log", Unary::Log),
        ("log2", Unary::Log2),
        ("log10", Unary::Call(Function::Log10)),
        ("sin", Unary::Call(Function::Sin)),
        ("cos", Unary::Call(Function::Cos)),
        ("tan", Unary::Call(Function::Tan)),
        ("asin", Unary::Call(Function::Asin)),
        ("acos", Unary::Call(Function::Acos)),
        ("atan", Unary::Call(Function::Atan)),
        ("sinh", Unary::Call(Function::Sinh)),
        ("cosh", Unary::Call(Function::Cosh)),
        ("tanh", Unary::Call(Function::Tanh)),
        ("floor", Unary::Call(Function::Floor)),
        ("ceil", Unary::Call(Function::Ceil)),
        ("trunc", Unary::Trunc),
        ("round", Unary::Round),
    ];

    #[inline(always)]
    pub(super) fn apply<R: Real>(self, a: R) -> R {
        match self {
            Unary::Negate => -a,
            Unary::Abs => a.abs(),
            Unary::Sqrt => a.sqrt(),
            Unary::Log => a.ln(),
            Unary::Log2 => a.ln() * LOG2_E,
            Unary::Trunc => trunc(a),
            Unary::Round => trunc(a + copy_sign(a.constant(0.5f64.next_down()), a)),
            Unary::Power(exponent) => {
                let mut product = a;
                for _ in 1..exponent.abs() {
                    product = product * a;
                }
                if exponent < 0 { a.constant(1.0) / product } else { product }
            }
            Unary::Call(function) => a.call(function),
        }
    }
}

impl Binary {
    pub(super) const POWER: Binary = Binary::Call(Function2::Pow);

    /// The functions of two arguments. Where a function has two names, the first is printed.
    pub(super) const NAMED: &[(&str, Binary)] = &[
        ("pow", Binary::POWER),
        ("atan2", Binary::Call(Function2::Atan2)),
        ("min", Binary::Min),
        ("fmin", Binary::Min),
        ("max", Binary::Max),
        ("fmax", Binary::Max),
        ("fmod", Binary::Fmod),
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
            Binary::Modulo => a - b * (a / b).call(Function::Floor),
            Binary::Fmod => a - b * trunc(a / b),
            Binary::Min => a.min(b),
            Binary::Max => a.max(b),
            Binary::Hypot => (a * a + b * b).sqrt(),
            Binary::CopySign => copy_sign(a, b),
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
fn copy_sign<R: Real>(magnitude: R, sign: R) -> R {
    sign.if_negative(-magnitude.abs(), magnitude.abs())
}

#[inline(always)]
fn trunc<R: Real>(a: R) -> R {
    copy_sign(a.abs().call(Function::Floor), a)
}
