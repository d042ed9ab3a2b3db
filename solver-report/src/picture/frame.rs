//! What surrounds a picture of the plane: axes, a title and a colour bar.

use solver_core::mesh::Extent;

use super::canvas::{Canvas, INK, Line, Pen, text_width};
use super::colours::{Map, colour};
use super::raster::Grid;
use crate::ticks::{self, Tick};

/// What the colours mean.
pub struct Legend<'a> {
    pub symbol: &'a str,
    pub map: &'a Map,
    pub range: [f64; 2],
    /// Whether the values are exponents of ten.
    pub is_logarithmic: bool,
    /// Whether some values lie below the range, and above.
    pub overflows: [bool; 2],
}

/// Where the parts of a figure go. Lengths are in pixels.
pub struct Frame {
    /// The plane, at one scale along both axes.
    pub grid: Grid,
    /// The height of text, in which all else is measured.
    pub em: f64,
    /// Of the grid.
    pub corner: [usize; 2],
    bar_height: usize,
    size: [usize; 2],
    ticks: [Vec<Tick>; 2],
}

impl Frame {
    /// For a figure of `width`, or less if `view` is tall.
    pub fn new(view: Extent, width: usize, has_bar: bool) -> Self {
        let em = (width as f64 / 52.0).max(12.0);
        let right = em * if has_bar { 5.6 } else { 1.5 };
        let fit = |left: f64| {
            let room = [width as f64 - left - right, 0.7 * width as f64];
            let scale = (room[0] / view.size()[0]).min(room[1] / view.size()[1]);
            view.size().map(|length| ((length * scale).round() as usize).max(2))
        };
        let gaps = fit(4.0 * em).map(|pixels| (pixels as f64 / em).min(44.0));
        let ticks = [(0, 4.4), (1, 2.4)]
            .map(|(d, room)| ticks::linear([view.min[d], view.max[d]], (gaps[d] / room).max(1.0)));
        let widest = ticks[1].iter().map(|(_, label)| text_width(label, em)).fold(0.0, f64::max);
        let corner = [(widest + 2.2 * em) as usize, (2.2 * em) as usize];
        let grid = Grid { view, size: fit(corner[0] as f64) };
        let bar_height = if has_bar { grid.size[1].max((8.0 * em) as usize) } else { 0 };
        let depth = (grid.size[1] + (2.9 * em) as usize).max(bar_height + em as usize);
        let breadth = (corner[0] + grid.size[0] + right.ceil() as usize).max((20.0 * em) as usize);
        Self { grid, em, corner, bar_height, size: [breadth.min(width), corner[1] + depth], ticks }
    }

    /// The figure round a `picture` of the grid.
    pub fn surround(&self, picture: &Canvas, title: &str, legend: Option<Legend>) -> Canvas {
        let (em, mut canvas) = (self.em, Canvas::white(self.size));
        canvas.fill(self.corner, picture.size, |x, y| picture.pixels[y * picture.size[0] + x]);
        let [left, top] = self.corner.map(|own| own as f64);
        let [right, bottom] = [0, 1].map(|d| (self.corner[d] + self.grid.size[d]) as f64);
        let mut lines = vec![outline([left, top], [right, bottom])];
        for (value, label) in &self.ticks[0] {
            let x = left + self.grid.place([*value, 0.0])[0];
            lines.push(vec![[x, bottom], [x, bottom + 0.25 * em]]);
            canvas.text(label, [x, bottom + 0.9 * em], 0.5, em);
        }
        for (value, label) in &self.ticks[1] {
            let y = top + self.grid.place([0.0, *value])[1];
            lines.push(vec![[left, y], [left - 0.25 * em, y]]);
            canvas.text(label, [left - 0.5 * em, y], 1.0, em);
        }
        canvas.text("x", [0.5 * (left + right), bottom + 2.0 * em], 0.5, em);
        canvas.text("y", [0.8 * em, 0.5 * (top + bottom)], 0.5, em);
        canvas.text(title, [left, top - em], 0.0, em);
        if let Some(legend) = legend {
            lines.extend(self.colour_bar(&mut canvas, &legend));
        }
        // Lines that fill whole pixels are sharp.
        let width = (em / 22.0).round().max(1.0);
        let snap = |x: &mut f64| *x = (*x - 0.5 * width).round() + 0.5 * width;
        lines.iter_mut().flatten().flatten().for_each(snap);
        canvas.stroke(&lines, Pen { colour: INK, width, opacity: 1.0 });
        canvas
    }

    /// Paints the bar and its labels, and returns its lines. An end is pointed if values pass it.
    fn colour_bar(&self, canvas: &mut Canvas, legend: &Legend) -> Vec<Line> {
        let (em, [low, high]) = (self.em, legend.range);
        let corner = [self.corner[0] + self.grid.size[0] + (0.9 * em) as usize, self.corner[1]];
        let size = [(0.8 * em) as usize, self.bar_height];
        let ([left, top], [width, height]) = (corner.map(|x| x as f64), size.map(|x| x as f64));
        let [foot, head] = legend.overflows.map(|passes| if passes { width } else { 0.0 });
        let span = height - foot - head;
        canvas.fill(corner, size, |column, row| {
            let (y, aside) = (row as f64 + 0.5, 2.0 * (column as f64 + 0.5 - 0.5 * width).abs());
            let is_cut = (head > 0.0 && aside > y) || (foot > 0.0 && aside > height - y);
            let value = high - (y - head) / span * (high - low);
            if is_cut { [255; 3] } else { colour(legend.map, legend.range, value) }
        });
        let (middle, right, bottom) = (left + 0.5 * width, left + width, top + height);
        let (upper, lower) = (top + head, bottom - foot);
        let mut lines = vec![vec![
            [left, upper],
            [middle, top],
            [right, upper],
            [right, lower],
            [middle, bottom],
            [left, lower],
            [left, upper],
        ]];
        let ticks = if legend.is_logarithmic { ticks::decades } else { ticks::linear };
        for (value, label) in ticks(legend.range, (span / (1.8 * em)).clamp(4.0, 8.0)) {
            let y = upper + (high - value) / (high - low) * span;
            lines.push(vec![[right, y], [right + 0.25 * em, y]]);
            let shrink = (3.3 * em / text_width(&label, em)).min(1.0);
            canvas.text(&label, [right + 0.45 * em, y], 0.0, em * shrink);
        }
        canvas.text(legend.symbol, [middle, top - em], 0.5, em);
        lines
    }
}

fn outline([left, top]: [f64; 2], [right, bottom]: [f64; 2]) -> Line {
    vec![[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]
}
