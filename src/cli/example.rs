//! `solver example`: cases that travel inside the binary.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use solver_io::files::replace_with;

use super::console;
use super::status::Failure;
use crate::gallery::{self, EXAMPLES, Embedded};

/// Write a mesh and a case that are ready to run, or list them
#[derive(Args)]
#[command(after_help = "Example:\n  solver example cylinder")]
pub struct Example {
    /// Which one; without a name, all are listed
    #[arg(ignore_case = true)]
    #[arg(value_parser = EXAMPLES.iter().map(|example| example.name).collect::<Vec<_>>())]
    name: Option<String>,
    /// The folder to write to [default: the current one]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Example {
    pub fn execute(self) -> Result<(), Failure> {
        let Some(example) = self.name.and_then(|name| gallery::find(&name)) else {
            let rows: Vec<_> = EXAMPLES.iter().map(|own| (own.name, own.about.into())).collect();
            return console::result(console::table(&rows));
        };
        let paths = write(example, &self.output.unwrap_or_default())?;
        let [mesh, case, source] = paths.each_ref().map(|path| path.display());
        console::say(format_args!(
            "wrote {case} and {mesh}, with its Gmsh source {source}; next:\n  solver run {mesh} {case}"
        ));
        Ok(())
    }
}

/// Writes the files that `folder` lacks, and returns the paths of the mesh, the case and the source.
pub fn write(example: &Embedded, folder: &Path) -> Result<[PathBuf; 3], Failure> {
    let files = example.files.map(|(name, contents)| (folder.join(name), contents));
    let mut missing = Vec::new();
    for (path, contents) in &files {
        match fs::read(path) {
            Ok(found) if found == *contents => {}
            Ok(_) => {
                return Err(Failure::usage(
                    format!("{} exists, and differs from the example's", path.display()),
                    "move it away, or write the example to another folder with -o DIR",
                ));
            }
            Err(error) if error.kind() == ErrorKind::NotFound => missing.push((path, contents)),
            Err(error) => return Err(Failure::writing(path, error)),
        }
    }
    for (path, contents) in missing {
        replace_with(path, |file| file.write_all(contents))?;
    }
    Ok(files.map(|(path, _)| path))
}
