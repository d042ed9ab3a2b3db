//! `solver example`.

use std::path::PathBuf;

use clap::Args;

use crate::console;
use crate::failure::Result;
use crate::gallery::{self, EXAMPLES};

/// Write a case that is ready to run, with any mesh that it needs, or list them
#[derive(Args)]
#[command(after_help = "Example:\n  solver example cylinder")]
pub struct WriteExample {
    /// The example to write; without a name, all are listed
    #[arg(ignore_case = true)]
    #[arg(value_parser = EXAMPLES.iter().map(|example| example.name).collect::<Vec<_>>())]
    name: Option<String>,
    /// The folder to write to [default: the current one]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl WriteExample {
    pub fn execute(self) -> Result<()> {
        let Some(example) = self.name.and_then(|name| gallery::find(&name)) else {
            let rows: Vec<_> = EXAMPLES.iter().map(|case| (case.name, case.about.into())).collect();
            return console::result(console::table(&rows));
        };
        let paths = example.write(&self.output.unwrap_or_default())?;
        let (case, command) = (paths[0].display(), example.command.words());
        console::say(match &paths[1..] {
            [mesh, source] => {
                let (mesh, source) = (mesh.display(), source.display());
                format!(
                    "wrote {case} and {mesh}, with its Gmsh source {source}; next:\n  solver {command} {mesh} {case}"
                )
            }
            _ => format!("wrote {case}; next:\n  solver {command} {case}"),
        });
        Ok(())
    }
}
