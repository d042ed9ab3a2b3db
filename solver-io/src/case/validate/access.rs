//! Typed views of settings, whose errors name the line and the key as the user wrote it.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use solver_core::error::{InputError, Origin};
use solver_core::expression::{Constants, Expression};

use crate::case::settings::{Entries, Setting, Value};
use crate::case::wording::{excerpt, suggest};
use crate::case::{names, toml};

pub(super) type Checked<T> = Result<T, InputError>;

/// The greatest count of steps or iterations.
const MAX_COUNT: usize = 1_000_000_000;

/// A table whose keys are all known. One that is left out has no entries.
#[derive(Clone, Copy)]
pub(super) struct Section<'a> {
    name: &'a str,
    pub origin: &'a Origin,
    entries: Option<&'a Entries>,
    constants: &'a Constants,
}

/// A setting's value, or one element of it.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub setting: &'a Setting,
    pub value: &'a Value,
    constants: &'a Constants,
}

impl<'a> Section<'a> {
    pub fn is_given(self) -> bool {
        self.entries.is_some()
    }

    pub fn get(self, key: &str) -> Option<Item<'a>> {
        self.entries?.get(key).map(|setting| Item::new(setting, self.constants))
    }

    pub fn need(self, key: &str) -> Checked<Item<'a>> {
        self.get(key).ok_or_else(|| {
            let remedy = format!("add `{key} = ...` to that table");
            self.origin.refuse(format!("`{}` has no `{key}`", self.name), remedy)
        })
    }

    pub fn read<T>(
        self,
        key: &str,
        read: impl FnOnce(Item<'a>) -> Checked<T>,
    ) -> Checked<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// The table at `key`, which may hold the keys in `known`.
    pub fn section(self, key: &'a str, known: &[&str]) -> Checked<Section<'a>> {
        let section = self.read(key, |item| item.section(known))?;
        Ok(section.unwrap_or(Section { name: key, entries: None, ..self }))
    }

    /// The entries of the table at `key`, which the user names.
    pub fn named(self, key: &str) -> Checked<Vec<(&'a str, Item<'a>)>> {
        let entries = self.read(key, Item::entries)?.into_iter().flatten();
        Ok(entries.map(|(name, own)| (name.as_str(), Item::new(own, self.constants))).collect())
    }

    /// Reads each of the tables in the table at `key`.
    pub fn each<T>(
        self,
        key: &str,
        known: &[&[&str]],
        mut read: impl FnMut(&'a str, Section<'a>) -> Checked<T>,
    ) -> Checked<Vec<T>> {
        let read = |(name, item): (&'a str, Item<'a>)| match item.value {
            Value::Table(_) => read(name, item.section(&known.concat())?),
            _ => {
                Err(item.refuse("stands in a table without a name", format!("write [{key}.NAME]")))
            }
        };
        self.named(key)?.into_iter().map(read).collect()
    }

    /// Refuses the setting at `key`, or the table where it is left to its default.
    pub fn refuse(self, key: &str, cause: &str, remedy: impl Into<String>) -> InputError {
        match self.get(key) {
            Some(item) => item.refuse(cause, remedy),
            None => self.origin.refuse(format!("the default `{key}` {cause}"), remedy),
        }
    }
}

impl<'a> Item<'a> {
    pub fn new(setting: &'a Setting, constants: &'a Constants) -> Self {
        Self { setting, value: &setting.value, constants }
    }

    pub fn origin(self) -> &'a Origin {
        &self.setting.origin
    }

    pub fn refuse(self, cause: &str, remedy: impl Into<String>) -> InputError {
        self.setting.refuse(cause, remedy)
    }

    /// Refuses the value because it is not `wanted`.
    pub fn not(self, wanted: &str) -> InputError {
        self.refuse(&format!("cannot be {}", self.shown()), format!("give {wanted}"))
    }

    fn shown(self) -> String {
        excerpt(&toml::inline(self.value))
    }

    fn entries(self) -> Checked<&'a Entries> {
        match self.value {
            Value::Table(entries) => Ok(entries),
            _ => Err(self.not("a table of keys and values")),
        }
    }

    pub fn section(self, known: &[&str]) -> Checked<Section<'a>> {
        let (entries, name) = (self.entries()?, &self.setting.label);
        if let Some((key, stray)) = entries.iter().find(|(key, _)| !known.contains(&key.as_str())) {
            let cause = match name.as_str() {
                "" => "is no table of a case".to_owned(),
                _ => format!("is no key of `{name}`"),
            };
            return Err(stray.refuse(&cause, suggest(key, known)));
        }
        let constants = self.constants;
        Ok(Section { name, origin: self.origin(), entries: Some(entries), constants })
    }

    pub fn expression(self, variables: &[&str]) -> Checked<Expression> {
        match self.value {
            Value::Number(number) if number.is_finite() => Ok(Expression::number(*number)),
            Value::Text(text) => Expression::parse(text, variables, self.constants).map_err(|e| {
                let place = format!("at column {} of `{}`", e.column, excerpt(text));
                self.refuse(&format!("is wrong {place}: {}", e.cause), e.remedy)
            }),
            _ => Err(self.not("a finite number")),
        }
    }

    /// A finite number, which may be given as an expression in the constants.
    pub fn number(self) -> Checked<f64> {
        Ok(self.expression(&[])?.evaluate(&[0.0]))
    }

    pub fn number_that(self, holds: impl Fn(f64) -> bool, wanted: &str) -> Checked<f64> {
        Some(self.number()?).filter(|&number| holds(number)).ok_or_else(|| self.not(wanted))
    }

    pub fn positive(self) -> Checked<f64> {
        self.number_that(|number| number > 0.0, "a number above 0")
    }

    pub fn not_negative(self) -> Checked<f64> {
        self.number_that(|number| number >= 0.0, "a number that is 0 or more")
    }

    pub fn whole(self, range: RangeInclusive<usize>) -> Checked<usize> {
        let holds = |n: f64| n >= 0.0 && n.fract() == 0.0 && range.contains(&(n as usize));
        let wanted = format!("a whole number from {} to {}", range.start(), range.end());
        Ok(self.number_that(holds, &wanted)? as usize)
    }

    pub fn count(self) -> Checked<usize> {
        self.whole(0..=MAX_COUNT)
    }

    pub fn positive_count(self) -> Checked<usize> {
        self.whole(1..=MAX_COUNT)
    }

    pub fn flag(self) -> Checked<bool> {
        match self.value {
            Value::Flag(flag) => Ok(*flag),
            _ => Err(self.not("true or false")),
        }
    }

    pub fn text(self) -> Checked<&'a str> {
        match self.value {
            Value::Text(text) if !text.is_empty() => Ok(text),
            _ => Err(self.not("some text")),
        }
    }

    /// Text, or a number that stands for its digits.
    pub fn name(self) -> Checked<String> {
        match self.value {
            Value::Number(_) => Ok(toml::inline(self.value)),
            _ => self.text().map(str::to_owned),
        }
    }

    pub fn path(self) -> Checked<PathBuf> {
        self.name().map(PathBuf::from)
    }

    pub fn word<T: Copy>(self, choices: &[(&str, T)]) -> Checked<T> {
        names::find(choices, self.text().unwrap_or(""))
            .map_err(|remedy| self.refuse(&format!("cannot be {}", self.shown()), remedy))
    }

    /// The elements of a list that is not empty.
    pub fn list(self, wanted: &str) -> Checked<Vec<Item<'a>>> {
        match self.value {
            Value::List(values) if !values.is_empty() => {
                Ok(values.iter().map(|value| Item { value, ..self }).collect())
            }
            _ => Err(self.not(wanted)),
        }
    }

    pub fn pair(self, wanted: &str) -> Checked<[Item<'a>; 2]> {
        match self.list(wanted)?[..] {
            [first, second] => Ok([first, second]),
            [_] => Err(self.not(wanted)),
            _ => Err(self.not(&format!("{wanted}; a decimal comma would split a number in two"))),
        }
    }

    pub fn point(self) -> Checked<[f64; 2]> {
        let [x, y] = self.pair("each point as [x, y], in 2D")?;
        Ok([x.number()?, y.number()?])
    }
}
