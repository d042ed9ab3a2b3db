//! The histories of forces and gauges that a series of snapshots shares.
//!
//! A long history would outgrow the fields if each snapshot held all of it. So a snapshot holds the
//! latest samples, and the earlier ones are in one file beside it, to which lines are only added.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use solver_core::observe::ForceHistory;

use super::{EarlierRun, OutputState};
use crate::failure::{Result, cannot_write};
use crate::folder::Folder;

const FILE: &str = ".solver-forces.jsonl";
const FORMAT_VERSION: u32 = 1;

/// The time, Cd, Cl and Cm.
type Sample = [f64; 4];

/// Samples that replace those of their history from the index `first` on.
#[derive(Serialize, Deserialize)]
struct Line {
    format_version: u32,
    history: String,
    first: usize,
    samples: Vec<Sample>,
}

/// The archive's file for a `snapshot`.
pub fn beside(snapshot: &Path) -> PathBuf {
    snapshot.with_file_name(FILE)
}

/// How a snapshot stores a history.
pub struct StoredHistory {
    /// Its name for people.
    pub name: String,
    /// Its key in [`OutputState`].
    pub key: String,
    /// The numbers with which it starts, which must be the same for a restart to continue it.
    pub header: Vec<f64>,
}

impl StoredHistory {
    /// Adds at most `limit` of the latest samples to `stored`. The rest go to the `archive` beside `file`.
    pub fn save(
        &self,
        history: &ForceHistory,
        stored: &mut OutputState,
        limit: usize,
        (archive, file): (&mut ForceArchive, &Path),
    ) -> Result<()> {
        let samples = || history.samples().map(|(time, [cd, cl, cm])| [time, cd, cl, cm]);
        let omitted = samples().count().saturating_sub(limit);
        if omitted > 0 {
            // The archive overlaps the snapshot by one sample, by which they are matched.
            archive.extend(file, self.key.clone(), samples().take(omitted + 1))?;
            stored.insert(self.omitted_key(), vec![omitted as f64]);
        }
        let latest = samples().skip(omitted).flatten();
        stored.insert(self.key.clone(), self.header.iter().copied().chain(latest).collect());
        Ok(())
    }

    /// Fills `history` from the `earlier` run. Warns in `folder` if a part of it is missing.
    pub fn resume(&self, history: &mut ForceHistory, earlier: &EarlierRun, folder: &Folder) {
        let saved =
            earlier.state.get(&self.key).and_then(|list| list.strip_prefix(&self.header[..]));
        let latest: &[Sample] = saved.unwrap_or_default().as_chunks().0;
        let omitted = earlier.state.get(&self.omitted_key()).and_then(|list| list.first());
        let archived = omitted.zip(latest.first()).map(|(&count, &next @ [time, ..])| {
            read(&earlier.file, &self.key, count as usize, next).unwrap_or_else(|| {
                folder.warn_of_results(format!(
                    "the statistics of `{}` leave out the values before t = {time}, which \
                     are not in {}\n  help: copy that file along with the snapshot, or restart \
                     from a checkpoint or a run's last snapshot",
                    self.name,
                    beside(&earlier.file).display()
                ));
                Vec::new()
            })
        });
        for &[time, cd, cl, cm] in archived.iter().flatten().chain(latest) {
            history.push(time, [cd, cl, cm]);
        }
    }

    fn omitted_key(&self) -> String {
        format!("omitted {}", self.key)
    }
}

#[derive(Default)]
pub struct ForceArchive {
    /// By file and history, the number of samples that this run has written.
    written: BTreeMap<(PathBuf, String), usize>,
}

impl ForceArchive {
    /// Makes sure that the file beside `snapshot` has the `samples`, with which `history` begins.
    fn extend(
        &mut self,
        snapshot: &Path,
        history: String,
        samples: impl Iterator<Item = Sample>,
    ) -> Result<()> {
        let path = beside(snapshot);
        let written = self.written.entry((path.clone(), history.clone())).or_default();
        let (first, samples) = (*written, Vec::from_iter(samples.skip(*written)));
        *written += samples.len();
        let line = Line { format_version: FORMAT_VERSION, history, first, samples };
        let append = || {
            let mut file = File::options().create(true).append(true).open(&path)?;
            // A line that a kill has cut short must not swallow this one.
            let start = if first == 0 && file.metadata()?.len() > 0 { "\n" } else { "" };
            file.write_all(format!("{start}{}\n", serde_json::json!(line)).as_bytes())?;
            file.sync_data()
        };
        append().map_err(cannot_write(&path))
    }
}

/// The `count` samples of `history` that lead up to `next`, from the file beside `snapshot`.
fn read(snapshot: &Path, history: &str, count: usize, next: Sample) -> Option<Vec<Sample>> {
    let lines = BufReader::new(File::open(beside(snapshot)).ok()?).split(b'\n');
    let lines = lines.map_while(|line| line.ok());
    let lines = lines.filter_map(|line| serde_json::from_slice::<Line>(&line).ok());
    let mut samples = Vec::new();
    // Restarts leave several branches of one history, and `next` tells which is the snapshot's.
    for line in lines.filter(|l| l.format_version == FORMAT_VERSION && l.history == history) {
        samples.truncate(if line.first <= samples.len() { line.first } else { 0 });
        if samples.len() == line.first {
            samples.extend(line.samples);
        }
        if samples.get(count) == Some(&next) {
            samples.truncate(count);
            return Some(samples);
        }
    }
    None
}
