//! Reads numbers back from the files of a finished run, as a user would.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::history::History;

/// The files of a finished run. A missing file, key or column gives `None`.
pub struct Results<'a> {
    pub folder: &'a Path,
}

impl Results<'_> {
    /// A number of the summary, by its JSON pointer.
    pub fn number(&self, pointer: &str) -> Option<f64> {
        self.summary()?.pointer(pointer)?.as_f64()
    }

    /// A statistic of the forces `name`, if they have settled.
    pub fn settled(&self, name: &str, key: &str) -> Option<f64> {
        let forces = &self.summary()?["forces"][name];
        forces[key].as_f64().filter(|_| forces["settled"] == true)
    }

    pub fn column(&self, file: &str, name: &str) -> Option<Vec<f64>> {
        let text = fs::read_to_string(self.folder.join(file)).ok()?;
        let mut lines = text.lines();
        let index = lines.next()?.split(',').position(|heading| heading == name)?;
        lines.map(|line| line.split(',').nth(index)?.parse().ok()).collect()
    }

    /// The least or the greatest entry of a column.
    pub fn extreme(&self, file: &str, name: &str, min_or_max: fn(f64, f64) -> f64) -> Option<f64> {
        self.column(file, name)?.into_iter().reduce(min_or_max)
    }

    /// The values of x at which a column changes sign, in ascending order.
    pub fn zeros(&self, file: &str, name: &str) -> Option<Vec<f64>> {
        let mut zeros =
            History { times: self.column(file, "x")?, values: self.column(file, name)? }.zeros();
        zeros.sort_by(f64::total_cmp);
        Some(zeros)
    }

    /// A column of a table in time.
    pub(super) fn history(&self, file: &str, name: &str) -> Option<History> {
        Some(History { times: self.column(file, "t")?, values: self.column(file, name)? })
    }

    pub(super) fn summary(&self) -> Option<Value> {
        serde_json::from_slice(&fs::read(self.folder.join("summary.json")).ok()?).ok()
    }
}
