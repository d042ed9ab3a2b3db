//! The user's command that follows each file of a series.

use std::path::{self, Path};
use std::process::{self, Child};

use solver_core::error::Origin;
use solver_io::case::Command;

use super::Folder;
use crate::failure::{Failure, Status};
use crate::ranks::launcher;

/// A command, of which one instance runs at a time.
pub struct Action {
    command: Command,
    origin: Origin,
    running: Option<(String, Child)>,
}

impl Action {
    /// The `command` that is given at `origin`.
    pub fn new(command: Command, origin: Origin) -> Self {
        Self { command, origin, running: None }
    }

    /// Runs it on the `snapshot` of `time`.
    pub fn run(
        &mut self,
        time: f64,
        mesh: &Path,
        snapshot: &Path,
        folder: &Folder,
    ) -> Result<(), Failure> {
        self.wait(folder)?;
        let [mesh, snapshot] = [mesh, snapshot]
            .map(|file| path::absolute(file).as_deref().unwrap_or(file).display().to_string());
        let words = self.command.words.iter().map(|word| word.command_word(time, &mesh, &snapshot));
        let words: Vec<String> = words.collect();
        let mut command = process::Command::new(&words[0]);
        launcher::VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        match command.args(&words[1..]).spawn() {
            Ok(child) => self.running = Some((words.join(" "), child)),
            Err(cause) => self.fail(&words.join(" "), &cause.to_string(), folder)?,
        }
        if self.command.blocking { self.wait(folder) } else { Ok(()) }
    }

    /// Waits for the instance that is running.
    pub fn wait(&mut self, folder: &Folder) -> Result<(), Failure> {
        let Some((line, mut child)) = self.running.take() else { return Ok(()) };
        match child.wait() {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => self.fail(&line, &status.to_string(), folder),
            Err(cause) => self.fail(&line, &cause.to_string(), folder),
        }
    }

    /// Only a blocking command stops the run.
    fn fail(&self, line: &str, cause: &str, folder: &Folder) -> Result<(), Failure> {
        let text = format!("{}: the command `{line}` failed: {cause}", self.origin);
        if self.command.blocking {
            let remedy = "try it by hand; it is run without a shell";
            return Err(Failure::new(Status::Failed, format!("{text}\n  help: {remedy}")));
        }
        folder.warn(text);
        Ok(())
    }
}
