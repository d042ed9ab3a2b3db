//! The cases that travel inside the binary, and the figures that they are known to give.

mod figures;
mod results;

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

pub use figures::{Expected, Figure};
pub use results::Results;
use solver_io::files::replace_with;

use crate::failure::Failure;

/// A mesh of `meshes/` with its Gmsh source, and a case of `configs/`.
pub struct Embedded {
    pub name: &'static str,
    pub about: &'static str,
    /// The mesh, the case and the source, each with its file name.
    pub files: [(&'static str, &'static [u8]); 3],
    pub figures: &'static [Figure],
}

macro_rules! embed {
    ($name:literal on $mesh:literal: $about:literal, $figures:expr) => {
        Embedded {
            name: $name,
            about: $about,
            files: [
                embed!("meshes", $mesh, ".msh"),
                embed!("configs", $name, ".toml"),
                embed!("meshes", $mesh, ".geo"),
            ],
            figures: $figures,
        }
    };
    ($folder:literal, $stem:literal, $extension:literal) => {
        (
            concat!($stem, $extension),
            include_bytes!(concat!("../../", $folder, "/", $stem, $extension)),
        )
    };
}

/// The one to start with; then the steady ones, which are quick; then the rest.
pub static EXAMPLES: &[Embedded] = &[
    embed!("cylinder" on "cylinder": "vortex shedding behind a cylinder at Re 200", &[]),
    embed!("kovasznay" on "kovasznay": "the exact steady flow behind a grid", figures::KOVASZNAY),
    embed!("taylor-couette" on "annulus":
        "the exact steady flow around a turning cylinder", figures::TAYLOR_COUETTE),
    embed!("dfg-2d1" on "dfg":
        "steady flow past a cylinder in a channel at Re 20", figures::DFG_2D1),
    embed!("cavity" on "cavity": "steady flow under a sliding lid at Re 1000", figures::CAVITY),
    embed!("step" on "step": "steady flow over a backward-facing step at Re 800", figures::STEP),
    embed!("cylinder-re40" on "cylinder-wide":
        "steady flow past a cylinder in a wide stream at Re 40", figures::CYLINDER_RE40),
    embed!("cylinder-unstable" on "cylinder-wide":
        "the steady flow past that cylinder at Re 100, which is unstable", figures::UNSTABLE),
    embed!("cylinder-re100" on "cylinder-wide":
        "vortex shedding behind that cylinder at Re 100", figures::CYLINDER_RE100),
    embed!("cylinder-short" on "cylinder-short":
        "vortices that cross an outlet 4 diameters behind a cylinder", figures::SHORT_OUTLET),
    embed!("dfg-2d2" on "dfg": "vortex shedding in a channel at Re 100", figures::DFG_2D2),
    embed!("dfg-2d3" on "dfg":
        "a flow in that channel that rises to Re 100 and falls again", figures::DFG_2D3),
    embed!("dfg-2d3-adaptive" on "dfg": "the same in steps that follow the error", figures::DFG_2D3),
];

/// The example of this name, in any letter case.
pub fn find(name: &str) -> Option<&'static Embedded> {
    EXAMPLES.iter().find(|own| own.name.eq_ignore_ascii_case(name))
}

impl Embedded {
    /// Writes the files that `folder` lacks, and returns the paths of the mesh, the case and the source.
    pub fn write(&self, folder: &Path) -> Result<[PathBuf; 3], Failure> {
        let files = self.files.map(|(name, contents)| (folder.join(name), contents));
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
}
