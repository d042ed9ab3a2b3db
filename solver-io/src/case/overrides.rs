//! What the command line changes in a case.

use solver_core::error::{InputError, Origin};

use super::settings::{TABLE_GROUPS, TABLES};

/// One `key=value` of the command line.
pub(super) struct Override<'a> {
    pub key: &'a str,
    pub value: &'a str,
    pub origin: Origin,
}

impl<'a> Override<'a> {
    pub fn parse(text: &'a str) -> Result<Self, InputError> {
        let origin = Origin::file(format!("command line, {text}"));
        match text.split_once('=') {
            Some((key, value)) => Ok(Self { key: key.trim(), value: value.trim(), origin }),
            None => Err(origin.refuse("there is no `=`", "write key=value, as in time.end=10")),
        }
    }

    /// Whether the key may be an INI key. One that starts with a table unique to TOML cannot.
    pub fn may_be_ini_key(&self) -> bool {
        let Some((table, _)) = self.key.split_once('.') else { return true };
        let table = table.to_lowercase();
        table == "constants" || !TABLES.iter().chain(TABLE_GROUPS).any(|name| *name == table)
    }
}
