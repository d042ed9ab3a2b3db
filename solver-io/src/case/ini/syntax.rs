//! Parses an INI file as Python's `configparser` does, but more leniently, and applies overrides.

use std::path::Path;

use indexmap::IndexMap;
use solver_core::error::Origin;
use solver_core::expression::nearest;

use super::section::{Entry, IniSection};
use crate::case::messages::{excerpt, refuse_non_utf8};
use crate::case::settings::{Override, Result};

/// The prefixes of keys that end in a name of the user's choice.
pub(super) const NAMING_PREFIXES: [&str; 3] = ["int-", "avg-", "fun-avg-"];

/// Sections by their names in lower case.
pub(super) type Sections = IndexMap<String, IniSection>;

pub(super) fn parse(text: &str, file: &Path) -> Result<Sections> {
    let mut sections = Sections::default();
    // The indentation of the last key, and how many brackets its value has left open.
    let mut open_value: Option<(usize, isize)> = None;
    for (raw_line, line_number) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
        let line = without_comment(raw_line).trim();
        if line.is_empty() {
            continue;
        }
        let origin = Origin { file: file.to_owned(), line: Some(line_number) };
        refuse_non_utf8(line, &origin)?;
        let indent = raw_line.chars().take_while(|c| c.is_whitespace()).count();
        let opened_brackets =
            line.matches(['(', '[']).count() as isize - line.matches([')', ']']).count() as isize;
        let last_entry = sections.last_mut().and_then(|(_, section)| section.entries.last_mut());
        if let (Some((key_indent, depth)), Some((_, entry))) = (&mut open_value, last_entry)
            && indent > *key_indent
            && (*depth > 0 || !is_header_or_key(line))
        {
            entry.text += &format!(" {line}");
            *depth += opened_brackets;
        } else if line.starts_with('[') {
            add_section(&mut sections, line, origin)?;
            open_value = None;
        } else {
            add_entry(&mut sections, line, origin)?;
            open_value = Some((indent, opened_brackets));
        }
    }
    Ok(sections)
}

fn without_comment(line: &str) -> &str {
    let after_space = |&at: &usize| line[..at].chars().next_back().is_none_or(char::is_whitespace);
    let comment_start = line.match_indices([';', '#']).map(|(at, _)| at).find(after_space);
    &line[..comment_start.unwrap_or(line.len())]
}

/// Whether an indented line is a header or a key. PyFR would append it to the value above.
fn is_header_or_key(line: &str) -> bool {
    let (is_header, rest) = line.strip_prefix('[').map_or((false, line), |r| (true, r.trim()));
    let after_word = rest.trim_start_matches(|c: char| c.is_alphanumeric() || "-_".contains(c));
    rest.starts_with(char::is_alphabetic)
        && (is_header || after_word.trim().starts_with(['=', ':']))
}

fn add_section(sections: &mut Sections, line: &str, origin: Origin) -> Result<()> {
    let parts = line[1..].rsplit_once(']').filter(|(name, after)| {
        !name.trim().is_empty() && (after.is_empty() || after.starts_with([';', '#']))
    });
    let Some((name, _)) = parts else {
        let cause = format!("`{}` is not a section header", excerpt(line));
        return Err(origin.refuse(cause, "write [name] on a line of its own"));
    };
    let name = name.trim().to_lowercase();
    if let Some(first) = sections.get(&name) {
        let cause = format!("[{name}] is given again, after {}", first.origin);
        return Err(origin.refuse(cause, "join the two sections"));
    }
    sections.insert(name.clone(), IniSection::new(name, origin));
    Ok(())
}

fn add_entry(sections: &mut Sections, line: &str, origin: Origin) -> Result<()> {
    let Some((_, section)) = sections.last_mut() else {
        let cause = format!("`{}` comes before any [section]", excerpt(line));
        return Err(origin.refuse(cause, "check that this is the case file"));
    };
    let Some((raw_key, text)) =
        line.split_once(['=', ':']).filter(|(raw_key, _)| !raw_key.is_empty())
    else {
        let cause = format!("`{}` is neither a key nor a section", excerpt(line));
        let remedy = "write `key = value`, indent the rest of a value, or start a comment with ;";
        return Err(origin.refuse(cause, remedy));
    };
    let entry = Entry::new(raw_key.trim(), text.trim(), origin.clone());
    let Some(first) = section.entries.insert(normalise_key(&section.name, raw_key.trim()), entry)
    else {
        return Ok(());
    };
    let cause = format!("`{}` is given again, after {}", first.raw_key, first.origin);
    Err(origin.refuse(cause, "remove one"))
}

/// The key under which `raw_key` is stored: lower case, except for names of the user's choice.
pub(super) fn normalise_key(section: &str, raw_key: &str) -> String {
    let is_prefix = |prefix: &&str| {
        raw_key.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
    };
    match NAMING_PREFIXES.into_iter().find(is_prefix) {
        _ if section == "constants" || section == "default" => raw_key.to_owned(),
        Some(prefix) => format!("{prefix}{}", &raw_key[prefix.len()..]),
        None => raw_key.to_lowercase(),
    }
}

/// Applies an override of `section.key`, or of a `key` that only one section has.
pub(super) fn apply_override(sections: &mut Sections, change: &Override) -> Result<()> {
    let origin = &change.origin;
    let (name, raw_key) = match change.key.rsplit_once('.') {
        Some((name, raw_key)) => (name.to_lowercase(), raw_key),
        None => (only_section_with(sections, change.key, origin)?, change.key),
    };
    let key = normalise_key(&name, raw_key);
    let section = sections.entry(name.clone()).or_insert(IniSection::new(name, origin.clone()));
    section.entries.insert(key, Entry::new(raw_key, change.value, origin.clone()));
    Ok(())
}

fn only_section_with(sections: &Sections, raw_key: &str, origin: &Origin) -> Result<String> {
    let has_key =
        |name: &&String| sections[*name].entries.contains_key(&normalise_key(name, raw_key));
    match sections.keys().filter(has_key).collect::<Vec<_>>()[..] {
        [only] => Ok(only.clone()),
        [] => {
            let entries = sections.values().flat_map(|section| section.entries.values());
            let remedy = match nearest(raw_key, entries.map(|entry| entry.raw_key.as_str())) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("name its section, as in SECTION.{raw_key}"),
            };
            Err(origin.refuse(format!("no section has a key `{raw_key}`"), remedy))
        }
        ref names => {
            let cause = format!("{} sections have a key `{raw_key}`", names.len());
            Err(origin.refuse(cause, format!("name the section, as in {}.{raw_key}", names[0])))
        }
    }
}
