//! From a formula back to text, in the part of the language that PyFR shares.

use super::operator::{Binary, Unary};
use super::{Expression, Instruction};

/// How tightly a piece of text holds together.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Grip {
    Sum,
    Product,
    Signed,
    Atom,
}

struct Piece(String, Grip);

impl Piece {
    fn bracketed_if(self, loose: impl Fn(Grip) -> bool) -> String {
        if loose(self.1) { format!("({})", self.0) } else { self.0 }
    }

    fn unary(self, operator: Unary) -> Self {
        match operator {
            Unary::Negate => {
                Piece(format!("-{}", self.bracketed_if(|grip| grip < Grip::Atom)), Grip::Signed)
            }
            Unary::Power(exponent) => Piece(format!("pow({}, {exponent})", self.0), Grip::Atom),
            _ => Piece(format!("{}({})", name(Unary::NAMED, operator), self.0), Grip::Atom),
        }
    }

    fn binary(self, operator: Binary, right: Self) -> Self {
        let (sign, own) = match operator {
            Binary::Add => (" + ", Grip::Sum),
            Binary::Subtract => (" - ", Grip::Sum),
            Binary::Multiply => ("*", Grip::Product),
            Binary::Divide => ("/", Grip::Product),
            Binary::Modulo => (" % ", Grip::Product),
            _ => {
                let name = name(Binary::NAMED, operator);
                return Piece(format!("{name}({}, {})", self.0, right.0), Grip::Atom);
            }
        };
        let left = self.bracketed_if(|grip| grip < own);
        Piece(left + sign + &right.bracketed_if(|grip| grip <= own), own)
    }
}

fn name<T: PartialEq>(named: &[(&'static str, T)], operator: T) -> &'static str {
    named.iter().find(|(_, known)| *known == operator).expect("every function has a name").0
}

impl Expression {
    /// Text that reads back as the same formula, with `variables` as the names of its arguments.
    pub fn to_text(&self, variables: &[&str]) -> String {
        let pop = |stack: &mut Vec<Piece>| stack.pop().expect("operands precede their operator");
        let mut stack = Vec::new();
        for &instruction in &self.program {
            let piece = match instruction {
                Instruction::Number(value) => {
                    let grip = if value.is_sign_negative() { Grip::Signed } else { Grip::Atom };
                    Piece(format!("{value:?}"), grip)
                }
                Instruction::Variable(index) => Piece(variables[index].to_owned(), Grip::Atom),
                Instruction::Unary(operator) => pop(&mut stack).unary(operator),
                Instruction::Binary { operator, swapped } => {
                    let (last, first) = (pop(&mut stack), pop(&mut stack));
                    let (left, right) = if swapped { (last, first) } else { (first, last) };
                    left.binary(operator, right)
                }
            };
            stack.push(piece);
        }
        pop(&mut stack).0
    }
}
