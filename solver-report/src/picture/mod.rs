//! Figures of a flow, drawn from its polynomials without a display.

mod canvas;
mod colours;
mod contours;
mod edges;
mod encode;
mod figure;
mod layout;
mod polynomial;
mod ranges;
mod raster;
mod resolution;
mod streamlines;
#[cfg(test)]
mod tests;
mod view;

use std::ops::RangeInclusive;

use solver_core::mesh::{Across, Extent, Mesh, MeshField};

use crate::ticks::{self, format_short};
use canvas::{Canvas, INK, Pen, Polyline};
pub use colours::Colours;
use colours::{Colour, WHITE};
use edges::{edges, fill_outside};
pub use encode::Animation;
pub use figure::Figure;
use figure::Panel;
use layout::{FigureLayout, Legend};
use raster::{PixelGrid, Raster, Sample};
pub use resolution::{truncation_errors, truncation_errors_above};
pub use view::{close_view, fitted_view, mesh_view, wide_view};

/// The allowed widths of a figure, in pixels.
pub const WIDTHS: RangeInclusive<usize> = 320..=8000;

/// The colour outside the fluid.
const SOLID: Colour = [178; 3];

/// The quantity that a figure shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// ∂v/∂x − ∂u/∂y.
    Vorticity,
    /// The magnitude of the velocity.
    Speed,
    /// The pressure.
    Pressure,
    /// Streamlines, drawn on top of the speed.
    Streamlines,
    /// The edges of the elements.
    Mesh,
    /// The decimal logarithm of [`truncation_errors`], with the edges drawn on top.
    Resolution,
    /// The vorticity of a direct mode.
    DirectMode,
    /// The vorticity of an adjoint mode.
    AdjointMode,
    /// The overlap of a direct and an adjoint mode. Its field has one number at each point.
    Wavemaker,
    /// A transported scalar, as a field of one number.
    Scalar,
    /// Any other field of one number, such as u or an average.
    Other,
}

impl Subject {
    /// The title of the figure, and the symbol of the quantity that its colours show.
    pub fn title_and_symbol(self) -> (&'static str, &'static str) {
        match self {
            Self::Vorticity => ("Vorticity", "ω"),
            Self::Speed => ("Speed", "|u|"),
            Self::Pressure => ("Pressure", "p"),
            Self::Streamlines => ("Streamlines", "|u|"),
            Self::Mesh => ("Mesh", ""),
            Self::Resolution => ("Unresolved velocity", "ε"),
            Self::DirectMode => ("Direct mode", "ω"),
            Self::AdjointMode => ("Adjoint mode", "ω"),
            Self::Wavemaker => ("Wavemaker", ""),
            Self::Scalar | Self::Other => ("", ""),
        }
    }
}

/// The contour lines of a figure.
#[derive(Clone, Debug, PartialEq)]
pub enum Contours {
    /// At most this many round values within the colour range. The first drawing chooses them.
    Count(usize),
    /// At these ascending values.
    At(Vec<f64>),
}

/// The settings of a figure.
#[derive(Clone, Debug)]
pub struct Plot {
    /// The quantity that the figure shows.
    pub subject: Subject,
    /// The part of the plane that is shown. Its area is not 0.
    pub view: Extent,
    /// The low and the high end of the colour bar. If `None`, the first drawing sets it.
    pub range: Option<[f64; 2]>,
    /// The width in pixels, within [`WIDTHS`]. A tall view makes the figure narrower.
    pub width: usize,
    /// The factor on the size of text and lines.
    pub text_size: f64,
    /// Whether the edges of the elements are drawn on top of the field.
    pub edges: bool,
    /// The colours, in place of the subject's own.
    pub colours: Option<Colours>,
    /// The contour lines.
    pub contours: Contours,
    /// The label of the colour bar, in place of the subject's symbol.
    pub label: Option<String>,
    /// The labels of the axes, in place of x and y with their power of ten.
    pub axis_labels: Option<[String; 2]>,
}

/// The title of a figure of what has this `name`, at any `time`.
pub fn title(name: &str, time: Option<f64>) -> String {
    time.map_or(name.into(), |t| format!("{name} at t = {}", format_short(t)))
}

impl Plot {
    /// The default settings.
    pub fn new(subject: Subject, view: Extent, width: usize) -> Self {
        let (range, edges, colours, label, axis_labels) = Default::default();
        Self {
            subject,
            view,
            range,
            width,
            text_size: 1.0,
            edges,
            colours,
            contours: Contours::At(Vec::new()),
            label,
            axis_labels,
        }
    }

