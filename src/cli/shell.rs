//! `solver completions` and `solver manual`, both made from the definitions of the arguments.

use std::path::PathBuf;

use clap::{Args, Command, CommandFactory};
use clap_complete::Shell;

use super::Arguments;
use crate::console;
use crate::failure::{Result, cannot_write};

/// Print the script that completes commands in a shell
#[derive(Args)]
#[command(after_help = "\
Example:
  solver completions bash > ~/.local/share/bash-completion/completions/solver")]
pub struct Completions {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

/// Write the manual pages
#[derive(Args)]
#[command(after_help = "Example:\n  solver manual ~/.local/share/man/man1")]
pub struct Manual {
    /// The folder to write to
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Completions {
    pub fn execute(self) -> Result<()> {
        let mut script = Vec::new();
        // The generators would offer hidden commands too.
        let all = Arguments::command();
        let visible = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
        let mut command = Command::new("solver").subcommands(visible);
        command = command.version(env!("CARGO_PKG_VERSION"));
        clap_complete::generate(self.shell, &mut command, "solver", &mut script);
        console::result(String::from_utf8_lossy(&script))
    }
}

impl Manual {
    pub fn execute(self) -> Result<()> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Arguments::command(), &self.folder))
            .map_err(cannot_write(&self.folder))
    }
}
