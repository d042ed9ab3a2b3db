//! Figures of a flow, drawn from its polynomials without a display.

mod canvas;
mod colours;
mod edges;
mod encode;
mod layout;
mod polynomial;
mod raster;
mod resolution;
mod streamlines;
#[cfg(test)]
mod tests;
mod view;

use std::ops::RangeInclusive;

use solver_core::mesh::{Across, Extent, Mesh, MeshField};

use crate::ticks::format_short;
pub use canvas::Canvas;
use canvas::{INK, Pen};
use colours::{Colour, ColourMap, WHITE};
use edges::{edges, fill_outside};
pub use encode::Animation;
use layout::{FigureLayout, Legend};
use raster::{PixelGrid, Raster, Sample};
pub use resolution::{truncation_errors, truncation_errors_above};
pub use view::{close_view, mesh_view, wide_view};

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
    /// A transported scalar, which [`Plot::draw_scalar`] draws.
    Scalar,
}

impl Subject {
    /// The title of the figure, and the symbol of the quantity that its colours show.
    pub(crate) fn title_and_symbol(self) -> (&'static str, &'static str) {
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
            Self::Scalar => ("Scalar", ""),
        }
    }

    /// The colour map for `range`. A range centred on 0 uses all of the subject's colours.
    fn map(self, range: [f64; 2]) -> ColourMap {
        match self {
            Self::Vorticity | Self::Pressure | Self::DirectMode | Self::AdjointMode => {
                colours::diverging(range)
            }
            Self::Speed | Self::Streamlines | Self::Mesh | Self::Scalar => *colours::SEQUENTIAL,
            Self::Resolution | Self::Wavemaker => *colours::DARKENING,
        }
    }
}

/// The settings of a figure.
#[derive(Clone, Copy, Debug)]
pub struct Plot {
    /// The quantity that the figure shows.
    pub subject: Subject,
    /// The part of the plane that is shown. Its area is not 0.
    pub view: Extent,
    /// The low and the high end of the colour bar. If `None`, the first drawing sets it.
    pub range: Option<[f64; 2]>,
    /// The width in pixels, within [`WIDTHS`]. A tall view makes the figure narrower.
    pub width: usize,
    /// Whether the edges of the elements are drawn on top of the field.
    pub edges: bool,
}

impl Plot {
    /// Draws a `field` of p, u and v, or of a wavemaker, with its `time` in the title.
    pub fn draw(&mut self, field: MeshField, time: Option<f64>) -> Canvas {
        let errors = (self.subject == Subject::Resolution).then(|| truncation_errors(field));
        self.render(
            field,
            (time, self.subject.title_and_symbol().0),
            &errors.unwrap_or_default(),
            &mut None,
        )
    }

    /// Draws the `variable` of a `field` that is the scalar `name`. The subject must be [`Subject::Scalar`].
    pub fn draw_scalar(
        &mut self,
        field: MeshField,
        (variable, name): (usize, &str),
        time: Option<f64>,
    ) -> Canvas {
        let values = field.values.select(&[variable]);
        self.render(MeshField { values: &values, ..field }, (time, name), &[], &mut None)
    }

    /// Draws only the edges of a `mesh`, whatever the subject.
    pub fn draw_mesh(&self, mesh: &Mesh, title: &str) -> Canvas {
        let layout = FigureLayout::new(self.view, self.width, false);
        let mut picture = Canvas::white(layout.grid.size);
        fill_outside(&mut picture, mesh, layout.grid, SOLID);
        picture.stroke(&edges(mesh, layout.grid, |_| true), pen(INK, 0.035 * layout.em, 0.9));
        draw_boundaries(&mut picture, mesh, layout.grid, layout.em);
        layout.draw_frame(&picture, title, None)
    }

