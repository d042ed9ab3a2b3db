//! The force histories that a series of snapshots shares.
//!
//! A long history would outgrow the fields if each snapshot held all of it. So a snapshot holds the
//! latest samples, and the earlier ones are in one file beside it, to which lines are only added.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::failure::{Result, cannot_write};

const FILE: &str = ".solver-forces.jsonl";
const FORMAT_VERSION: u32 = 1;

/// The time, Cd, Cl and Cm.
pub type Sample = [f64; 4];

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

#[derive(Default)]
pub struct ForceArchive {
    /// By file and history, the number of samples that this run has written.
    written: BTreeMap<(PathBuf, String), usize>,
}

impl ForceArchive {
    /// Makes sure that the file beside `snapshot` has the `samples`, with which `history` begins.
    pub fn extend(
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
pub fn read(snapshot: &Path, history: &str, count: usize, next: Sample) -> Option<Vec<Sample>> {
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
