//! Tables as CSV files, with numbers formatted as Python formats them.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use super::{Cell, KeptRows};
use crate::case::pattern::with_long_exponent;

impl fmt::Display for Cell {
    /// A real number takes the fewest digits that give it back exactly.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Cell::Number(value) if value.is_nan() => f.write_str("nan"),
            Cell::Number(value) => f.write_str(&with_long_exponent(&format!("{value:?}"))),
            Cell::Count(count) => write!(f, "{count}"),
            Cell::Missing => f.write_str("-"),
        }
    }
}

/// A whole CSV file.
pub fn csv_bytes(columns: &[String], cells: &[Cell]) -> Vec<u8> {
    [lines(columns.len(), columns), lines(columns.len(), cells)].concat()
}

fn lines(width: usize, entries: &[impl ToString]) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in entries.chunks(width) {
        writer.write_record(row.iter().map(ToString::to_string)).expect("rows are whole");
    }
    writer.into_inner().expect("memory takes any bytes")
}

pub(super) fn rows_up_to(path: &Path, columns: &[String], last: f64) -> io::Result<KeptRows> {
    let header = lines(columns.len(), columns);
    let is_wanted = |line: &[u8]| {
        let text = String::from_utf8_lossy(line);
        let mut entries = text.trim_end().split(',');
        let whole = entries.clone().count() == columns.len();
        let time = columns.iter().position(|name| name == "t").and_then(|at| entries.nth(at));
        whole && time.and_then(|time| time.parse().ok()).is_some_and(|time: f64| time <= last)
    };
    let (mut reader, mut line, mut length) = (BufReader::new(File::open(path)?), Vec::new(), 0);
    while reader.read_until(b'\n', &mut line)? > 0 {
        let is_header = length == 0 && line.trim_ascii_end() == header.trim_ascii_end();
        if !(line.ends_with(b"\n") && (is_header || is_wanted(&line))) {
            return Ok(KeptRows { length, drops_rows: true });
        }
        length += line.len() as u64;
        line.clear();
    }
    Ok(KeptRows { length, drops_rows: false })
}

pub(super) fn start(path: &Path, header: Option<&Vec<String>>, length: u64) -> io::Result<()> {
    let mut file = File::options().create(true).append(true).open(path)?;
    if file.metadata()?.len() > length {
        file.set_len(length)?;
    }
    match header {
        Some(columns) if length == 0 => file.write_all(&lines(columns.len(), columns)),
        _ => Ok(()),
    }
}

pub(super) fn append(path: &Path, width: usize, cells: &[Cell]) -> io::Result<()> {
    let mut file = File::options().create(true).append(true).open(path)?;
    file.write_all(&lines(width, cells))?;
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
    fn whole_rows_up_to_the_time_are_kept() {
        let (folder, columns) = (tempfile::tempdir().unwrap(), ["t", "a,b"].map(String::from));
        let path = folder.path().join("table.csv");
        for (kept, cut) in [
            ("t,\"a,b\"\n0.0,1\n0.5,2\n", ""),
            ("t,\"a,b\"\r\n0.0,1\r\n", "0.6,2\r\n"),
            ("0.0,1\n", "0.5,2"),
            ("", "t,other\n0.0,1\n"),
            ("", "0.0,1,2\n"),
        ] {
            std::fs::write(&path, [kept, cut].concat()).unwrap();
            let expected = KeptRows { length: kept.len() as u64, drops_rows: !cut.is_empty() };
            assert_eq!(rows_up_to(&path, &columns, 0.5).unwrap(), expected, "{kept}|{cut}");
        }
    }
}
