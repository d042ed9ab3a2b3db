//! Reads the words and numbers of an MSH file, text or binary, with errors that give the line.

use std::str::FromStr;

use solver_core::error::{InputError, Origin};

use super::element_type::ElementType;
pub(super) use crate::Result;

pub(super) const DAMAGED: &str = "the file is damaged or was edited: save it from Gmsh again";
const TRUNCATED: &str = "check that the file was copied in full, or save it from Gmsh again";

/// The most bytes of a wrong word that a message shows.
const MAX_QUOTED_BYTES: usize = 40;

pub(super) struct Cursor<'a> {
    bytes: &'a [u8],
    offset: usize,
    origin: &'a Origin,
    /// The name of the section, without its `$`.
    section: String,
    /// Whether numbers are binary here.
    pub binary: bool,
    /// The size in bytes of a binary count or tag.
    pub size_bytes: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], origin: &'a Origin) -> Self {
        Self { bytes, offset: 0, origin, section: String::new(), binary: false, size_bytes: 4 }
    }

    /// Refuses the file at the current position, with a line number unless binary data came before.
    pub fn refuse(&self, cause: impl Into<String>, remedy: &str) -> InputError {
        let read = &self.bytes[..self.offset];
        let lines = read.trim_ascii_end().split(|&byte| byte == b'\n');
        let line = (!read.contains(&0)).then(|| lines.count());
        Origin { line, ..self.origin.clone() }.refuse(cause, remedy)
    }

    fn ends_early(&self) -> InputError {
        self.refuse(format!("the file ends early, in ${}", self.section), TRUNCATED)
    }

    /// The error for an unknown tag, or for a file that is truncated within the tag.
    pub fn unknown_tag(&self, cause: String) -> InputError {
        if self.rest().is_empty() { self.ends_early() } else { self.refuse(cause, DAMAGED) }
    }

    fn unexpected(&self, word: &[u8], wanted: &str) -> InputError {
        if self.rest().trim_ascii().is_empty() && !word.starts_with(b"$") {
            return self.ends_early();
        }
        let found = String::from_utf8_lossy(&word[..word.len().min(MAX_QUOTED_BYTES)]);
        let is_decimal = |word: &str| word.replacen(',', ".", 1).parse::<f64>().is_ok();
        let remedy = if found.contains(',') && is_decimal(&found) {
            "write numbers with a decimal point, not a decimal comma"
        } else {
            DAMAGED
        };
        let (section, found) = (&self.section, found.escape_debug());
        self.refuse(format!("expected {wanted} in ${section}, found `{found}`"), remedy)
    }

    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.offset..]
    }

    /// The next run of bytes that are not white space, which is empty at the end of the file.
    fn word(&mut self) -> &'a [u8] {
        let rest = self.rest().trim_ascii_start();
        let length = rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len());
        self.offset = self.bytes.len() - rest.len() + length;
        &rest[..length]
    }

    /// Skips the next word if it starts with `wanted`, and tells whether it did.
    pub fn skip_word(&mut self, wanted: &str) -> bool {
        let found = self.rest().trim_ascii_start().starts_with(wanted.as_bytes());
        found && !self.word().is_empty()
    }

    /// The rest of the line, without the line break.
    pub fn line(&mut self) -> &'a [u8] {
        let mut lines = self.rest().split_inclusive(|byte| b"\r\n".contains(byte));
        let line = lines.next().unwrap_or_default();
        self.offset += line.len();
        self.offset += usize::from(line.ends_with(b"\r") && self.rest().starts_with(b"\n"));
        line.trim_ascii()
    }

    /// Enters the next section and returns its name. As in Gmsh, text between sections is skipped.
    pub fn next_section(&mut self) -> Option<String> {
        while !self.rest().is_empty() {
            if let Some(name) = self.line().strip_prefix(b"$") {
                self.section = String::from_utf8_lossy(name).into_owned();
                return Some(self.section.clone());
            }
        }
        None
    }

    /// Reads the `$End` line of the current section.
    pub fn end_section(&mut self) -> Result<()> {
        let (word, end) = (self.word(), format!("$End{}", self.section));
        if word == end.as_bytes() {
            Ok(())
        } else if self.rest().is_empty() && end.as_bytes().starts_with(word) {
            Err(self.ends_early())
        } else {
            Err(self.unexpected(word, &format!("{end} after the entries announced")))
        }
    }

    pub fn skip_section(&mut self) -> Result<()> {
        let end = format!("$End{}", self.section);
        while !self.rest().is_empty() {
            if self.line().ends_with(end.as_bytes()) {
                return Ok(());
            }
        }
        Err(self.ends_early())
    }

    /// A number that is written as text, also in a binary file.
    pub fn text<T: FromStr>(&mut self, wanted: &str) -> Result<T> {
        let word = self.word();
        let number = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
        number.ok_or_else(|| self.unexpected(word, wanted))
    }

    fn take_bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        let bytes = *self.rest().first_chunk().ok_or_else(|| self.ends_early())?;
        self.offset += N;
        Ok(bytes)
    }

    pub fn int(&mut self) -> Result<i64> {
        match self.binary {
            true => Ok(i32::from_le_bytes(self.take_bytes()?).into()),
            false => self.text("a whole number"),
        }
    }

    /// A count, or the tag of a node or element.
    pub fn size(&mut self) -> Result<u64> {
        match (self.binary, self.size_bytes) {
            (false, _) => self.text("a whole number that is not negative"),
            (true, 4) => Ok(u32::from_le_bytes(self.take_bytes()?).into()),
            (true, _) => Ok(u64::from_le_bytes(self.take_bytes()?)),
        }
    }

    pub fn real(&mut self) -> Result<f64> {
        if self.binary { Ok(f64::from_le_bytes(self.take_bytes()?)) } else { self.text("a number") }
    }

    pub fn skip_reals(&mut self, count: usize) -> Result<()> {
        (0..count).try_for_each(|_| self.real().map(drop))
    }

    /// A count of entries, refused if the rest of the file has no room for that many.
    pub fn count(&mut self) -> Result<usize> {
        let count = self.size()?;
        self.check_count(count)
    }

    /// Like [`Self::count`], but on a line of text, which binary data may follow.
    pub fn count_line(&mut self) -> Result<usize> {
        let count = self.text("a count")?;
        self.line();
        self.check_count(count)
    }

    fn check_count(&self, count: u64) -> Result<usize> {
        // No entry is shorter than a digit and a space.
        let (section, remaining) = (&self.section, self.rest().len());
        if count <= remaining as u64 / 2 {
            return Ok(count as usize);
        }
        let cause = format!(
            "the file ends early, or ${section} announces a wrong count: {count} entries cannot \
             fit in the {remaining} bytes left"
        );
        Err(self.refuse(cause, TRUNCATED))
    }

    pub fn element_type(&mut self) -> Result<ElementType> {
        ElementType::new(self.int()?).map_err(|(cause, remedy)| match self.rest() {
            [] => self.ends_early(),
            _ => self.refuse(cause, remedy),
        })
    }

    /// A count, and then that many whole numbers.
    pub fn ints(&mut self) -> Result<Vec<i64>> {
        (0..self.count()?).map(|_| self.int()).collect()
    }
}
