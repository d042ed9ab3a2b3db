//! `solver plot`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, value_parser};
use solver_core::error::InputError;
use solver_core::mesh::{Extent, Mesh, MeshField};
use solver_core::nodal::Nodal;
use solver_core::variables::NVARS;
use solver_io::case::name_of;
use solver_io::files::replace_with;
use solver_io::mesh::{MeshFile, MeshOptions};
use solver_io::snapshot::Snapshot;
use solver_report::picture::{
    Animation, Canvas, Plot as Settings, Subject, WIDTHS, mesh_view, wide_view,
};

use super::{inputs, values};
use crate::console;
use crate::failure::{Failure, Result};
use crate::output::WAVEMAKER;
use crate::output::report::snapshot_time;

const FIELDS: &[(&str, Subject)] = &[
    ("vorticity", Subject::Vorticity),
    ("speed", Subject::Speed),
    ("pressure", Subject::Pressure),
    ("streamlines", Subject::Streamlines),
    ("mesh", Subject::Mesh),
    ("resolution", Subject::Resolution),
    (WAVEMAKER, Subject::Wavemaker),
];

/// Draw a snapshot or a mesh as a PNG, or a series of snapshots as a GIF
#[derive(Args)]
#[command(after_help = "\
Examples:
  solver plot fields-0015.pyfrs
  solver plot --field streamlines --view -1,4,-1.5,1.5 -o wake.png fields-0015.pyfrs
  solver plot -o shedding.gif fields-*.pyfrs
  solver plot cylinder.msh")]
pub struct Plot {
    /// Snapshots (.pyfrs) of one mesh, in any order; or one mesh (.msh or .pyfrm)
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// What to draw: vorticity (the default), speed, pressure, streamlines, mesh, resolution, wavemaker, or a scalar's name
    #[arg(short, long)]
    field: Option<String>,
    /// The .png or .gif file to write [default: named after the last FILE and the field]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The part of the plane, or `all` [default: the bodies and their wake]
    #[arg(long, value_name = "X0,X1,Y0,Y1", allow_hyphen_values = true, value_parser = parse_view)]
    view: Option<View>,
    /// The ends of the colour bar [default: fitted to the last snapshot]
    #[arg(long, value_name = "LOW,HIGH", allow_hyphen_values = true, value_parser = parse_range)]
    range: Option<[f64; 2]>,
    /// Draw the edges of the elements over the field
    #[arg(long)]
    edges: bool,
    /// The width of the picture
    #[arg(long, value_name = "PIXELS", default_value_t = 1600)]
    #[arg(value_parser = value_parser!(u16).range(*WIDTHS.start() as i64..=*WIDTHS.end() as i64))]
    width: u16,
    /// The frames per second of a GIF
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u8).range(1..=50))]
    fps: u8,
    /// The mesh of the snapshots; needed for PyFR's, which do not name theirs
    #[arg(long, value_name = "FILE")]
    mesh: Option<PathBuf>,
}

#[derive(Clone, Copy)]
enum View {
    All,
    Part(Extent),
}

/// Parses `N` pairs `low,high`, in each of which `high` exceeds `low` by more than round-off.
fn parse_ranges<const N: usize>(text: &str) -> Option<[[f64; 2]; N]> {
    let numbers = text.split(',').map(|word| word.trim().parse().ok());
    let numbers: Vec<f64> = numbers.collect::<Option<_>>()?;
    let is_valid = |&[low, high]: &[f64; 2]| {
        (1e-100..1e100).contains(&(high - low)) && high - low > 1e-12 * low.abs()
    };
    let (pairs, rest) = numbers.as_chunks();
    pairs.try_into().ok().filter(|_| rest.is_empty() && pairs.iter().all(is_valid))
}

fn parse_range(text: &str) -> Result<[f64; 2], &'static str> {
    parse_ranges(text).map(|[range]| range).ok_or("give a low and a higher number, such as -2,2")
}

fn parse_view(text: &str) -> Result<View, &'static str> {
    match parse_ranges(text) {
        Some([[x0, x1], [y0, y1]]) => Ok(View::Part(Extent { min: [x0, y0], max: [x1, y1] })),
        None if text.eq_ignore_ascii_case("all") => Ok(View::All),
        None => Err("give `all`, or an ascending pair for x and one for y, such as -2,12,-3,3"),
    }
}

