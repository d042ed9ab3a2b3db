//! Names with fields in braces, as Python's `str.format` reads them: `cylinder-{t:.2f}`.

/// The widest field, and the most digits after the point.
const MAX_WIDTH: usize = 64;

/// Text with fields to fill in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    text: String,
    pieces: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    Text(char),
    Time(Layout),
    Number(Layout),
    Mesh,
    Snapshot,
}

/// The part of a field after its colon: `[0][width][.digits][style]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Layout {
    zeros: bool,
    width: usize,
    digits: Option<usize>,
    style: Option<char>,
}

impl Pattern {
    /// The fields of a file's name: the time, and the file's number in its series.
    pub const FILE_FIELDS: &[&str] = &["t", "n"];
    /// The fields of a command: the time, the mesh's path and the new file's path.
    pub const COMMAND_FIELDS: &[&str] = &["t", "mesh", "soln"];

    /// Reads `text`, which may use `fields`. The error is the cause.
    pub(super) fn parse(text: &str, fields: &[&str]) -> Result<Self, String> {
        let mut pieces = Vec::new();
        let mut rest = text;
        while let Some(first) = rest.chars().next() {
            let (piece, length) = match first {
                '{' | '}' if rest[1..].starts_with(first) => (Piece::Text(first), 2),
                '{' | '}' => {
                    let end = rest.find('}').filter(|&end| end > 0);
                    let end = end.ok_or(format!("a `{first}` has no partner"))?;
                    (Piece::field(&rest[1..end], fields)?, end + 1)
                }
                _ => (Piece::Text(first), first.len_utf8()),
            };
            pieces.push(piece);
            rest = &rest[length..];
        }
        Ok(Self { text: text.to_owned(), pieces })
    }

    /// `stem` and then the file's number.
    pub(super) fn numbered(stem: &str) -> Self {
        let text = format!("{stem}-{{n:04d}}");
        Self::parse(&text, Self::FILE_FIELDS).expect("the stem holds no braces")
    }

    /// The pattern as it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What all its files' names share, less the dashes and dots at either end.
    pub fn title(&self) -> String {
        let letter =
            |piece: &Piece| if let Piece::Text(letter) = piece { Some(*letter) } else { None };
        let text: String = self.pieces.iter().filter_map(letter).collect();
        text.rsplit('/').next().unwrap_or_default().trim_matches(['-', '_', '.', ' ']).to_owned()
    }

    /// The name of file `number` of a series, written at `time`.
    pub fn file_stem(&self, time: f64, number: u64) -> String {
        self.fill(time, number, "", "")
    }

    /// A word of the command that follows the file `snapshot`.
    pub fn command_word(&self, time: f64, mesh: &str, snapshot: &str) -> String {
        self.fill(time, 0, mesh, snapshot)
    }

    /// The number of the file called `stem`, if it fits the pattern and that has a number.
    pub fn number_in(&self, stem: &str) -> Option<u64> {
        self.matched(stem)?
    }

    /// Whether some time and number give a file the name `stem`.
    pub fn fits(&self, stem: &str) -> bool {
        self.matched(stem).is_some()
    }

    fn matched(&self, stem: &str) -> Option<Option<u64>> {
        // For each length of `stem` that the pieces so far can cover, the number met on the way.
        let mut reached = std::collections::BTreeMap::from([(0, None)]);
        for piece in &self.pieces {
            let mut next = std::collections::BTreeMap::new();
            for (&from, &number) in &reached {
                let rest = &stem[from..];
                let ends = rest.char_indices().map(|(at, letter)| at + letter.len_utf8());
                for field in ends.map(|end| &rest[..end]) {
                    let found = match piece {
                        Piece::Text(letter) => field.chars().eq([*letter]).then_some(number),
                        Piece::Number(_) => field.trim_start().parse().ok().map(Some),
                        _ => field.trim_start().parse::<f64>().ok().map(|_| number),
                    };
                    next.extend(found.map(|number| (from + field.len(), number)));
                }
            }
            reached = next;
        }
        reached.get(&stem.len()).copied()
    }

    fn fill(&self, time: f64, number: u64, mesh: &str, snapshot: &str) -> String {
        let text = |piece: &Piece| match *piece {
            Piece::Text(letter) => letter.to_string(),
            Piece::Time(layout) => layout.pad(&layout.real(time)),
            Piece::Number(layout) => layout.pad(&number.to_string()),
            Piece::Mesh => mesh.to_owned(),
            Piece::Snapshot => snapshot.to_owned(),
        };
        self.pieces.iter().map(text).collect()
    }
}

