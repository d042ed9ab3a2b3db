//! Tables of numbers that gain rows as a run goes on: CSV files and HDF5 datasets.

mod dataset;
mod text;

use std::io;
use std::path::{Path, PathBuf};

pub use dataset::Arrays;
pub use text::csv_bytes;

/// One entry of a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    /// A real number.
    Number(f64),
    /// A whole number.
    Count(u64),
    /// No value.
    Missing,
}

/// A kind of file for a table.
#[derive(Clone, Debug, PartialEq)]
pub enum Storage {
    /// A CSV file.
    Csv {
        /// Whether its first line names the columns.
        header: bool,
    },
    /// A dataset in an HDF5 file, which may hold others.
    Hdf5(Arrays),
}

/// The part of an earlier table that a run carries on from. The default is none of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Remainder {
    /// In bytes for a CSV file, and in times for a dataset.
    length: u64,
    /// Whether anything would be cut off: later rows, or a table of another kind.
    pub cuts: bool,
}

/// A table with a column `t` that is being written. Its file only ever gains whole rows.
#[derive(Debug)]
pub struct TableFile {
    path: PathBuf,
    columns: Vec<String>,
    storage: Storage,
    pending: Vec<Cell>,
}

impl TableFile {
    /// A table in `path`, which is left alone until [`TableFile::start`].
    pub fn new(path: PathBuf, columns: Vec<String>, storage: Storage) -> Self {
        Self { path, columns, storage, pending: Vec::new() }
    }

    /// Finds the rows that its file already holds, up to the time `last`.
    pub fn survey(&self, last: f64) -> io::Result<Remainder> {
        match &self.storage {
            _ if !self.path.is_file() => Ok(Remainder::default()),
            Storage::Csv { .. } => text::survey(&self.path, &self.columns, last),
            Storage::Hdf5(arrays) => arrays.survey(&self.path, self.columns.len(), last),
        }
    }

    /// Starts the table after the `remainder` of what is there.
    pub fn start(&self, remainder: Remainder) -> io::Result<()> {
        let (path, length) = (&self.path, remainder.length);
        match &self.storage {
            Storage::Csv { header } => text::start(path, header.then_some(&self.columns), length),
            Storage::Hdf5(arrays) => arrays.start(path, self.columns.len(), length as usize),
        }
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds whole rows, which wait in memory until the next flush.
    pub fn extend(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.pending.extend(cells);
    }

    /// Puts the waiting rows on the disk. The file is closed between flushes, so
    /// that other programs can read it.
    pub fn flush(&mut self) -> io::Result<()> {
        let cells = std::mem::take(&mut self.pending);
        match &self.storage {
            _ if cells.is_empty() => Ok(()),
            Storage::Csv { .. } => text::append(&self.path, self.columns.len(), &cells),
            Storage::Hdf5(arrays) => arrays.append(&self.path, self.columns.len(), &cells),
        }
    }
}