    /// Like `draw`, given the field's [`truncation_errors`]. Only `Resolution` reads `errors`.
    /// `raster` keeps the field's samples for the next plot, which may have the same pixels.
    pub(crate) fn render(
        &mut self,
        field: MeshField,
        (time, name): (Option<f64>, &str),
        errors: &[f64],
        raster: &mut Option<Raster>,
    ) -> Canvas {
        let (subject, (_, symbol)) = (self.subject, self.subject.title_and_symbol());
        let title = time.map_or(name.into(), |t| format!("{name} at t = {}", format_short(t)));
        if subject == Subject::Mesh {
            return self.draw_mesh(field.mesh, &title);
        }
        let layout = FigureLayout::new(self.view, self.width, true);
        raster.take_if(|raster| raster.grid != layout.grid);
        let raster = match subject {
            Subject::Resolution => &Raster::of_elements(field, layout.grid),
            _ => &*raster.get_or_insert_with(|| Raster::new(field, layout.grid)),
        };
        let exponents = Vec::from_iter(errors.iter().map(|error| error.log10()));
        let value = |sample: &Sample| match subject {
            Subject::Vorticity | Subject::DirectMode | Subject::AdjointMode => sample.vorticity,
            Subject::Pressure | Subject::Scalar => sample.pressure,
            // Between its points, the polynomial of a magnitude may dip below 0.
            Subject::Wavemaker => sample.pressure.max(0.0),
            Subject::Speed | Subject::Streamlines | Subject::Mesh => sample.speed(),
            Subject::Resolution => exponents[sample.element as usize],
        };
        let range = *self.range.get_or_insert_with(|| fit_range(subject, raster, value));

        let (size, map) = (layout.grid.size, &subject.map(range));
        let mut picture = Canvas::white(size);
        picture.fill([0, 0], size, |column, row| match &raster.samples[row * size[0] + column] {
            None => SOLID,
            Some(sample) => colours::colour(map, range, value(sample)),
        });
        self.draw_lines(&mut picture, field.mesh, raster, layout.em);

        let (values, [low, high]) = (|| raster.samples.iter().flatten().map(value), range);
        let any_below = values().any(|value| value < low);
        let any_above = values().any(|value| value > high);
        let is_logarithmic = subject == Subject::Resolution;
        let legend = Legend { symbol, map, range, is_logarithmic, any_below, any_above };
        layout.draw_frame(&picture, &title, Some(legend))
    }

    fn draw_lines(&self, picture: &mut Canvas, mesh: &Mesh, raster: &Raster, em: f64) {
        if self.edges || self.subject == Subject::Resolution {
            picture.stroke(&edges(mesh, raster.grid, |_| true), pen(INK, 0.035 * em, 0.35));
        }
        if self.subject == Subject::Streamlines {
            let mut lines = streamlines::streamlines(raster, 0.62 * em);
            lines.extend(streamlines::arrows(&lines, 0.28 * em));
            picture.stroke(&lines, pen(WHITE, 0.045 * em, 0.9));
        }
        draw_boundaries(picture, mesh, raster.grid, em);
    }
}

/// Widths and opacities are chosen by eye.
fn pen(colour: Colour, width: f64, opacity: f64) -> Pen {
    Pen { colour, width, opacity }
}

fn draw_boundaries(picture: &mut Canvas, mesh: &Mesh, grid: PixelGrid, em: f64) {
    let lines = edges(mesh, grid, |across| matches!(across, Across::Boundary(_)));
    picture.stroke(&lines, pen(INK, 0.06 * em, 1.0));
}

fn fit_range(subject: Subject, raster: &Raster, value: impl Fn(&Sample) -> f64) -> [f64; 2] {
    const PIXEL_STRIDE: usize = 7; // A subset of the pixels suffices for quantiles.
    let samples = || raster.samples.iter().step_by(PIXEL_STRIDE).flatten();
    let values = samples().map(value).collect();
    let speed = samples().map(Sample::speed).fold(0.0, f64::max);
    let [view_width, _] = raster.grid.view.size();
    // A uniform flow should look uniform, and not show its rounding errors.
    let noise = |scale: f64| 1e-6 * scale;
    match subject {
        Subject::Vorticity => colours::signed_range(values, false, noise(speed / view_width)),
        Subject::Pressure => colours::signed_range(values, true, noise(speed * speed)),
        Subject::Speed | Subject::Streamlines | Subject::Mesh => colours::range_from_zero(values),
        Subject::Scalar => colours::whole_range(values),
        Subject::Resolution => [-5.0, -1.0],
        Subject::DirectMode | Subject::AdjointMode => {
            let end = colours::concentrated_end(values, 0.1);
            [-end, end]
        }
        Subject::Wavemaker => [0.0, colours::concentrated_end(values, 0.01)],
    }
}
