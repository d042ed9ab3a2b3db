//! Reads a CSV file of two columns, as spreadsheets and data loggers save it.

use std::ops::RangeInclusive;
use std::path::Path;

use solver_core::error::Origin;

use crate::Result;
use crate::files::{read_limited, unreadable};

/// The least and the most rows of a file, and its most bytes.
struct Limits(RangeInclusive<usize>, usize);

/// Each snapshot holds the rows of its case's tables.
const FUNCTION: Limits = Limits(2..=100_000, 16 << 20);
const POINTS: Limits = Limits(1..=4_000_000, 256 << 20);

/// Why a line is refused, and the remedy.
type Fault = (&'static str, &'static str);

/// The rows of the file at `path`, by rising argument.
pub(crate) fn read(path: &Path) -> Result<Vec<[f64; 2]>> {
    parse(
        &read_limited(path, FUNCTION.1).map_err(|cause| unreadable(path, &cause))?,
        &Origin::file(path),
    )
}

/// The rows of the file at `path`, as points in any order.
pub fn read_points(path: &Path) -> Result<Vec<[f64; 2]>> {
    let bytes = read_limited(path, POINTS.1).map_err(|cause| unreadable(path, &cause))?;
    let header = bytes.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    let place = |name: &[u8]| {
        header
            .split(|byte| !byte.is_ascii_alphabetic())
            .position(|word| word.eq_ignore_ascii_case(name))
    };
    if place(b"y").zip(place(b"x")).is_some_and(|(y, x)| y < x) {
        return Err(
            Origin::file(path).refuse("its header puts y before x", "give x in the first column")
        );
    }
    pairs(&bytes, &Origin::file(path), POINTS, |_, point| Ok(point))
}

/// [`read`], for the `bytes` of a file.
pub fn parse(bytes: &[u8], origin: &Origin) -> Result<Vec<[f64; 2]>> {
    let mut rows = pairs(bytes, origin, FUNCTION, in_order)?;
    if rows[0][0] == rows[rows.len() - 1][0] {
        return Err(origin.refuse(
            "the first column does not change",
            "give the argument, such as the time, in the first column",
        ));
    } else if rows[0][0] > rows[rows.len() - 1][0] {
        rows.reverse();
    }
    Ok(rows)
}

/// The rows in `bytes`. `check` may refuse each, given those before it.
fn pairs(
    bytes: &[u8],
    origin: &Origin,
    Limits(counts, max_bytes): Limits,
    check: impl Fn(&[[f64; 2]], [f64; 2]) -> Result<[f64; 2], Fault>,
) -> Result<Vec<[f64; 2]>> {
    if bytes.len() > max_bytes {
        return Err(origin.refuse(
            format!("the file is larger than {} MiB", max_bytes >> 20),
            "keep fewer rows",
        ));
    }
    let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('−', "-");
    if text.trim_end_matches('\0').contains('\0') {
        return Err(origin.refuse("the file is not plain text", "save it as CSV, in UTF-8"));
    }
    // DOS ends a file with a control character.
    let lines =
        text.split(['\n', '\r']).map(|line| without_comment(line).trim_end_matches(['\0', '\x1a']));
    let lines =
        Vec::from_iter((1..).zip(lines).filter(|(_, line)| line.contains(char::is_alphanumeric)));
    let Some(&(_, last)) = lines.last() else {
        return Err(origin.refuse("the table has no rows", "give two columns of numbers"));
    };
    let separator = separator_of(last);
    let at_line = |number: usize, line: &str, (cause, remedy): Fault| {
        let excerpt: String = line.trim().chars().take(60).collect();
        Origin { line: Some(number), ..origin.clone() }
            .refuse(format!("`{excerpt}` {cause}"), remedy)
    };
    let cells =
        Vec::from_iter(lines.iter().map(|&(number, line)| (number, line, cells(line, separator))));
    let data = &cells[cells
        .iter()
        .take_while(|(.., cells)| !cells.iter().any(|cell| is_numeric(cell)))
        .count()..];
    if !counts.contains(&data.len()) {
        return Err(origin.refuse(
            format!("the table has {} rows of numbers", data.len()),
            format!("give from {} to {}", counts.start(), counts.end()),
        ));
    }
    let numbers = || data.iter().flat_map(|(.., cells)| cells);
    let has_points = numbers().any(|cell| cell.contains('.'));
    // Only a semicolon, or a comma that cannot mark thousands, shows that commas are decimal.
    let has_decimal_commas = !has_points
        && (separator == ';'
            || numbers().any(|cell| cell.contains(',') && !may_mark_thousands(cell)));
    // Where semicolons separate the cells, 1.000 beside 950 may be a thousand.
    let has_thousands = |column: usize| {
        let cells = || data.iter().filter_map(|(.., cells)| cells.get(column));
        let is_hundreds = |cell: &String| {
            cell.trim_start_matches('-')
                .parse::<u16>()
                .is_ok_and(|number| (100..1000).contains(&number))
        };
        let mut dotted = cells().filter(|cell| cell.contains('.')).peekable();
        dotted.peek().is_some()
            && dotted.all(|cell| may_mark_thousands(&cell.replace('.', ",")))
            && cells().any(is_hundreds)
    };
    if separator == ';' && (0..2).any(has_thousands) {
        return Err(origin.refuse(
            "its points may mark thousands or decimals",
            "save it with no marks for thousands, or with commas between the cells",
        ));
    }
    let mut rows = Vec::<[f64; 2]>::new();
    for (number, line, cells) in data {
        rows.push(
            row(cells, has_decimal_commas)
                .and_then(|row| check(&rows, row))
                .map_err(|fault| at_line(*number, line, fault))?,
        );
    }
    Ok(rows)
}

