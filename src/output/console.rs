//! What a run says on standard error.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::{Write, stderr};

use indicatif::ProgressBar;

/// Standard error, shared with the progress bar.
pub struct Console {
    bar: ProgressBar,
    warnings: RefCell<Vec<String>>,
}

impl Console {
    /// With a bar that stays hidden until it is given somewhere to draw.
    pub fn new() -> Self {
        Self { bar: ProgressBar::hidden(), warnings: RefCell::default() }
    }

    /// The progress bar.
    pub fn bar(&self) -> &ProgressBar {
        &self.bar
    }

    /// Prints a line. If nobody reads it any more, the run goes on all the same.
    pub fn say(&self, line: impl Display) {
        let _ = self.bar.suspend(|| writeln!(stderr(), "{line}"));
    }

    /// Prints a warning, and keeps it for the summary.
    pub fn warn(&self, text: String) {
        self.say(format_args!("warning: {text}"));
        self.warnings.borrow_mut().push(text);
    }

    /// The warnings so far.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.borrow().clone()
    }
}
