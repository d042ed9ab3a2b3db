//! Flattens the summaries of a sweep into one table, with a column for each dotted path.

use std::collections::HashMap;

use serde_json::Value;
use solver_io::table::{Cell, csv_bytes};

use super::SweepRow;

/// The parts of a summary that hold results, in the order of their columns. The rest follows.
const RESULTS: [&str; 11] = [
    "forces",
    "stability",
    "boundaries",
    "flow_rates",
    "rms_speed",
    "errors",
    "accuracy",
    "scales",
    "pressure_drop",
    "drive",
    "main",
];
/// These have columns of their own, or name files.
const LEFT_OUT: [&str; 5] = ["status", "error", "warnings", "case", "mesh"];
const MAX_WORD_LENGTH: usize = 40;

struct Column<'a> {
    path: String,
    /// The value in each row.
    cells: Vec<&'a Value>,
}

pub fn encode(keys: &[String], rows: &[SweepRow]) -> Vec<u8> {
    let mut columns = columns(rows);
    // A summary may repeat a swept setting, and no two columns should share a name.
    columns.retain(|column| !keys.contains(&column.path));
    let paths = columns.iter().map(|column| column.path.as_str());
    let names = keys.iter().map(String::as_str).chain(["status", "folder"]).chain(paths);
    let mut lines = vec![Vec::from_iter(names.chain(["warnings", "error"]).map(as_text))];
    for (index, row) in rows.iter().enumerate() {
        let texts = row.values.iter().chain([&row.status, &row.folder]).map(|text| as_text(text));
        let cells = columns.iter().map(|column| match column.cells[index] {
            Value::Null => String::new(),
            Value::String(word) => as_text(word),
            value => match value.as_f64().filter(|_| value.is_f64()) {
                Some(number) => Cell::Number(number).to_string(),
                None => value.to_string(),
            },
        });
        let warnings = row.summary["warnings"].as_array().map(|all| all.len().to_string());
        let error = Vec::from_iter(row.error.iter().flat_map(|error| error.split_whitespace()));
        let last = [warnings.unwrap_or_default(), as_text(&error.join(" "))];
        lines.push(texts.chain(cells).chain(last).collect());
    }
    csv_bytes(&lines[0], &lines[1..].concat())
}

/// A spreadsheet evaluates what starts as a formula does, unless an apostrophe comes first.
fn as_text(text: &str) -> String {
    let is_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) && text.trim().parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text.to_owned() }
}

fn columns(rows: &[SweepRow]) -> Vec<Column<'_>> {
    let (mut columns, mut places) = (Vec::new(), HashMap::new());
    for (index, row) in rows.iter().enumerate() {
        let parts = row.summary.as_object().into_iter().flatten();
        let parts = parts.filter(|(name, _)| !LEFT_OUT.contains(&name.as_str()));
        for (path, value) in parts.flat_map(|(name, part)| leaves(name.clone(), part)) {
            let place = *places.entry(path.clone()).or_insert_with(|| {
                columns.push(Column { path, cells: vec![&Value::Null; rows.len()] });
                columns.len() - 1
            });
            columns[place].cells[index] = value;
        }
    }
    let is_prose = |text: &str| text.len() > MAX_WORD_LENGTH || text.contains(char::is_whitespace);
    columns.retain(|Column { cells, .. }| {
        !cells.iter().all(|cell| cell.is_null())
            && !cells.iter().any(|cell| cell.as_str().is_some_and(is_prose))
    });
    columns.sort_by_key(|column| rank(&column.path));
    columns
}

/// The single values under `path`. Of the lists, only the eigenvalues count, numbered from 1.
fn leaves(path: String, value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Object(parts) => {
            parts.iter().flat_map(|(name, part)| leaves(format!("{path}.{name}"), part)).collect()
        }
        Value::Array(list) if path == "stability.eigenvalues" => {
            let parts = |index: usize| {
                ["growth", "angular_frequency"]
                    .map(|name| (format!("{path}.{}.{name}", index + 1), &list[index][name]))
            };
            (0..list.len()).flat_map(parts).collect()
        }
        Value::Array(_) => Vec::new(),
        _ => vec![(path, value)],
    }
}

/// Results come first, then their lengthy details, and then the counts and timings.
fn rank(path: &str) -> (usize, usize) {
    let is_detail =
        [".whole_run.", ".reference.", ".eigenvalues."].iter().any(|x| path.contains(x));
    match RESULTS.iter().position(|&name| path.starts_with(name)) {
        Some(place) => (is_detail.into(), place),
        None => (2, 0),
    }
}
