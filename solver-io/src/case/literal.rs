//! Numbers in nested brackets, as Python writes lists and tuples.

use super::settings::Value;
use super::wording::excerpt;

/// The most brackets inside one another.
pub(super) const MAX_NESTING: usize = 32;

/// The text that is still to be read. Errors are causes.
pub(super) struct Cursor<'a>(pub &'a str);

/// Reads a whole list. The outermost brackets may be left out.
pub(super) fn list(text: &str) -> Result<Value, String> {
    let mut cursor = Cursor(text);
    let mut items = vec![cursor.value(0)?];
    while cursor.take(",") && !cursor.is_done() {
        items.push(cursor.value(0)?);
    }
    if !cursor.is_done() {
        return Err(cursor.expected("`,`"));
    }
    let bracketed = items.len() == 1 && !text.trim_end().ends_with(',');
    Ok(if bracketed { items.remove(0) } else { Value::List(items) })
}

impl<'a> Cursor<'a> {
    pub fn value(&mut self, nesting: usize) -> Result<Value, String> {
        let Some((_, close)) = [("(", ")"), ("[", "]")].iter().find(|(open, _)| self.take(open))
        else {
            let before = self.0;
            let number = self.span(|c| c.is_ascii_alphanumeric() || "+-.".contains(c)).parse();
            return number.map(Value::Number).map_err(|_| Cursor(before).expected("a number"));
        };
        if nesting > MAX_NESTING {
            return Err(format!("it is nested more than {MAX_NESTING} deep"));
        }
        let mut items = Vec::new();
        while !self.take(close) {
            items.push(self.value(nesting + 1)?);
            if !self.take(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(Value::List(items))
    }

    /// Takes as many characters as `belongs` accepts.
    pub fn span(&mut self, belongs: fn(char) -> bool) -> &'a str {
        let text = self.0.trim_start();
        self.0 = text.trim_start_matches(belongs);
        &text[..text.len() - self.0.len()]
    }

    pub fn take(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_start();
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn is_done(&self) -> bool {
        self.0.trim_start().is_empty()
    }

    pub fn expected(&self, what: &str) -> String {
        match self.0.trim() {
            "" => format!("{what} is missing at the end"),
            rest => format!("{what} is missing before `{}`", excerpt(rest)),
        }
    }
}
