//! INI sections and entries, which record being read so that the unread ones can be reported.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use indexmap::IndexMap;
use solver_core::error::{InputError, Origin};
use solver_core::expression::nearest;

use crate::case::messages::{excerpt, refuse_decimal_comma};
use crate::case::settings::{Result, Setting, Value};
use crate::case::{literal, names};

/// The greatest edit distance at which a key is reported as a misspelling of a missing key.
const MAX_TYPOS: usize = 2;

pub(super) struct IniSection {
    pub name: String,
    pub origin: Origin,
    pub entries: IndexMap<String, Entry>,
    /// The keys that were looked up, present or not; empty if the section was never read.
    pub looked_up: RefCell<Vec<String>>,
}

#[derive(Clone)]
pub(super) struct Entry {
    /// The key as it was written.
    pub raw_key: String,
    pub text: String,
    pub origin: Origin,
    /// Whether the entry is a copy from `[DEFAULT]`. A copy shares `used` with its original.
    pub inherited: bool,
    pub used: Rc<Cell<bool>>,
}

impl IniSection {
    pub fn new(name: String, origin: Origin) -> Self {
        Self { name, origin, entries: IndexMap::default(), looked_up: RefCell::default() }
    }

    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.looked_up.borrow_mut().push(key.to_owned());
        self.entries.get(key).inspect(|entry| entry.used.set(true))
    }

    pub fn need(&self, key: &str) -> Result<&Entry> {
        self.get(key).ok_or_else(|| {
            let unread = self.entries.iter().filter(|(_, entry)| !entry.used.get());
            let near = nearest(key, unread.map(|(other, _)| other.as_str()));
            let near = near.filter(|near| strsim::damerau_levenshtein(near, key) <= MAX_TYPOS);
            let remedy = match near.map(|near| &self.entries[near]) {
                Some(near) => format!("add it, or correct `{}`, at {}", near.raw_key, near.origin),
                None => format!("add `{key} = ...` to that section"),
            };
            self.origin.refuse(format!("[{}] has no `{key}`", self.name), remedy)
        })
    }

    /// The choice at `key`. The default is the first of `choices`.
    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<T> {
        let (_, default) = choices[0];
        self.get(key).map_or(Ok(default), |entry| entry.choice(choices))
    }

    /// The entries whose keys start with `prefix`, each with the rest of its key.
    pub fn prefixed(&self, prefix: &str) -> Vec<(&str, &Entry)> {
        let entries = self.entries.iter();
        let matching = entries.filter_map(|(key, entry)| Some((key.strip_prefix(prefix)?, entry)));
        matching.inspect(|(_, entry)| entry.used.set(true)).collect()
    }

    /// Marks the section and all its entries as read.
    pub fn skip(&self) {
        self.get("");
        self.entries.values().for_each(|entry| entry.used.set(true));
    }
}

impl Entry {
    pub fn new(raw_key: &str, text: &str, origin: Origin) -> Self {
        let (raw_key, text) = (raw_key.to_owned(), text.to_owned());
        Self { raw_key, text, origin, inherited: false, used: Rc::default() }
    }

    pub fn refuse(&self, cause: &str, remedy: impl Into<String>) -> InputError {
        self.origin.refuse(format!("`{}` {cause}", self.raw_key), remedy)
    }

    pub fn setting(&self, value: Value) -> Setting {
        Setting::new(&self.raw_key, &self.origin, value)
    }

    /// The value up to any `;` or `#`, even with no space before it. Paths and names use `text`.
    pub fn bare_value(&self) -> &str {
        self.text.split([';', '#']).next().unwrap_or("").trim()
    }

    pub fn is(&self, word: &str) -> bool {
        self.bare_value().eq_ignore_ascii_case(word)
    }

    pub fn invalid(&self, remedy: impl Into<String>) -> InputError {
        self.refuse(&format!("cannot be `{}`", excerpt(self.bare_value())), remedy)
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        names::find(choices, self.bare_value()).map_err(|remedy| self.invalid(remedy))
    }

    pub fn real(&self) -> Result<f64> {
        refuse_decimal_comma(self.bare_value(), &self.origin)?;
        // Python allows `_` between digits.
        let number = self.bare_value().replace('_', "").parse();
        number.map_err(|_| self.invalid("give a plain number, such as 2 or 1.5e-3"))
    }

    /// A count, which in PyFR is 0 if it is negative. A greater one than `limit` acts like `limit`.
    pub fn count_up_to(&self, limit: f64) -> Result<Value> {
        Ok(Value::Number(self.real()?.clamp(0.0, limit)))
    }

    /// PyFR acts when the count of steps is a multiple of this, whatever its sign.
    pub fn period(&self) -> Result<Value> {
        Ok(Value::Number(self.real()?.abs()))
    }

    pub fn number(&self) -> Result<Value> {
        self.real().map(Value::Number)
    }

    pub fn formula(&self) -> Result<Value> {
        let is_name = self.bare_value().starts_with('_');
        Ok(self.number().ok().filter(|_| !is_name).unwrap_or_else(|| self.bare_value().into()))
    }

    pub fn word(&self) -> Result<Value> {
        Ok(Value::Text(self.bare_value().to_lowercase()))
    }

    pub fn text(&self) -> Result<Value> {
        Ok(self.text.trim().into())
    }

    pub fn flag(&self) -> Result<Value> {
        let yes = ["true", "yes", "on", "1"].map(|word| (word, true));
        let no = ["false", "no", "off", "0"].map(|word| (word, false));
        self.choice([yes, no].as_flattened()).map(Value::Flag)
    }

    pub fn list(&self) -> Result<Value> {
        literal::parse_list(self.bare_value()).map_err(|cause| {
            let remedy = "write plain numbers between commas, with each pair in brackets";
            self.refuse(&format!("is not a list: {cause}"), remedy)
        })
    }
}

/// Builds a TOML table from an INI section.
pub(super) struct TableBuilder<'a> {
    pub ini: &'a IniSection,
    pub table: Setting,
}

/// Converts the text of an entry to a value.
pub(super) trait Convert: Fn(&Entry) -> Result<Value> {}
impl<F: Fn(&Entry) -> Result<Value>> Convert for F {}

impl<'a> TableBuilder<'a> {
    pub fn new(ini: &'a IniSection) -> Self {
        Self { ini, table: Setting::empty_table(&ini.name, &ini.origin) }
    }

    /// Translates the INI `key` to `toml_key`, if the section has it.
    pub fn optional(&mut self, key: &str, toml_key: &str, convert: impl Convert) -> Result<()> {
        if let Some(entry) = self.ini.get(key) {
            self.table.put(&[toml_key], entry.setting(convert(entry)?));
        }
        Ok(())
    }

    /// Translates the INI `key` to `toml_key`, and fails if the section lacks it.
    pub fn required(&mut self, key: &str, toml_key: &str, convert: impl Convert) -> Result<()> {
        self.ini.need(key)?;
        self.optional(key, toml_key, convert)
    }

    /// Sets `toml_key` to a value that comes from no single INI key.
    pub fn set(&mut self, toml_key: &str, value: Value) {
        self.table.put(&[toml_key], Setting::new(toml_key, &self.ini.origin, value));
    }
}
