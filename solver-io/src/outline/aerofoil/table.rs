//! Picks the pairs of numbers out of a file's text.

use kurbo::Point;
use solver_core::error::Origin;
use solver_mesher::MAX_PIECES;

use super::{Row, at_line};
use crate::Result;

pub(super) const ONE_ELEMENT: &str = "put each element in a file of its own";
const TWO_NUMBERS: &str = "give x and y as two numbers, or start the line with `#` to skip it";
/// MSES puts this point between the elements of an aerofoil.
const SEPARATOR: Point = Point::new(999.0, 999.0);

/// Why a line is refused, and the remedy.
type Fault = (&'static str, &'static str);

/// The block of pairs between the header and any notes. Lednicer's counts are its first row.
pub(super) fn read(text: &str, origin: &Origin) -> Result<Vec<Row>> {
    if text.trim_end_matches('\0').contains('\0') {
        return Err(origin.refuse("the file is not plain text", "save it as text or CSV, in UTF-8"));
    }
    let mut rows = Vec::new();
    // What ended the block. It is a fault only if more points follow.
    let mut end = None;
    for (line, text) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        // DOS ends a file with a control character.
        let text = text.split('#').next().unwrap_or_default();
        let text = text.trim_matches(|c: char| c.is_whitespace() || c.is_control());
        let refuse = |(cause, remedy): Fault| {
            let excerpt: String = text.chars().take(60).collect();
            at_line(origin, line).refuse(format!("`{excerpt}` {cause}"), remedy)
        };
        let fields = fields(text);
        if fields.is_empty() {
            continue;
        }
        match point(&fields, rows.is_empty()).map_err(refuse)? {
            None if rows.is_empty() || end.is_some() => {}
            None => {
                let remedy = "start the line with `#` to skip it; if another element begins here, \
                              put it in a file of its own";
                end = Some(refuse(("lies among the points, but is not one", remedy)));
            }
            Some(SEPARATOR) => {
                end = end.or_else(|| Some(refuse(("starts another element", ONE_ELEMENT))));
            }
            // A note that starts with a number, such as `400,000 and more`.
            Some(_) if end.is_some() && fields.iter().any(|field| !starts_as_number(field)) => {}
            Some(point) => match end {
                Some(error) => return Err(error),
                None => rows.push(Row { point, line }),
            },
        }
        if rows.len() > MAX_PIECES {
            let cause = format!("the file has more than {MAX_PIECES} points");
            return Err(at_line(origin, line).refuse(cause, "keep fewer; a few hundred suffice"));
        }
    }
    Ok(rows)
}

/// Splits a line at its separators, and turns decimal commas into points.
fn fields(line: &str) -> Vec<String> {
    // Spreadsheets quote their cells, and NACA's tables put some ordinates in brackets.
    let line = line.replace("\",\"", ";").replace(['"', '(', ')'], " ").replace('−', "-");
    let line = line.trim_end_matches([',', ';', ' ', '\t']);
    let is_gap = |c: char| c.is_whitespace() || c == ';';
    let words = || line.split(is_gap).filter(|word| !word.is_empty());
    let is_open = |word: &str| word.starts_with(',') || word.ends_with(',');
    let is_spaced = words().nth(1).is_some_and(starts_as_number) && !words().any(is_open);
    let decimal_commas = !line.contains('.') && (line.contains(';') || is_spaced);
    let line = line.replace(',', if decimal_commas { "." } else { " " });
    line.split(is_gap).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn starts_as_number(field: &str) -> bool {
    field.trim_start_matches(['+', '-']).starts_with(|c: char| c.is_ascii_digit() || c == '.')
}

fn number(field: &str) -> Option<f64> {
    field.replace(['D', 'd'], "e").parse().ok()
}

/// The point on a line, or `None` for words and for the numbers that a header may hold.
fn point(fields: &[String], in_header: bool) -> Result<Option<Point>, Fault> {
    let numbers: Vec<f64> = fields.iter().map_while(|field| number(field)).collect();
    let rest = &fields[numbers.len()..];
    let has_words = rest.iter().any(|field| !starts_as_number(field));
    let has_decimals = fields.iter().take(2).any(|field| field.contains('.'));
    // A title such as `63 215 modified`, `20-32C` or `0012`, or a count of points.
    if in_header && (fields.len() == 1 || !rest.is_empty() && !has_decimals) {
        return Ok(None);
    }
    match numbers[..] {
        [] | [_] if has_words => Ok(None),
        // A date or a version.
        [] if fields.len() == 1 => Ok(None),
        _ if !numbers.iter().all(|x| x.is_finite()) => {
            Err(("has a number that is not finite", "correct the point, or remove it"))
        }
        // The bounds of MSES's grid.
        [left, right, bottom, top] | [left, right, bottom, top, _]
            if in_header && left < right && bottom < top && bottom < 0.0 =>
        {
            Ok(None)
        }
        [x, y] | [x, y, 0.0] if rest.first().is_none_or(|note| !starts_as_number(note)) => {
            Ok(Some(Point::new(x, y)))
        }
        [_, _, _, ..] => Err((
            "has more numbers than x and y",
            "keep two columns; with decimal commas, separate them by semicolons or tabs",
        )),
        _ => Err(("is not a pair of numbers", TWO_NUMBERS)),
    }
}
