//! `solver example`.

use std::path::PathBuf;

use clap::Args;

use crate::console;
use crate::failure::Result;
use crate::gallery::{self, EXAMPLES};

/// Write a mesh and a case that are ready to run, or list them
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
        let [mesh, case, source] = paths.each_ref().map(|path| path.display());
        console::say(format!("wrote {case} and {mesh}, with its Gmsh source {source}; next:"));
        console::say(format!("  solver run {mesh} {case}"));
        Ok(())
    }
}
