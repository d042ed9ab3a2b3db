//! What a run data down, so that a report can be made at any time: at the run's end, while it
//! goes on, or after it was killed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use solver_core::error::{InputError, Origin};
use solver_report::report::ReportContents;

use super::folder::write_whole;
use crate::failure::Failure;

/// Their name in the folder of the results.
pub const FILE: &str = ".solver-report.json";
const FORMAT_VERSION: u32 = 1;

/// What the file holds.
#[derive(Default, Serialize, Deserialize)]
pub struct ReportData {
    pub contents: ReportContents,
    /// The newest snapshot of the whole mesh, from the folder.
    pub(super) state: Option<String>,
}

impl ReportData {
    /// Those of the run in `folder`.
    pub fn read(folder: &Path) -> Result<Self, InputError> {
        let file = folder.join(FILE);
        let bytes = std::fs::read(&file).map_err(|error| {
            let cause = format!("no run has left its {FILE} here: {error}");
            Origin::file(folder).refuse(cause, "name the folder of a run's results")
        })?;
        let damaged = |error| {
            let remedy = "draw the run's snapshots with `solver plot`";
            Origin::file(&file).refuse(format!("the file is damaged: {error}"), remedy)
        };
        let stored: Value = serde_json::from_slice(&bytes).map_err(damaged)?;
        if stored["format_version"] != FORMAT_VERSION {
            let cause = format!("its format is {}, not {FORMAT_VERSION}", stored["format_version"]);
            return Err(Origin::file(&file).refuse(cause, "use the solver that made the run"));
        }
        serde_json::from_value(stored).map_err(damaged)
    }

    /// Replaces those in `folder`.
    pub fn write(&self, folder: &Path) -> Result<(), Failure> {
        let mut stored = json!(self);
        stored["format_version"] = FORMAT_VERSION.into();
        write_whole(&folder.join(FILE), stored.to_string().as_bytes())
    }

    /// The newest snapshot of the whole mesh, if they were read from `folder`.
    pub fn state(&self, folder: &Path) -> Option<PathBuf> {
        self.state.as_ref().map(|name| folder.join(name))
    }
}
