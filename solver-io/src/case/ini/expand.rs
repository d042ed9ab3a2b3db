//! What an INI value takes from elsewhere: `[DEFAULT]`, `%(key)s` and `$NAME`.

use solver_core::error::InputError;

use super::section::{Entry, Section};
use super::syntax::{Sections, key};
use crate::case::settings::MAX_LENGTH;

/// The longest chain of `%(key)s`, as in Python.
const MAX_DEPTH: usize = 10;

/// What copying a value costs, besides its bytes.
const OVERHEAD: usize = 64;

pub(super) fn expand(sections: &mut Sections) -> Result<(), InputError> {
    let defaults = sections.get("default").map(|own| own.entries.clone()).unwrap_or_default();
    let mut budget = Budget(2 * MAX_LENGTH);
    for section in sections.values_mut().filter(|section| section.name != "default") {
        for default in defaults.values() {
            budget.spend(default)?;
            let inherited = Entry { inherited: true, ..default.clone() };
            section.entries.entry(key(&section.name, &default.label)).or_insert(inherited);
        }
        let mut texts = Vec::new();
        for entry in section.entries.values() {
            texts.push(with_environment(&interpolated(entry, section, 0, &mut budget)?));
        }
        section.entries.values_mut().zip(texts).for_each(|(entry, text)| entry.text = text);
    }
    Ok(())
}

/// The bytes that may still be copied. Values that insert one another grow exponentially.
struct Budget(usize);

impl Budget {
    fn spend(&mut self, entry: &Entry) -> Result<(), InputError> {
        let left = self.0.checked_sub(OVERHEAD + entry.label.len() + entry.text.len());
        self.0 = left.ok_or_else(|| entry.refuse("is copied too often", "write the values out"))?;
        Ok(())
    }
}

fn interpolated(
    entry: &Entry,
    section: &Section,
    depth: usize,
    budget: &mut Budget,
) -> Result<String, InputError> {
    if depth > MAX_DEPTH {
        return Err(entry.refuse("is part of an endless chain of %(key)s", "write a value out"));
    }
    let (mut text, mut rest) = (String::new(), entry.text.as_str());
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        if let Some((label, after)) = reference(after) {
            let Some(other) = section.entries.get(&key(&section.name, label)) else {
                let cause = format!("inserts `{label}`, which [{}] does not have", section.name);
                return Err(entry.refuse(&cause, "add that key, or write %% for a percent sign"));
            };
            other.used.set(true);
            budget.spend(other)?;
            text += &interpolated(other, section, depth + 1, budget)?;
            rest = after;
        } else {
            text.push('%');
            rest = after.strip_prefix('%').unwrap_or(after);
        }
    }
    Ok(text + rest)
}

/// The key in a leading `(key)s`, and what follows that.
fn reference(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('(')?;
    let (label, after) = inside.split_at(inside.find(['(', ')'])?);
    Some((label, after.strip_prefix(")s")?))
}

/// Names that are not set stay as they are written.
fn with_environment(text: &str) -> String {
    let expanded = |piece: &str| {
        let (braced, rest) = piece.strip_prefix('{').map_or((false, piece), |rest| (true, rest));
        let after = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let value = std::env::var(&rest[..rest.len() - after.len()]).ok()?;
        Some(value + if braced { after.strip_prefix('}')? } else { after })
    };
    let mut pieces = text.split('$');
    let first = pieces.next().unwrap_or("").to_owned();
    pieces.fold(first, |text, piece| text + &expanded(piece).unwrap_or(format!("${piece}")))
}
