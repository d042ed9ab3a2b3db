//! The sample cases and helpers that the tests of case files share.

mod accepted;
mod ini;
mod properties;
mod refusals;
mod toml;

use std::fmt;

use super::*;

const PLAIN_INI: &str = include_str!("plain.ini");
const FULL_INI: &str = include_str!("full.ini");
const FULL_TOML: &str = include_str!("full.toml");
const CYLINDER: &str = include_str!("../../../../configs/cylinder.toml");

fn parse(text: &str, format: Format, overrides: &[&str]) -> Result<Case> {
    let overrides: Vec<_> = overrides.iter().map(|&change| change.to_owned()).collect();
    Case::parse(text, format, Path::new("case"), &overrides)
}

#[track_caller]
fn read(text: &str, format: Format) -> Case {
    parse(text, format, &[]).unwrap_or_else(|error| panic!("{error}"))
}

/// Replaces the first `old` in `text` by `new`. Panics if there is none.
#[track_caller]
fn edited(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "no `{old}` to replace");
    text.replacen(old, new, 1)
}

/// The lines of the debug output of `value`, without each `Origin` (the file and line of a key).
fn debug_lines(value: impl fmt::Debug) -> Vec<String> {
    let text = format!("{value:#?}");
    let mut origin_end = None;
    let outside_origins = |line: &&str| {
        if let Some(indent) = line.strip_suffix("origin: Origin {") {
            origin_end = Some(format!("{indent}}},"));
        }
        let outside = origin_end.is_none();
        origin_end.take_if(|end| end == line);
        outside
    };
    text.lines().filter(outside_origins).map(str::to_owned).collect()
}

#[track_caller]
fn assert_equivalent(a: impl fmt::Debug, b: impl fmt::Debug) {
    let (a, b) = (debug_lines(a), debug_lines(b));
    if let Some(at) = (0..a.len().max(b.len())).find(|&at| a.get(at) != b.get(at)) {
        let context = a[at.saturating_sub(8)..at].join("\n");
        panic!("after\n{context}\n{:?} differs from {:?}", a.get(at), b.get(at));
    }
}

/// The parts of a case that do not depend on how it was written.
fn settings_of(case: &Case) -> impl fmt::Debug {
    (&case.problem, &case.outputs, case.mesh_scale, &case.start_from, &case.device)
}

fn remarks(case: &Case, severity: Severity) -> Vec<String> {
    let remarks = case.remarks.iter().filter(|remark| remark.severity == severity);
    remarks.map(Remark::to_string).collect()
}
