//! TOML text to settings, and back.

use std::collections::BTreeSet;
use std::path::Path;

use solver_core::error::Origin;
use toml::de::{DeTable, DeValue};

use super::messages::{excerpt, refuse_decimal_comma, refuse_odd_space, refuse_other_encoding};
use super::settings::{Result, Setting, SettingMap, TABLE_GROUPS, Value};

/// The widest list that is printed on one line.
const LINE_WIDTH: usize = 80;

/// Reads a whole file, and adds the names of its constants to `settable`.
pub(super) fn read(text: &str, file: &Path, settable: &mut BTreeSet<String>) -> Result<Setting> {
    let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line = |at| Some(breaks.partition_point(|&end| end < at) + 1);
    let root = parse(text, &|at| Origin { file: file.to_owned(), line: line(at) })?;
    if let Some(constants) = root.as_table().and_then(|tables| tables.get("constants")) {
        settable.extend(constants.value.as_table().into_iter().flat_map(SettingMap::keys).cloned());
    }
    Ok(Setting::new("", &Origin::file(file), root))
}

/// Reads one `key = value`. A value that is not TOML is a string whose quotes the shell removed.
pub(super) fn read_override(key: &str, value: &str, at: &Origin) -> Result<Setting> {
    let parse = |value: &str| parse(&format!("{key} = {value}"), &|_| at.clone());
    Ok(Setting::new("", at, parse(value).or_else(|_| parse(&quoted(value)))?))
}

/// Gives the file and line of a byte offset in the text.
type Locator<'a> = &'a dyn Fn(usize) -> Origin;

fn parse(text: &str, locate: Locator) -> Result<Value> {
    match DeTable::parse(text) {
        Ok(root) => table(root.get_ref(), &[], locate),
        Err(error) => {
            let at = error.span().map_or(0, |span| span.start);
            let start = text.get(..at).and_then(|before| before.rfind('\n')).map_or(0, |n| n + 1);
            let line = text[start..].lines().next().unwrap_or("");
            let line = line.split('#').next().unwrap_or(line).trim_ascii();
            let origin = locate(at);
            refuse_other_encoding(line, &origin)?;
            refuse_odd_space(line, &origin)?;
            if !line.contains(['[', '(']) {
                refuse_decimal_comma(line, &origin)?;
            }
            Err(origin.refuse(
                format!("`{}` is not TOML: {}", excerpt(line), error.message()),
                "write `[table]` or `key = value`, once each, with words and expressions in quotes",
            ))
        }
    }
}

fn table(table: &DeTable, path: &[&str], locate: Locator) -> Result<Value> {
    let named_by_user = match path {
        [top] => *top == "constants" || TABLE_GROUPS.contains(top),
        [_, _, inner] => ["values", "means", "functions"].contains(inner),
        _ => false,
    };
    // Keys are case-insensitive, except the names that the user chooses.
    let mut entries = SettingMap::default();
    for (label, item) in table {
        let (origin, label) = (locate(label.span().start), label.get_ref());
        refuse_other_encoding(label, &origin)?;
        let key = if named_by_user { label.to_string() } else { label.to_lowercase() };
        let value = value(item.get_ref(), &[path, &[&key]].concat(), &origin, locate)?;
        let setting = Setting::new(label, &origin, value);
        if let Some(first) = entries.insert(key, setting) {
            return Err(first.refuse(&format!("is given again as `{label}`"), "remove one"));
        }
    }
    Ok(Value::Table(entries))
}

fn value(item: &DeValue, path: &[&str], at: &Origin, locate: Locator) -> Result<Value> {
    let number = |number: Option<f64>| {
        let remedy = "write it with an exponent, as in 1e20";
        number.map(Value::Number).ok_or_else(|| at.refuse("a number is too long", remedy))
    };
    match item {
        DeValue::String(text) => refuse_other_encoding(text, at).map(|()| Value::from(&**text)),
        DeValue::Integer(whole) => {
            number(i64::from_str_radix(whole.as_str(), whole.radix()).ok().map(|n| n as f64))
        }
        DeValue::Float(real) => number(real.as_str().parse().ok()),
        DeValue::Boolean(flag) => Ok(Value::Flag(*flag)),
        DeValue::Datetime(date) => Ok(Value::Text(date.to_string())),
        DeValue::Array(items) => {
            let items = items.iter().map(|item| value(item.get_ref(), path, at, locate));
            items.collect::<Result<_, _>>().map(Value::List)
        }
        DeValue::Table(inner) => table(inner, path, locate),
    }
}

pub(super) fn write(root: &Setting) -> String {
    let mut paragraphs = Vec::new();
    write_table(root.value.as_table().expect("the root is a table"), &[], &mut paragraphs);
    paragraphs.join("\n")
}

fn write_table(entries: &SettingMap, path: &[&str], paragraphs: &mut Vec<String>) {
    let mut lines = String::new();
    let mut tables = Vec::new();
    for (key, setting) in entries {
        match &setting.value {
            Value::Table(inner) if !(key.ends_with("rule") && path.len() > 1) => {
                tables.push((key, inner));
            }
            value => lines += &format!("{} = {}\n", bare_or_quoted(key), inline(value)),
        }
    }
    if !path.is_empty() && (!lines.is_empty() || tables.is_empty()) {
        let path: Vec<_> = path.iter().map(|key| bare_or_quoted(key)).collect();
        paragraphs.push(format!("[{}]\n{lines}", path.join(".")));
    }
    for (key, inner) in tables {
        write_table(inner, &[path, &[key]].concat(), paragraphs);
    }
}

/// A value as it stands to the right of `=`.
pub(super) fn inline(value: &Value) -> String {
    match value {
        Value::Number(whole) if whole.fract() == 0.0 && whole.abs() < 1e15 => whole.to_string(),
        Value::Number(number) => format!("{number:?}").to_lowercase(),
        Value::Flag(flag) => flag.to_string(),
        Value::Text(text) => quoted(text),
        Value::List(items) => {
            let items: Vec<_> = items.iter().map(inline).collect();
            match items.join(", ") {
                line if line.len() <= LINE_WIDTH => format!("[{line}]"),
                _ => format!("[\n    {},\n]", items.join(",\n    ")),
            }
        }
        Value::Table(entries) => {
            let entry = |(key, setting): (&String, &Setting)| {
                format!(" {} = {}", bare_or_quoted(key), inline(&setting.value))
            };
            format!("{{{} }}", entries.iter().map(entry).collect::<Vec<_>>().join(","))
        }
    }
}

fn bare_or_quoted(key: &str) -> String {
    let bare = key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    if bare && !key.is_empty() { key.to_owned() } else { quoted(key) }
}

/// TOML's basic strings are JSON's, but for one more character that must be escaped.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f")
}
