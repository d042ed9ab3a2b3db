//! The parts of PyFR's command line that are accepted and ignored, or refused with advice.

use clap::{ArgAction, Args, Subcommand};

use crate::console;
use crate::failure::{Failure, Result};

/// The flags that PyFR takes before a command. Progress is always shown.
#[derive(Args)]
pub struct GlobalFlags {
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
pub struct IgnoredArguments {
    #[arg(allow_hyphen_values = true)]
    _words: Vec<String>,
}

#[derive(Subcommand)]
pub enum Command {
    Partition(IgnoredArguments),
    Region(IgnoredArguments),
    Sampler(IgnoredArguments),
    Tavg(IgnoredArguments),
}

impl Command {
    pub fn execute(self) -> Result<()> {
        let (name, remedy) = match self {
            Self::Partition(_) => {
                console::note("a mesh needs no partitioning, so `partition` does nothing");
                return Ok(());
            }
            Self::Region(_) => ("region", "it is for 3D meshes; give a 2D region in the case file"),
            Self::Sampler(_) => {
                ("sampler", "use `solver sample --points FILE --mesh MESH SNAPSHOT`")
            }
            Self::Tavg(_) => ("tavg", "average with `mode = continuous`, or use PyFR 3.1"),
        };
        Err(unsupported(name, remedy))
    }
}

pub fn unsupported(name: &str, remedy: &str) -> Failure {
    Failure::usage(format!("PyFR's command `{name}` is not supported"), remedy)
}
