//! The flags that say what a figure shows, and how.

use clap::{Args, value_parser};
use solver_core::mesh::{Extent, Mesh};
use solver_core::nodal::Nodal;
use solver_core::variables::{NAMES, NVARS, P};
use solver_io::fields::FieldKind;
use solver_report::picture::{
    Colours, Contours, Figure, Plot, Subject, WIDTHS, fitted_view, mesh_view, title, wide_view,
};

use super::values::{View, parse_numbers, parse_ranges, parse_view};
use crate::failure::{Failure, Result};
use crate::fields::{Fields, grid_points};
use crate::output::WAVEMAKER;

/// What can be drawn from the velocity.
const OF_VELOCITY: [(&str, Subject); 4] = [
    ("vorticity", Subject::Vorticity),
    ("speed", Subject::Speed),
    ("streamlines", Subject::Streamlines),
    ("resolution", Subject::Resolution),
];
pub const MESH: &str = "mesh";

const MAX_CONTOURS: usize = 200;
/// The contours of a figure that would otherwise be blank.
const DEFAULT_CONTOURS: usize = 20;

/// A view is fitted to the values on a grid with this many points along each side.
const FITTING_POINTS: usize = 500;

#[derive(Args)]
pub struct FigureFlags {
    /// What to draw: vorticity (the default), speed, pressure, u, v, streamlines, mesh, resolution, or the name of a scalar or an average
    #[arg(short, long)]
    pub field: Option<String>,
    /// The part of the plane, `all`, or `fit` for where the field stands out [default: the bodies and their wake]
    #[arg(long, value_name = "X0,X1,Y0,Y1", allow_hyphen_values = true, value_parser = parse_framing)]
    view: Option<Framing>,
    /// The ends of the colour bar [default: fitted to the last snapshot]
    #[arg(long, value_name = "LOW,HIGH", allow_hyphen_values = true, value_parser = parse_range)]
    range: Option<[f64; 2]>,
    /// The colours, such as viridis, Greys or RdBu_r; `none` draws lines alone
    #[arg(long, value_name = "NAME", alias = "cmap")]
    colour_map: Option<Colours>,
    /// Draw at most this many contour lines, at round values; negative ones are dashed
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(0..=MAX_CONTOURS as i64))]
    contours: Option<u8>,
    /// Draw contour lines at these values
    #[arg(long, value_name = "A,B,...", allow_hyphen_values = true, conflicts_with = "contours", value_parser = parse_levels)]
    levels: Option<Contours>,
    /// Draw the edges of the elements over the field
    #[arg(long)]
    edges: bool,
    /// The title [default: the field and the time]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Leave the title out
    #[arg(long, conflicts_with = "title")]
    no_title: bool,
    /// The label of the colour bar, such as "p (Pa)"
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// The labels of the axes, such as x/D,y/D
    #[arg(long, value_name = "X,Y", value_parser = parse_axis_labels)]
    axis_labels: Option<[String; 2]>,
    /// The width of the picture
    #[arg(long, value_name = "PIXELS", default_value_t = 1600)]
    #[arg(value_parser = value_parser!(u16).range(*WIDTHS.start() as i64..=*WIDTHS.end() as i64))]
    width: u16,
    /// The factor on text and lines; 2 suits one column of a journal
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = parse_text_size)]
    text_size: f64,
}

#[derive(Clone, Copy)]
enum Framing {
    Given(View),
    Fit,
}

fn parse_framing(text: &str) -> Result<Framing, &'static str> {
    if text.eq_ignore_ascii_case("fit") {
        Ok(Framing::Fit)
    } else {
        parse_view(text).map(Framing::Given)
    }
}

fn parse_range(text: &str) -> Result<[f64; 2], &'static str> {
    parse_ranges(text).map(|[range]| range).ok_or("give a low and a higher number, such as -2,2")
}

fn parse_levels(text: &str) -> Result<Contours, String> {
    let levels = parse_numbers(text).filter(|levels| levels.len() <= MAX_CONTOURS);
    let mut levels = levels.ok_or(format!("give up to {MAX_CONTOURS} numbers, such as -1,0,1"))?;
    levels.sort_by(f64::total_cmp);
    levels.dedup();
    Ok(Contours::At(levels))
}

fn parse_axis_labels(text: &str) -> Result<[String; 2], &'static str> {
    let labels = Vec::from_iter(text.split(',').map(|label| label.trim().to_owned()));
    labels.try_into().map_err(|_| "give two labels with one comma between them")
}

fn parse_text_size(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|factor| (0.5..=2.5).contains(factor))
        .ok_or("give a number from 0.5 to 2.5")
}

/// What is drawn of some [`Fields`].
pub struct Chosen {
    /// For the name of the picture's file.
    pub name: String,
    subject: Subject,
    /// The stored field, unless the subject follows from the velocity.
    column: Option<usize>,
}

/// The velocity in the columns of a state, and then any scalars.
fn flow_of(fields: &Fields) -> Option<Nodal> {
    let [u, v] = fields.velocity()?;
    let scalars = (NVARS..fields.stored.len()).filter(|&column| is_scalar(fields, column));
    Some(fields.values.select(&Vec::from_iter([u, u, v].into_iter().chain(scalars))))
}

