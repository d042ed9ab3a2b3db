//! Name templates with replacement fields, as in Python's `str.format`: `cylinder-{t:.2f}`.

use std::collections::BTreeMap;

/// The limit on a field's width, and on its digits after the point.
const MAX_WIDTH: usize = 64;

/// Text with fields to fill in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    text: String,
    tokens: Vec<Token>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Token {
    Text(char),
    Time(FormatSpec),
    Number(FormatSpec),
    Mesh,
    Snapshot,
}

/// The part of a field after its colon: `[>][+][0][width][.digits][style]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct FormatSpec {
    signed: bool,
    zero_padded: bool,
    width: usize,
    digits: Option<usize>,
    style: Option<char>,
}

impl Pattern {
    /// The fields of a file's name: the time, and the file's number in its series.
    pub const FILE_FIELDS: &[&str] = &["t", "n"];
    /// The fields of a command: the time, the mesh's path and the new file's path.
    pub const COMMAND_FIELDS: &[&str] = &["t", "mesh", "soln"];

    /// Reads `text`, which may use `fields`. The error says what is wrong.
    pub(super) fn parse(text: &str, fields: &[&str]) -> Result<Self, String> {
        let mut tokens = Vec::new();
        let mut rest = text;
        while let Some(first) = rest.chars().next() {
            let (token, length) = match first {
                '{' | '}' if rest[1..].starts_with(first) => (Token::Text(first), 2),
                '{' | '}' => {
                    let end = rest.find('}').filter(|&end| end > 0);
                    let end = end.ok_or(format!("a `{first}` is unmatched"))?;
                    (Token::field(&rest[1..end], fields)?, end + 1)
                }
                _ => (Token::Text(first), first.len_utf8()),
            };
            tokens.push(token);
            rest = &rest[length..];
        }
        Ok(Self { text: text.to_owned(), tokens })
    }

    pub(super) fn numbered(stem: &str) -> Self {
        let text = format!("{stem}-{{n:04d}}");
        Self::parse(&text, Self::FILE_FIELDS).expect("the stem holds no braces")
    }

    /// The pattern as it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The literal text of the pattern after its last `/`, trimmed of `-`, `_`, `.` and spaces.
    pub fn title(&self) -> String {
        let literal = |token: &Token| if let Token::Text(c) = *token { Some(c) } else { None };
        let text: String = self.tokens.iter().filter_map(literal).collect();
        text.rsplit('/').next().unwrap_or_default().trim_matches(['-', '_', '.', ' ']).to_owned()
    }

    /// The name of file `number` of a series, written at `time`.
    pub fn file_stem(&self, time: f64, number: u64) -> String {
        self.fill(time, number, "", "")
    }

    /// Fills in a word of the command that runs on the file `snapshot`.
    pub fn command_word(&self, time: f64, mesh: &str, snapshot: &str) -> String {
        self.fill(time, 0, mesh, snapshot)
    }

    /// The number of the file called `stem`, if the name matches and the pattern has an `{n}`.
    pub fn number_in(&self, stem: &str) -> Option<u64> {
        self.match_stem(stem)?
    }

    /// Whether the file name `stem` matches the pattern, for some values of `{t}` and `{n}`.
    pub fn fits(&self, stem: &str) -> bool {
        self.match_stem(stem).is_some()
    }

    /// `None` if `stem` does not match, and otherwise the value of `{n}`, if there is that field.
    fn match_stem(&self, stem: &str) -> Option<Option<u64>> {
        // Maps the length of each prefix that the tokens so far can match to the `{n}` found in it.
        let mut prefixes = BTreeMap::from([(0, None)]);
        for token in &self.tokens {
            let mut next = BTreeMap::new();
            for (&from, &number) in &prefixes {
                let rest = &stem[from..];
                let ends = rest.char_indices().map(|(at, letter)| at + letter.len_utf8());
                for field in ends.map(|end| &rest[..end]) {
                    let found = match token {
                        Token::Text(letter) => field.chars().eq([*letter]).then_some(number),
                        Token::Number(_) => field.trim_start().parse().ok().map(Some),
                        _ => field.trim_start().parse::<f64>().ok().map(|_| number),
                    };
                    next.extend(found.map(|number| (from + field.len(), number)));
                }
            }
            prefixes = next;
        }
        prefixes.get(&stem.len()).copied()
    }

