//! A case as a tree of settings under their TOML names, before anything is checked.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use solver_core::curve::Curve;
use solver_core::error::{InputError, Origin};
use solver_core::expression::Constants;

use super::Remark;
pub(super) use crate::Result;

/// A value, and where the user gave it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Setting {
    /// The key as the user wrote it, for messages. In an INI file it differs from the TOML key.
    pub raw_key: String,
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

/// The state that is shared while one case is read and validated.
#[derive(Default)]
pub(super) struct Context {
    pub constants: Constants,
    pub tables: Vec<Arc<Curve>>,
    /// The same tables as splines, if the case has a motion.
    pub splines: Vec<Arc<Curve>>,
    /// The constants that the case file defines. An override may set these, and those in `used`.
    pub settable: RefCell<BTreeSet<String>>,
    /// The constants and tables that a formula uses.
    pub used: RefCell<BTreeSet<String>>,
    /// The environment variables that have been looked up.
    pub environment: BTreeMap<String, String>,
    /// The folder of the case file, from which the files of its geometry and its tables are found.
    pub folder: PathBuf,
    /// Whether the case is PyFR's, or converted from one.
    pub is_from_pyfr: bool,
    pub remarks: RefCell<Vec<Remark>>,
    /// Reads the names of the mesh's boundaries, to settle which of two spellings is wrong.
    pub mesh_boundaries: Option<Box<dyn Fn() -> Vec<String>>>,
}

pub(super) const MAX_FILE_BYTES: usize = 16 << 20;

/// The tables at the top of a case.
pub(super) const TABLES: &[&str] = &[
    "constants",
    "mesh",
    "fluid",
    "scales",
    "space",
    "time",
    "inner",
    "pseudo-time",
    "initial",
    "stability",
    "source",
    "drive",
    "motion",
    "filter",
    "backend",
    "output",
    "flow-rates",
    "boundary-values",
    "exact",
];

/// The top-level tables whose sub-tables the user names, as in `[boundary.NAME]`.
pub(super) const TABLE_GROUPS: &[&str] = &[
    "tables",
    "scalar",
    "geometry",
    "accuracy",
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
    pub fn new(raw_key: &str, origin: &Origin, value: Value) -> Self {
        Self { raw_key: raw_key.to_owned(), origin: origin.clone(), value }
    }

    pub fn empty_table(raw_key: &str, origin: &Origin) -> Self {
        Self::new(raw_key, origin, Value::Table(SettingMap::default()))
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
            let (raw_key, origin) = (inner.raw_key.clone(), inner.origin.clone());
            let value = Value::Table(SettingMap::from_iter([(key.to_owned(), inner)]));
            Setting { raw_key, origin, value }
        }));
    }

    /// Refuses the setting. `cause` continues a sentence that starts with its key.
    pub fn refuse(&self, cause: &str, remedy: impl Into<String>) -> InputError {
        self.origin.refuse(format!("`{}` {cause}", self.raw_key), remedy)
    }
}

/// One `key=value` of the command line.
pub(super) struct Override<'a> {
    pub key: &'a str,
    pub value: &'a str,
    pub origin: Origin,
}

impl<'a> Override<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let origin = Origin::file(format!("command line, {text}"));
        match text.split_once('=') {
            Some((key, value)) => Ok(Self { key: key.trim(), value: value.trim(), origin }),
            None => Err(origin.refuse("there is no `=`", "write key=value, as in time.end=10")),
        }
    }

    /// Whether the key may be an INI key: any key that does not start with a table unique to TOML.
    pub fn may_be_ini_key(&self) -> bool {
        let Some((table, _)) = self.key.split_once('.') else { return true };
        let table = table.to_lowercase();
        table == "constants" || !TABLES.iter().chain(TABLE_GROUPS).any(|name| *name == table)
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
