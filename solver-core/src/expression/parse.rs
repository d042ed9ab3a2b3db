//! From text to a formula, by recursive descent, with Python's precedence.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts;
use std::sync::Arc;

use super::operator::{Binary, Unary};
use super::{Expression, MAX_LENGTH};
use crate::curve::Curve;

/// The maximum nesting depth of brackets, calls, signs and powers.
const MAX_NESTING: usize = 200;

/// The most hyphens in a constant's name.
const MAX_HYPHENS: usize = 8;

/// The constants that need no definition: `pi`, and those of C's `math.h`.
const PREDEFINED: &[(&str, f64)] = &[
    ("pi", consts::PI),
    ("M_PI", consts::PI),
    ("M_PI_2", consts::FRAC_PI_2),
    ("M_PI_4", consts::FRAC_PI_4),
    ("M_1_PI", consts::FRAC_1_PI),
    ("M_2_PI", consts::FRAC_2_PI),
    ("M_2_SQRTPI", consts::FRAC_2_SQRT_PI),
    ("M_E", consts::E),
    ("M_LN2", consts::LN_2),
    ("M_LN10", consts::LN_10),
    ("M_LOG2E", consts::LOG2_E),
    ("M_LOG10E", consts::LOG10_E),
    ("M_SQRT2", consts::SQRT_2),
    ("M_SQRT1_2", consts::FRAC_1_SQRT_2),
];

/// Named numbers. A name may hold hyphens, as PyFR's `ac-zeta` does.
pub type Constants = BTreeMap<String, f64>;

/// Whether `name` is that of one of the language's own functions.
pub fn is_function(name: &str) -> bool {
    let plain = name.strip_suffix(['f', 'l']).unwrap_or(name);
    [name, plain].iter().any(|name| {
        find(Unary::NAMED, name).is_some() || find(Binary::NAMED, name).is_some() || *name == "fma"
    })
}

/// Why a text is not a valid formula.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// The position in the text, in characters from 1.
    pub column: usize,
    /// What is wrong there.
    pub cause: String,
    /// What the user can do about it.
    pub remedy: String,
}

/// The candidate of which `name` is most likely a misspelling, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Comparing costs the product of the lengths, so long names are truncated.
    const MAX_COMPARED_CHARS: usize = 64;
    const MIN_SIMILARITY: f64 = 0.5;
    let key = |text: &str| text.chars().take(MAX_COMPARED_CHARS).collect::<String>().to_lowercase();
    let name = key(name);
    let score = |other| (strsim::normalized_damerau_levenshtein(&name, &key(other)), other);
    let close = candidates.into_iter().map(score).filter(|&(score, _)| score >= MIN_SIMILARITY);
    close.min_by(|(a, _), (b, _)| b.total_cmp(a)).map(|(_, candidate)| candidate)
}

impl Expression {
    /// Parses `text`, whose arguments have these `names`. Constant parts are evaluated.
    pub fn parse(text: &str, names: &[&str], constants: &Constants) -> Result<Self, SyntaxError> {
        Self::parse_recording(text, names, constants, &[], &mut BTreeSet::new())
    }

    /// Like [`Expression::parse`], with `tables` as further functions. Adds the constants and tables that
    /// `text` names to `used`.
    pub fn parse_recording(
        text: &str,
        variables: &[&str],
        constants: &Constants,
        tables: &[Arc<Curve>],
        used: &mut BTreeSet<String>,
    ) -> Result<Self, SyntaxError> {
        let mut parser = Parser { text, at: 0, nesting: 0, variables, constants, tables, used };
        if text.len() > MAX_LENGTH {
            let cause = format!("it has {} bytes, and the limit is {MAX_LENGTH}", text.len());
            return Err(parser.refuse(0, cause, "shorten the expression"));
        }
        let expression = parser.sum()?;
        if parser.peek().is_empty() { Ok(expression) } else { Err(parser.expected("an operator")) }
    }
}

fn find<'a, T>(table: &'a [(&str, T)], name: &str) -> Option<&'a T> {
    table.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
}

type Parsed = Result<Expression, SyntaxError>;

struct Parser<'a> {
    text: &'a str,
    /// The byte offset of the next unread character.
    at: usize,
    nesting: usize,
    variables: &'a [&'a str],
    constants: &'a Constants,
    tables: &'a [Arc<Curve>],
    used: &'a mut BTreeSet<String>,
}