    fn fill(&self, time: f64, number: u64, mesh: &str, snapshot: &str) -> String {
        let text = |token: &Token| match *token {
            Token::Text(letter) => letter.to_string(),
            Token::Time(spec) => spec.pad(&spec.format_real(time)),
            Token::Number(spec) => spec.pad(&number.to_string()),
            Token::Mesh => mesh.to_owned(),
            Token::Snapshot => snapshot.to_owned(),
        };
        self.tokens.iter().map(text).collect()
    }
}

impl Token {
    fn field(field: &str, allowed: &[&str]) -> Result<Self, String> {
        let (name, spec) = field.split_once(':').unwrap_or((field, ""));
        if !allowed.contains(&name) {
            return Err(format!("there is no field `{{{name}}}`"));
        }
        let token = match name {
            "t" => FormatSpec::parse(spec, "fegFEG").map(Token::Time),
            "n" => FormatSpec::parse(spec, "d").filter(|n| n.digits.is_none()).map(Token::Number),
            "mesh" => spec.is_empty().then_some(Token::Mesh),
            _ => spec.is_empty().then_some(Token::Snapshot),
        };
        token.ok_or(format!("the format of `{{{field}}}` is not supported"))
    }
}

impl FormatSpec {
    fn parse(text: &str, styles: &str) -> Option<Self> {
        let style = text.chars().last().filter(|&last| styles.contains(last));
        let text = &text[..text.len() - usize::from(style.is_some())];
        let aligned = text.strip_prefix("0>").or(text.strip_prefix('>')).unwrap_or(text);
        let text_after_fill = aligned.strip_prefix('+').unwrap_or(aligned);
        let signed = aligned.starts_with('+');
        let zero_padded = text.starts_with('0') || text_after_fill.starts_with('0');
        let count = |digits: &str| digits.parse().ok().filter(|&count| count <= MAX_WIDTH);
        let (width, digits) = match text_after_fill.split_once('.') {
            Some((width, digits)) => (width, Some(count(digits)?)),
            None => (text_after_fill, None),
        };
        let width = if width.is_empty() { 0 } else { count(width)? };
        Some(Self { signed, zero_padded, width, digits, style })
    }

    fn format_real(self, value: f64) -> String {
        let digits = self.digits.unwrap_or(6); // Python's default.
        match (self.style, self.digits) {
            (Some(style @ ('F' | 'E' | 'G')), _) => {
                let lower_case = Self { style: Some(style.to_ascii_lowercase()), ..self };
                lower_case.format_real(value).to_uppercase()
            }
            (Some('f'), _) => format!("{value:.digits$}"),
            (Some('e'), _) => with_c_exponent(&format!("{value:.digits$e}")),
            (None, None) => with_c_exponent(&format!("{value:?}")),
            _ => self.format_significant(value, digits.max(1)),
        }
    }

    /// Python's `g`. With no style letter, integers keep `.0`, and the exponent limit is one lower.
    fn format_significant(self, value: f64, digits: usize) -> String {
        let scientific = format!("{value:.*e}", digits - 1);
        let rounded = scientific.parse().unwrap_or(value);
        let exponent = scientific.split_once('e').and_then(|(_, power)| power.parse().ok());
        let exponent_limit = digits as i32 - i32::from(self.style.is_none());
        match self.style {
            _ if !(-4..exponent_limit).contains(&exponent.unwrap_or(0)) => {
                with_c_exponent(&format!("{rounded:e}"))
            }
            None => format!("{rounded:?}"),
            Some(_) => format!("{rounded}"),
        }
    }

    fn pad(self, text: &str) -> String {
        let (sign, digits) = match text.strip_prefix('-') {
            Some(digits) => ("-", digits),
            None => (if self.signed { "+" } else { "" }, text),
        };
        match self.zero_padded {
            true => format!("{sign}{digits:0>0$}", self.width.saturating_sub(sign.len())),
            false => format!("{:>1$}", format!("{sign}{digits}"), self.width),
        }
    }
}

/// Gives an exponent its sign and two digits, as C and Python do.
pub(crate) fn with_c_exponent(number: &str) -> String {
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
            ("{t:+06.1f}{n:>3}_{t:.1E}", 1.5, "+001.5  7_1.5E+00"),
            ("{t:g}", 5.0, "5"),
            ("{t:.3g}", 12345.0, "1.23e+04"),
            ("{t:.3}", 12.0, "12.0"),
            ("{{é}}{n:0>4}", 0.0, "{é}0007"),
        ] {
            assert_eq!(pattern(text).file_stem(time, 7), expected, "{text}");
        }
    }

    #[test]
    fn the_number_is_parsed_back_from_a_file_name() {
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