/// Reads a snapshot of any name. A file of another kind is told what `plot` takes.
fn read_snapshot(file: &Path) -> Result<Snapshot, InputError> {
    Snapshot::read(file).map_err(|error| {
        if !file.is_file() || values::has_extension(file, &["pyfrs"]) {
            return error;
        }
        error.origin.refuse(
            "`plot` draws snapshots (.pyfrs) or one mesh (.msh or .pyfrm), and this is neither",
            "give one of those; a run's forces are charted in its report.html",
        )
    })
}

impl Plot {
    pub fn execute(mut self) -> Result<()> {
        if self.has_mesh_file() && (self.files.len() > 1 || self.subject() != Subject::Mesh) {
            let remedy = "give snapshots alone, with --mesh FILE if they are PyFR's";
            return Err(Failure::usage("a mesh is drawn on its own, and has no field", remedy));
        }
        let last = self.files.last().filter(|_| !self.has_mesh_file());
        let last = last.map(|file| read_snapshot(file)).transpose()?;
        if last.as_ref().is_some_and(|snapshot| snapshot.holds_only(WAVEMAKER)) {
            self.field.get_or_insert(WAVEMAKER.into());
        }
        if let (Subject::Scalar, Some(snapshot)) = (self.subject(), &last) {
            self.field = Some(self.scalar_in(snapshot)?.1);
        }
        let output = self.output_file()?;
        let remedy = "write a .png of one file, or a .gif of snapshots";
        let bytes = match (&self.files[..], last, values::has_extension(&output, &["gif"])) {
            ([file], None, false) => self.draw_mesh(file)?.png(),
            ([_], Some(snapshot), false) => {
                self.draw(&snapshot, &self.mesh_of(&snapshot)?, &mut None)?.png()
            }
            (_, _, false) => return Err(Failure::usage("a PNG holds one snapshot", remedy)),
            (_, Some(snapshot), true) => {
                drop(snapshot);
                self.animate()?
            }
            (_, None, true) => return Err(Failure::usage("a GIF needs snapshots", remedy)),
        };
        replace_with(&output, |file| file.write_all(&bytes))?;
        console::say(format!("wrote {}", output.display()));
        Ok(())
    }

    fn has_mesh_file(&self) -> bool {
        self.files.iter().any(|file| values::has_extension(file, &["msh", "gz", "pyfrm"]))
    }

