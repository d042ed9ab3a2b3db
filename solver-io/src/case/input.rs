//! The input of a case, unchecked: the text of its file, and the overrides of the command line.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use solver_core::error::Origin;
use solver_core::expression::nearest;

use super::settings::{Context, MAX_FILE_BYTES, Override, Result, Setting};
use super::{ini, toml};
use crate::files::read_limited;

/// Starts the header line of a case stored in a snapshot. The number is the header's version.
const STORED_HEADER: &str = "# solver case 1 ";

/// The language of a case file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// The solver's native format.
    Toml,
    /// PyFR's format.
    Ini,
}

/// A case's text and overrides. The serialised fields form the header of a stored case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct CaseInput {
    pub format: Format,
    /// Each is `key=value`; later ones win.
    overrides: Vec<String>,
    /// The environment variables that an INI case has inserted.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
    /// The rows of each table's file, as they were first read. A run keeps them, and so do its snapshots.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tables: BTreeMap<String, Vec<[f64; 2]>>,
    /// Whether the values of `environment` take the place of the present ones.
    #[serde(skip)]
    pub keeps_environment: bool,
    #[serde(skip)]
    text: String,
    #[serde(skip)]
    file: PathBuf,
    /// Whether `file` is a snapshot, which may come from another machine.
    #[serde(skip)]
    pub stored: bool,
}

impl CaseInput {
    pub fn new(text: &str, format: Format, file: &Path) -> Self {
        let text = text.trim_start_matches('\u{feff}').to_owned();
        let (overrides, environment, tables, keeps_environment, stored) = Default::default();
        Self {
            format,
            overrides,
            environment,
            tables,
            keeps_environment,
            text,
            file: file.to_owned(),
            stored,
        }
    }

    pub fn load(path: &Path) -> Result<Self> {
        let origin = Origin::file(path);
        let format = match path.extension().map(|text| text.to_string_lossy().to_lowercase()) {
            Some(extension) if extension == "toml" => Format::Toml,
            Some(extension) if ["msh", "pyfrm", "pyfrs"].contains(&extension.as_str()) => {
                let remedy = "give the mesh first, and then a .toml or .ini file";
                return Err(origin.refuse(format!("a .{extension} file is not a case"), remedy));
            }
            _ => Format::Ini,
        };
        let bytes = read_limited(path, MAX_FILE_BYTES).map_err(|error| {
            origin.refuse(format!("the case file cannot be read: {error}"), "check its path")
        })?;
        // Comments may be in any encoding. Elsewhere, the parsers refuse bytes that are not UTF-8.
        Ok(Self::new(&String::from_utf8_lossy(&bytes), format, path))
    }

    pub fn from_stored(stored: &str, snapshot: &Path) -> Result<Self> {
        let mut input = Self::new(stored, Format::Ini, snapshot);
        if stored.starts_with(STORED_HEADER.trim_end_matches([' ', '1'])) {
            let (line, text) = stored.split_once('\n').unwrap_or((stored, ""));
            let header = line.strip_prefix(STORED_HEADER).map(serde_json::from_str::<Self>);
            let Some(Ok(header)) = header else {
                let cause = "its case was stored by a newer solver, or is damaged";
                return Err(Origin::file(snapshot).refuse(cause, "name the case file too"));
            };
            input = Self { text: text.to_owned(), file: input.file, ..header };
        }
        Ok(Self { stored: true, ..input })
    }

    pub fn to_stored(&self) -> String {
        format!("{STORED_HEADER}{}\n{}", serde_json::json!(self), self.text)
    }

    pub fn with_overrides(mut self, overrides: &[String]) -> Self {
        // A job that is resumed repeats its overrides, which should not pile up.
        self.overrides.retain(|old| !overrides.contains(old));
        self.overrides.extend_from_slice(overrides);
        self
    }

    /// The settings with all overrides applied.
    pub fn settings(&self, context: &mut Context) -> Result<Setting> {
        if self.text.len() > MAX_FILE_BYTES {
            let cause = format!("a case file may have at most {} MiB", MAX_FILE_BYTES >> 20);
            return Err(Origin::file(&self.file).refuse(cause, "check that this is the case file"));
        }
        let overrides = self.overrides.iter().map(|text| Override::parse(text));
        let overrides: Vec<_> = overrides.collect::<Result<_, _>>()?;
        let is_ini = |change: &Override| self.format == Format::Ini && change.may_be_ini_key();
        let (ini_overrides, toml_overrides): (Vec<_>, _) = overrides.into_iter().partition(is_ini);
        context.folder = self.file.parent().map(Path::to_owned).unwrap_or_default();
        if self.keeps_environment {
            context.environment.clone_from(&self.environment);
        }
        let mut root = match self.format {
            Format::Toml => toml::read(&self.text, &self.file, context.settable.get_mut())?,
            Format::Ini => ini::read(&self.text, &self.file, &ini_overrides, context)?,
        };
        for Override { key, value, origin } in toml_overrides {
            root.merge(toml::read_override(key, value, &origin)?);
        }
        Ok(root)
    }
}

/// Refuses an override of a constant that is not `settable`, which is probably mistyped. A sweep
/// over such a constant would repeat one run unnoticed.
pub(super) fn refuse_unused_constant(text: &str, settable: &BTreeSet<String>) -> Result<()> {
    let Override { key, origin, .. } = Override::parse(text)?;
    let unused = key.strip_prefix("constants.").filter(|&name| !settable.contains(name));
    let Some(name) = unused else { return Ok(()) };
    let remedy = nearest(name, settable.iter().map(String::as_str))
        .map_or("check its spelling".to_owned(), |near| format!("did you mean `{near}`?"));
    Err(origin.refuse(format!("nothing in the case uses a constant `{name}`"), remedy))
}
