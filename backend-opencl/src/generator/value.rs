//! The number type whose arithmetic writes C statements to a [`Writer`].

use std::cell::RefCell;
use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Sub};

use solver_core::problem::Precision;
use solver_core::real::{Function, Function2, Real};

use super::{Argument, Writer};

/// A number as a C expression.
pub fn literal(x: f64, precision: Precision) -> String {
    match precision {
        _ if x.is_nan() => "((real)NAN)".into(),
        _ if x.is_infinite() => format!("((real)INFINITY * {})", x.signum()),
        // A compiler may refuse a literal that is out of range.
        Precision::Single if !(x as f32).is_normal() && f64::from(x as f32) != x => {
            literal(f64::from(x as f32), precision)
        }
        Precision::Single => format!("({x:e}f)"),
        Precision::Double => format!("({x:e})"),
    }
}

#[derive(Clone, Copy)]
enum Operand {
    Variable(usize),
    Argument(usize),
    Literal(f64, Precision),
}

/// A number in the generated code.
#[derive(Clone, Copy)]
pub struct Value<'t> {
    writer: &'t RefCell<Writer>,
    operand: Operand,
}

impl<'t> Value<'t> {
    /// Declares a new variable that holds `expression`.
    pub fn declare(writer: &'t RefCell<Writer>, expression: String) -> Self {
        Self { writer, operand: Operand::Variable(writer.borrow_mut().declare(&expression)) }
    }

    pub fn argument(writer: &'t RefCell<Writer>, argument: Argument) -> Self {
        Self { writer, operand: Operand::Argument(writer.borrow_mut().argument(argument)) }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.operand {
            Operand::Variable(number) => write!(f, "v{number}"),
            Operand::Argument(index) => write!(f, "a{index}"),
            Operand::Literal(x, precision) => f.write_str(&literal(x, precision)),
        }
    }
}

/// Defines each method by its expression in C, with a `{}` for `self` and for each other operand.
macro_rules! in_c {
    ($($method:ident($($operand:ident),*) = $expression:literal;)*) => {$(
        fn $method(self $(, $operand: Self)*) -> Self {
            Self::declare(self.writer, format!($expression, self $(, $operand)*))
        }
    )*};
}

macro_rules! operators {
    ($($trait:ident $method:ident $expression:literal),*) => {$(
        impl $trait for Value<'_> {
            type Output = Self;

            in_c! { $method(other) = $expression; }
        }

        impl $trait<f64> for Value<'_> {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.$method(self.constant(other))
            }
        }
    )*};
}

operators!(Add add "{} + {}", Sub sub "{} - {}", Mul mul "{} * {}", Div div "{} / {}");

impl Neg for Value<'_> {
    type Output = Self;

    in_c! { neg() = "-{}"; }
}

impl Real for Value<'_> {
    in_c! {
        // The compiler contracts this to an FMA. `fma()` would be emulated on devices without one.
        mul_add(factor, term) = "{} * {} + {}";
        abs() = "fabs({})";
        sqrt() = "sqrt({})";
        ln() = "log({})";
        min(other) = "fmin({}, {})";
        max(other) = "fmax({}, {})";
        if_negative(then, otherwise) = "{} < 0 ? {} : {}";
    }

    fn constant(self, value: f64) -> Self {
        Self { operand: Operand::Literal(value, self.writer.borrow().precision), ..self }
    }

    fn call(self, function: Function) -> Self {
        Self::declare(self.writer, format!("{}({self})", c_name(function)))
    }

    fn call2(self, function: Function2, other: Self) -> Self {
        Self::declare(self.writer, format!("{}({self}, {other})", c_name(function)))
    }
}

/// The variants of [`Function`] and [`Function2`] are named after OpenCL's functions.
fn c_name(function: impl fmt::Debug) -> String {
    format!("{function:?}").to_lowercase()
}
