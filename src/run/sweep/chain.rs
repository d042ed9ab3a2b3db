//! One job of a sweep: its values in turn, each from the solution of the one before.

use std::fs::{self, File};
use std::path::Path;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use solver_io::case::{Case, SUMMARY_FILE};
use solver_io::files::digest;

use super::values::Point;
use crate::console::{self, Sink};
use crate::failure::{Failure, Result, Status, cannot_write};
use crate::folder::{read_json, write_atomically};
use crate::job::Options;
use crate::output::SweepRow;
use crate::run::adapt::carries_solution;
use crate::run::{Neighbour, Sequence};

/// In the folder of each value: what its run has printed, and the mark that it has finished.
const LOG_FILE: &str = "log.txt";
const MARK_FILE: &str = ".solver-sweep.json";
const FORMAT_VERSION: u32 = 1;

/// What a finished value was asked to do.
#[derive(PartialEq, Serialize, Deserialize)]
struct Mark {
    format_version: u32,
    /// The case as TOML, and a hash of any mesh.
    case: String,
    mesh: Option<String>,
    modes: usize,
    critical: Option<String>,
}

pub struct Chain<'a> {
    pub mesh: Option<&'a Path>,
    pub case: &'a Case,
    pub sequence: Sequence<'a>,
    /// The last value that can start another: its case and the name of its folder.
    pub last: Option<(Case, String)>,
}

impl Chain<'_> {
    /// Solves one `point`, unless the sweep is resumed and has done so. A failure is only a row and its status.
    pub fn solve(&mut self, point: &Point) -> (SweepRow, Status) {
        let (folder, began) = (self.sequence.options.folder.join(&point.name), Instant::now());
        let outcome = case_at(self.case, point).and_then(|case| {
            let status = self.run(&case, &point.name)?;
            Ok((case, status))
        });
        let status = outcome.as_ref().map_or_else(|failure| failure.status, |(_, status)| *status);
        let mut row = row_of(point, status);
        match outcome {
            Ok((case, Status::Finished)) => {
                row.summary = read_json(&folder.join(SUMMARY_FILE));
                self.last =
                    can_start_another(&case, &row.summary).then(|| (case, point.name.clone()));
                console::say(format!("{}: finished in {:.1?}", point.name, began.elapsed()));
            }
            Ok(_) => {}
            Err(failure) => {
                console::warning(format!("{}: {failure}", point.name));
                row.error = Some(failure.message);
            }
        }
        (row, status)
    }

    fn run(&mut self, case: &Case, name: &str) -> Result<Status> {
        let Options { folder: root, resume, stability, .. } = self.sequence.options.clone();
        let (folder, mesh) = (root.join(name), self.mesh);
        let mark = Mark {
            format_version: FORMAT_VERSION,
            case: case.to_toml(),
            mesh: mesh.map(|file| format!("{:?}", digest(file))),
            modes: stability.modes,
            critical: stability.critical,
        };
        let is_marked = serde_json::from_value(read_json(&folder.join(MARK_FILE)))
            .is_ok_and(|old: Mark| old == mark);
        if resume && is_marked && read_json(&folder.join(SUMMARY_FILE))["status"] == "finished" {
            return Ok(Status::Finished);
        }
        forget(&folder);
        let log = folder.join(LOG_FILE);
        let opened = fs::create_dir_all(&folder).and_then(|()| {
            File::options().create(true).write(true).append(resume).truncate(!resume).open(&log)
        });
        let _log = console::redirect(Sink::Log(opened.map_err(cannot_write(&log))?));
        let beside = self.last.as_ref().map(|(case, name)| (case, root.join(name)));
        let neighbour = beside.as_ref().map(|(case, folder)| Neighbour { case, folder });
        let mut outcome = self.sequence.run_case(name, mesh, case, neighbour);
        if let (Err(failure @ Failure { status: Status::Diverged, .. }), Some(_)) =
            (&outcome, neighbour)
        {
            console::note(format!(
                "starting again without the neighbour's solution, after: {failure}"
            ));
            let mut afresh = Sequence::new(Options {
                resume: false,
                overwrite: true,
                ..self.sequence.options.clone()
            });
            outcome = afresh.run_case(name, mesh, case, None);
        }
        if *outcome
            .as_ref()
            .inspect_err(|failure| console::error(failure))
            .unwrap_or(&Status::Failed)
            == Status::Finished
        {
            write_atomically(&folder.join(MARK_FILE), json!(mark).to_string().as_bytes())?;
        }
        outcome
    }
}

/// Removes the mark of an earlier sweep from the `folder` of a value.
pub fn forget(folder: &Path) {
    _ = fs::remove_file(folder.join(MARK_FILE));
}

pub fn case_at(case: &Case, point: &Point) -> Result<Case> {
    Ok(case.clone().with_all(&point.changes)?)
}

/// A row with no results.
pub fn row_of(point: &Point, status: Status) -> SweepRow {
    let status = match status {
        Status::Finished => "finished",
        Status::BadInput => "refused",
        Status::Diverged => "diverged",
        Status::Failed | Status::Different => "failed",
        Status::Stopped => "pending",
    };
    SweepRow {
        values: point.values.clone(),
        folder: point.name.clone(),
        status: status.into(),
        error: None,
        summary: Value::Null,
    }
}

/// A flow that has come to rest in time has lost the disturbance that the next one may need, to leave its steady state.
fn can_start_another(case: &Case, summary: &Value) -> bool {
    let mut forces = summary["forces"].as_object().into_iter().flat_map(|sets| sets.values());
    case.problem.is_steady()
        || carries_solution(case) && forces.any(|set| set["regime"] == "periodic")
}
