//! The outputs of a sweep, made from the summaries of its runs: a CSV file, a report and a table
//! for the terminal.

mod csv;
mod headlines;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use solver_io::case::SUMMARY_FILE;
use solver_io::files::replace_with;
use solver_report::report::{SweepOutcome, SweepPage, SweepRun};

use crate::failure::Result;
use crate::folder::write_atomically;

/// One run of a sweep.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SweepRow {
    /// The value of each key, as typed.
    pub values: Vec<String>,
    /// The run's folder, relative to the sweep's.
    pub folder: String,
    /// `finished`, `diverged`, `failed`, `refused` or `pending`.
    pub status: String,
    pub error: Option<String>,
    /// The run's `summary.json`, or null.
    pub summary: Value,
}

pub struct SweepTable<'a> {
    /// The one or two keys that are swept.
    pub keys: &'a [String],
    pub rows: &'a [SweepRow],
    pub title: &'a str,
    /// The case, as TOML.
    pub case: &'a str,
}

impl SweepRow {
    /// The summary, if the run has finished. Any other run's numbers are of a flow on its way.
    fn results(&self) -> &Value {
        if self.status == "finished" { &self.summary } else { &Value::Null }
    }

    /// How the row stands out, and the word for that.
    fn outcome(&self) -> (SweepOutcome, &str) {
        let mut forces = self.summary["forces"].as_object().into_iter().flatten();
        let (stability, main) = (&self.summary["stability"], &self.summary["main"]);
        let is_undecided = stability.is_object()
            && ["stable", "skipped", "critical"].iter().all(|&key| stability[key].is_null());
        match self.status.as_str() {
            "finished" if stability["stable"] == false => (SweepOutcome::Unstable, "unstable"),
            "finished" if is_undecided => (SweepOutcome::Unsettled, "undecided"),
            "finished"
                if main["settled"] == false
                    || main["leads"] != true
                        && forces.any(|(_, set)| set["regime"] == "unsettled") =>
            {
                (SweepOutcome::Unsettled, "unsettled")
            }
            "finished" => (SweepOutcome::Ordinary, ""),
            "pending" => (SweepOutcome::Pending, "pending"),
            status => (SweepOutcome::Failed, status),
        }
    }

    fn for_report(&self) -> SweepRun<'_> {
        let (outcome, remark) = self.outcome();
        let summary = Path::new(&self.folder).join(SUMMARY_FILE).display().to_string();
        let summary = Some(summary).filter(|_| !self.summary.is_null());
        SweepRun { values: &self.values, summary, outcome, remark, error: self.error.as_deref() }
    }
}

impl SweepTable<'_> {
    /// Writes all numbers of all runs.
    pub fn write_csv(&self, file: &Path) -> Result<()> {
        write_atomically(file, &csv::encode(self.keys, self.rows))
    }

    /// Writes the page. Its links hold if `file` lies in the sweep's folder.
    pub fn write_report(&self, file: &Path) -> Result<()> {
        let Self { keys, rows, title, case } = *self;
        let runs = &Vec::from_iter(rows.iter().map(SweepRow::for_report));
        let page = SweepPage { title, case, keys, columns: &headlines::columns(rows), runs };
        Ok(replace_with(file, |out| write!(out, "{page}"))?)
    }

    /// The keys and the headline numbers, aligned. Each line has its end.
    pub fn text(&self) -> String {
        let mut columns = Vec::<Vec<&str>>::new();
        for (index, key) in self.keys.iter().enumerate() {
            let values = self.rows.iter().map(|row| row.values[index].as_str());
            columns.push([key.as_str()].into_iter().chain(values).collect());
        }
        let headlines = headlines::columns(self.rows);
        for column in headlines.iter().filter(|column| column.is_tabulated()) {
            let cells = column.numbers.iter().map(|x| x.as_ref().map_or("-", |x| &x.text));
            columns.push([column.label.as_str()].into_iter().chain(cells).collect());
        }
        let width = |cells: &Vec<&str>| cells.iter().map(|cell| cell.chars().count()).max();
        let widths = Vec::from_iter(columns.iter().filter_map(width));
        let line = |(index, remark): (usize, &str)| {
            let cell =
                |(cells, &width): (&Vec<&str>, &usize)| format!("{:>width$}  ", cells[index]);
            let line = columns.iter().zip(&widths).map(cell).collect::<String>() + remark;
            format!("{}\n", line.trim_end())
        };
        let remarks = self.rows.iter().map(|row| row.outcome().1);
        [""].into_iter().chain(remarks).enumerate().map(line).collect()
    }
}
