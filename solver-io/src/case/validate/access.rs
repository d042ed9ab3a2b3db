//! Typed views of settings, whose errors name the line and the key as the user wrote it.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use solver_core::curve::Curve;
use solver_core::error::{InputError, Origin};
use solver_core::expression::{Expression, SPACE_AND_TIME};

use crate::case::messages::{excerpt, suggest};
use crate::case::settings::{Context, Result, Setting, SettingMap, Value};
use crate::case::{Remark, names, toml};

/// The greatest count of steps or iterations.
const MAX_COUNT: usize = 1_000_000_000;

impl Context {
    /// Evaluates the constant `name`, which may use the constants defined before it.
    pub fn define(&mut self, name: &str, setting: &Setting) -> Result<()> {
        let value = Item::new(setting, self).number()?;
        self.constants.insert(name.to_owned(), value);
        Ok(())
    }
}

/// A table whose keys have been checked. A table that the case leaves out has no `entries`.
#[derive(Clone, Copy)]
pub(super) struct Section<'a> {
    name: &'a str,
    pub origin: &'a Origin,
    entries: Option<&'a SettingMap>,
    pub context: &'a Context,
}

/// A setting's value, or one element of a list value.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub setting: &'a Setting,
    pub value: &'a Value,
    context: &'a Context,
}

