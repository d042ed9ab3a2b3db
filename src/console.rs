//! Messages go to standard error, and results to standard output. A closed pipe is ignored.

use std::cell::RefCell;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::LazyLock;
use std::sync::mpsc::Sender;

use indicatif::MultiProgress;

use crate::failure::{Result, cannot_write};
use crate::ranks::placement;

/// Holds a run's progress bar, so that messages are printed above the bar and not through it.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

thread_local! {
    static SINK: RefCell<Option<Sink>> = const { RefCell::new(None) };
}

/// What a calling program hears of a run.
pub enum Event {
    /// What the command would print, with its line ends.
    Text(String),
    /// The share of the work that is done, and a line about it.
    Progress(f64, String),
}

/// Where a thread's messages go, in place of the terminal.
pub enum Sink {
    Log(File),
    Listener(Sender<Event>),
}

/// While this lives, all that its thread prints goes to a [`Sink`]. It holds the one from before.
pub struct Redirection(Option<Sink>);

pub fn redirect(sink: Sink) -> Redirection {
    Redirection(SINK.replace(Some(sink)))
}

impl Drop for Redirection {
    fn drop(&mut self) {
        SINK.set(self.0.take());
    }
}

/// The program that hears this thread, if any.
pub fn listener() -> Option<Sender<Event>> {
    SINK.with_borrow(|sink| {
        if let Some(Sink::Listener(sender)) = sink { Some(sender.clone()) } else { None }
    })
}

/// Gives `text` to this thread's sink, if it has one. A sink only informs, so a failure stops nothing.
fn is_logged(text: impl Display) -> bool {
    SINK.with_borrow_mut(|sink| {
        match sink {
            Some(Sink::Log(file)) => _ = file.write_all(text.to_string().as_bytes()),
            Some(Sink::Listener(sender)) => _ = sender.send(Event::Text(text.to_string())),
            None => {}
        }
        sink.is_some()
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
