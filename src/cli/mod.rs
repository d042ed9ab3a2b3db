//! The command line: each command parses its arguments, calls the library and prints.
//!
//! Nothing here calls `exit`. Errors and panics alike unwind through the owner of the device, so
//! the device is released before `main` returns.

mod batch;
mod check;
mod compare;
mod convert;
mod devices;
pub mod embedded;
mod example;
mod export;
mod figure;
mod hardware;
mod import;
mod inputs;
mod mesh;
mod plot;
mod pyfr;
mod report;
mod resample;
mod run;
mod sample;
mod selector;
mod shell;
mod signals;
mod stability;
mod study;
mod study_table;
mod sweep;
mod validate;
mod values;

use std::ffi::OsString;
use std::time::Instant;

use clap::{CommandFactory, Parser, Subcommand};

use crate::failure::{Result, Status};
use crate::{console, ranks};

const AFTER_HELP: &str = "\
Example:
  solver example aerofoil
  solver run aerofoil.toml

Exit statuses:
   0  finished
   1  `compare` or `validate` found a difference
   2  bad input
   3  the solution diverged
   4  a device or a file failed
  75  stopped early, and can be resumed";

/// High-order 2D incompressible flow on GPUs and CPUs
#[derive(Parser)]
#[command(name = "solver", version, after_help = AFTER_HELP, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    _pyfr: pyfr::GlobalFlags,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Restart(run::Restart),
    Stability(stability::Stability),
    Sweep(sweep::Sweep),
    Study(study::Study),
    Check(check::Check),
    Mesh(mesh::WriteMesh),
    Plot(plot::Plot),
    Sample(sample::Sample),
    Resample(resample::Resample),
    Report(report::Report),
    Import(import::Import),
    Export(Box<export::Export>),
    Convert(convert::Convert),
    Compare(compare::Compare),
    Devices(devices::ListDevices),
    Example(example::WriteExample),
    Validate(validate::Validate),
    Completions(shell::Completions),
    Manual(shell::Manual),
    #[command(flatten)]
    Pyfr(pyfr::Command),
}

/// Runs the command that these `words` name, of which the first is the program. Returns the exit status.
pub fn main(words: Vec<OsString>) -> u8 {
    let launched = Instant::now();
    signals::block_sigusr1();
    ranks::in_session(|| match Arguments::try_parse_from(words) {
        Ok(arguments) => dispatch(arguments.command, launched),
        Err(usage) => {
            if ranks::placement().is_root {
                let _ = usage.print();
            }
            Ok(if usage.use_stderr() { Status::BadInput } else { Status::Finished })
        }
    })
}

fn dispatch(command: Option<Command>, launched: Instant) -> Result<Status> {
    if !matches!(command, Some(Command::Run(_) | Command::Restart(_) | Command::Sweep(_))) {
        ranks::require_single_rank("commands other than `run`, `restart` and `sweep` work")?;
    }
    match command {
        Some(Command::Run(run)) => return run.execute(launched),
        Some(Command::Restart(restart)) => return restart.execute(launched),
        Some(Command::Stability(stability)) => return stability.execute(launched),
        Some(Command::Sweep(sweep)) => return sweep.execute(launched),
        Some(Command::Study(study)) => return study.execute(launched),
        Some(Command::Compare(compare)) => return compare.execute(),
        Some(Command::Validate(validate)) => return validate.execute(launched),
        Some(Command::Check(check)) => check.execute(),
        Some(Command::Mesh(mesh)) => mesh.execute(),
        Some(Command::Plot(plot)) => plot.execute(),
        Some(Command::Sample(sample)) => sample.execute(),
        Some(Command::Resample(resample)) => resample.execute(),
        Some(Command::Report(report)) => report.execute(),
        Some(Command::Completions(completions)) => completions.execute(),
        Some(Command::Manual(manual)) => manual.execute(),
        Some(Command::Import(import)) => import.execute(),
        Some(Command::Export(export)) => export.execute(),
        Some(Command::Convert(convert)) => convert.execute(),
        Some(Command::Devices(list)) => list.execute(),
        Some(Command::Example(example)) => example.execute(),
        Some(Command::Pyfr(command)) => command.execute(),
        None => console::result(Arguments::command().render_help()),
    }
    .map(|()| Status::Finished)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arguments_are_consistent_and_each_help_has_an_example_that_parses() {
        Arguments::command().debug_assert();
        let mut commands = vec![Arguments::command()];
        while let Some(command) = commands.pop() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples: Vec<_> = help.lines().filter(|l| l.starts_with("  solver ")).collect();
            assert!(!examples.is_empty(), "{} has no example", command.get_name());
            for example in examples {
                let words = example.split_whitespace().take_while(|word| *word != ">");
                Arguments::try_parse_from(words).unwrap_or_else(|e| panic!("{example}: {e}"));
            }
            commands.extend(command.get_subcommands().filter(|c| !c.is_hide_set()).cloned());
        }
    }
}
