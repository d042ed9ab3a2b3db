//! A case as a tree of settings under their TOML names, before anything is checked.

use indexmap::IndexMap;
use solver_core::error::{InputError, Origin};

pub(super) type Result<T, E = InputError> = std::result::Result<T, E>;

/// A value, and where the user gave it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Setting {
    /// The key as the user wrote it, for messages. In an INI file it differs from the TOML key.
    pub label: String,
    pub origin: Origin,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Number(f64),
    Flag(bool),
    Text(String),
    List(Vec<Value>),
    Table(SettingMap),
}

pub(super) type SettingMap = IndexMap<String, Setting>;

/// The most bytes in a case file.
pub(super) const MAX_LENGTH: usize = 16 << 20;

/// The tables at the top of a case.
pub(super) const TABLES: &[&str] = &[
    "constants",
    "mesh",
    "fluid",
    "space",
    "time",
    "inner",
    "pseudo-time",
    "initial",
    "source",
    "filter",
    "backend",
    "output",
    "flow-rates",
    "exact",
];

/// The top-level tables whose sub-tables the user names, as in `[boundary.NAME]`.
pub(super) const TABLE_GROUPS: &[&str] = &[
    "boundary",
    "forces",
    "pyfr-forces",
    "probes",
    "lines",
    "distributions",
    "snapshots",
    "averages",
    "integrals",
    "residuals",
    "iterations",
];

impl Setting {
    pub fn new(label: &str, origin: &Origin, value: Value) -> Self {
        Self { label: label.to_owned(), origin: origin.clone(), value }
    }

    pub fn empty_table(label: &str, origin: &Origin) -> Self {
        Self::new(label, origin, Value::Table(SettingMap::default()))
    }

    /// Merges `other` into this setting: two tables key by key, and otherwise `other` wins.
    pub fn merge(&mut self, other: Setting) {
        match (&mut self.value, other.value) {
            (Value::Table(entries), Value::Table(new_entries)) => {
                for (key, setting) in new_entries {
                    match entries.get_mut(&key) {
                        Some(old) => old.merge(setting),
                        None => drop(entries.insert(key, setting)),
                    }
                }
            }
            (_, value) => *self = Setting { value, ..other },
        }
    }

    /// Merges `setting` in under the nested keys of `path`.
    pub fn put(&mut self, path: &[&str], setting: Setting) {
        self.merge(path.iter().rfold(setting, |inner, &key| {
            let (label, origin) = (inner.label.clone(), inner.origin.clone());
            let value = Value::Table(SettingMap::from_iter([(key.to_owned(), inner)]));
            Setting { label, origin, value }
        }));
    }

    /// Refuses the setting. `cause` continues a sentence that starts with its key.
    pub fn refuse(&self, cause: &str, remedy: impl Into<String>) -> InputError {
        self.origin.refuse(format!("`{}` {cause}", self.label), remedy)
    }
}

impl Value {
    pub fn as_table(&self) -> Option<&SettingMap> {
        if let Value::Table(entries) = self { Some(entries) } else { None }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Value::Text(text.to_owned())
    }
}
