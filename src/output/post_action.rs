//! The user's command that is run on each file of a series: PyFR's `post-action`.

use std::fmt::Display;
use std::path::{self, Path};
use std::process::{self, Child};

use solver_core::error::Origin;
use solver_io::case::Command;

use crate::failure::{Failure, Result, Status};
use crate::folder::Folder;
use crate::ranks::launcher;

/// At most one instance of the command runs at a time.
pub struct PostAction<'a> {
    command: &'a Command,
    /// The place in the case that gives the command.
    origin: &'a Origin,
    folder: &'a Folder,
    /// The command line and the process of the running instance.
    running: Option<(String, Child)>,
}

impl<'a> PostAction<'a> {
    pub fn new(command: &'a Command, origin: &'a Origin, folder: &'a Folder) -> Self {
        Self { command, origin, folder, running: None }
    }

    /// Runs the command on the `snapshot` of `time`, once the previous instance has ended.
    pub fn run(&mut self, time: f64, mesh: &Path, snapshot: &Path) -> Result<()> {
        self.wait()?;
        let absolute = |file: &Path| path::absolute(file).unwrap_or(file.into());
        let [mesh, snapshot] = [mesh, snapshot].map(|file| absolute(file).display().to_string());
        let words = self.command.words.iter().map(|word| word.command_word(time, &mesh, &snapshot));
        let words: Vec<String> = words.collect();
        let (program, arguments) = words.split_first().expect("a command has a program");
        let mut command = process::Command::new(program);
        launcher::VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        match command.args(arguments).spawn() {
            Ok(child) => self.running = Some((words.join(" "), child)),
            Err(cause) => self.fail(&words.join(" "), cause)?,
        }
        if self.command.blocking { self.wait() } else { Ok(()) }
    }

    pub fn wait(&mut self) -> Result<()> {
        let Some((line, mut child)) = self.running.take() else { return Ok(()) };
        match child.wait() {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => self.fail(&line, status),
            Err(cause) => self.fail(&line, cause),
        }
    }

    /// The failure of a blocking command stops the run; that of a non-blocking one is a warning.
    fn fail(&self, line: &str, cause: impl Display) -> Result<()> {
        let text = format!("{}: the command `{line}` failed: {cause}", self.origin);
        if self.command.blocking {
            let remedy = "try it by hand; it is run without a shell";
            return Err(Failure::with_help(Status::Failed, text, remedy));
        }
        self.folder.warn(text);
        Ok(())
    }
}