impl<'a> Section<'a> {
    pub fn get(self, key: &str) -> Option<Item<'a>> {
        self.entries?.get(key).map(|setting| Item::new(setting, self.context))
    }

    pub fn need(self, key: &str) -> Result<Item<'a>> {
        self.get(key).ok_or_else(|| {
            let remedy = format!("add `{key} = ...` to that table");
            self.origin.refuse(format!("`{}` has no `{key}`", self.name), remedy)
        })
    }

    /// Converts the value at `key`, if there is one.
    pub fn read<T>(self, key: &str, read: impl FnOnce(Item<'a>) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// The table at `key`, which may hold only the `allowed` keys.
    pub fn section(self, key: &'a str, allowed: &[&str]) -> Result<Section<'a>> {
        let section = self.read(key, |item| item.section(allowed))?;
        Ok(section.unwrap_or(Section { name: key, entries: None, ..self }))
    }

    /// The entries of the table at `key`, whose keys are names of the user's choice.
    pub fn named(self, key: &str) -> Result<Vec<(&'a str, Item<'a>)>> {
        let entries = self.read(key, Item::entries)?.into_iter().flatten();
        Ok(entries.map(|(name, entry)| (name.as_str(), Item::new(entry, self.context))).collect())
    }

    /// Reads each table `[key.NAME]`, which may hold only the `allowed` keys.
    pub fn each<T>(
        self,
        key: &str,
        allowed: &[&[&str]],
        mut read: impl FnMut(&'a str, Section<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let read = |(name, item): (&'a str, Item<'a>)| {
            let unnamed = "is in a table without a name";
            item.entries().map_err(|_| item.refuse(unnamed, format!("write [{key}.NAME]")))?;
            read(name, item.section(&allowed.concat())?)
        };
        self.named(key)?.into_iter().map(read).collect()
    }

    pub fn remark(self, remark: Remark) {
        self.context.remarks.borrow_mut().push(remark);
    }

    /// A `mistake` that PyFR lets pass: a warning in its cases, and an error in others.
    pub fn tolerate(self, mistake: InputError) -> Result<()> {
        if !self.context.is_from_pyfr {
            return Err(mistake);
        }
        self.remark(Remark::warning(&mistake.origin, mistake.cause));
        Ok(())
    }

    /// Refuses the setting at `key`, or its default if the table leaves the key out.
    pub fn refuse(self, key: &str, cause: &str, remedy: impl Into<String>) -> InputError {
        match self.get(key) {
            Some(item) => item.refuse(cause, remedy),
            None => self.origin.refuse(format!("the default `{key}` {cause}"), remedy),
        }
    }
}

impl<'a> Item<'a> {
    pub fn new(setting: &'a Setting, context: &'a Context) -> Self {
        Self { setting, value: &setting.value, context }
    }

    pub fn origin(self) -> &'a Origin {
        &self.setting.origin
    }

    pub fn refuse(self, cause: &str, remedy: impl Into<String>) -> InputError {
        self.setting.refuse(cause, remedy)
    }

    /// Refuses the value. The remedy is "give `wanted`".
    pub fn invalid(self, wanted: &str) -> InputError {
        self.refuse_value(format!("give {wanted}"))
    }

    fn refuse_value(self, remedy: String) -> InputError {
        self.refuse(&format!("cannot be {}", excerpt(&toml::format_value(self.value))), remedy)
    }

    pub fn entries(self) -> Result<&'a SettingMap> {
        self.value.as_table().ok_or_else(|| self.invalid("a table of keys and values"))
    }

    pub fn section(self, allowed: &[&str]) -> Result<Section<'a>> {
        let (entries, name) = (self.entries()?, &self.setting.raw_key);
        if let Some((key, unknown)) = entries.iter().find(|(key, _)| !allowed.contains(&&key[..])) {
            let cause = match name.as_str() {
                "" => "is not a table of a case".to_owned(),
                _ => format!("is not a key of `{name}`"),
            };
            return Err(unknown.refuse(&cause, suggest(key, allowed)));
        }
        Ok(Section { name, origin: self.origin(), entries: Some(entries), context: self.context })
    }

    pub fn expression(self, variables: &[impl AsRef<str>]) -> Result<Expression> {
        self.expression_with(variables, &self.context.tables)
    }

    fn expression_with(
        self,
        variables: &[impl AsRef<str>],
        tables: &[Arc<Curve>],
    ) -> Result<Expression> {
        let variables = &Vec::from_iter(variables.iter().map(AsRef::as_ref));
        let text = match self.value {
            Value::Number(number) if number.is_finite() => return Ok(Expression::number(*number)),
            Value::Text(text) => text,
            _ => return Err(self.invalid("a finite number")),
        };
        let used = &mut self.context.used.borrow_mut();
        Expression::parse_recording(text, variables, &self.context.constants, tables, used).map_err(
            |e| {
                let place = format!("at column {} of `{}`", e.column, excerpt(text));
                self.refuse(&format!("is wrong {place}: {}", e.cause), e.remedy)
            },
        )
    }

    /// A finite number, which may be given as an expression in the constants.
    pub fn number(self) -> Result<f64> {
        Ok(self.expression(&[""; 0])?.evaluate(&[0.0]))
    }

    /// A formula in t alone, with the arguments of a boundary value.
    pub fn in_time(self) -> Result<Expression> {
        self.in_time_with(&self.context.tables)
    }

    /// The same with splines for tables, as a body's velocity must be continuous.
    pub fn smooth_in_time(self) -> Result<Expression> {
        self.in_time_with(&self.context.splines)
    }

    fn in_time_with(self, tables: &[Arc<Curve>]) -> Result<Expression> {
        let formula = self.expression_with(SPACE_AND_TIME, tables)?;
        if formula.depends_on_position() {
            Err(self.invalid("a number, or an expression in t alone"))
        } else {
            Ok(formula)
        }
    }

    pub fn number_where(self, is_valid: impl Fn(f64) -> bool, wanted: &str) -> Result<f64> {
        let number = self.number()?;
        if is_valid(number) { Ok(number) } else { Err(self.invalid(wanted)) }
    }

    pub fn positive(self) -> Result<f64> {
        self.number_where(|number| number > 0.0, "a number above 0")
    }

    pub fn not_negative(self) -> Result<f64> {
        self.number_where(|number| number >= 0.0, "a number that is 0 or more")
    }

    pub fn integer(self, range: RangeInclusive<usize>) -> Result<usize> {
        let is_valid = |n: f64| n >= 0.0 && n.fract() == 0.0 && range.contains(&(n as usize));
        let wanted = format!("a whole number from {} to {}", range.start(), range.end());
        Ok(self.number_where(is_valid, &wanted)? as usize)
    }

    pub fn count(self) -> Result<usize> {
        self.integer(0..=MAX_COUNT)
    }

    pub fn positive_count(self) -> Result<usize> {
        self.integer(1..=MAX_COUNT)
    }

    pub fn flag(self) -> Result<bool> {
        let Value::Flag(flag) = *self.value else { return Err(self.invalid("true or false")) };
        Ok(flag)
    }

    pub fn text(self) -> Result<&'a str> {
        match self.value {
            Value::Text(text) if !text.is_empty() => Ok(text),
            _ => Err(self.invalid("some text")),
        }
    }

    /// Text, or a number converted to text.
    pub fn name(self) -> Result<String> {
        match self.value {
            Value::Number(_) => Ok(toml::format_value(self.value)),
            _ => self.text().map(str::to_owned),
        }
    }

    pub fn path(self) -> Result<PathBuf> {
        self.name().map(PathBuf::from)
    }

    pub fn word<T: Copy>(self, choices: &[(&str, T)]) -> Result<T> {
        names::find(choices, self.text().unwrap_or("")).map_err(|remedy| self.refuse_value(remedy))
    }

    /// The elements of a list that is not empty.
    pub fn list(self, wanted: &str) -> Result<Vec<Item<'a>>> {
        match self.value {
            Value::List(values) if !values.is_empty() => {
                Ok(values.iter().map(|value| Item { value, ..self }).collect())
            }
            _ => Err(self.invalid(wanted)),
        }
    }

    pub fn pair(self, wanted: &str) -> Result<[Item<'a>; 2]> {
        let hint = "a decimal comma would split a number in two";
        match self.list(wanted)?[..] {
            [first, second] => Ok([first, second]),
            [_] => Err(self.invalid(wanted)),
            _ => Err(self.invalid(&format!("{wanted}; {hint}"))),
        }
    }

    pub fn point(self) -> Result<[f64; 2]> {
        let [x, y] = self.pair("each point as [x, y], in 2D")?;
        Ok([x.number()?, y.number()?])
    }
}
