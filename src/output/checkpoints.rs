//! The names of checkpoints, which are the snapshots from which `--resume` continues.

use std::fs;
use std::path::{Path, PathBuf};

use super::field_files::PYFRS;
use crate::failure::{Result, cannot_write};
use crate::folder::names_in;

/// The older checkpoint is used if the newer is damaged.
const KEPT_CHECKPOINTS: usize = 2;

pub fn file_name(steps: u64) -> String {
    format!("checkpoint-step-{steps}.{PYFRS}")
}

/// The checkpoints in the `folder` of a run's results, newest first.
pub fn checkpoints(folder: &Path) -> Vec<PathBuf> {
    let steps_of = |file: &String| {
        let digits = file.trim_matches(|letter: char| !letter.is_ascii_digit());
        digits.parse().ok().filter(|&steps| file_name(steps) == *file)
    };
    let mut steps: Vec<u64> = names_in(folder).iter().filter_map(steps_of).collect();
    steps.sort_unstable();
    steps.into_iter().rev().map(|steps| folder.join(file_name(steps))).collect()
}

pub fn remove_old(folder: &Path) -> Result<()> {
    let mut old = checkpoints(folder).into_iter().skip(KEPT_CHECKPOINTS);
    old.try_for_each(|file| fs::remove_file(&file).map_err(cannot_write(&file)))
}
