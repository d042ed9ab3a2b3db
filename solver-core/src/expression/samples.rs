//! The formulas and the arguments on which the tests of each number type compare it with `f64`.

use super::operator::{Binary, Unary};
use super::{Constants, Expression, SPACE_AND_TIME};

#[doc(hidden)]
impl Expression {
    /// Each operator and function of the language, applied to x and y, with its text.
    pub fn each_operation() -> Vec<(String, Self)> {
        let operators = ["-x", "x+y", "x-y", "x*y", "x/y", "x//y", "x%y", "x^3", "x^-2", "x^0"];
        let unary = Unary::NAMED.iter().map(|(name, _)| format!("{name}(x)"));
        let binary = Binary::NAMED.iter().map(|(name, _)| format!("{name}(x, y)"));
        let texts = operators.map(String::from).into_iter().chain(unary).chain(binary);
        let parse = |text: &str| Self::parse(text, SPACE_AND_TIME, &Constants::new());
        texts.map(|text| (text.clone(), parse(&text).expect("the text is valid"))).collect()
    }

    /// All pairs of some ordinary numbers, and of those at which functions have special cases.
    pub fn awkward_arguments() -> Vec<[f64; 2]> {
        let magnitudes = [0.0, 0.375, 0.5, 1.0, 2.5, 8.0, f64::INFINITY, f64::NAN];
        let all = || magnitudes.into_iter().flat_map(|x| [x, -x]);
        all().flat_map(|x| all().map(move |y| [x, y])).collect()
    }
}
