//! The example cases that are embedded in the binary.

mod axis;
mod devices;
mod history;
mod motion;
mod results;
mod targets;

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

pub use results::Results;
use solver_io::files::replace_with;
pub use targets::{Expected, Target};

use crate::failure::{Failure, Result, cannot_write};
use crate::run::stability::{DEFAULT_MODES, Request};

/// A case of `configs/`, and any mesh of `meshes/` that it needs.
pub struct Example {
    pub name: &'static str,
    pub about: &'static str,
    /// The name and the contents of the case, and of any mesh and its Gmsh source.
    files: &'static [(&'static str, &'static [u8])],
    pub targets: &'static [Target],
    pub command: Command,
}

/// How an example is meant to be run.
#[derive(Clone, Copy)]
pub enum Command {
    Run,
    Stability,
    /// For the critical value of this key.
    Critical(&'static str),
    /// With this `--vary`.
    Sweep(&'static str),
}

const CRITICAL_REYNOLDS: Command = Command::Critical("constants.Re");

impl Command {
    /// Its name and its flags.
    pub fn words(self) -> String {
        match self {
            Self::Run => "run".into(),
            Self::Stability => "stability".into(),
            Self::Critical(key) => format!("stability --critical {key}"),
            Self::Sweep(values) => format!("sweep --vary {values}"),
        }
    }

    pub fn request(self) -> Request {
        let modes =
            if matches!(self, Self::Stability | Self::Critical(_)) { DEFAULT_MODES } else { 0 };
        Request {
            modes,
            critical: if let Self::Critical(key) = self { Some(key.into()) } else { None },
            onset: None,
        }
    }
}

macro_rules! embed {
    ($name:literal $(on $mesh:literal)?: $about:literal, $targets:expr) => {
        Example {
            name: $name,
            about: $about,
            files: &[
                embed!("configs", $name, ".toml"),
                $(embed!("meshes", $mesh, ".msh"), embed!("meshes", $mesh, ".geo"),)?
            ],
            targets: $targets,
            command: Command::Run,
        }
    };
    ($folder:literal, $stem:literal, $suffix:literal) => {
        (concat!($stem, $suffix), include_bytes!(concat!("../../", $folder, "/", $stem, $suffix)))
    };
}

/// First the introductory case, then the steady cases, which are quick, then the rest.
pub static EXAMPLES: &[Example] = &[
    embed!("cylinder" on "cylinder": "vortex shedding behind a cylinder at Re 200", &[]),
    embed!("aerofoil": "steady flow past a NACA 0012 at Re 1000, from its outline", targets::AEROFOIL),
    embed!("square": "steady flow past a square at Re 40, from its outline", targets::SQUARE),
    embed!("cylinder-array":
        "creeping flow through a periodic cell, from its outline", targets::CYLINDER_ARRAY),
    embed!("taylor-couette-outline":
        "the torque on a turning cylinder, from its outline", targets::TAYLOR_COUETTE_OUTLINE),
    embed!("dfg-2d1-outline":
        "a cylinder in a channel at Re 20, from its outline", targets::DFG_2D1_OUTLINE),
    embed!("kovasznay" on "kovasznay": "the exact steady flow behind a grid", targets::KOVASZNAY),
    embed!("taylor-couette" on "annulus":
        "the exact steady flow around a turning cylinder", targets::TAYLOR_COUETTE),
    embed!("dfg-2d1" on "dfg":
        "steady flow past a cylinder in a channel at Re 20", targets::DFG_2D1),
    embed!("cavity" on "cavity": "steady flow under a sliding lid at Re 1000", targets::CAVITY),
    embed!("step" on "step": "steady flow over a backward-facing step at Re 800", targets::STEP),
    embed!("cylinder-re40" on "cylinder-wide":
        "steady flow past a cylinder in a wide stream at Re 40", targets::CYLINDER_RE40),
    embed!("cylinder-unstable" on "cylinder-wide":
        "the steady flow past that cylinder at Re 100, which is unstable", targets::UNSTABLE_CYLINDER),
    embed!("t-mixer": "a microfluidic mixer in SI units, from its outline", &[]),
    embed!("porous-cell": "the permeability of an array of fibres, from its outline", devices::POROUS_CELL),
    embed!("heated-cavity": "natural convection in a square, from its outline", devices::HEATED_CAVITY),
    embed!("heated-channel": "a channel that is heated at a uniform rate, from its outline", devices::HEATED_CHANNEL),
    embed!("graetz": "warm fluid that cools in a channel, from its outline", devices::GRAETZ),
    embed!("heated-cylinder": "the heat that a cylinder loses to a stream, from its outline", devices::HEATED_CYLINDER),
    embed!("driven-channel": "the modes of a channel with a set flow rate, from its outline", devices::DRIVEN_CHANNEL).by(Command::Stability),
    embed!("rayleigh-benard": "where a layer that is heated from below starts to roll, from its outline", devices::RAYLEIGH_BENARD).by(Command::Critical("constants.Ra")),
    embed!("pulsating-channel": "a channel whose flow rate oscillates, from its outline", devices::PULSATING_CHANNEL),
    embed!("sphere": "steady flow past a sphere, from its outline", axis::SPHERE),
    embed!("stokes-sphere": "creeping flow past a sphere inside another, from its outline", axis::STOKES_SPHERE),
    embed!("stagnation": "the exact flow towards a plane, round an axis, from its outline", axis::STAGNATION),
    embed!("pipe": "steady flow in a pipe, from its outline", axis::PIPE),
    embed!("womersley": "flow in a pipe under a force that oscillates, from its outline", axis::WOMERSLEY),
    embed!("stokes-cylinder": "a cylinder that oscillates a little in still fluid, from its outline", motion::STOKES_CYLINDER),
    embed!("sprung-cylinder": "that cylinder, released on a spring", motion::SPRUNG_CYLINDER),
    embed!("sprung-modes": "the modes of that cylinder on its spring", motion::SPRUNG_MODES).by(Command::Stability),
    embed!("polar": "the polar of a NACA 0012 at Re 1000, from its outline", &[])
        .by(Command::Sweep("constants.alpha=0:10:1")),
    embed!("poiseuille" on "poiseuille": "the growing wave in a channel at Re 10000", targets::POISEUILLE)
        .by(Command::Stability),
    embed!("expansion" on "expansion":
        "where the flow in a sudden expansion loses its symmetry", targets::EXPANSION).by(CRITICAL_REYNOLDS),
    embed!("cylinder-onset":
        "where a cylinder starts to shed vortices, from its outline", targets::CYLINDER_ONSET).by(CRITICAL_REYNOLDS),
    embed!("open-cavity" on "open-cavity":
        "where the flow over a cavity starts to oscillate", targets::OPEN_CAVITY).by(CRITICAL_REYNOLDS),
    embed!("cylinder-re100" on "cylinder-wide":
        "vortex shedding behind that cylinder at Re 100", targets::CYLINDER_RE100),
    embed!("cylinder-short" on "cylinder-short":
        "vortices that cross an outlet 4 diameters behind a cylinder", targets::SHORT_OUTLET),
    embed!("dfg-2d2" on "dfg": "vortex shedding in a channel at Re 100", targets::DFG_2D2),
    embed!("dfg-2d2-outline": "the same, from its outline", targets::DFG_2D2_OUTLINE),
    embed!("dfg-2d3" on "dfg":
        "a flow in that channel that rises to Re 100 and falls again", targets::DFG_2D3),
    embed!("dfg-2d3-adaptive" on "dfg": "the same with adaptive steps", targets::DFG_2D3),
    embed!("flapping-foil" on "foil": "an aerofoil that heaves and pitches", motion::FLAPPING_FOIL),
    embed!("oscillating-cylinder" on "cylinder-medium": "a cylinder that moves to and fro in still fluid", motion::OSCILLATING_CYLINDER),
    embed!("vibrating-cylinder" on "cylinder-medium": "a cylinder on a spring in a stream", motion::VIBRATING_CYLINDER),
    embed!("lock-in" on "cylinder-narrow": "the speeds at which such a cylinder vibrates", motion::LOCK_IN).by(Command::Sweep("constants.Ur=3:8:1")),
];

/// The example of this name, in any letter case.
pub fn find(name: &str) -> Option<&'static Example> {
    EXAMPLES.iter().find(|example| example.name.eq_ignore_ascii_case(name))
}

impl Example {
    const fn by(self, command: Command) -> Self {
        Self { command, ..self }
    }

    /// Writes the files that `folder` lacks. Returns the paths of the case, any mesh and its source.
    pub fn write(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let files = Vec::from_iter(
            self.files.iter().map(|&(name, contents)| (folder.join(name), contents)),
        );
        let mut missing = Vec::new();
        for (path, contents) in &files {
            match fs::read(path) {
                Ok(found) if found == *contents => {}
                Ok(_) => {
                    let cause = format!("{} exists and differs from the example's", path.display());
                    let remedy = "move it away, or write the example to another folder with -o DIR";
                    return Err(Failure::usage(cause, remedy));
                }
                Err(error) if error.kind() == ErrorKind::NotFound => missing.push((path, contents)),
                Err(error) => return Err(cannot_write(path)(error)),
            }
        }
        for (path, contents) in missing {
            replace_with(path, |file| file.write_all(contents))?;
        }
        Ok(files.into_iter().map(|(path, _)| path).collect())
    }
}
