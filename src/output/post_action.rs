//! The user's command that is run on each file of a series: PyFR's `post-action`.

use std::fmt::Display;
use std::path::{self, Path};
use std::process::{self, Child, ExitStatus};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use std::{io, thread};

use solver_core::error::Origin;
use solver_io::case::Command;

use crate::failure::{Failure, Result, Status};
use crate::job::Job;
use crate::ranks::launcher;

/// After a signal to stop, a command gets SIGTERM after the first time, and SIGKILL after the second.
const BEFORE_SIGTERM: Duration = Duration::from_secs(5);
const BEFORE_SIGKILL: Duration = Duration::from_secs(6);

/// A signal to a whole job may end the command this much before it reaches the run.
const SIGNAL_DELAY: Duration = Duration::from_millis(500);

/// The longest time between two looks at a command. A quick command is looked at sooner.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// At most one instance of the command runs at a time.
pub struct PostAction<'a> {
    command: &'a Command,
    /// The place in the case that gives the command.
    origin: &'a Origin,
    job: &'a Job<'a>,
    /// The command line and the process of the running instance.
    running: Option<(String, Child)>,
}

impl<'a> PostAction<'a> {
    pub fn new(command: &'a Command, origin: &'a Origin, job: &'a Job) -> Self {
        Self { command, origin, job, running: None }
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
        launcher::variables().for_each(|name| _ = command.env_remove(name));
        match command.args(arguments).spawn() {
            Ok(child) => self.running = Some((words.join(" "), child)),
            Err(cause) => self.fail(&words.join(" "), cause)?,
        }
        if self.command.blocking { self.wait() } else { Ok(()) }
    }

    /// Waits for the running instance. A stop may end that, and must still get its checkpoint.
    pub fn wait(&mut self) -> Result<()> {
        let Some((line, mut child)) = self.running.take() else { return Ok(()) };
        // A non-blocking command's failure is a warning whatever its cause.
        let delay = if self.command.blocking { SIGNAL_DELAY } else { Duration::ZERO };
        match self.wait_or_end(&mut child) {
            Ok((status, _)) if status.success() => Ok(()),
            Ok((status, was_ended)) if was_ended || self.is_signalled_within(delay) => {
                self.job.folder.warn(format!(
                    "{}: the command `{line}` did not finish, as the run was asked to stop \
                     ({status}); --resume does not run it again",
                    self.origin
                ));
                Ok(())
            }
            Ok((status, _)) => self.fail(&line, status),
            Err(cause) => self.fail(&line, cause),
        }
    }

    /// The exit status, and whether the command had to be ended because it outlasted a stop.
    fn wait_or_end(&self, child: &mut Child) -> io::Result<(ExitStatus, bool)> {
        let (options, began) = (self.job.options, Instant::now());
        let (mut stopping_since, mut was_ended) = (None, false);
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok((status, was_ended));
            }
            if options.stop.load(Ordering::Relaxed) {
                let waited = stopping_since.get_or_insert_with(Instant::now).elapsed();
                if waited > BEFORE_SIGKILL && was_ended {
                    child.kill()?;
                } else if waited > BEFORE_SIGTERM && !was_ended {
                    // SAFETY: the call takes no pointer. The child is not reaped, so its id is its own.
                    unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGTERM) };
                    was_ended = true;
                }
            }
            thread::sleep(POLL_INTERVAL.min(began.elapsed() / 8));
        }
    }

    fn is_signalled_within(&self, delay: Duration) -> bool {
        let (stop, began) = (&self.job.options.stop, Instant::now());
        while !stop.load(Ordering::Relaxed) && began.elapsed() < delay {
            thread::sleep(POLL_INTERVAL);
        }
        stop.load(Ordering::Relaxed)
    }

    /// The failure of a blocking command stops the run; that of a non-blocking one is a warning.
    fn fail(&self, line: &str, cause: impl Display) -> Result<()> {
        let text = format!("{}: the command `{line}` failed: {cause}", self.origin);
        if self.command.blocking {
            let remedy = "try it by hand; it is run without a shell";
            return Err(Failure::with_help(Status::Failed, text, remedy));
        }
        self.job.folder.warn(text);
        Ok(())
    }
}
