//! Numbers in nested brackets, as Python writes lists and tuples.

use super::messages::excerpt;
use super::settings::Value;

pub(super) const MAX_NESTING: usize = 32;

/// Reads tokens from the front of a text. Its errors are the `cause` of an `InputError`.
pub(super) struct Scanner<'a> {
    pub unread: &'a str,
}

/// Reads a whole list. The outermost brackets may be left out.
pub(super) fn parse_list(text: &str) -> Result<Value, String> {
    let mut scanner = Scanner { unread: text };
    let mut items = vec![scanner.value(0)?];
    while scanner.take(",") && !scanner.is_done() {
        items.push(scanner.value(0)?);
    }
    if !scanner.is_done() {
        return Err(scanner.expected("`,`"));
    }
    let is_single_value = items.len() == 1 && !text.trim_end().ends_with(',');
    Ok(if is_single_value { items.remove(0) } else { Value::List(items) })
}

impl<'a> Scanner<'a> {
    pub fn value(&mut self, nesting: usize) -> Result<Value, String> {
        let Some((_, close)) = [("(", ")"), ("[", "]")].iter().find(|(open, _)| self.take(open))
        else {
            let start = Scanner { unread: self.unread };
            let number = self.take_while(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
            return number.parse().map(Value::Number).map_err(|_| start.expected("a number"));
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

    pub fn take_while(&mut self, accepts: fn(char) -> bool) -> &'a str {
        let text = self.unread.trim_start();
        self.unread = text.trim_start_matches(accepts);
        &text[..text.len() - self.unread.len()]
    }

    /// Consumes `token` if it comes next, and tells whether it did.
    pub fn take(&mut self, token: &str) -> bool {
        let after = self.unread.trim_start().strip_prefix(token);
        after.map(|after| self.unread = after).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn is_done(&self) -> bool {
        self.unread.trim_start().is_empty()
    }

    pub fn expected(&self, what: &str) -> String {
        match self.unread.trim() {
            "" => format!("{what} is missing at the end"),
            unread => format!("{what} is missing before `{}`", excerpt(unread)),
        }
    }
}
