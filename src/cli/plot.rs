//! `solver plot`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueEnum, value_parser};
use solver_core::element::{Basis, PerShape};
use solver_core::error::InputError;
use solver_core::mesh::{Extent, MeshField};
use solver_core::nodal::Nodal;
use solver_io::files::replace_with;
use solver_io::mesh::{MeshFile, MeshOptions};
use solver_io::snapshot::Snapshot;
use solver_report::picture::{Animation, Canvas, Plot as Choices, Subject, WIDTHS, wide_view};

use super::{inputs, values};
use crate::console;
use crate::failure::Failure;
use crate::output::report::stored_time;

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
    /// What to draw [default: vorticity]
    #[arg(short, long, ignore_case = true)]
    field: Option<Shown>,
    /// The .png or .gif file to write [default: named after the last FILE and the field]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The part of the plane, or `all` [default: the bodies and their wake]
    #[arg(long, value_name = "X0,X1,Y0,Y1", allow_hyphen_values = true, value_parser = view)]
    view: Option<View>,
    /// The ends of the colour bar [default: fitted to the last snapshot]
    #[arg(long, value_name = "LOW,HIGH", allow_hyphen_values = true, value_parser = range)]
    range: Option<[f64; 2]>,
    /// Draw the edges of the elements over the field
    #[arg(long)]
    edges: bool,
    /// The width of the picture
    #[arg(long, value_name = "PIXELS", default_value_t = 1600)]
    #[arg(value_parser = value_parser!(u16).range(*WIDTHS.start() as i64..=*WIDTHS.end() as i64))]
    width: u16,
    /// The frames of a GIF in each second
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u8).range(1..=50))]
    fps: u8,
    /// The mesh of the snapshots, which PyFR's do not name
    #[arg(long, value_name = "FILE")]
    mesh: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Shown {
    Vorticity,
    Speed,
    Pressure,
    Streamlines,
    Mesh,
    Resolution,
}

#[derive(Clone, Copy)]
enum View {
    All,
    Part(Extent),
}

/// Pairs of numbers, each rising by more than rounding.
fn ranges<const N: usize>(text: &str) -> Option<[[f64; 2]; N]> {
    let numbers: Vec<f64> =
        text.split(',').map(|own| own.trim().parse().ok()).collect::<Option<_>>()?;
    let rises = |&[low, high]: &[f64; 2]| {
        (1e-100..1e100).contains(&(high - low)) && high - low > 1e-12 * low.abs()
    };
    let (pairs, rest) = numbers.as_chunks();
    pairs.try_into().ok().filter(|_| rest.is_empty() && pairs.iter().all(rises))
}

fn range(text: &str) -> Result<[f64; 2], &'static str> {
    ranges(text).map(|[own]| own).ok_or("give a low and a higher number, such as -2,2")
}

fn view(text: &str) -> Result<View, &'static str> {
    match ranges(text) {
        Some([[x0, x1], [y0, y1]]) => Ok(View::Part(Extent { min: [x0, y0], max: [x1, y1] })),
        None if text.eq_ignore_ascii_case("all") => Ok(View::All),
        None => Err("give `all`, or a rising pair for x and one for y, such as -2,12,-3,3"),
    }
}

impl Plot {
    pub fn execute(self) -> Result<(), Failure> {
        let is_mesh = |file: &PathBuf| values::ends_in(file, &["msh", "pyfrm"]);
        let of_mesh = self.files.iter().any(is_mesh);
        let shown = self.field.unwrap_or(if of_mesh { Shown::Mesh } else { Shown::Vorticity });
        if of_mesh && (self.files.len() > 1 || shown != Shown::Mesh) {
            let remedy = "give snapshots alone, with --mesh FILE if they are PyFR's";
            return Err(Failure::usage("a mesh is drawn on its own, and has no field", remedy));
        }
        let output = self.output(shown)?;
        let bytes = match (&self.files[..], values::ends_in(&output, &["gif"])) {
            ([file], false) if of_mesh => self.draw_mesh(file)?.png(),
            ([file], false) => {
                let snapshot = Snapshot::read(file)?;
                let mesh = self.mesh_of(&snapshot)?;
                self.draw(&snapshot, &mesh, shown, &mut None)?.png()
            }
            (_, true) if !of_mesh => self.animate(shown)?,
            (_, is_gif) => {
                let cause =
                    if is_gif { "a mesh does not move" } else { "a PNG holds one snapshot" };
                return Err(Failure::usage(
                    cause,
                    "write a .png of one file, or a .gif of snapshots",
                ));
            }
        };
        replace_with(&output, |file| file.write_all(&bytes))?;
        console::say(format_args!("wrote {}", output.display()));
        Ok(())
    }

