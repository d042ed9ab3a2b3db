//! Figures of a flow, drawn from its polynomials without a display.

mod canvas;
mod colours;
mod encode;
mod frame;
mod patch;
mod raster;
mod resolution;
mod streamlines;
#[cfg(test)]
mod tests;
mod view;

use std::ops::RangeInclusive;

use solver_core::mesh::{Across, Extent, Mesh, MeshField};

use crate::ticks::short;
pub use canvas::Canvas;
use canvas::{INK, Line, Pen};
use colours::{Colour, Map};
pub use encode::Animation;
use frame::{Frame, Legend};
use raster::{Grid, Raster, Sample};
pub use resolution::missing_modes;
pub use view::{close_view, wide_view};

/// The widths of a figure, in pixels.
pub const WIDTHS: RangeInclusive<usize> = 320..=8000;

/// Of what is not fluid.
const SOLID: Colour = [178; 3];

/// What a figure shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// ∂v/∂x − ∂u/∂y.
    Vorticity,
    /// The magnitude of the velocity.
    Speed,
    /// The pressure.
    Pressure,
    /// Streamlines, over the speed.
    Streamlines,
    /// The edges of the elements.
    Mesh,
    /// The decimal logarithm of [`missing_modes`], under the edges.
    Resolution,
}

impl Subject {
    /// Its title, and the symbol of what its colours show.
    pub(crate) fn names(self) -> [&'static str; 2] {
        match self {
            Self::Vorticity => ["Vorticity", "ω"],
            Self::Speed => ["Speed", "|u|"],
            Self::Pressure => ["Pressure", "p"],
            Self::Streamlines => ["Streamlines", "|u|"],
            Self::Mesh => ["Mesh", ""],
            Self::Resolution => ["Unresolved velocity", "ε"],
        }
    }

    /// The colours that stand for `range`, which are among those for a range about 0.
    fn map(self, range: [f64; 2]) -> Map {
        match self {
            Self::Vorticity | Self::Pressure => colours::diverging(range),
            Self::Speed | Self::Streamlines | Self::Mesh => *colours::SEQUENTIAL,
            Self::Resolution => *colours::DARKENING,
        }
    }
}

/// The choices for a figure.
#[derive(Clone, Copy, Debug)]
pub struct Plot {
    /// What it shows.
    pub subject: Subject,
    /// The part of the plane, which has an area.
    pub view: Extent,
    /// The values at the ends of the colour bar, rising. Drawing settles it, if it is open.
    pub range: Option<[f64; 2]>,
    /// Within [`WIDTHS`]. A tall view takes less.
    pub width: usize,
    /// Whether the edges of the elements lie over the field.
    pub edges: bool,
}

impl Plot {
    /// Draws a `field` of p, u and v, with its `time` in the title.
    pub fn draw(&mut self, field: MeshField, time: Option<f64>) -> Canvas {
        let (subject, [name, symbol]) = (self.subject, self.subject.names());
        let frame = Frame::new(self.view, self.width, subject != Subject::Mesh);
        let raster = Raster::new(field, frame.grid);
        let errors = if subject == Subject::Resolution { missing_modes(field) } else { Vec::new() };
        let errors: Vec<f64> = errors.into_iter().map(f64::log10).collect();
        let value = |sample: &Sample| match subject {
            Subject::Vorticity => sample.vorticity,
            Subject::Pressure => sample.pressure,
            Subject::Speed | Subject::Streamlines | Subject::Mesh => sample.speed(),
            Subject::Resolution => errors[sample.element as usize],
        };
        let range = *self.range.get_or_insert_with(|| fitting_range(subject, &raster, value));

        let (size, map) = (frame.grid.size, &subject.map(range));
        let mut picture = Canvas::white(size);
        picture.fill([0, 0], size, |column, row| match &raster.samples[row * size[0] + column] {
            None => SOLID,
            Some(_) if subject == Subject::Mesh => [255; 3],
            Some(sample) => colours::colour(map, range, value(sample)),
        });
        self.overlay(&mut picture, field.mesh, &raster, frame.em);

        let values = || raster.samples.iter().flatten().map(value);
        let overflows = [values().any(|own| own < range[0]), values().any(|own| own > range[1])];
        let is_logarithmic = subject == Subject::Resolution;
        let legend = Legend { symbol, map, range, is_logarithmic, overflows };
        let title = time.map_or(name.to_owned(), |time| format!("{name} at t = {}", short(time)));
        frame.surround(&picture, &title, (subject != Subject::Mesh).then_some(legend))
    }

    fn overlay(&self, picture: &mut Canvas, mesh: &Mesh, raster: &Raster, em: f64) {
        let pen = |colour, width: f64, opacity| Pen { colour, width: width * em, opacity };
        if self.edges || matches!(self.subject, Subject::Mesh | Subject::Resolution) {
            let opacity = if self.subject == Subject::Mesh { 0.9 } else { 0.35 };
            picture.stroke(&edges(mesh, raster.grid, |_| true), pen(INK, 0.035, opacity));
        }
        if self.subject == Subject::Streamlines {
            let mut lines = streamlines::streamlines(raster, 0.62 * em);
            lines.extend(streamlines::arrows(&lines, 0.28 * em));
            picture.stroke(&lines, pen([255; 3], 0.045, 0.9));
        }
        let rim = edges(mesh, raster.grid, |across| matches!(across, Across::Boundary(_)));
        picture.stroke(&rim, pen(INK, 0.06, 1.0));
    }
}

fn fitting_range(subject: Subject, raster: &Raster, value: impl Fn(&Sample) -> f64) -> [f64; 2] {
    let some = || raster.samples.iter().step_by(7).flatten();
    let (values, speed) =
        (some().map(value).collect(), some().map(Sample::speed).fold(0.0, f64::max));
    // A uniform flow should look so, and not show its rounding errors.
    let noise = |scale: f64| 1e-6 * scale;
    match subject {
        Subject::Vorticity => {
            colours::signed_range(values, false, noise(speed / raster.grid.view.size()[0]))
        }
        Subject::Pressure => colours::signed_range(values, true, noise(speed * speed)),
        Subject::Speed | Subject::Streamlines | Subject::Mesh => colours::range_from_zero(values),
        Subject::Resolution => [-5.0, -1.0],
    }
}

/// The faces in view that are `wanted` for what lies across them.
fn edges(mesh: &Mesh, grid: Grid, wanted: impl Fn(Across) -> bool) -> Vec<Line> {
    let mut lines = Vec::new();
    for (index, [columns, rows]) in grid.elements(mesh) {
        let element = &mesh.elements()[index];
        let pieces = if element.curved { 2 + (columns.len() + rows.len()) / 12 } else { 1 };
        for (face, _) in element.across().iter().enumerate().filter(|(_, own)| wanted(**own)) {
            let along = (0..=pieces).map(|piece| 2.0 * piece as f64 / pieces as f64 - 1.0);
            let points = along.map(|at| mesh.position(index, element.shape.on_face(face, at)));
            lines.push(points.map(|point| grid.place(point)).collect());
        }
    }
    lines
}
