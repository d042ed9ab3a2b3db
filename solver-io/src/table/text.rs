//! Tables as CSV files, with numbers formatted as Python formats them.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use rayon::prelude::*;

use super::{Cell, KeptRows, Rows};
use crate::case::pattern::with_c_exponent;

impl fmt::Display for Cell {
    /// A real number takes the fewest digits that parse back to the same value.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Cell::Number(value) if value.is_nan() => f.write_str("nan"),
            // The commonest numbers have no exponent, and need no copy.
            Cell::Number(value) if (1e-4..1e16).contains(&value.abs()) => write!(f, "{value:?}"),
            Cell::Number(value) => f.write_str(&with_c_exponent(&format!("{value:?}"))),
            Cell::Count(count) => write!(f, "{count}"),
            Cell::Missing => f.write_str("-"),
        }
    }
}

/// Encodes a complete CSV file, with its header.
pub fn csv_bytes(columns: &[String], cells: &[impl ToString]) -> Vec<u8> {
    [encode_rows(columns.len(), columns), encode_rows(columns.len(), cells)].concat()
}

/// Encodes `count` rows of numbers, on all threads. `fill` gives the `width` numbers of the row with an index.
pub fn csv_rows(count: usize, width: usize, fill: &(dyn Fn(usize, &mut [f64]) + Sync)) -> Vec<u8> {
    const ROWS_PER_TASK: usize = 4096;
    let encode = |first: usize| {
        let (mut bytes, mut row) = (Vec::new(), vec![0.0; width]);
        for index in first..count.min(first + ROWS_PER_TASK) {
            fill(index, &mut row);
            row.iter()
                .try_for_each(|&value| write!(bytes, "{},", Cell::Number(value)))
                .expect("writing to a Vec cannot fail");
            bytes.pop();
            bytes.push(b'\n');
        }
        bytes
    };
    (0..count).into_par_iter().step_by(ROWS_PER_TASK).map(encode).collect::<Vec<_>>().concat()
}

fn encode_rows(column_count: usize, entries: &[impl ToString]) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in entries.chunks(column_count) {
        let fields = row.iter().map(ToString::to_string);
        writer.write_record(fields).expect("every row has all columns");
    }
    writer.into_inner().expect("writing to a Vec cannot fail")
}

pub fn rows_up_to(
    path: &Path,
    columns: &[String],
    last_time: f64,
    written: &Rows,
) -> io::Result<KeptRows> {
    let time_column = columns.iter().position(|name| name == "t");
    let kept_row = |line: &str| {
        let number = |entry: &str| entry.trim_matches('"').parse().unwrap_or(f64::NAN);
        let row: Vec<f64> = line.split(',').map(number).collect();
        (row.len() == columns.len() && row[time_column?] <= last_time).then_some(row)
    };
    let is_header = |line: &[u8]| {
        csv::Reader::from_reader(line).headers().is_ok_and(|names| names.iter().eq(columns))
    };
    let (mut reader, mut line) = (BufReader::new(File::open(path)?), Vec::new());
    let mut kept = KeptRows::default();
    while reader.read_until(b'\n', &mut line)? > 0 {
        let text = String::from_utf8_lossy(line.trim_ascii());
        let row = kept_row(&text);
        let is_known = row.is_some() || text.is_empty() || (kept.length == 0 && is_header(&line));
        // A last line without its end may have been cut within a number.
        let is_whole = line.ends_with(b"\n") || row.as_ref() == Some(&written.last);
        if !(is_whole && is_known) {
            return Ok(KeptRows { drops_rows: true, ..kept });
        }
        kept.length += line.len() as u64;
        row.into_iter().for_each(|row| kept.rows.push(row));
        kept.lacks_line_end = !line.ends_with(b"\n");
        line.clear();
    }
    Ok(kept)
}

pub fn has_all_rows_of(path: &Path, copy: &Path) -> io::Result<bool> {
    Ok(std::fs::read(path)?.starts_with(&std::fs::read(copy)?))
}

/// Truncates the file to the `kept` rows. An empty file then gets its header, if it takes one.
pub fn truncate(path: &Path, columns: &[String], header: bool, kept: &KeptRows) -> io::Result<()> {
    let length = kept.length;
    let mut file = File::options().create(true).append(true).open(path)?;
    if file.metadata()?.len() > length {
        file.set_len(length)?;
    }
    if kept.lacks_line_end {
        file.write_all(b"\n")?;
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
        let written = Rows { last: vec![0.5, 25.0], ..Rows::default() };
        for (kept, rows, dropped) in [
            ("t,\"a,b\"\n0.0,1\n0.5,2\n", 2, ""),
            ("t,\"a,b\"\r\n0.0,1\r\n", 1, "0.6,2\r\n"),
            ("\u{feff}\"t\",\"a,b\"\n\"0.0\",\"1\"\n\n0.5,2\n\n", 2, ""),
            ("0.0,1\n", 1, "0.5,2"),
            ("0.0,1\n0.5,25", 2, ""),
            ("", 0, "t,other\n0.0,1\n"),
            ("", 0, "0.0,1,2\n"),
        ] {
            std::fs::write(&path, [kept, dropped].concat()).unwrap();
            let found = rows_up_to(&path, &columns, 0.5, &written).unwrap();
            let expected = (kept.len() as u64, rows, !dropped.is_empty());
            assert_eq!(
                (found.length, found.rows.count, found.drops_rows),
                expected,
                "{kept}|{dropped}"
            );
        }
    }
}