/// A spreadsheet's error, such as `#N/A` or `#REF!`, starts no comment: its row would be lost unnoticed.
fn without_comment(line: &str) -> &str {
    let (before, after) = line.split_once('#').unwrap_or((line, ""));
    let word = after.split([',', ';', '\t', ' ']).next().unwrap_or_default();
    let is_error = before.is_empty()
        && word.starts_with(char::is_uppercase)
        && !word.contains(char::is_lowercase)
        && (word.contains(['/', '!', '?']) || word == "NV");
    if is_error { line } else { before }
}

/// The separator of a `line` of numbers. A space stands for any white space.
fn separator_of(line: &str) -> char {
    let unquoted: String = line.split('"').step_by(2).collect();
    let is_closed = |word: &str| !word.starts_with(',') && !word.ends_with(',');
    let is_spaced = line.split_whitespace().count() > 1 && line.split_whitespace().all(is_closed);
    [';', '\t'].into_iter().find(|&sign| unquoted.trim().contains(sign)).unwrap_or(if is_spaced {
        ' '
    } else {
        ','
    })
}

/// The cells of a `line` that are not empty.
fn cells(line: &str, separator: char) -> Vec<String> {
    let mut is_quoted = false;
    let parts = line.split(|letter: char| {
        is_quoted ^= letter == '"';
        !is_quoted && (letter == separator || separator == ' ' && letter.is_whitespace())
    });
    let trimmed =
        parts.map(|cell| cell.trim_matches(|letter: char| letter.is_whitespace() || letter == '"'));
    trimmed.filter(|cell| !cell.is_empty()).map(String::from).collect()
}

fn is_numeric(cell: &str) -> bool {
    cell.contains(|letter: char| letter.is_ascii_digit())
        && cell.chars().all(|letter| "0123456789+-.,eEdD".contains(letter))
}

fn may_mark_thousands(cell: &str) -> bool {
    let mut groups = cell.trim_start_matches(['+', '-']).split(',');
    let is_first = |group: &str| (1..=3).contains(&group.len()) && !group.starts_with('0');
    groups.next().is_some_and(is_first)
        && groups.all(|group| group.len() == 3 && group.bytes().all(|digit| digit.is_ascii_digit()))
}

fn row(cells: &[String], has_decimal_commas: bool) -> Result<[f64; 2], Fault> {
    let number = |cell: &String| {
        if cell.contains(',') && !has_decimal_commas && is_numeric(cell) {
            return Err((
                "has a comma that may mark thousands or decimals",
                "write the numbers with a decimal point and no other marks",
            ));
        }
        let number = cell
            .replace(',', ".")
            .replace(['D', 'd'], "e")
            .parse::<f64>()
            .ok()
            .filter(|number| number.is_finite());
        number.ok_or((
            "is not a pair of finite numbers",
            "correct it, with no units in the cells; or start the line with `#` to skip it",
        ))
    };
    match cells {
        [argument, value] => Ok([number(argument)?, number(value)?]),
        [_, _, _, ..] => Err((
            "has more than two columns",
            "keep two, such as t and the value, or x and y; with decimal commas, separate them by semicolons or tabs",
        )),
        _ => Err((
            "is not a pair of numbers",
            "give both columns, with the same separator in each line; or start the line with `#` to skip it",
        )),
    }
}

