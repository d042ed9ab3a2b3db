//! Sections and entries that remember being read, so that all others can be reported.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use indexmap::IndexMap;
use solver_core::error::{InputError, Origin};
use solver_core::expression::nearest;

use crate::case::settings::{Setting, Value};
use crate::case::wording::{excerpt, refuse_decimal_comma};
use crate::case::{literal, names};

pub(super) type Read<T> = Result<T, InputError>;

pub(super) struct Section {
    pub name: String,
    pub origin: Origin,
    pub entries: IndexMap<String, Entry>,
    /// The keys that were looked for; empty if the section was never read.
    pub known: RefCell<Vec<String>>,
}

#[derive(Clone)]
pub(super) struct Entry {
    /// The key as it was written.
    pub label: String,
    pub text: String,
    pub origin: Origin,
    /// Whether it is a copy from `[DEFAULT]`, with which it shares `used`.
    pub inherited: bool,
    pub used: Rc<Cell<bool>>,
}

impl Section {
    pub fn new(name: String, origin: Origin) -> Self {
        Self { name, origin, entries: IndexMap::default(), known: RefCell::default() }
    }

    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.known.borrow_mut().push(key.to_owned());
        self.entries.get(key).inspect(|entry| entry.used.set(true))
    }

    pub fn need(&self, key: &str) -> Read<&Entry> {
        self.get(key).ok_or_else(|| {
            let unread = self.entries.iter().filter(|(_, entry)| !entry.used.get());
            let near = nearest(key, unread.map(|(other, _)| other.as_str()));
            let near = near.filter(|near| strsim::damerau_levenshtein(near, key) <= 2);
            let remedy = match near.map(|near| &self.entries[near]) {
                Some(near) => {
                    format!("add it, or is it meant by `{}`, at {}?", near.label, near.origin)
                }
                None => format!("add `{key} = ...` to that section"),
            };
            self.origin.refuse(format!("[{}] has no `{key}`", self.name), remedy)
        })
    }

    /// The choice at `key`, which if left out is the first.
    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Read<T> {
        self.get(key).map_or(Ok(choices[0].1), |entry| entry.choice(choices))
    }

    /// The entries whose keys start with `prefix`, each with the rest of its key.
    pub fn prefixed(&self, prefix: &str) -> Vec<(&str, &Entry)> {
        let all =
            self.entries.iter().filter_map(|(key, own)| Some((key.strip_prefix(prefix)?, own)));
        all.inspect(|(_, entry)| entry.used.set(true)).collect()
    }

    /// Counts the section as read, whatever it holds.
    pub fn skip(&self) {
        self.get("");
        self.entries.values().for_each(|entry| entry.used.set(true));
    }
}

impl Entry {
    pub fn new(label: &str, text: &str, origin: Origin) -> Self {
        let (label, text) = (label.to_owned(), text.to_owned());
        Self { label, text, origin, inherited: false, used: Rc::default() }
    }

    pub fn refuse(&self, cause: &str, remedy: impl Into<String>) -> InputError {
        self.origin.refuse(format!("`{}` {cause}", self.label), remedy)
    }

    pub fn setting(&self, value: Value) -> Setting {
        Setting::new(&self.label, &self.origin, value)
    }

    /// The value of a key that takes no free text, where a comment needs no space before it.
    pub fn bare(&self) -> &str {
        self.text.split([';', '#']).next().unwrap_or("").trim()
    }

    pub fn is(&self, word: &str) -> bool {
        self.bare().eq_ignore_ascii_case(word)
    }

    pub fn not(&self, remedy: impl Into<String>) -> InputError {
        self.refuse(&format!("cannot be `{}`", excerpt(self.bare())), remedy)
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Read<T> {
        names::find(choices, self.bare()).map_err(|remedy| self.not(remedy))
    }

    pub fn real(&self) -> Read<f64> {
        refuse_decimal_comma(self.bare(), &self.origin)?;
        self.bare().parse().map_err(|_| self.not("give a plain number, such as 2 or 1.5e-3"))
    }

    pub fn number(&self) -> Read<Value> {
        self.real().map(Value::Number)
    }

    pub fn formula(&self) -> Read<Value> {
        Ok(self.bare().parse().map_or(self.bare().into(), Value::Number))
    }

    pub fn word(&self) -> Read<Value> {
        Ok(Value::Text(self.bare().to_lowercase()))
    }

    pub fn text(&self) -> Read<Value> {
        Ok(self.text.trim().into())
    }

    pub fn flag(&self) -> Read<Value> {
        let yes = ["true", "yes", "on", "1"].map(|word| (word, true));
        let no = ["false", "no", "off", "0"].map(|word| (word, false));
        self.choice([yes, no].as_flattened()).map(Value::Flag)
    }

    pub fn list(&self) -> Read<Value> {
        literal::list(self.bare()).map_err(|cause| {
            let remedy = "write plain numbers between commas, with each pair in brackets";
            self.refuse(&format!("is no list: {cause}"), remedy)
        })
    }
}

/// A table that is being filled from a section.
pub(super) struct Mapping<'a> {
    pub from: &'a Section,
    pub table: Setting,
}

impl<'a> Mapping<'a> {
    pub fn new(from: &'a Section) -> Self {
        Self { from, table: Setting::empty_table(&from.name, &from.origin) }
    }

    /// Carries PyFR's `key` over to `ours`, if it is given.
    pub fn carry(
        &mut self,
        key: &str,
        ours: &str,
        read: impl Fn(&Entry) -> Read<Value>,
    ) -> Read<()> {
        if let Some(entry) = self.from.get(key) {
            self.table.put(&[ours], entry.setting(read(entry)?));
        }
        Ok(())
    }

    /// Carries PyFR's `key` over to `ours`, and fails if it is not given.
    pub fn need(
        &mut self,
        key: &str,
        ours: &str,
        read: impl Fn(&Entry) -> Read<Value>,
    ) -> Read<()> {
        self.from.need(key)?;
        self.carry(key, ours, read)
    }

    /// Sets `ours` to a value that no single key gives.
    pub fn set(&mut self, ours: &str, value: Value) {
        self.table.put(&[ours], Setting::new(ours, &self.from.origin, value));
    }
}
