//! Randomly damaged case files.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

const ODD_VALUES: &[&str] = &[
    "",
    "0",
    "1",
    "-1",
    "2.5",
    "8",
    "1e308",
    "1e-320",
    "nan",
    "inf",
    "true",
    "x",
    "'x'",
    "[]",
    "[1]",
    "[[2, 1]]",
    "(0, 0)",
    "{}",
    "%",
    "é",
    "none",
    "wall",
    "alpha-opt",
];

/// One of the samples with a few lines swapped (edit 0), cleared (1) or given another value.
fn damaged_case() -> impl Strategy<Value = (String, Format)> {
    let samples = [(FULL_INI, Format::Ini), (FULL_TOML, Format::Toml), (CYLINDER, Format::Toml)];
    let edit = (any::<Index>(), any::<Index>(), select(ODD_VALUES), 0..4);
    let edits = prop::collection::vec(edit, 1..4);
    (select(samples.to_vec()), edits).prop_map(|((text, format), edits)| {
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        for (at, other, value, edit_kind) in edits {
            let (at, other) = (at.index(lines.len()), other.index(lines.len()));
            match (edit_kind, lines[at].split_once('=')) {
                (0, _) => lines.swap(at, other),
                (1, _) | (_, None) => lines[at].clear(),
                (_, Some((key, _))) => lines[at] = format!("{key}= {value}"),
            }
        }
        (lines.join("\n"), format)
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_case_is_refused_or_converts_faithfully((text, format) in damaged_case()) {
        match parse(&text, format, &[]) {
            Ok(case) => {
                let converted = read(&case.to_toml(), Format::Toml);
                assert_equivalent(settings_of(&converted), settings_of(&case));
            }
            Err(error) => {
                prop_assert!(error.origin.line.is_none_or(|line| line <= text.lines().count()));
                prop_assert!(!error.cause.is_empty() && !error.remedy.is_empty());
            }
        }
    }
}
