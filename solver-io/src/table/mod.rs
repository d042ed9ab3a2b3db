//! Tables of numbers to which a run appends rows: CSV files and HDF5 datasets.

mod dataset;
mod rows;
mod text;

use std::io;
use std::path::{Path, PathBuf};

pub use dataset::Hdf5Table;
use dataset::edit;
pub use rows::Rows;
pub use text::{csv_bytes, csv_rows};

use crate::h5;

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

impl Cell {
    fn to_number(self) -> f64 {
        match self {
            Self::Number(value) => value,
            Self::Count(count) => count as f64,
            Self::Missing => f64::NAN,
        }
    }
}

/// A kind of file for a table.
#[derive(Clone, Debug, PartialEq)]
pub enum Storage {
    /// A CSV file.
    Csv {
        /// Whether its first line names the columns.
        header: bool,
    },
    /// Datasets in an HDF5 file, which other tables may share.
    Hdf5(Hdf5Table),
}

/// The rows of an existing table that a resumed run keeps. The default keeps none.
#[derive(Debug, Default)]
pub struct KeptRows {
    /// The length to keep: bytes of a CSV file, or entries along a dataset's time axis.
    length: u64,
    /// Whether the last of those lines has lost its end, as in some editors.
    lacks_line_end: bool,
    /// Those rows.
    pub rows: Rows,
    /// Whether truncating discards data: later rows, or an old table with different columns.
    pub drops_rows: bool,
}

/// A table that is being written, with a column `t`. Only complete rows reach its file.
#[derive(Debug)]
pub struct TableFile {
    /// The table's file.
    pub path: PathBuf,
    /// The rows that the file should have, with those from before a restart.
    pub rows: Rows,
    columns: Vec<String>,
    storage: Storage,
    pending: Vec<Cell>,
}

impl TableFile {
    /// A table in the file `path`, which is not touched until [`TableFile::truncate`].
    pub fn new(path: PathBuf, columns: Vec<String>, storage: Storage) -> Self {
        Self { path, rows: Rows::default(), columns, storage, pending: Vec::new() }
    }

    /// Finds the rows with t ≤ `last_time` that the file already holds, of those `written` to it.
    pub fn rows_up_to(&self, last_time: f64, written: &Rows) -> io::Result<KeptRows> {
        match &self.storage {
            _ if !self.path.is_file() => Ok(KeptRows::default()),
            Storage::Csv { .. } => text::rows_up_to(&self.path, &self.columns, last_time, written),
            Storage::Hdf5(table) => table.rows_up_to(&self.path, self.columns.len(), last_time),
        }
    }

    /// Keeps none of the rows that the file already holds.
    pub fn no_rows(&self) -> io::Result<KeptRows> {
        let all = self.rows_up_to(f64::INFINITY, &Rows::default())?;
        Ok(KeptRows { drops_rows: all.drops_rows || all.rows.count > 0, ..KeptRows::default() })
    }

    /// Truncates the file to the `kept` rows, ready for new rows.
    pub fn truncate(&self, kept: KeptRows) -> io::Result<()> {
        let (path, width, length) = (&self.path, self.columns.len(), kept.length);
        match &self.storage {
            Storage::Csv { header } => text::truncate(path, &self.columns, *header, &kept),
            Storage::Hdf5(table) => {
                // A damaged file keeps no rows, and gives way to a new one.
                let original = h5::open(path).is_ok().then_some(path.as_path());
                edit(path, original, |file| table.truncate(file, width, length as usize))
            }
        }
    }

    /// Adds complete rows, which are buffered until the next flush.
    pub fn extend(&mut self, cells: Vec<Cell>) {
        for row in cells.chunks(self.columns.len()) {
            self.rows.push(row.iter().map(|cell| cell.to_number()).collect());
        }
        self.pending.extend(cells);
    }

    /// Writes the buffered rows. The file is closed between flushes, so other programs can read it.
    pub fn flush(&mut self) -> io::Result<()> {
        let (path, width) = (&self.path, self.columns.len());
        let cells = std::mem::take(&mut self.pending);
        match &self.storage {
            _ if cells.is_empty() => Ok(()),
            Storage::Csv { .. } => text::append(path, width, &cells),
            Storage::Hdf5(table) => {
                edit(path, Some(path), |file| table.append(file, width, &cells))
            }
        }
    }
}

/// Whether the tables in `file` begin with all the rows of an earlier `copy` of that file.
pub fn has_all_rows_of(file: &Path, copy: &Path) -> bool {
    match (h5::open(file), h5::open(copy)) {
        (Ok(file), Ok(copy)) => dataset::has_all_rows_of(&file, &copy).unwrap_or(false),
        _ => text::has_all_rows_of(file, copy).unwrap_or(false),
    }
}