/// The `next` row, if it goes on in the direction of the `rows` before it.
fn in_order(rows: &[[f64; 2]], next: [f64; 2]) -> Result<[f64; 2], Fault> {
    let (Some([first, _]), Some([last, _])) = (rows.first(), rows.last()) else { return Ok(next) };
    if (last - first) * (next[0] - last) < 0.0 {
        Err(("is out of order", "sort the rows by their first column"))
    } else if rows.len() > 1 && rows[rows.len() - 2][0] == next[0] {
        Err((
            "is the third row with this argument",
            "save the first column with more digits; two such rows make a jump",
        ))
    } else {
        Ok(next)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parsed(bytes: impl AsRef<[u8]>) -> Result<Vec<[f64; 2]>> {
        parse(bytes.as_ref(), &Origin::file("a.csv"))
    }

    #[test]
    fn files_as_people_save_them_give_the_same_rows() {
        let utf16 = Vec::from_iter(
            "\u{feff}t\tQ\r\n0\t1.5\r\n0.25\t-2\r\n".encode_utf16().flat_map(u16::to_le_bytes),
        );
        let texts = [
            "0,1.5\n0.25,-2",
            "\u{feff}time (s),\"Q, measured\"\r\n0,1.5,\r\n0.25,-2,\r\n,,\r\n",
            "sep=;\nt;Q\n0;1,5\n0,25;−2\n",
            "# logged\n  0   1.5D0\n 2.5e-1  -2 # last\n\n",
            "\"0\",\"1,5\"\r\"0,25\",\"-2\"\r",
            "0.25, -2\n0, +1.5\n",
        ];
        for bytes in texts
            .map(str::as_bytes)
            .into_iter()
            .chain([&utf16[..], b"t in \xb5s,Q\n0,1.5\n.25,-2\n"])
        {
            assert_eq!(
                parsed(bytes).unwrap(),
                [[0.0, 1.5], [0.25, -2.0]],
                "{}",
                String::from_utf8_lossy(bytes)
            );
        }
    }

    #[test]
    fn a_doubtful_file_is_refused_at_its_line() {
        for (text, words) in [
            ("0,1\n1,2,3\n", "a.csv:2: `1,2,3` has more than two columns"),
            ("0,1\n2,1\n1,1\n", "a.csv:3: `1,1` is out of order"),
            ("0,1\n1,\n2,1\n", "a.csv:2: `1,` is not a pair"),
            ("0,1\n1,NaN\n", "a.csv:2: `1,NaN` is not a pair of finite"),
            ("0,1\n#DIV/0!,2\n1,1\n", "a.csv:2: `#DIV/0!,2` is not a pair of finite"),
            ("0\t1,000\n1\t2,000\n", "may mark thousands"),
            ("0;950\n1;1.000\n", "may mark thousands"),
            ("t,Q\n0,1\n", "1 rows"),
        ] {
            let message = parsed(text).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn written_rows_are_read_back(values in prop::collection::vec((1e-3..1e3, -1e9..1e9), 2..20), style in 0..3usize) {
            let rows = values.iter().scan(-7.5, |argument, &(gap, value): &(f64, f64)| {
                *argument += gap;
                Some([*argument, value])
            });
            let rows = Vec::from_iter(rows);
            let line = |[a, b]: &[f64; 2]| [format!("{a},{b}\n"), format!("{a:e}\t{b:e}\r\n"), format!("{a};{b}\n").replace('.', ",")][style].clone();
            prop_assert_eq!(parsed(rows.iter().map(line).collect::<String>()).unwrap(), rows);
        }

        #[test]
        fn any_text_is_refused_or_gives_ordered_rows(text in "([0-9.,;e\"# \t-]{0,8}\n){0,6}") {
            prop_assert!(parsed(text).unwrap_or_default().is_sorted_by(|a, b| a[0] <= b[0]));
        }
    }
}
