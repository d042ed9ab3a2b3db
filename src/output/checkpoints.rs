//! The snapshots that a run keeps for itself, so that it can be resumed.

use std::fs;
use std::path::{Path, PathBuf};

use super::archive::SNAPSHOT;
use super::folder::{cannot_write, names_in};
use crate::failure::Failure;

/// How many are kept. The older one stands in if the newer one is damaged.
const KEPT: usize = 2;

/// The name of the one after `steps`.
pub fn name(steps: u64) -> String {
    format!("checkpoint-step-{steps}.{SNAPSHOT}")
}

/// The checkpoints in the `folder` of a run's results, newest first.
pub fn checkpoints(folder: &Path) -> Vec<PathBuf> {
    let steps_of = |file: &String| {
        let digits = file.trim_matches(|letter: char| !letter.is_ascii_digit());
        digits.parse().ok().filter(|&steps| name(steps) == *file)
    };
    let mut steps: Vec<u64> = names_in(folder).iter().filter_map(steps_of).collect();
    steps.sort_unstable();
    steps.into_iter().rev().map(|steps| folder.join(name(steps))).collect()
}

/// Removes the old ones.
pub fn prune(folder: &Path) -> Result<(), Failure> {
    let old = checkpoints(folder).into_iter().skip(KEPT);
    old.into_iter().try_for_each(|file| fs::remove_file(&file).map_err(cannot_write(&file)))
}