    /// Draws a `field` of p, u and v, or of one number. Elements that hold NaN are left blank.
    pub fn draw(&mut self, field: MeshField, title: &str) -> Figure {
        let errors = (self.subject == Subject::Resolution).then(|| truncation_errors(field));
        self.render(field, title, &errors.unwrap_or_default(), &mut None)
    }

    /// Draws only the edges of a `mesh`, whatever the subject.
    pub fn draw_mesh(&self, mesh: &Mesh, title: &str) -> Figure {
        let layout @ FigureLayout { grid, em, .. } =
            &FigureLayout::new(self, false, !title.is_empty());
        let mut bitmap = Canvas::white(grid.size);
        fill_outside(&mut bitmap, mesh, *grid, SOLID);
        let strokes = vec![
            (edges(mesh, *grid, |_| true), pen(INK, 0.035 * em, 0.9)),
            boundaries(mesh, *grid, *em),
        ];
        layout.frame(Panel { bitmap, strokes }, title, None)
    }

    fn colours(&self) -> Colours {
        self.colours.unwrap_or(match self.subject {
            Subject::Vorticity | Subject::Pressure | Subject::DirectMode | Subject::AdjointMode => {
                Colours::DIVERGING
            }
            Subject::Other if self.range.is_some_and(|[low, high]| low < 0.0 && high > 0.0) => {
                Colours::DIVERGING
            }
            Subject::Speed
            | Subject::Streamlines
            | Subject::Mesh
            | Subject::Scalar
            | Subject::Other => Colours::SEQUENTIAL,
            Subject::Resolution | Subject::Wavemaker => Colours::DARKENING,
        })
    }

    /// Like `draw`, given the field's [`truncation_errors`]. Only `Resolution` reads `errors`.
    /// `raster` keeps the field's samples for the next plot, which may have the same pixels.
    pub(crate) fn render(
        &mut self,
        field: MeshField,
        title: &str,
        errors: &[f64],
        raster: &mut Option<Raster>,
    ) -> Figure {
        let (subject, has_bar) = (self.subject, !self.colours().is_none());
        if subject == Subject::Mesh {
            return self.draw_mesh(field.mesh, title);
        }
        let layout = FigureLayout::new(self, has_bar, !title.is_empty());
        raster.take_if(|raster| raster.grid != layout.grid);
        let raster = match subject {
            Subject::Resolution => &Raster::of_elements(field, layout.grid),
            _ => &*raster.get_or_insert_with(|| Raster::new(field, layout.grid)),
        };
        let exponents = Vec::from_iter(errors.iter().map(|error| error.log10()));
        let value = |sample: &Sample| match subject {
            Subject::Vorticity | Subject::DirectMode | Subject::AdjointMode => sample.vorticity,
            Subject::Pressure | Subject::Scalar | Subject::Other => sample.pressure,
            // Between its points, the polynomial of a magnitude may dip below 0.
            Subject::Wavemaker => sample.pressure.max(0.0),
            Subject::Speed | Subject::Streamlines | Subject::Mesh => sample.speed(),
            Subject::Resolution => exponents[sample.element as usize],
        };
        let range = *self.range.get_or_insert_with(|| fit_range(subject, raster, value));

        let (size, map) = (layout.grid.size, &self.colours().map(range));
        let mut bitmap = Canvas::white(size);
        bitmap.fill([0, 0], size, |column, row| {
            match raster.samples[row * size[0] + column].as_ref().map(value) {
                None => SOLID,
                Some(value) if value.is_nan() => WHITE,
                Some(value) => colours::colour(map, range, value),
            }
        });
        let (levels, mut strokes) =
            (&self.fix_levels(range), self.lines(field.mesh, raster, layout.em));
        if !levels.is_empty() {
            let values = Vec::from_iter(
                raster.samples.iter().map(|sample| sample.as_ref().map_or(f64::NAN, value)),
            );
            let style = |(lines, level): (Vec<_>, &f64)| {
                if *level < 0.0 { contours::dashed(&lines, 0.2 * layout.em) } else { lines }
            };
            let lines = contours::contours(&values, size[0], levels)
                .into_iter()
                .zip(levels)
                .flat_map(style);
            strokes.insert(0, (lines.collect(), pen(INK, 0.04 * layout.em, 0.9)));
        }

        let (values, [low, high]) = (|| raster.samples.iter().flatten().map(value), range);
        let any_below = values().any(|value| value < low);
        let any_above = values().any(|value| value > high);
        let (is_logarithmic, symbol) = (
            subject == Subject::Resolution,
            self.label.as_deref().unwrap_or(subject.title_and_symbol().1),
        );
        let legend = Legend { symbol, map, range, is_logarithmic, any_below, any_above, levels };
        layout.frame(Panel { bitmap, strokes }, title, has_bar.then_some(legend))
    }

