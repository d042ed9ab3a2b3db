//! The parts of PyFR's command line that have no work to do here.

use clap::{ArgAction, Args, Subcommand};

use crate::console;
use crate::failure::Failure;

/// The flags that PyFR takes before a command. Progress is always shown.
#[derive(Args)]
pub struct Leading {
    #[arg(short = 'p', long = "progress", hide = true)]
    _progress: bool,
    #[arg(short = 'v', long = "verbose", hide = true, action = ArgAction::Count)]
    _verbose: u8,
}

/// The name of a stored partitioning, which one process does not need.
#[derive(Args)]
pub struct Partitioning {
    #[arg(short = 'P', long = "pname", hide = true)]
    _name: Option<String>,
}

#[derive(Args)]
#[command(hide = true, disable_help_flag = true)]
pub struct Unread {
    #[arg(allow_hyphen_values = true)]
    _words: Vec<String>,
}

#[derive(Subcommand)]
pub enum Command {
    Partition(Unread),
    Region(Unread),
    Resample(Unread),
    Sampler(Unread),
    Tavg(Unread),
}

impl Command {
    pub fn execute(self) -> Result<(), Failure> {
        let (name, remedy) = match self {
            Self::Partition(_) => {
                console::note(
                    "a mesh needs no partitioning, so `partition` reads and writes nothing",
                );
                return Ok(());
            }
            Self::Region(_) => ("region", "it serves 3D meshes; give a 2D region in the case file"),
            Self::Resample(_) => (
                "resample",
                "a case can start from a snapshot on another mesh; see docs/case-file.md",
            ),
            Self::Sampler(_) => {
                ("sampler", "list the points in the case file, or run PyFR 3.1's on our files")
            }
            Self::Tavg(_) => {
                ("tavg", "average with `mode = continuous`, or run PyFR 3.1's on our files")
            }
        };
        Err(unsupported(name, remedy))
    }
}

/// The refusal of one of PyFR's commands.
pub fn unsupported(name: &str, remedy: &str) -> Failure {
    Failure::usage(format!("PyFR's command `{name}` is not supported"), remedy)
}