impl Piece {
    fn field(field: &str, known: &[&str]) -> Result<Self, String> {
        let (name, layout) = field.split_once(':').unwrap_or((field, ""));
        if !known.contains(&name) {
            return Err(format!("there is no field `{{{name}}}`"));
        }
        let piece = match name {
            "t" => Layout::parse(layout, "feg").map(Piece::Time),
            "n" => Layout::parse(layout, "d").filter(|n| n.digits.is_none()).map(Piece::Number),
            "mesh" => layout.is_empty().then_some(Piece::Mesh),
            _ => layout.is_empty().then_some(Piece::Snapshot),
        };
        piece.ok_or(format!("the format of `{{{field}}}` is not supported"))
    }
}

impl Layout {
    fn parse(text: &str, styles: &str) -> Option<Self> {
        let style = text.chars().last().filter(|&last| styles.contains(last));
        let text = &text[..text.len() - usize::from(style.is_some())];
        let text_after_fill = text.strip_prefix("0>").unwrap_or(text);
        let count = |digits: &str| digits.parse().ok().filter(|&count| count <= MAX_WIDTH);
        let (width, digits) = match text_after_fill.split_once('.') {
            Some((width, digits)) => (width, Some(count(digits)?)),
            None => (text_after_fill, None),
        };
        let width = if width.is_empty() { 0 } else { count(width)? };
        Some(Self { zeros: text.starts_with('0'), width, digits, style })
    }

    fn real(self, value: f64) -> String {
        let digits = self.digits.unwrap_or(6);
        match (self.style, self.digits) {
            (Some('f'), _) => format!("{value:.digits$}"),
            (Some('e'), _) => with_long_exponent(&format!("{value:.digits$e}")),
            (None, None) => with_long_exponent(&format!("{value:?}")),
            _ => self.significant(value, digits.max(1)),
        }
    }

    /// Python's `g`. Without a style, a whole number keeps its `.0` and takes an exponent sooner.
    fn significant(self, value: f64, digits: usize) -> String {
        let scientific = format!("{value:.*e}", digits - 1);
        let rounded = scientific.parse().unwrap_or(value);
        let exponent = scientific.split_once('e').and_then(|(_, power)| power.parse().ok());
        let end = digits as i32 - i32::from(self.style.is_none());
        match self.style {
            _ if !(-4..end).contains(&exponent.unwrap_or(0)) => {
                with_long_exponent(&format!("{rounded:e}"))
            }
            None => format!("{rounded:?}"),
            Some(_) => format!("{rounded}"),
        }
    }

    fn pad(self, text: &str) -> String {
        let width = self.width;
        match text.strip_prefix('-') {
            _ if !self.zeros => format!("{text:>width$}"),
            Some(digits) => format!("-{digits:0>0$}", width.saturating_sub(1)),
            None => format!("{text:0>width$}"),
        }
    }
}

/// Gives an exponent its sign and two digits, as C and Python do.
fn with_long_exponent(number: &str) -> String {
    match number.split_once('e').map(|(digits, power)| (digits, power.parse::<i32>())) {
        Some((digits, Ok(power))) => format!("{digits}e{power:+03}"),
        _ => number.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(text: &str) -> Pattern {
        Pattern::parse(text, Pattern::FILE_FIELDS).unwrap()
    }

    #[test]
    fn fields_are_filled_as_python_does() {
        for (text, time, expected) in [
            ("a-{t:.2f}", 75.0, "a-75.00"),
            ("{t:07.2f}_{n:03d}", -1.5, "-001.50_007"),
            ("{t}-{n}", 5.0, "5.0-7"),
            ("{t}", 1.5e-5, "1.5e-05"),
            ("{t:.1e}", 1250.5, "1.3e+03"),
            ("{t:g}", 5.0, "5"),
            ("{t:.3g}", 12345.0, "1.23e+04"),
            ("{t:.3}", 12.0, "12.0"),
            ("{{é}}{n:0>4}", 0.0, "{é}0007"),
        ] {
            assert_eq!(pattern(text).file_stem(time, 7), expected, "{text}");
        }
    }

    #[test]
    fn a_number_is_found_again() {
        assert_eq!(pattern("é-{t:.2f}-{n:03d}").number_in("é-1.50-012"), Some(12));
        assert_eq!(pattern("a-{n}").number_in("b-12"), None);
        assert_eq!(pattern("a-{t}").number_in("a-12"), None);
    }

    #[test]
    fn bad_fields_are_refused() {
        for text in ["{", "a}", "{}", "{time}", "{t:d}", "{n:.2f}", "{t:.999f}", "{mesh}"] {
            assert!(Pattern::parse(text, Pattern::FILE_FIELDS).is_err(), "{text}");
        }
    }
}
