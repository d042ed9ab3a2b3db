//! Writes the lines of an INI file.

use std::fmt::Display;

use solver_core::element::Rule;
use solver_core::expression::Expression;
use solver_core::variables::{NAMES, NVARS};

#[derive(Default)]
pub(super) struct IniWriter {
    pub text: String,
}

impl IniWriter {
    pub fn section(&mut self, name: &str) -> &mut Self {
        let separator = if self.text.is_empty() { "" } else { "\n" };
        self.text += &format!("{separator}[{}]\n", name.replace(char::is_control, " "));
        self
    }

    pub fn key(&mut self, key: &str, value: impl Display) -> &mut Self {
        let value = value.to_string().replace(char::is_control, " ").replace('%', "%%");
        self.text += &format!("{key} = {value}\n");
        self
    }

    pub fn optional(&mut self, key: &str, value: Option<impl Display>) -> &mut Self {
        if let Some(value) = value { self.key(key, value) } else { self }
    }

    pub fn real(&mut self, key: &str, value: f64) -> &mut Self {
        self.key(key, format!("{value:?}"))
    }

    /// Writes the family and the degree of `rule`, under keys that end in `suffix`.
    pub fn rule(&mut self, suffix: &str, rule: Rule) -> &mut Self {
        self.optional(&format!("quad-pts{suffix}"), rule.family.map(|family| family.name()))
            .optional(&format!("quad-deg{suffix}"), rule.degree)
    }

    /// Writes the formulas of `variables`. PyFR pastes them into C, whose `abs` is for integers.
    pub fn c_formulas(
        &mut self,
        variables: &[usize],
        formulas: &[Expression; NVARS],
        names: &[&str],
    ) {
        for &variable in variables {
            let formula = formulas[variable].to_text(names);
            self.key(NAMES[variable], formula.replace("abs(", "fabs("));
        }
    }
}
