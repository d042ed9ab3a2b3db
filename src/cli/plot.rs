//! `solver plot`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, value_parser};
use solver_core::error::InputError;
use solver_io::mesh::{MeshFile, MeshOptions};
use solver_io::snapshot::Snapshot;
use solver_report::picture::{self, Animation, Figure};

use super::figure::{FigureFlags, MESH};

use super::values::has_extension;
use crate::console;
use crate::failure::{Failure, Result};
use crate::fields::{Fields, mesh_of};
use crate::folder::write_atomically;
use crate::output::WAVEMAKER;
use crate::run::describe::load_mesh;

/// Draw a snapshot, an average or a mesh as a PNG or SVG, or a series of snapshots as a GIF
#[derive(Args)]
#[command(after_help = "\
Examples:
  solver plot fields-0015.pyfrs
  solver plot --field streamlines --view -1,4,-1.5,1.5 -o wake.png fields-0015.pyfrs
  solver plot -f u --contours 10 --no-title --text-size 2 -o u.svg fields-0015.pyfrs
  solver plot -o shedding.gif fields-*.pyfrs
  solver plot cylinder.msh")]
pub struct Plot {
    /// Snapshots (.pyfrs) of one mesh, in any order; or one mesh (.msh or .pyfrm)
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The .png, .svg or .gif file to write [default: named after the last FILE and the field]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    figure: FigureFlags,
    /// The frames per second of a GIF
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u8).range(1..=50))]
    fps: u8,
    /// The mesh of the snapshots; needed for PyFR's, which do not name theirs
    #[arg(long, value_name = "FILE")]
    mesh: Option<PathBuf>,
}

/// Reads a snapshot of any name. A file of another kind is told what `plot` takes.
fn read_snapshot(file: &Path) -> Result<Snapshot, InputError> {
    Snapshot::read(file).map_err(|error| {
        if !file.is_file() || has_extension(file, &["pyfrs"]) {
            return error;
        }
        error.origin.refuse(
            "`plot` draws snapshots (.pyfrs) or one mesh (.msh or .pyfrm), and this is neither",
            "give one of those; a run's forces are charted in its report.html",
        )
    })
}

/// Writes a `figure` in the format that the name of the `file` asks for.
pub fn save(figure: &Figure, file: &Path) -> Result<()> {
    match ["png", "svg"].map(|extension| has_extension(file, &[extension])) {
        [true, _] => write_atomically(file, &figure.png()),
        [_, true] => write_atomically(file, figure.svg().as_bytes()),
        _ => Err(Failure::usage(
            format!("{} does not end in .png or .svg", file.display()),
            "choose one of these",
        )),
    }
}

impl Plot {
    pub fn execute(self) -> Result<()> {
        if let Some(file) =
            self.output.as_ref().filter(|file| !has_extension(file, &["png", "svg", "gif"]))
        {
            let cause = format!("{} does not end in .svg, .png or .gif", file.display());
            return Err(Failure::usage(
                cause,
                "name the picture to write after -o; for a PDF, convert the SVG",
            ));
        }
        let is_animated =
            self.output.as_ref().map_or(self.files.len() > 1, |file| has_extension(file, &["gif"]));
        let output =
            match self.files.iter().find(|file| has_extension(file, &["msh", "gz", "pyfrm"])) {
                Some(mesh) => self.draw_mesh(mesh, is_animated)?,
                None => self.draw_snapshots(is_animated)?,
            };
        console::say(format!("wrote {}", output.display()));
        Ok(())
    }

    fn draw_mesh(&self, file: &Path, is_animated: bool) -> Result<PathBuf> {
        if self.files.len() > 1
            || self.figure.field.as_ref().is_some_and(|field| !field.eq_ignore_ascii_case(MESH))
        {
            let remedy = "give snapshots alone, with --mesh FILE if they are PyFR's";
            return Err(Failure::usage("a mesh is drawn on its own, and has no field", remedy));
        } else if is_animated {
            return Err(Failure::usage(
                "a GIF needs snapshots",
                "write a .png or an .svg of a mesh",
            ));
        }
        let (mesh, output) =
            (load_mesh(file, &MeshOptions::default())?.mesh, self.output_file(MESH));
        save(&self.figure.draw_mesh(&mesh)?, &output).map(|()| output)
    }

    /// The last frame fixes the view and the colours. Only one snapshot is in memory at a time.
    fn draw_snapshots(&self, is_animated: bool) -> Result<PathBuf> {
        if self.files.len() > 1 && !is_animated {
            return Err(Failure::usage(
                "a PNG or an SVG holds one snapshot",
                "give one file, or write a .gif",
            ));
        }
        let time = |file| {
            if is_animated { read_snapshot(file).map(|snapshot| snapshot.time) } else { Ok(0.0) }
        };
        let mut frames =
            self.files.iter().map(|file| Ok((time(file)?, file))).collect::<Result<Vec<_>>>()?;
        frames.sort_by(|(time, _), (other, _)| time.total_cmp(other));
        let (mut mesh, mut plot) = (None::<MeshFile>, None);
        let mut read = |file: &Path| {
            let snapshot = read_snapshot(file)?;
            let known = mesh.take().map_or_else(|| mesh_of(&snapshot, self.mesh.as_deref()), Ok)?;
            Fields::of_snapshot(&snapshot, mesh.insert(known))
        };
        let last = read(frames[frames.len() - 1].1)?;
        let (output, figure) = (
            self.output_file(&self.figure.choose(&last)?.name),
            self.figure.draw(&last, &mut plot)?,
        );
        drop(last);
        if let Some(levels) =
            plot.as_ref().map(picture::Plot::levels).filter(|levels| !levels.is_empty())
        {
            console::say(format!(
                "contours at {}",
                Vec::from_iter(levels.iter().map(f64::to_string)).join(", ")
            ));
        }
        let Some(settings) = plot.as_ref().filter(|_| is_animated) else {
            return save(&figure, &output).map(|()| output);
        };
        let mut animation = Animation::new(settings, Duration::from_secs(1) / self.fps.into());
        for (_, file) in frames {
            animation.push(&self.figure.draw(&read(file)?, &mut plot)?);
        }
        write_atomically(&output, &animation.gif()).map(|()| output)
    }

    fn output_file(&self, field: &str) -> PathBuf {
        self.output.clone().unwrap_or_else(|| {
            let last = self.files.last().expect("clap requires a file");
            let mut name = last.file_stem().unwrap_or_default().to_owned();
            if !(field == WAVEMAKER && name.to_string_lossy().contains(field)) {
                // The name of a field comes from its file, and must not lead to another folder.
                name.push(format!("-{}", field.replace('/', "_")));
            }
            name.push(if self.files.len() > 1 { ".gif" } else { ".png" });
            last.with_file_name(name)
        })
    }
}
