//! The checks and phrases that the error messages of both formats share.

use solver_core::error::Origin;
use solver_core::expression::nearest;

use super::settings::Result;

/// The remedy for a `name` that is not among the `allowed` names.
pub(super) fn suggest(name: &str, allowed: &[&str]) -> String {
    match nearest(name, allowed.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None if allowed.is_empty() => "remove it".to_owned(),
        None => format!("use one of: {}", allowed.join(", ")),
    }
}

/// The start of `text`, shortened to fit on one line of a message.
pub(super) fn excerpt(text: &str) -> String {
    const LENGTH: usize = 60;
    let start = text.chars().take(LENGTH).map(|c| if c.is_control() { ' ' } else { c });
    start.chain(text.chars().nth(LENGTH).map(|_| '…')).collect()
}

pub(super) fn refuse_decimal_comma(text: &str, origin: &Origin) -> Result<()> {
    if text.as_bytes().windows(3).any(|bytes| matches!(bytes, [b'0'..=b'9', b',', b'0'..=b'9'])) {
        let cause = format!("`{}` has a decimal comma", excerpt(text));
        return Err(origin.refuse(cause, "write a point, as in 0.5, and do not group thousands"));
    }
    Ok(())
}

/// Refuses `text` if it holds a non-ASCII space, which looks like a plain space.
pub(super) fn refuse_non_ascii_space(text: &str, origin: &Origin) -> Result<()> {
    let Some(space) = text.chars().find(|c| c.is_whitespace() && !c.is_ascii()) else {
        return Ok(());
    };
    let cause = format!("`{}` has the special space U+{:04X}", excerpt(text), u32::from(space));
    Err(origin.refuse(cause, "type plain spaces; this kind comes with text from a web page"))
}

pub(super) fn refuse_non_utf8(text: &str, origin: &Origin) -> Result<()> {
    if text.contains([char::REPLACEMENT_CHARACTER, '\0']) {
        return Err(origin.refuse("this is not UTF-8 text", "save the case file as UTF-8"));
    }
    Ok(())
}
