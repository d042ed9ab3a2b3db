//! A case as the user gave it: the text of a file, and what the command line changes in it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use solver_core::error::{InputError, Origin};
use solver_core::expression::nearest;

use super::overrides::Override;
use super::settings::{MAX_LENGTH, Setting};
use super::{Remark, ini, toml};

/// Starts the line that precedes the text in a snapshot. The number is the version of that line.
const STORED_MARK: &str = "# solver case 1 ";

/// The language of a case file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Ours.
    Toml,
    /// PyFR's.
    Ini,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Given {
    format: Format,
    /// Each is `key=value`; later ones win.
    overrides: Vec<String>,
    #[serde(skip)]
    text: String,
    #[serde(skip)]
    file: PathBuf,
    /// Whether `file` is a snapshot, which may come from another machine.
    #[serde(skip)]
    pub stored: bool,
}

impl Given {
    pub fn new(text: &str, format: Format, file: &Path) -> Self {
        let text = text.trim_start_matches('\u{feff}').to_owned();
        Self { format, overrides: Vec::new(), text, file: file.to_owned(), stored: false }
    }

    pub fn load(path: &Path) -> Result<Self, InputError> {
        let origin = Origin::file(path);
        let format = match path.extension().map(|end| end.to_string_lossy().to_lowercase()) {
            Some(end) if end == "toml" => Format::Toml,
            Some(end) if ["msh", "pyfrm", "pyfrs"].contains(&end.as_str()) => {
                let remedy = "give the mesh first, and then a .toml or .ini file";
                return Err(origin.refuse(format!("a .{end} file is no case file"), remedy));
            }
            _ => Format::Ini,
        };
        let mut bytes = Vec::new();
        let read = |file: File| file.take(MAX_LENGTH as u64 + 1).read_to_end(&mut bytes);
        File::open(path).and_then(read).map_err(|error| {
            origin.refuse(format!("the case file cannot be read: {error}"), "check its path")
        })?;
        // Comments may be in any encoding; the readers refuse what is lost elsewhere.
        Ok(Self::new(&String::from_utf8_lossy(&bytes), format, path))
    }

    pub fn from_stored(stored: &str, snapshot: &Path) -> Result<Self, InputError> {
        let mut given = Self::new(stored, Format::Ini, snapshot);
        if stored.starts_with(STORED_MARK.trim_end_matches([' ', '1'])) {
            let (line, text) = stored.split_once('\n').unwrap_or((stored, ""));
            let header = line.strip_prefix(STORED_MARK).map(serde_json::from_str::<Self>);
            let Some(Ok(header)) = header else {
                let cause = "its case was stored by a newer solver, or is damaged";
                return Err(Origin::file(snapshot).refuse(cause, "name the case file too"));
            };
            given = Self { text: text.to_owned(), file: given.file, ..header };
        }
        Ok(Self { stored: true, ..given })
    }

    pub fn to_stored(&self) -> String {
        format!("{STORED_MARK}{}\n{}", serde_json::json!(self), self.text)
    }

    pub fn with_overrides(mut self, overrides: &[String]) -> Self {
        // A job that is resumed repeats its overrides, which should not pile up.
        self.overrides.retain(|old| !overrides.contains(old));
        self.overrides.extend_from_slice(overrides);
        self
    }

    /// The settings with all overrides applied.
    pub fn settings(&self, remarks: &mut Vec<Remark>) -> Result<Setting, InputError> {
        if self.text.len() > MAX_LENGTH {
            let cause = format!("a case file may have at most {} MiB", MAX_LENGTH >> 20);
            return Err(Origin::file(&self.file).refuse(cause, "check that this is the case file"));
        }
        let overrides = self.overrides.iter().map(|text| Override::parse(text));
        let (own, pyfr): (Vec<_>, Vec<_>) = (overrides.collect::<Result<Vec<_>, _>>()?.into_iter())
            .partition(|change| self.format == Format::Toml || !change.may_be_pyfr());
        own.iter().chain(&pyfr).try_for_each(|change| self.refuse_idle_constant(change))?;
        let mut root = match self.format {
            Format::Toml => toml::read(&self.text, &self.file)?,
            Format::Ini => ini::read(&self.text, &self.file, &pyfr, remarks)?,
        };
        for Override { key, value, origin } in own {
            root.merge(toml::read_override(key, value, &origin)?);
        }
        Ok(root)
    }

    /// A sweep over a mistyped constant would repeat one run unnoticed.
    fn refuse_idle_constant(&self, change: &Override) -> Result<(), InputError> {
        let Some(name) = change.key.strip_prefix("constants.") else { return Ok(()) };
        let values = self.overrides.iter().filter_map(|own| Some(own.split_once('=')?.1));
        let texts = values.chain(self.text.lines().filter_map(|line| line.split('#').next()));
        let words = texts.flat_map(|own| own.split(|c: char| !c.is_alphanumeric() && c != '_'));
        // PyFR's `ac-zeta` is no single word.
        if words.clone().any(|word| word == name) || name.contains('-') && self.text.contains(name)
        {
            return Ok(());
        }
        let remedy = nearest(name, words)
            .map_or("check its spelling".to_owned(), |near| format!("did you mean `{near}`?"));
        Err(change.origin.refuse(format!("nothing in the case uses a constant `{name}`"), remedy))
    }
}