    fn subject(&self) -> Subject {
        let named = |field: &String| {
            FIELDS
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(field))
                .map_or(Subject::Scalar, |&(_, subject)| subject)
        };
        self.field
            .as_ref()
            .map_or(if self.has_mesh_file() { Subject::Mesh } else { Subject::Vorticity }, named)
    }

    /// The name of what is drawn.
    fn field(&self) -> &str {
        self.field
            .as_deref()
            .filter(|_| self.subject() == Subject::Scalar)
            .unwrap_or_else(|| name_of(FIELDS, self.subject()))
    }

    /// The index and the name of the scalar to be drawn.
    fn scalar_in(&self, snapshot: &Snapshot) -> Result<(usize, String)> {
        let scalars = || snapshot.variables().into_iter().enumerate().skip(NVARS);
        scalars().find(|(_, name)| name.eq_ignore_ascii_case(self.field())).ok_or_else(|| {
            let names = Vec::from_iter(
                FIELDS
                    .iter()
                    .map(|(name, _)| name.to_string())
                    .chain(scalars().map(|(_, name)| name)),
            );
            Failure::usage(
                format!("{} has no field `{}`", snapshot.origin, self.field()),
                format!("use one of: {}", names.join(", ")),
            )
        })
    }

    fn output_file(&self) -> Result<PathBuf> {
        match &self.output {
            Some(file) if values::has_extension(file, &["png", "gif"]) => Ok(file.clone()),
            Some(file) => {
                let cause = format!("{} does not end in .png or .gif", file.display());
                Err(Failure::usage(cause, "name the picture to write after -o"))
            }
            None => {
                let last = self.files.last().expect("clap requires a file");
                let field = self.field();
                let extension = if self.files.len() > 1 { "gif" } else { "png" };
                let mut name = last.file_stem().unwrap_or_default().to_owned();
                if !(field == WAVEMAKER && name.to_string_lossy().contains(field)) {
                    name.push(format!("-{field}"));
                }
                name.push(format!(".{extension}"));
                Ok(last.with_file_name(name))
            }
        }
    }

    /// The last frame fixes the view and the colours. Only one snapshot is in memory at a time.
    fn animate(&self) -> Result<Vec<u8>> {
        let frames = self.files.iter().map(|file| Ok((read_snapshot(file)?.time, file)));
        let mut frames = frames.collect::<Result<Vec<_>>>()?;
        frames.sort_by(|(time, _), (other, _)| time.total_cmp(other));
        let (_, last) = frames.last().expect("clap requires a file");
        let (last, mut settings) = (read_snapshot(last)?, None);
        let mesh = self.mesh_of(&last)?;
        self.draw(&last, &mesh, &mut settings)?;
        let frame_time = Duration::from_secs(1) / self.fps.into();
        let mut animation = Animation::new(self.subject(), frame_time);
        for (_, file) in frames {
            animation.push(&self.draw(&read_snapshot(file)?, &mesh, &mut settings)?);
        }
        Ok(animation.gif())
    }

    fn mesh_of(&self, snapshot: &Snapshot) -> Result<MeshFile, InputError> {
        let remedy = "name the snapshot's .pyfrm with --mesh".to_owned();
        match &self.mesh {
            Some(file) => inputs::load_mesh(file, &MeshOptions::default()),
            None => snapshot.read_named_mesh().map_err(|error| InputError { remedy, ..error }),
        }
    }

    /// If `settings` is `None`, it is set to the view and the colour range that fit this snapshot.
    fn draw(
        &self,
        snapshot: &Snapshot,
        mesh: &MeshFile,
        settings: &mut Option<Settings>,
    ) -> Result<Canvas> {
        let values = &self.values(snapshot, mesh)?;
        let field = MeshField { mesh: &mesh.mesh, bases: &snapshot.bases, values };
        let settings = match settings {
            Some(settings) => settings,
            None => settings.insert(self.settings(field.mesh, || wide_view(field))?),
        };
        let time = snapshot_time(snapshot).filter(|_| self.subject() != Subject::Mesh);
        if self.subject() != Subject::Scalar {
            return Ok(settings.draw(field, time));
        }
        let (variable, name) = self.scalar_in(snapshot)?;
        Ok(settings.draw_scalar(field, (variable, &name), time))
    }

    /// The state or the wavemaker, if the subject can be drawn from it.
    fn values(&self, snapshot: &Snapshot, mesh: &MeshFile) -> Result<Nodal, InputError> {
        match (snapshot.holds_only(WAVEMAKER), self.subject()) {
            (true, Subject::Wavemaker | Subject::Mesh) => snapshot.values(mesh).cloned(),
            (true, _) => Err(snapshot.origin.refuse(
                format!("it holds only a wavemaker, and `{}` needs a flow", self.field()),
                "draw it alone and without --field, or give a snapshot of a flow or of a mode",
            )),
            (false, Subject::Wavemaker) => Err(snapshot.origin.refuse(
                "it holds no wavemaker",
                "give a file such as wavemaker-1.pyfrs, which `solver stability` writes",
            )),
            (false, _) => snapshot.state(mesh),
        }
    }

    fn draw_mesh(&self, file: &Path) -> Result<Canvas> {
        let mesh = inputs::load_mesh(file, &MeshOptions::default())?.mesh;
        Ok(self.settings(&mesh, || mesh_view(&mesh))?.draw_mesh(&mesh, "Mesh"))
    }

    fn settings(&self, mesh: &Mesh, default_view: impl Fn() -> Extent) -> Result<Settings> {
        let extent = mesh.extent();
        let view = match self.view {
            None => default_view(),
            Some(View::All) => extent,
            Some(View::Part(part)) => part,
        };
        if (0..2).any(|d| view.min[d] >= extent.max[d] || view.max[d] <= extent.min[d]) {
            let remedy = format!("give X0,X1,Y0,Y1 within the mesh's extent, {extent}");
            return Err(Failure::usage("the view is outside the mesh", remedy));
        }
        let Self { range, edges, width, .. } = *self;
        Ok(Settings { subject: self.subject(), view, range, width: width.into(), edges })
    }
}
