//! Users' formulas, parsed once and evaluated over any [`Real`].

use crate::real::Real;

/// The variables of initial, boundary and source values, in the order of their arguments.
/// Initial and boundary values take the first three only.
pub const FLOW_VARIABLES: [&str; 6] = ["x", "y", "t", "p", "u", "v"];

/// A formula in numbered variables.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression(f64);

impl Expression {
    /// A plain number.
    pub fn number(value: f64) -> Self {
        Self(value)
    }

    /// Whether the value depends on the argument at `index`.
    pub fn uses(&self, _index: usize) -> bool {
        false
    }

    /// The value at `arguments`, of which there is at least one.
    #[inline(always)]
    pub fn evaluate<R: Real>(&self, arguments: &[R]) -> R {
        arguments[0].constant(self.0)
    }
}
