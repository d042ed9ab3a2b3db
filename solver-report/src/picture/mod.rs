//! Figures of a flow, drawn from its polynomials without a display.

mod canvas;
mod colours;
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
use canvas::{INK, Pen, Polyline};
use colours::{Colour, ColourMap, WHITE};
pub use encode::Animation;
use layout::{FigureLayout, Legend};
use raster::{PixelGrid, Raster, Sample};
pub use resolution::truncation_errors;
pub use view::{close_view, wide_view};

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
        }
    }

    /// The colour map for `range`. A range centred on 0 uses all of the subject's colours.
    fn map(self, range: [f64; 2]) -> ColourMap {
        match self {
            Self::Vorticity | Self::Pressure => colours::diverging(range),
            Self::Speed | Self::Streamlines | Self::Mesh => *colours::SEQUENTIAL,
            Self::Resolution => *colours::DARKENING,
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
    /// Draws a `field` of p, u and v, with its `time` in the title.
    pub fn draw(&mut self, field: MeshField, time: Option<f64>) -> Canvas {
        let errors = (self.subject == Subject::Resolution).then(|| truncation_errors(field));
        self.render(field, time, &errors.unwrap_or_default(), &mut None)
    }

    /// Like `draw`, given the field's [`truncation_errors`]. Only `Resolution` reads `errors`.
    /// `raster` keeps the field's samples for the next plot, which may have the same pixels.
    pub(crate) fn render(
        &mut self,
        field: MeshField,
        time: Option<f64>,
        errors: &[f64],
        raster: &mut Option<Raster>,
    ) -> Canvas {
        let (subject, (name, symbol)) = (self.subject, self.subject.title_and_symbol());
        let layout = FigureLayout::new(self.view, self.width, subject != Subject::Mesh);
        raster.take_if(|raster| raster.grid != layout.grid);
        let raster = &*raster.get_or_insert_with(|| Raster::new(field, layout.grid));
        let value = |sample: &Sample| match subject {
            Subject::Vorticity => sample.vorticity,
            Subject::Pressure => sample.pressure,
            Subject::Speed | Subject::Streamlines | Subject::Mesh => sample.speed(),
            Subject::Resolution => errors[sample.element as usize].log10(),
        };
        let range = *self.range.get_or_insert_with(|| fit_range(subject, raster, value));

        let (size, map) = (layout.grid.size, &subject.map(range));
        let mut picture = Canvas::white(size);
        picture.fill([0, 0], size, |column, row| match &raster.samples[row * size[0] + column] {
            None => SOLID,
            Some(_) if subject == Subject::Mesh => WHITE,
            Some(sample) => colours::colour(map, range, value(sample)),
        });
        self.draw_lines(&mut picture, field.mesh, raster, layout.em);

        let (values, [low, high]) = (|| raster.samples.iter().flatten().map(value), range);
        let any_below = values().any(|value| value < low);
        let any_above = values().any(|value| value > high);
        let is_logarithmic = subject == Subject::Resolution;
        let legend = Legend { symbol, map, range, is_logarithmic, any_below, any_above };
        let title = time.map_or(name.into(), |t| format!("{name} at t = {}", format_short(t)));
        layout.draw_frame(&picture, &title, (subject != Subject::Mesh).then_some(legend))
    }

    fn draw_lines(&self, picture: &mut Canvas, mesh: &Mesh, raster: &Raster, em: f64) {
        // Widths, in ems, and opacities are chosen by eye.
        let pen = |colour, width: f64, opacity| Pen { colour, width: width * em, opacity };
        if self.edges || matches!(self.subject, Subject::Mesh | Subject::Resolution) {
            let opacity = if self.subject == Subject::Mesh { 0.9 } else { 0.35 };
            picture.stroke(&edges(mesh, raster.grid, |_| true), pen(INK, 0.035, opacity));
        }
        if self.subject == Subject::Streamlines {
            let mut lines = streamlines::streamlines(raster, 0.62 * em);
            lines.extend(streamlines::arrows(&lines, 0.28 * em));
            picture.stroke(&lines, pen(WHITE, 0.045, 0.9));
        }
        let boundary = edges(mesh, raster.grid, |across| matches!(across, Across::Boundary(_)));
        picture.stroke(&boundary, pen(INK, 0.06, 1.0));
    }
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
        Subject::Resolution => [-5.0, -1.0],
    }
}

/// The faces in view, as lines. `wanted` selects a face by what lies across it.
fn edges(mesh: &Mesh, grid: PixelGrid, wanted: impl Fn(Across) -> bool) -> Vec<Polyline> {
    let mut lines = Vec::new();
    for (index, [columns, rows]) in grid.elements(mesh) {
        let element = &mesh.elements()[index];
        // A curved face gets about one straight piece per 12 pixels.
        let pieces = if element.curved { 2 + (columns.len() + rows.len()) / 12 } else { 1 };
        for face in (0..element.shape.faces()).filter(|&face| wanted(element.across()[face])) {
            let along = (0..=pieces).map(|piece| 2.0 * piece as f64 / pieces as f64 - 1.0);
            let points = along.map(|at| mesh.position(index, element.shape.on_face(face, at)));
            lines.push(points.map(|point| grid.to_pixels(point)).collect());
        }
    }
    lines
}
