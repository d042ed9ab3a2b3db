//! `solver example`: cases that travel inside the binary.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use clap::Args;
use solver_io::files::replace_with;

use super::console;
use super::status::Failure;

/// A mesh of `meshes/` with its Gmsh source, and a case of `configs/`.
struct Embedded {
    name: &'static str,
    about: &'static str,
    /// The mesh, the case and the source, each with its file name.
    files: [(&'static str, &'static [u8]); 3],
}

macro_rules! embed {
    ($name:literal on $mesh:literal: $about:literal) => {
        Embedded {
            name: $name,
            about: $about,
            files: [
                embed!("meshes", $mesh, ".msh"),
                embed!("configs", $name, ".toml"),
                embed!("meshes", $mesh, ".geo"),
            ],
        }
    };
    ($folder:literal, $stem:literal, $extension:literal) => {
        (
            concat!($stem, $extension),
            include_bytes!(concat!("../../", $folder, "/", $stem, $extension)),
        )
    };
}

const EXAMPLES: &[Embedded] =
    &[embed!("cylinder" on "cylinder": "vortex shedding behind a cylinder at Re 200")];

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
        let name = self.name.unwrap_or_default();
        let Some(example) = EXAMPLES.iter().find(|own| own.name.eq_ignore_ascii_case(&name)) else {
            let rows: Vec<_> = EXAMPLES.iter().map(|own| (own.name, own.about.into())).collect();
            return console::result(console::table(&rows));
        };
        let folder = self.output.unwrap_or_default();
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
        let [mesh, case, source] = files.each_ref().map(|(path, _)| path.display());
        console::say(format_args!(
            "wrote {case} and {mesh}, with its Gmsh source {source}; next:\n  solver run {mesh} {case}"
        ));
        Ok(())
    }
}