/// Each method that returns [`Parsed`] reads the rule of the grammar after which it is named.
impl<'a> Parser<'a> {
    fn sum(&mut self) -> Parsed {
        self.chain(&[("+", Binary::Add), ("-", Binary::Subtract)], Self::product)
    }

    fn product(&mut self) -> Parsed {
        let operators = [
            ("*", Binary::Multiply),
            ("//", Binary::FloorDivide),
            ("/", Binary::Divide),
            ("%", Binary::Modulo),
        ];
        self.chain(&operators, Self::signed)
    }

    /// Parses operands that are joined by left-associative `operators`.
    fn chain(&mut self, operators: &[(&str, Binary)], operand: fn(&mut Self) -> Parsed) -> Parsed {
        let mut left = operand(self)?;
        while let Some(&(_, operator)) = operators.iter().find(|(sign, _)| self.take(sign)) {
            let at = self.at - 1;
            left = left.binary(operator, operand(self)?);
            left = self.check_finite(left, at)?;
        }
        Ok(left)
    }

    /// Every recursion passes through here, so this is where the nesting is limited.
    fn signed(&mut self) -> Parsed {
        if self.nesting > MAX_NESTING {
            let cause = format!("it is nested more than {MAX_NESTING} deep");
            return Err(self.refuse(self.at, cause, "use fewer brackets"));
        }
        self.nesting += 1;
        let value = if self.take("-") {
            self.signed()?.unary(Unary::Negate)
        } else if self.take("+") {
            self.signed()?
        } else {
            self.power()?
        };
        self.nesting -= 1;
        Ok(value)
    }

    fn power(&mut self) -> Parsed {
        self.peek(); // Skips white space, so that an error points at the base.
        let start = self.at;
        let base = self.atom()?;
        let base = self.check_finite(base, start)?;
        if !(self.take("^") || self.take("**")) {
            return Ok(base);
        }
        let power = base.binary(Binary::POWER, self.signed()?);
        self.check_finite(power, start)
    }

    fn atom(&mut self) -> Parsed {
        if self.take("(") {
            let inside = self.sum()?;
            return if self.take(")") { Ok(inside) } else { Err(self.expected("`)`")) };
        }
        match self.peek().chars().next() {
            Some('0'..='9' | '.') => self.number(),
            Some(first) if first.is_alphabetic() || first == '_' => self.variable_or_call(),
            _ => Err(self.expected("a number, a name or `(`")),
        }
    }

    fn number(&mut self) -> Parsed {
        let rest = self.peek();
        let after_digits = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let after_exponent = after_digits
            .strip_prefix(['e', 'E'])
            .map(|power| power.strip_prefix(['+', '-']).unwrap_or(power))
            .filter(|power| power.starts_with(|c: char| c.is_ascii_digit()))
            .map(|power| power.trim_start_matches(|c: char| c.is_ascii_digit()));
        let literal = &rest[..rest.len() - after_exponent.unwrap_or(after_digits).len()];
        let (cause, remedy) = (format!("`{literal}` is not a number"), "write it like 1.5 or 2e-3");
        let value = literal.parse().map_err(|_| self.refuse(self.at, cause, remedy))?;
        self.at += literal.len();
        Ok(Expression::number(value))
    }

    fn variable_or_call(&mut self) -> Parsed {
        let start = self.at;
        let name = self.name();
        self.at += name.len();
        if self.take("(") {
            self.call(name, start)
        } else if let Some(index) = self.variables.iter().position(|&variable| variable == name) {
            Ok(Expression::variable(index))
        } else if let Some(&value) = self.constants.get(name).or(find(PREDEFINED, name)) {
            self.used.insert(name.to_owned());
            Ok(Expression::number(value))
        } else {
            let constants = self.constants.keys().map(String::as_str);
            let names = self.variables.iter().copied().chain(constants).chain(["pi"]);
            let remedy = match (nearest(name, names), self.variables.join(", ")) {
                _ if self.tables.iter().any(|table| table.name() == name) => {
                    format!("a table is a function: write `{name}(t)` or `{name}(y)`")
                }
                (Some(near), _) => format!("did you mean `{near}`?"),
                (_, list) if list.is_empty() => "use numbers, and constants defined above".into(),
                (_, list) => format!("define it in [constants]; the variables here are {list}"),
            };
            Err(self.refuse(start, format!("`{name}` is not defined"), remedy))
        }
    }

