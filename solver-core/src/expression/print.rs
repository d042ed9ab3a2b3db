//! From a formula back to text, using only syntax that PyFR also accepts.

use super::operator::{Binary, Unary};
use super::{Expression, Node};
use Precedence::{Atom, Product, Signed, Sum};

/// The precedence of an operator, from the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Sum,
    Product,
    Signed,
    Atom,
}

/// The text of an operand, and the precedence of its outermost operator.
type Printed = (String, Precedence);

fn bracketed_if(is_needed: bool, text: String) -> String {
    if is_needed { format!("({text})") } else { text }
}

fn print_unary(operator: Unary, (text, precedence): Printed) -> Printed {
    match operator {
        Unary::Negate => (format!("-{}", bracketed_if(precedence < Atom, text)), Signed),
        Unary::Power(exponent) => (format!("pow({text}, {exponent})"), Atom),
        Unary::Table(curve) => (format!("{}({text})", curve.name()), Atom),
        _ => (format!("{}({text})", name(Unary::NAMED, operator)), Atom),
    }
}

fn print_binary(operator: Binary, left: Printed, right: Printed) -> Printed {
    let ((left, left_precedence), (right, right_precedence)) = (left, right);
    let (sign, precedence) = match operator {
        Binary::Add => (" + ", Sum),
        Binary::Subtract => (" - ", Sum),
        Binary::Multiply => ("*", Product),
        Binary::Divide => ("/", Product),
        Binary::FloorDivide => ("//", Product),
        Binary::Modulo => (" % ", Product),
        _ => return (format!("{}({left}, {right})", name(Binary::NAMED, operator)), Atom),
    };
    let left = bracketed_if(left_precedence < precedence, left);
    (left + sign + &bracketed_if(right_precedence <= precedence, right), precedence)
}

fn name<T: PartialEq>(functions: &[(&'static str, T)], operator: T) -> &'static str {
    let (name, _) = functions.iter().find(|(_, f)| *f == operator).expect("a named function");
    name
}

impl Expression {
    /// Text that reads back as the same formula, with `variables` as the names of its arguments.
    pub fn to_text(&self, variables: &[impl AsRef<str>]) -> String {
        let (text, _) = self.fold(|node| match node {
            Node::Number(value) => {
                (format!("{value:?}"), if value.is_sign_negative() { Signed } else { Atom })
            }
            Node::Variable(index) => (variables[index].as_ref().to_owned(), Atom),
            Node::Unary(operator, operand) => print_unary(operator, operand),
            Node::Binary(operator, left, right) => print_binary(operator, left, right),
        });
        text
    }
}