fn is_scalar(fields: &Fields, column: usize) -> bool {
    let name = fields.stored[column].as_str();
    fields.kind == FieldKind::State && !NAMES.contains(&name) && !name.starts_with("grad_")
}

impl FigureFlags {
    pub fn choose(&self, fields: &Fields) -> Result<Chosen> {
        let has_velocity = fields.velocity().is_some();
        let name = self.field.as_deref().unwrap_or(if has_velocity {
            OF_VELOCITY[0].0
        } else {
            &fields.stored[0]
        });
        let mut derived =
            OF_VELOCITY.into_iter().filter(|_| has_velocity).chain([(MESH, Subject::Mesh)]);
        if let Some((name, subject)) = derived.find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            return Ok(Chosen { name: name.into(), subject, column: None });
        }
        let others: &[_] =
            if has_velocity { &["streamlines", "resolution", MESH] } else { &[MESH] };
        let column = fields.find(name).ok_or_else(|| fields.refuse_name(name, others))?;
        let (subject, name) = match fields.stored[column].as_str() {
            _ if Some(column) == fields.find(NAMES[P]) => (Subject::Pressure, "pressure"),
            WAVEMAKER => (Subject::Wavemaker, WAVEMAKER),
            name => {
                (if is_scalar(fields, column) { Subject::Scalar } else { Subject::Other }, name)
            }
        };
        Ok(Chosen { name: name.into(), subject, column: Some(column) })
    }

    /// If `plot` is `None`, it is set to the view and the colour range that fit these `fields`.
    pub fn draw(&self, fields: &Fields, plot: &mut Option<Plot>) -> Result<Figure> {
        let Chosen { name, subject, column } = self.choose(fields)?;
        let values = column.is_none().then(|| flow_of(fields)).flatten();
        let values = values.unwrap_or_else(|| fields.values.select(&[column.unwrap_or(0)]));
        let plot = match plot {
            Some(plot) => plot,
            None => {
                let view = || self.view_of(fields, column.or(fields.find(&name)), &values);
                let mut new = self.settings(subject, &fields.mesh, view)?;
                if matches!(subject, Subject::Scalar | Subject::Other) {
                    new.label.get_or_insert(name.clone());
                }
                plot.insert(new)
            }
        };
        let heading = match (subject.title_and_symbol().0, fields.kind) {
            ("", _) => name,
            (own, FieldKind::Averages)
                if !matches!(subject, Subject::Wavemaker | Subject::Mesh) =>
            {
                format!("{own} of the mean flow")
            }
            (own, _) => own.into(),
        };
        let time =
            fields.time.filter(|_| subject != Subject::Mesh && fields.kind == FieldKind::State);
        Ok(plot.draw(fields.with_values(&values), &self.title_or(title(&heading, time))))
    }

    pub fn draw_mesh(&self, mesh: &Mesh) -> Result<Figure> {
        let plot = self.settings(Subject::Mesh, mesh, || mesh_view(mesh))?;
        Ok(plot.draw_mesh(mesh, &self.title_or("Mesh".into())))
    }

    fn title_or(&self, default: String) -> String {
        if self.no_title { String::new() } else { self.title.clone().unwrap_or(default) }
    }

    /// The view that fits the `fields`, of which the `values` are drawn. `sampled` is their index among the names.
    fn view_of(&self, fields: &Fields, sampled: Option<usize>, values: &Nodal) -> Extent {
        let fit = || {
            let (column, points) = (
                sampled.or(fields.find("speed"))?,
                grid_points(fields.extent(), [FITTING_POINTS; 2]).ok()?,
            );
            fitted_view(&fields.mesh, &points, &fields.sample(&points).column(column).to_vec())
        };
        match matches!(self.view, Some(Framing::Fit)).then(fit).flatten() {
            Some(view) => view,
            None if fields.elements.len() < fields.mesh.elements().len() => fields.extent(),
            None => wide_view(fields.with_values(flow_of(fields).as_ref().unwrap_or(values))),
        }
    }

    fn settings(
        &self,
        subject: Subject,
        mesh: &Mesh,
        default_view: impl Fn() -> Extent,
    ) -> Result<Plot> {
        let extent = mesh.extent();
        let view = match self.view {
            None | Some(Framing::Fit) => default_view(),
            Some(Framing::Given(View::All)) => extent,
            Some(Framing::Given(View::Part(part))) => part,
        };
        if (0..2).any(|d| view.min[d] >= extent.max[d] || view.max[d] <= extent.min[d]) {
            let remedy = format!("give X0,X1,Y0,Y1 within the mesh's extent, {extent}");
            return Err(Failure::usage("the view is outside the mesh", remedy));
        }
        let Self { range, edges, width, text_size, colour_map: colours, .. } = *self;
        let is_blank = colours.is_some_and(Colours::is_none) && subject != Subject::Streamlines;
        let count = self.contours.map_or(if is_blank { DEFAULT_CONTOURS } else { 0 }, usize::from);
        let contours = self.levels.clone().unwrap_or(if count > 0 {
            Contours::Count(count)
        } else {
            Contours::At(Vec::new())
        });
        Ok(Plot {
            subject,
            view,
            range,
            width: width.into(),
            text_size,
            edges,
            colours,
            contours,
            label: self.label.clone(),
            axis_labels: self.axis_labels.clone(),
        })
    }
}