    fn output(&self, shown: Shown) -> Result<PathBuf, Failure> {
        match &self.output {
            Some(given) if values::ends_in(given, &["png", "gif"]) => Ok(given.clone()),
            Some(given) => Err(Failure::usage(
                format!("{} does not end in .png or .gif", given.display()),
                "name the picture to write after -o",
            )),
            None => {
                let last = &self.files[self.files.len() - 1];
                let field = shown.to_possible_value().expect("none is skipped");
                let extension = if self.files.len() > 1 { "gif" } else { "png" };
                let mut name = last.file_stem().unwrap_or_default().to_owned();
                name.push(format!("-{}.{extension}", field.get_name()));
                Ok(last.with_file_name(name))
            }
        }
    }

    /// The last frame settles the view and the colours for all. One snapshot is held at a time.
    fn animate(&self, shown: Shown) -> Result<Vec<u8>, Failure> {
        let timed = self.files.iter().map(|file| Ok((Snapshot::read(file)?.time, file)));
        let mut timed = timed.collect::<Result<Vec<_>, InputError>>()?;
        timed.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (last, mut choices) = (Snapshot::read(timed[timed.len() - 1].1)?, None);
        let mesh = self.mesh_of(&last)?;
        self.draw(&last, &mesh, shown, &mut choices)?;
        let mut animation = Animation::new(shown.into(), Duration::from_secs(1) / self.fps.into());
        for (_, file) in timed {
            animation.push(&self.draw(&Snapshot::read(file)?, &mesh, shown, &mut choices)?);
        }
        Ok(animation.gif())
    }

    fn mesh_of(&self, snapshot: &Snapshot) -> Result<MeshFile, InputError> {
        let remedy = "name the snapshot's .pyfrm with --mesh".to_owned();
        match &self.mesh {
            Some(file) => inputs::mesh(file, &MeshOptions::default()),
            None => snapshot.read_named_mesh().map_err(|error| InputError { remedy, ..error }),
        }
    }

    fn draw(
        &self,
        snapshot: &Snapshot,
        mesh: &MeshFile,
        shown: Shown,
        choices: &mut Option<Choices>,
    ) -> Result<Canvas, Failure> {
        let field =
            MeshField { mesh: &mesh.mesh, bases: snapshot.bases(), values: &snapshot.state(mesh)? };
        let choices = match choices {
            Some(settled) => settled,
            None => choices.insert(self.choices(field, shown, wide_view)?),
        };
        Ok(choices.draw(field, stored_time(snapshot).filter(|_| shown != Shown::Mesh)))
    }

    fn draw_mesh(&self, file: &Path) -> Result<Canvas, Failure> {
        let mesh = inputs::mesh(file, &MeshOptions::default())?.mesh;
        let bases = PerShape::from_fn(|shape| Basis::lattice(shape, 1));
        let at_rest = Nodal::zeros(3, mesh.elements().iter().map(|own| own.shape.points(1)));
        let field = MeshField { mesh: &mesh, bases: &bases, values: &at_rest };
        Ok(self.choices(field, Shown::Mesh, |own| own.mesh.extent())?.draw(field, None))
    }

    fn choices(
        &self,
        field: MeshField,
        shown: Shown,
        default_view: fn(MeshField) -> Extent,
    ) -> Result<Choices, Failure> {
        let whole = field.mesh.extent();
        let view = match self.view {
            None => default_view(field),
            Some(View::All) => whole,
            Some(View::Part(part)) => part,
        };
        if (0..2).any(|d| view.min[d] >= whole.max[d] || view.max[d] <= whole.min[d]) {
            let remedy = format!("give X0,X1,Y0,Y1 within the mesh's extent, {whole}");
            return Err(Failure::usage("the view misses the mesh", remedy));
        }
        let Self { range, edges, width, .. } = *self;
        Ok(Choices { subject: shown.into(), view, range, width: width.into(), edges })
    }
}

impl From<Shown> for Subject {
    fn from(shown: Shown) -> Self {
        match shown {
            Shown::Vorticity => Self::Vorticity,
            Shown::Speed => Self::Speed,
            Shown::Pressure => Self::Pressure,
            Shown::Streamlines => Self::Streamlines,
            Shown::Mesh => Self::Mesh,
            Shown::Resolution => Self::Resolution,
        }
    }
}
