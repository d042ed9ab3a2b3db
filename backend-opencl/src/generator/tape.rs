//! The number type that writes down what is done to it.

use std::cell::RefCell;
use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Sub};

use solver_core::problem::Precision;
use solver_core::real::{Function, Function2, Real};

use super::Argument;

/// A kernel as it is being written.
pub struct Tape {
    pub precision: Precision,
    pub lanes: usize,
    pub items: usize,
    /// The statements of the present branch.
    pub body: String,
    names: usize,
    pub arguments: Vec<Argument>,
    /// The arguments that are written to.
    pub written: Vec<usize>,
    pub longest_loop: usize,
    pub local_words: usize,
}

impl Tape {
    pub fn new(precision: Precision, lanes: usize, items: usize) -> Self {
        Self {
            precision,
            lanes,
            items,
            body: String::new(),
            names: 0,
            arguments: vec![Argument::BlockEnds],
            written: Vec::new(),
            longest_loop: 0,
            local_words: 0,
        }
    }

    pub fn line(&mut self, statement: impl AsRef<str>) {
        self.body += statement.as_ref();
        self.body.push('\n');
    }

    /// Whether a group is one work-item. Its code then has no barriers, and its loops stay rolled.
    pub fn is_serial(&self) -> bool {
        self.lanes * self.items == 1
    }

    /// Waits until all items have done with local memory.
    pub fn barrier(&mut self) {
        if !self.is_serial() {
            self.line("barrier(CLK_LOCAL_MEM_FENCE);");
        }
    }

    /// Ends a branch.
    pub fn take_body(&mut self) -> String {
        self.names = 0;
        std::mem::take(&mut self.body)
    }

    /// The place of an argument, which is added if it is new.
    pub fn argument(&mut self, argument: Argument) -> usize {
        self.arguments.iter().position(|&own| own == argument).unwrap_or_else(|| {
            self.arguments.push(argument);
            self.arguments.len() - 1
        })
    }

    /// The type of a field's words.
    pub fn pointee(&self, argument: usize) -> &'static str {
        match self.arguments[argument] {
            Argument::Matrices(_) => "const ushort",
            _ if self.written.contains(&argument) => "real",
            _ => "const real",
        }
    }

    /// Each buffer is passed once, so none aliases another.
    pub fn declaration(&self, index: usize) -> String {
        let argument = self.arguments[index];
        let name = argument.name(index);
        match argument.c_type() {
            "__global real *" => format!("__global {} *restrict {name}", self.pointee(index)),
            pointer if pointer.ends_with('*') => format!("{pointer}restrict {name}"),
            number => format!("{number} {name}"),
        }
    }

    /// The turns that each item takes in a loop over `count` points.
    pub fn turns(&self, count: usize) -> usize {
        count.div_ceil(self.items)
    }

    /// Opens a loop in which `i` is the point and `s` the item's turn. `}}` closes it.
    pub fn open_loop(&mut self, count: usize) {
        self.longest_loop = self.longest_loop.max(count);
        let (turns, items) = (self.turns(count), self.items);
        let guard =
            if count.is_multiple_of(items) { String::new() } else { format!("if (i < {count}) ") };
        self.line(if self.is_serial() { "#pragma unroll 1" } else { "#pragma unroll" });
        self.line(format!(
            "for (uint s = 0; s < {turns}; s++) {{ const uint i = item + s * {items}; {guard}{{"
        ));
    }

    /// Asks for this much local memory.
    pub fn reserve(&mut self, words: usize) {
        self.local_words = self.local_words.max(words);
    }
}

/// A finite number in C.
pub fn literal(x: f64, precision: Precision) -> String {
    format!("({x:e}{})", if precision == Precision::Single { "f" } else { "" })
}

#[derive(Clone, Copy)]
enum Name {
    Variable(usize),
    Argument(usize),
    Literal(f64, Precision),
}

/// A number in the generated code.
#[derive(Clone, Copy)]
pub struct Value<'t> {
    tape: &'t RefCell<Tape>,
    name: Name,
}

impl<'t> Value<'t> {
    /// A new variable that holds `expression`.
    pub fn bind(tape: &'t RefCell<Tape>, expression: impl fmt::Display) -> Self {
        let mut own = tape.borrow_mut();
        own.names += 1;
        let number = own.names;
        own.line(format!("  const real v{number} = {expression};"));
        Self { tape, name: Name::Variable(number) }
    }

    pub fn argument(tape: &'t RefCell<Tape>, argument: Argument) -> Self {
        Self { tape, name: Name::Argument(tape.borrow_mut().argument(argument)) }
    }

    fn then(self, expression: String) -> Self {
        Self::bind(self.tape, expression)
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            Name::Variable(number) => write!(f, "v{number}"),
            Name::Argument(place) => write!(f, "a{place}"),
            Name::Literal(x, _) if x.is_nan() => write!(f, "((real)NAN)"),
            Name::Literal(x, _) if x.is_infinite() => {
                write!(f, "((real)INFINITY * {})", x.signum())
            }
            Name::Literal(x, precision) => f.write_str(&literal(x, precision)),
        }
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $symbol:literal),*) => {$(
        impl $trait for Value<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.then(format!("{self} {} {other}", $symbol))
            }
        }

        impl $trait<f64> for Value<'_> {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.$method(self.constant(other))
            }
        }
    )*};
}

operators!(Add add "+", Sub sub "-", Mul mul "*", Div div "/");

impl Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.then(format!("-{self}"))
    }
}

impl Real for Value<'_> {
    fn constant(self, value: f64) -> Self {
        Self { name: Name::Literal(value, self.tape.borrow().precision), ..self }
    }

    fn mul_add(self, factor: Self, term: Self) -> Self {
        // The compiler fuses it where that is fast; `fma` would be emulated elsewhere.
        self.then(format!("{self} * {factor} + {term}"))
    }

    fn abs(self) -> Self {
        self.then(format!("fabs({self})"))
    }

    fn sqrt(self) -> Self {
        self.then(format!("sqrt({self})"))
    }

    fn ln(self) -> Self {
        self.then(format!("log({self})"))
    }

    fn min(self, other: Self) -> Self {
        self.then(format!("fmin({self}, {other})"))
    }

    fn max(self, other: Self) -> Self {
        self.then(format!("fmax({self}, {other})"))
    }

    fn if_negative(self, then: Self, otherwise: Self) -> Self {
        self.then(format!("{self} < 0 ? {then} : {otherwise}"))
    }

    fn call(self, function: Function) -> Self {
        // The variants bear the names of OpenCL's functions.
        self.then(format!("{}({self})", format!("{function:?}").to_lowercase()))
    }

    fn call2(self, function: Function2, other: Self) -> Self {
        self.then(format!("{}({self}, {other})", format!("{function:?}").to_lowercase()))
    }
}
