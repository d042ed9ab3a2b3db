//! Messages go to standard error, and results to standard output. A closed pipe is ignored.

use std::cell::RefCell;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::LazyLock;

use indicatif::MultiProgress;

use crate::failure::{Result, cannot_write};
use crate::ranks::placement;

/// Holds a run's progress bar, so that messages are printed above the bar and not through it.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

thread_local! {
    static LOG: RefCell<Option<File>> = const { RefCell::new(None) };
}

/// While this lives, all that its thread prints goes to a file.
pub struct Redirection(());

pub fn redirect(log: File) -> Redirection {
    LOG.set(Some(log));
    Redirection(())
}

impl Drop for Redirection {
    fn drop(&mut self) {
        LOG.set(None);
    }
}

/// Writes `text` to this thread's log, if it has one. A log only informs, so a failure stops nothing.
fn is_logged(text: impl Display) -> bool {
    LOG.with_borrow_mut(|log| {
        log.as_mut().map(|file| file.write_all(text.to_string().as_bytes())).is_some()
    })
}

/// Prints a line, on the root rank only.
pub fn say(message: impl Display) {
    if placement().is_root && !is_logged(format_args!("{message}\n")) {
        // One write, so that the lines of jobs that share a log do not interleave.
        let _ = BARS.suspend(|| io::stderr().write_all(format!("{message}\n").as_bytes()));
    }
}

pub fn note(message: impl Display) {
    say(format!("note: {message}"));
}

pub fn warning(message: impl Display) {
    say(format!("warning: {message}"));
}

pub fn error(message: impl Display) {
    say(format!("error: {message}"));
}

/// Prints to standard output, for scripts to read. No line end is added.
pub fn result(text: impl Display) -> Result<()> {
    if is_logged(&text) {
        return Ok(());
    }
    let mut out = io::stdout().lock();
    match write!(out, "{text}").and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(cannot_write(Path::new("standard output"))),
    }
}

/// Lines of a label and a text, with the texts aligned.
pub fn table(rows: &[(impl AsRef<str>, String)]) -> String {
    let width = rows.iter().map(|(label, _)| label.as_ref().chars().count()).max().unwrap_or(0);
    rows.iter().map(|(label, text)| format!("{:width$}  {text}\n", label.as_ref())).collect()
}

/// A number with its noun, as in "1 thread" and "2 threads".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
