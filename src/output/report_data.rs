//! The data that a run saves for its report, so that the report can be made at any time: at the
//! run's end, during the run, or after it was killed.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use solver_core::error::{InputError, Origin};
use solver_report::report::ReportContents;

use crate::failure::Result;
use crate::folder::write_atomically;

/// The name of the file, in the folder of the results.
pub const FILE: &str = ".solver-report.json";
const FORMAT_VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct ReportData {
    pub contents: ReportContents,
    /// The path of the newest snapshot of the whole mesh, relative to the folder of the results.
    #[serde(rename = "state")]
    pub snapshot_path: Option<String>,
}

impl ReportData {
    pub fn read(folder: &Path) -> Result<Self, InputError> {
        let file = folder.join(FILE);
        let bytes = std::fs::read(&file).map_err(|error| {
            let cause = format!("there is no {FILE} here: {error}");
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

    pub fn write(&self, folder: &Path) -> Result<()> {
        let mut stored = json!(self);
        stored["format_version"] = FORMAT_VERSION.into();
        write_atomically(&folder.join(FILE), stored.to_string().as_bytes())
    }
}
