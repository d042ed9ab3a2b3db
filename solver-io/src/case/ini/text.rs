//! Writes the lines of an INI file.

use std::fmt::Display;

use solver_core::element::Rule;
use solver_core::expression::{Expression, FLOW_VARIABLES};

use crate::case::names::STATE;

/// INI text in the making.
#[derive(Default)]
pub(super) struct Text(pub String);

impl Text {
    pub fn section(&mut self, name: &str) -> &mut Self {
        let gap = if self.0.is_empty() { "" } else { "\n" };
        self.0 += &format!("{gap}[{}]\n", name.replace(char::is_control, " "));
        self
    }

    pub fn key(&mut self, key: &str, value: impl Display) -> &mut Self {
        let value = value.to_string().replace(char::is_control, " ").replace('%', "%%");
        self.0 += &format!("{key} = {value}\n");
        self
    }

    pub fn optional(&mut self, key: &str, value: Option<impl Display>) -> &mut Self {
        match value {
            Some(value) => self.key(key, value),
            None => self,
        }
    }

    pub fn real(&mut self, key: &str, value: f64) -> &mut Self {
        self.key(key, format!("{value:?}"))
    }

    /// The family and the degree of `rule`, under keys that end in `suffix`.
    pub fn rule(&mut self, suffix: &str, rule: Rule) -> &mut Self {
        self.optional(&format!("quad-pts{suffix}"), rule.family.map(|family| family.name()))
            .optional(&format!("quad-deg{suffix}"), rule.degree)
    }

    /// Those of p, u and v that are in `keys`, for PyFR's C kernels, whose `abs` is for integers.
    pub fn kernel_values(&mut self, keys: &str, values: &[Expression; 3]) {
        for (key, value) in STATE.iter().zip(values).filter(|(key, _)| keys.contains(*key)) {
            self.key(key, value.to_text(&FLOW_VARIABLES).replace("abs(", "fabs("));
        }
    }
}
