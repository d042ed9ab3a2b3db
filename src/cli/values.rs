//! Parsers and checks for arguments that several commands take.

use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use solver_core::mesh::Extent;

use crate::failure::{Failure, Result};

/// The parser of a flag that takes one of the names in `table`.
pub fn one_of<T: Copy + Send + Sync>(
    table: &'static [(&str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(table.iter().map(|&(name, _)| name)).map(|text| {
        let entry = table.iter().find(|(name, _)| name.eq_ignore_ascii_case(&text));
        entry.map(|&(_, value)| value).expect("clap has checked the name")
    })
}

/// Parses a number that is finite and not negative.
pub fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    number.ok_or("give a number that is not negative, such as 1e-8")
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let actual = path.extension().unwrap_or_default();
    extensions.iter().any(|extension| actual.eq_ignore_ascii_case(extension))
}

/// Refuses to overwrite a file of another type, as arguments in the wrong order would.
pub fn refuse_replacing_other_type(output: &Path, extensions: &[&str]) -> Result<()> {
    if output.exists() && !has_extension(output, extensions) {
        let (output, usual) = (output.display(), extensions[0]);
        let cause = format!("{output} exists and is not a .{usual} file, so it is not replaced");
        return Err(Failure::usage(cause, "name the file to write last"));
    }
    Ok(())
}

/// Parses finite numbers with commas between them.
pub fn parse_numbers(text: &str) -> Option<Vec<f64>> {
    let number = |word: &str| {
        word.trim().replace('−', "-").parse().ok().filter(|number: &f64| number.is_finite())
    };
    text.split(',').map(number).collect()
}

/// Parses `N` pairs `low,high`, in each of which `high` exceeds `low` by more than round-off.
pub fn parse_ranges<const N: usize>(text: &str) -> Option<[[f64; 2]; N]> {
    let numbers = parse_numbers(text)?;
    let is_valid = |&[low, high]: &[f64; 2]| {
        (1e-100..1e100).contains(&(high - low)) && high - low > 1e-12 * low.abs()
    };
    let (pairs, rest) = numbers.as_chunks();
    pairs.try_into().ok().filter(|_| rest.is_empty() && pairs.iter().all(is_valid))
}

/// A part of the plane.
#[derive(Clone, Copy)]
pub enum View {
    All,
    Part(Extent),
}

pub fn parse_view(text: &str) -> Result<View, &'static str> {
    match parse_ranges(text) {
        Some([[x0, x1], [y0, y1]]) => Ok(View::Part(Extent { min: [x0, y0], max: [x1, y1] })),
        None if text.eq_ignore_ascii_case("all") => Ok(View::All),
        None => Err("give `all`, or an ascending pair for x and one for y, such as -2,12,-3,3"),
    }
}
