//! Expands INI values: the keys inherited from `[DEFAULT]`, `%(key)s`, `$NAME`, and a constant `t`.

use std::collections::BTreeMap;

use solver_core::variables::NAMES;

use super::section::{Entry, IniSection};
use super::syntax::{NAMING_PREFIXES, Sections, normalise_key};
use crate::case::Remark;
use crate::case::settings::{MAX_FILE_BYTES, Result};

/// The longest chain of `%(key)s`, as in Python.
const MAX_DEPTH: usize = 10;

/// The limit on the bytes that expansion copies, as nested `%(key)s` can grow exponentially.
const MAX_COPIED_BYTES: usize = 2 * MAX_FILE_BYTES;

/// The fixed cost of copying a value, in addition to the length of its text.
const OVERHEAD_BYTES: usize = 64;

/// `environment` holds the variables that are known, and gains those that are looked up.
pub(super) fn expand(
    sections: &mut Sections,
    environment: &mut BTreeMap<String, String>,
) -> Result<()> {
    let defaults = sections.get("default").map_or_else(Default::default, |s| s.entries.clone());
    let mut budget = MAX_COPIED_BYTES;
    for section in sections.values_mut().filter(|section| section.name != "default") {
        for default in defaults.values() {
            count_copied_bytes(default, &mut budget)?;
            let inherited = Entry { inherited: true, ..default.clone() };
            section
                .entries
                .entry(normalise_key(&section.name, &default.raw_key))
                .or_insert(inherited);
        }
        let mut texts = Vec::new();
        for entry in section.entries.values() {
            texts.push(expand_environment(
                &substitute(entry, section, 0, &mut budget)?,
                environment,
            ));
        }
        section.entries.values_mut().zip(texts).for_each(|(entry, text)| entry.text = text);
    }
    Ok(())
}

/// In PyFR, a constant `t` takes the place of the time in every formula.
pub(super) fn inline_constant_t(sections: &mut Sections, remarks: &mut Vec<Remark>) {
    let constants = sections.get_mut("constants");
    let Some(constant) = constants.and_then(|section| section.entries.shift_remove("t")) else {
        return;
    };
    let text = "the constant `t` hides the time from all expressions, as in PyFR".to_owned();
    remarks.push(Remark::warning(&constant.origin, text));
    let Ok(value) = constant.real() else { return };
    let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
    let inline = |piece: &str| match piece.trim_end_matches(is_separator) {
        "t" => format!("({value:?}){}", &piece[1..]),
        _ => piece.to_owned(),
    };
    for (key, entry) in sections.values_mut().flat_map(|section| &mut section.entries) {
        let is_named = NAMING_PREFIXES.iter().any(|prefix| key.starts_with(prefix));
        if is_named || NAMES.contains(&key.as_str()) {
            entry.text = entry.text.split_inclusive(is_separator).map(inline).collect();
        }
    }
}

fn count_copied_bytes(entry: &Entry, budget: &mut usize) -> Result<()> {
    let too_often = || entry.refuse("is copied too often", "write the values out");
    let bytes = OVERHEAD_BYTES + entry.raw_key.len() + entry.text.len();
    *budget = budget.checked_sub(bytes).ok_or_else(too_often)?;
    Ok(())
}

/// The text of `entry` with each `%(key)s` replaced. `budget` is the bytes left to copy.
fn substitute(entry: &Entry, ini: &IniSection, depth: usize, budget: &mut usize) -> Result<String> {
    if depth > MAX_DEPTH {
        return Err(entry.refuse("is part of an endless chain of %(key)s", "write a value out"));
    }
    let (mut text, mut rest) = (String::new(), entry.text.as_str());
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        if let Some((raw_key, after)) = split_reference(after) {
            let Some(other) = ini.entries.get(&normalise_key(&ini.name, raw_key)) else {
                let cause = format!("inserts `{raw_key}`, which [{}] does not have", ini.name);
                return Err(entry.refuse(&cause, "add that key, or write %% for a percent sign"));
            };
            other.used.set(true);
            count_copied_bytes(other, budget)?;
            text += &substitute(other, ini, depth + 1, budget)?;
            rest = after;
        } else {
            text.push('%');
            rest = after.strip_prefix('%').unwrap_or(after);
        }
    }
    Ok(text + rest)
}

/// Splits a text that starts with `(key)s` into the key and the text after the `s`.
fn split_reference(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('(')?;
    let (raw_key, after) = inside.split_at(inside.find(['(', ')'])?);
    Some((raw_key, after.strip_prefix(")s")?))
}

/// Replaces `$NAME` and `${NAME}` by the environment variable, if it is set.
fn expand_environment(text: &str, known: &mut BTreeMap<String, String>) -> String {
    let mut expand_variable = |piece: &str| {
        let (braced, rest) = piece.strip_prefix('{').map_or((false, piece), |rest| (true, rest));
        let after = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let name = &rest[..rest.len() - after.len()];
        let value = known.get(name).cloned().or_else(|| std::env::var(name).ok())?;
        known.insert(name.to_owned(), value.clone());
        Some(value + if braced { after.strip_prefix('}')? } else { after })
    };
    let mut pieces = text.split('$');
    let first = pieces.next().unwrap_or("").to_owned();
    pieces.fold(first, |text, piece| text + &expand_variable(piece).unwrap_or(format!("${piece}")))
}
