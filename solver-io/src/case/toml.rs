//! TOML text to settings, and back.

use std::collections::BTreeSet;
use std::path::Path;

use solver_core::error::Origin;
use toml::de::{DeTable, DeValue};

use super::messages::{excerpt, refuse_decimal_comma, refuse_non_ascii_space, refuse_non_utf8};
use super::settings::{Result, Setting, SettingMap, TABLE_GROUPS, Value};

/// The widest list that is printed on one line.
const LINE_WIDTH: usize = 80;
/// Integers below this are exact in an `f64`, and are printed without a point or an exponent.
const MAX_PLAIN_INTEGER: f64 = 1e15;

/// Reads a whole file, and adds the names of its constants to `settable`.
pub(super) fn read(text: &str, file: &Path, settable: &mut BTreeSet<String>) -> Result<Setting> {
    let line_ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line = |at| Some(line_ends.partition_point(|&end| end < at) + 1);
    let root = parse(text, &|at| Origin { file: file.to_owned(), line: line(at) })?;
    if let Some(constants) = root.as_table().and_then(|tables| tables.get("constants")) {
        settable.extend(constants.value.as_table().into_iter().flat_map(SettingMap::keys).cloned());
    }
    Ok(Setting::new("", &Origin::file(file), root))
}

/// Reads one `key = value`. A value that is not TOML is taken as a string, as shells strip quotes.
pub(super) fn read_override(key: &str, value: &str, at: &Origin) -> Result<Setting> {
    let parse = |value: &str| parse(&format!("{key} = {value}"), &|_| at.clone());
    Ok(Setting::new("", at, parse(value).or_else(|_| parse(&quote(value)))?))
}

/// Gives the file and line of a byte offset in the text.
type Locator<'a> = &'a dyn Fn(usize) -> Origin;

fn parse(text: &str, locate: Locator) -> Result<Value> {
    match DeTable::parse(text) {
        Ok(root) => convert_table(root.get_ref(), &[], locate),
        Err(error) => {
            let at = error.span().map_or(0, |span| span.start);
            let start = text.get(..at).and_then(|before| before.rfind('\n')).map_or(0, |n| n + 1);
            let line = text[start..].lines().next().unwrap_or("");
            let line = line.split('#').next().unwrap_or(line).trim_ascii();
            let origin = locate(at);
            refuse_non_utf8(line, &origin)?;
            refuse_non_ascii_space(line, &origin)?;
            if !line.contains(['[', '(']) {
                refuse_decimal_comma(line, &origin)?;
            }
            refuse_bare_point(line, &origin)?;
            Err(origin.refuse(
                format!("`{}` is not TOML: {}", excerpt(line), error.message()),
                "write `[table]` or `key = value`, once each, with words and expressions in quotes",
            ))
        }
    }
}

/// Refuses a number such as `.01` or `100.`, which most languages take and TOML does not.
fn refuse_bare_point(line: &str, origin: &Origin) -> Result<()> {
    let unquoted = line.split(['"', '\'']).step_by(2);
    for word in unquoted.flat_map(|text| text.split([' ', '\t', ',', '=', '[', ']', '{', '}'])) {
        let Some((whole, fraction)) = word.split_once('.') else { continue };
        let zero_unless = |has_digit: bool| if has_digit { "" } else { "0" };
        let before = zero_unless(whole.ends_with(|c: char| c.is_ascii_digit()));
        let after = zero_unless(fraction.starts_with(|c: char| c.is_ascii_digit()));
        if [before, after] != ["", ""] && word.parse::<f64>().is_ok() {
            let cause =
                format!("TOML needs a digit on each side of the point in `{}`", excerpt(word));
            return Err(origin.refuse(cause, format!("write `{whole}{before}.{after}{fraction}`")));
        }
    }
    Ok(())
}

fn convert_table(table: &DeTable, path: &[&str], locate: Locator) -> Result<Value> {
    let named_by_user = match path {
        [top] => *top == "constants" || TABLE_GROUPS.contains(top),
        [_, _, inner] => ["values", "means", "functions"].contains(inner),
        _ => false,
    };
    // Keys are case-insensitive, except the names that the user chooses.
    let mut entries = SettingMap::default();
    for (raw_key, item) in table {
        let (origin, raw_key) = (locate(raw_key.span().start), raw_key.get_ref());
        refuse_non_utf8(raw_key, &origin)?;
        let key = if named_by_user { raw_key.to_string() } else { raw_key.to_lowercase() };
        let value = convert(item.get_ref(), &[path, &[&key]].concat(), &origin, locate)?;
        let setting = Setting::new(raw_key, &origin, value);
        if let Some(first) = entries.insert(key, setting) {
            return Err(first.refuse(&format!("is given again as `{raw_key}`"), "remove one"));
        }
    }
    Ok(Value::Table(entries))
}

fn convert(item: &DeValue, path: &[&str], at: &Origin, locate: Locator) -> Result<Value> {
    let number = |number: Option<f64>| {
        let remedy = "write it with an exponent, as in 1e20";
        number.map(Value::Number).ok_or_else(|| at.refuse("a number is too long", remedy))
    };
    match item {
        DeValue::String(text) => refuse_non_utf8(text, at).map(|()| Value::from(&**text)),
        DeValue::Integer(integer) => {
            number(i64::from_str_radix(integer.as_str(), integer.radix()).ok().map(|n| n as f64))
        }
        DeValue::Float(float) => number(float.as_str().parse().ok()),
        DeValue::Boolean(flag) => Ok(Value::Flag(*flag)),
        DeValue::Datetime(date) => Ok(Value::Text(date.to_string())),
        DeValue::Array(items) => {
            let items = items.iter().map(|item| convert(item.get_ref(), path, at, locate));
            items.collect::<Result<_, _>>().map(Value::List)
        }
        DeValue::Table(inner) => convert_table(inner, path, locate),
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
        let is_inline_rule = key.ends_with("rule") && path.len() > 1;
        match &setting.value {
            Value::Table(inner) if !is_inline_rule => tables.push((key, inner)),
            value => lines += &format!("{} = {}\n", bare_or_quoted(key), format_value(value)),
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

/// Formats a value as it is written to the right of `=`.
pub(super) fn format_value(value: &Value) -> String {
    match value {
        Value::Number(x) if x.fract() == 0.0 && x.abs() < MAX_PLAIN_INTEGER => x.to_string(),
        Value::Number(number) => format!("{number:?}").to_lowercase(),
        Value::Flag(flag) => flag.to_string(),
        Value::Text(text) => quote(text),
        Value::List(items) => {
            let items: Vec<_> = items.iter().map(format_value).collect();
            match items.join(", ") {
                line if line.len() <= LINE_WIDTH => format!("[{line}]"),
                _ => format!("[\n    {},\n]", items.join(",\n    ")),
            }
        }
        Value::Table(entries) => {
            let entry = |(key, setting): (&String, &Setting)| {
                format!(" {} = {}", bare_or_quoted(key), format_value(&setting.value))
            };
            format!("{{{} }}", entries.iter().map(entry).collect::<Vec<_>>().join(","))
        }
    }
}

fn bare_or_quoted(key: &str) -> String {
    let is_bare = key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    if is_bare && !key.is_empty() { key.to_owned() } else { quote(key) }
}

/// TOML's basic strings are the same as JSON's, except that DEL must be escaped too.
pub(super) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f")
}
