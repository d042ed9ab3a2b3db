//! Tables as CSV files, with numbers formatted as Python formats them.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use super::{Cell, KeptRows};
use crate::case::pattern::with_c_exponent;

impl fmt::Display for Cell {
    /// A real number takes the fewest digits that parse back to the same value.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Cell::Number(value) if value.is_nan() => f.write_str("nan"),
            Cell::Number(value) => f.write_str(&with_c_exponent(&format!("{value:?}"))),
            Cell::Count(count) => write!(f, "{count}"),
            Cell::Missing => f.write_str("-"),
        }
    }
}

/// Encodes a complete CSV file, with its header.
pub fn csv_bytes(columns: &[String], cells: &[Cell]) -> Vec<u8> {
    [encode_rows(columns.len(), columns), encode_rows(columns.len(), cells)].concat()
}

fn encode_rows(column_count: usize, entries: &[impl ToString]) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in entries.chunks(column_count) {
        let fields = row.iter().map(ToString::to_string);
        writer.write_record(fields).expect("every row has all columns");
    }
    writer.into_inner().expect("writing to a Vec cannot fail")
}

pub fn rows_up_to(path: &Path, columns: &[String], last_time: f64) -> io::Result<KeptRows> {
    let time_column = columns.iter().position(|name| name == "t");
    let is_kept_row = |line: &str| {
        let mut entries = line.split(',');
        let has_all_columns = entries.clone().count() == columns.len();
        let time = time_column.and_then(|at| entries.nth(at)?.trim_matches('"').parse().ok());
        has_all_columns && time.is_some_and(|t: f64| t <= last_time)
    };
    let is_header = |line: &[u8]| {
        csv::Reader::from_reader(line).headers().is_ok_and(|names| names.iter().eq(columns))
    };
    let (mut reader, mut line) = (BufReader::new(File::open(path)?), Vec::new());
    let mut kept = KeptRows::default();
    while reader.read_until(b'\n', &mut line)? > 0 {
        let text = String::from_utf8_lossy(line.trim_ascii());
        let is_row = is_kept_row(&text);
        let is_known = is_row || text.is_empty() || (kept.length == 0 && is_header(&line));
        if !(line.ends_with(b"\n") && is_known) {
            return Ok(KeptRows { drops_rows: true, ..kept });
        }
        (kept.length, kept.rows) = (kept.length + line.len() as u64, kept.rows + u64::from(is_row));
        line.clear();
    }
    Ok(kept)
}

pub fn has_all_rows_of(path: &Path, copy: &Path) -> io::Result<bool> {
    Ok(std::fs::read(path)?.starts_with(&std::fs::read(copy)?))
}

/// Truncates the file to `length` bytes. An empty file then gets its header, if it takes one.
pub fn truncate(path: &Path, columns: &[String], header: bool, length: u64) -> io::Result<()> {
    let mut file = File::options().create(true).append(true).open(path)?;
    if file.metadata()?.len() > length {
        file.set_len(length)?;
    }
    if header && length == 0 {
        file.write_all(&encode_rows(columns.len(), columns))?;
    }
    Ok(())
}

pub fn append(path: &Path, column_count: usize, cells: &[Cell]) -> io::Result<()> {
    let mut file = File::options().create(true).append(true).open(path)?;
    file.write_all(&encode_rows(column_count, cells))?;
    // A pipe or a terminal cannot be synced.
    if file.metadata()?.is_file() { file.sync_data() } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_spelt_as_in_python() {
        for (value, text) in [
            (0.0, "0.0"),
            (0.1 + 0.2, "0.30000000000000004"),
            (1e-4, "0.0001"),
            (-1.5e-5, "-1.5e-05"),
            (1e15, "1000000000000000.0"),
            (1e16, "1e+16"),
            (2.5e-300, "2.5e-300"),
            (f64::NAN, "nan"),
            (f64::NEG_INFINITY, "-inf"),
        ] {
            assert_eq!(Cell::Number(value).to_string(), text);
        }
    }

    #[test]
    fn complete_rows_up_to_the_time_are_kept() {
        let (folder, columns) = (tempfile::tempdir().unwrap(), ["t", "a,b"].map(String::from));
        let path = folder.path().join("table.csv");
        for (kept, rows, dropped) in [
            ("t,\"a,b\"\n0.0,1\n0.5,2\n", 2, ""),
            ("t,\"a,b\"\r\n0.0,1\r\n", 1, "0.6,2\r\n"),
            ("\u{feff}\"t\",\"a,b\"\n\"0.0\",\"1\"\n\n0.5,2\n\n", 2, ""),
            ("0.0,1\n", 1, "0.5,2"),
            ("", 0, "t,other\n0.0,1\n"),
            ("", 0, "0.0,1,2\n"),
        ] {
            std::fs::write(&path, [kept, dropped].concat()).unwrap();
            let expected =
                KeptRows { length: kept.len() as u64, rows, drops_rows: !dropped.is_empty() };
            assert_eq!(rows_up_to(&path, &columns, 0.5).unwrap(), expected, "{kept}|{dropped}");
        }
    }
}