    /// The next word, or the longest run of words and hyphens that names a constant.
    fn name(&mut self) -> &'a str {
        let rest = self.peek();
        let mut breaks = rest.match_indices(|c: char| !c.is_alphanumeric() && c != '_');
        let mut longest = None;
        for _ in 0..=MAX_HYPHENS {
            let (end, separator) = breaks.next().unwrap_or((rest.len(), ""));
            if longest.is_none() || self.constants.contains_key(&rest[..end]) {
                longest = Some(&rest[..end]);
            }
            if separator != "-" {
                break;
            }
        }
        longest.unwrap_or(rest)
    }

    fn call(&mut self, name: &str, start: usize) -> Parsed {
        // C's `sinf` and `sinl` are `sin` in other precisions.
        let plain = name.strip_suffix(['f', 'l']).unwrap_or(name);
        let table =
            self.tables.iter().find(|table| table.name() == name).cloned().map(Unary::Table);
        self.used.extend(table.is_some().then(|| name.to_owned()));
        let unary = find(Unary::NAMED, name).or(find(Unary::NAMED, plain)).cloned().or(table);
        let binary = find(Binary::NAMED, name).or(find(Binary::NAMED, plain));
        let (value, after) = match (unary, binary) {
            (Some(function), _) => (self.sum()?.unary(function), "its only argument"),
            (_, Some(&function)) => {
                (self.sum()?.binary(function, self.argument("second", name)?), "its two arguments")
            }
            _ if plain == "fma" => {
                let product = self.sum()?.binary(Binary::Multiply, self.argument("second", name)?);
                (product.binary(Binary::Add, self.argument("third", name)?), "its three arguments")
            }
            _ => return Err(self.unknown_function(name, start)),
        };
        if self.take(")") { Ok(value) } else { Err(self.expected(&format!("`)` after {after}"))) }
    }

    /// A comma, and the argument of the function `name` that has this `ordinal`.
    fn argument(&mut self, ordinal: &str, name: &str) -> Parsed {
        if !self.take(",") {
            return Err(self.expected(&format!("`,` and the {ordinal} argument of `{name}`")));
        }
        self.sum()
    }

    fn unknown_function(&self, name: &str, start: usize) -> SyntaxError {
        let unary = Unary::NAMED.iter().map(|(name, _)| *name);
        let tables = self.tables.iter().map(|table| table.name());
        let names: Vec<_> =
            tables.chain(unary).chain(Binary::NAMED.iter().map(|(name, _)| *name)).collect();
        let remedy = match nearest(name, names.iter().copied()) {
            _ if self.variables.contains(&name) || self.constants.contains_key(name) => {
                format!("write `{name}*(` for a product")
            }
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("use one of: {}", names.join(", ")),
        };
        self.refuse(start, format!("there is no function `{name}`"), remedy)
    }

    fn check_finite(&self, expression: Expression, at: usize) -> Parsed {
        match expression.as_number() {
            Some(value) if !value.is_finite() => {
                let remedy = "look for a division by 0, an overflow, or the root of a negative";
                Err(self.refuse(at, format!("this part evaluates to {value}"), remedy))
            }
            _ => Ok(expression),
        }
    }

    /// The error for a text in which something other than `wanted` comes next.
    fn expected(&mut self, wanted: &str) -> SyntaxError {
        let rest = self.peek();
        let digit = |c: char| c.is_ascii_digit();
        let remedy = format!("write {wanted} here");
        let (cause, remedy) = match rest.chars().next() {
            Some(',') if self.text[..self.at].ends_with(digit) && rest[1..].starts_with(digit) => {
                ("a number has a decimal comma".into(), "write a point, as in 0.5")
            }
            Some('<' | '>' | '=' | '?') => {
                ("there are no comparisons".into(), "build a step from min, max, tanh or copysign")
            }
            Some(c) if !c.is_ascii() && !c.is_alphanumeric() => {
                (format!("`{}` is not an ASCII sign", c.escape_debug()), "retype it, as - or *")
            }
            Some(c) => (format!("`{}` is out of place", c.escape_debug()), remedy.as_str()),
            None => ("it ends too soon".into(), remedy.as_str()),
        };
        self.refuse(self.at, cause, remedy)
    }

    fn refuse(&self, at: usize, cause: String, remedy: impl Into<String>) -> SyntaxError {
        let column = self.text[..at].chars().count() + 1;
        SyntaxError { column, cause, remedy: remedy.into() }
    }

    fn take(&mut self, token: &str) -> bool {
        let found = self.peek().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    /// Skips white space, and returns the unread text.
    fn peek(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }
}