    /// The values of the contours, which are fixed from now on.
    fn fix_levels(&mut self, range: [f64; 2]) -> Vec<f64> {
        let levels = match &self.contours {
            Contours::At(levels) => levels.clone(),
            &Contours::Count(count) => {
                // Where a field is all but uniform, a line at that value would trace its noise.
                let is_zero_flat = !matches!(self.subject, Subject::Pressure | Subject::Other);
                let margin = 1e-6 * (range[1] - range[0]);
                let is_clear = |&level: &f64| {
                    (range[0] + margin..range[1] - margin).contains(&level)
                        && !(is_zero_flat && level == 0.0)
                };
                ticks::linear(range, count as f64 + 1.0)
                    .into_iter()
                    .map(|(level, _)| format!("{level:.11e}").parse().unwrap_or(level))
                    .filter(is_clear)
                    .collect()
            }
        };
        self.contours = Contours::At(levels.clone());
        levels
    }

    /// The values of the contours, once the plot has been drawn.
    pub fn levels(&self) -> &[f64] {
        if let Contours::At(levels) = &self.contours { levels } else { &[] }
    }

    fn lines(&self, mesh: &Mesh, raster: &Raster, em: f64) -> Vec<(Vec<Polyline>, Pen)> {
        let mut strokes = Vec::new();
        if self.edges || self.subject == Subject::Resolution {
            strokes.push((edges(mesh, raster.grid, |_| true), pen(INK, 0.035 * em, 0.35)));
        }
        if self.subject == Subject::Streamlines {
            let mut lines = streamlines::streamlines(raster, 0.62 * em);
            lines.extend(streamlines::arrows(&lines, 0.28 * em));
            let [slowest, ..] = self.colours().map([1.0, 2.0]);
            let is_pale = slowest.iter().all(|&channel| channel > 200);
            strokes.push((lines, pen(if is_pale { INK } else { WHITE }, 0.045 * em, 0.9)));
        }
        strokes.push(boundaries(mesh, raster.grid, em));
        strokes
    }
}

/// Widths and opacities are chosen by eye.
fn pen(colour: Colour, width: f64, opacity: f64) -> Pen {
    Pen { colour, width, opacity }
}

fn boundaries(mesh: &Mesh, grid: PixelGrid, em: f64) -> (Vec<Polyline>, Pen) {
    (edges(mesh, grid, |across| matches!(across, Across::Boundary(_))), pen(INK, 0.06 * em, 1.0))
}

fn fit_range(subject: Subject, raster: &Raster, value: impl Fn(&Sample) -> f64) -> [f64; 2] {
    const PIXEL_STRIDE: usize = 7; // A subset of the pixels suffices for quantiles.
    let samples = || raster.samples.iter().step_by(PIXEL_STRIDE).flatten();
    let values = samples().map(value).filter(|value| value.is_finite()).collect();
    let speed = samples().map(Sample::speed).fold(0.0, f64::max);
    let [view_width, _] = raster.grid.view.size();
    // A uniform flow should look uniform, and not show its rounding errors.
    let noise = |scale: f64| 1e-6 * scale;
    match subject {
        Subject::Vorticity => ranges::symmetric_range(values, noise(speed / view_width)),
        Subject::Pressure => ranges::fitted_range(values, 0.001, noise(speed * speed)),
        Subject::Speed | Subject::Streamlines | Subject::Mesh => ranges::range_from_zero(values),
        Subject::Scalar => ranges::whole_range(values),
        Subject::Other => ranges::fitted_range(values, 0.0002, 0.0),
        Subject::Resolution => [-5.0, -1.0],
        Subject::DirectMode | Subject::AdjointMode => {
            let end = ranges::concentrated_end(values, 0.1);
            [-end, end]
        }
        Subject::Wavemaker => [0.0, ranges::concentrated_end(values, 0.01)],
    }
}
