//! Lays out and draws the frame of a picture of the flow: axes, a title and a colour bar.

use solver_core::mesh::Extent;

use super::Plot;
use super::canvas::{Canvas, INK, Pen, Polyline, text_width};
use super::colours::{ColourMap, WHITE, colour};
use super::figure::{Figure, Panel};
use super::raster::PixelGrid;
use crate::ticks::{self, Tick};

pub struct Legend<'a> {
    pub symbol: &'a str,
    pub map: &'a ColourMap,
    pub range: [f64; 2],
    /// Whether the values are base-10 logarithms.
    pub is_logarithmic: bool,
    /// Whether any value lies below the range, or above it.
    pub any_below: bool,
    pub any_above: bool,
    /// The values of the contour lines.
    pub levels: &'a [f64],
}

/// The positions of the parts of a figure, in pixels. The multiples of `em` are chosen by eye.
pub struct FigureLayout {
    /// The pixels of the flow, which have the same scale along both axes unless the view is very long.
    pub grid: PixelGrid,
    /// The height of text, which is the unit of all margins.
    pub em: f64,
    /// The top left corner of the grid.
    pub corner: [usize; 2],
    bar_height: usize,
    size: [usize; 2],
    x_ticks: Vec<Tick>,
    y_ticks: Vec<Tick>,
    /// The label of the x axis, with the unit and any stretch of both.
    x_label: String,
    y_label: String,
}

/// A view that is longer than this for its breadth is stretched to at most half of that.
const MAX_ASPECT: f64 = 30.0;

/// The factor by which each axis of a `view` is stretched.
fn stretches(view: Extent) -> [f64; 2] {
    let aspects = view.size().map(|length| view.longer_side() / length);
    aspects.map(|aspect| {
        if aspect > MAX_ASPECT {
            ticks::round_up(2.0 * aspect / MAX_ASPECT, &[1.0, 2.0, 5.0])
        } else {
            1.0
        }
    })
}

/// The power of ten, a multiple of three, in which the coordinates of a `view` are given.
fn unit_power(view: Extent) -> i32 {
    let decade = view.longer_side().log10().floor() as i32;
    if (-2..5).contains(&decade) { 0 } else { 3 * decade.div_euclid(3) }
}

impl FigureLayout {
    /// Lays out a figure of the `plot`'s width, or a narrower one if its view is tall.
    pub fn new(
        &Plot { view, width, text_size, ref axis_labels, .. }: &Plot,
        has_bar: bool,
        has_title: bool,
    ) -> Self {
        let em = (text_size * width as f64 / 52.0).max(12.0);
        let right = em * if has_bar { 5.6 } else { 1.5 };
        let (stretches, power) = (stretches(view), unit_power(view));
        let (spans @ [x_span, y_span], unit) =
            ([0, 1].map(|d| view.size()[d] * stretches[d]), 10f64.powi(power));
        let fit = |left: f64| {
            let scale = ((width as f64 - left - right) / x_span).min(0.7 * width as f64 / y_span);
            spans.map(|length| ((length * scale).round() as usize).max(2))
        };
        let ems = fit(4.0 * em).map(|pixels| (pixels as f64 / em).min(44.0));
        let ticks = |d: usize, ems_per_tick: f64| {
            let (range, room) =
                ([view.min[d] / unit, view.max[d] / unit], (ems[d] / ems_per_tick).max(1.0));
            let ticks = ticks::linear(range, room);
            // One tick alone gives no scale.
            let closer = (2..=5)
                .map(f64::from)
                .filter(|&count| count <= 2.0 * room)
                .map(|count| ticks::linear(range, count));
            let ticks =
                closer.fold(ticks, |ticks, closer| if ticks.len() < 2 { closer } else { ticks });
            Vec::from_iter(ticks.into_iter().map(|(value, label)| (value * unit, label)))
        };
        let (x_ticks, mut y_ticks) = (ticks(0, 4.4), ticks(1, 2.4));
        // The picture may be lower than a line of text.
        y_ticks.drain(..if ems[1] < 0.9 { y_ticks.len().saturating_sub(1) } else { 0 });
        let widest = y_ticks.iter().map(|(_, label)| text_width(label, em)).fold(0.0, f64::max);
        let [x_name, y_label] = axis_labels.clone().unwrap_or(["x", "y"].map(String::from));
        let [left, top] = [
            (widest + 1.7 * em + text_width(&y_label, em).min(0.2 * width as f64)) as usize,
            (if has_bar || has_title { 2.2 } else { 0.8 } * em) as usize,
        ];
        let [columns, rows] = fit(left as f64);
        let bar_height = if has_bar { rows.max((6.0 * em) as usize) } else { 0 };
        let height = top + (rows + (2.9 * em) as usize).max(bar_height + em as usize);
        let greatest_width = width;
        let width = (left + columns + right.ceil() as usize).max((20.0 * em) as usize).min(width);
        let grid = PixelGrid { view, size: [columns, rows] };
        let in_units = (power != 0 && axis_labels.is_none())
            .then(|| format!("in units of {}", ticks::power_of_ten(power)));
        let stretched = (0..2)
            .find(|&d| stretches[d] > 1.0)
            .map(|d| format!("{} stretched {} times", ["x", "y"][d], stretches[d]));
        let notes = Vec::from_iter(
            in_units.map(|units| format!("x and y {units}")).into_iter().chain(stretched),
        );
        let x_label =
            if notes.is_empty() { x_name } else { format!("{x_name}   ({})", notes.join("; ")) };
        let width = width.max(((text_width(&x_label, em) + 2.0 * em) as usize).min(greatest_width));
        Self {
            grid,
            em,
            corner: [left, top],
            bar_height,
            size: [width, height],
            x_ticks,
            y_ticks,
            x_label,
            y_label,
        }
    }

    /// The whole figure, around a `picture` of the grid.
    pub fn frame(&self, picture: Panel, title: &str, legend: Option<Legend>) -> Figure {
        let (em, width) = (self.em, (self.em / 22.0).round().max(1.0));
        let (panels, frame) =
            (vec![(self.corner, picture)], (Vec::new(), Pen { colour: INK, width, opacity: 1.0 }));
        let mut figure = Figure { size: self.size, panels, frame, labels: Vec::new() };
        let [left, top] = self.corner.map(|pixels| pixels as f64);
        let [right, bottom] = [0, 1].map(|d| (self.corner[d] + self.grid.size[d]) as f64);
        let outline = vec![[left, top], [right, top], [right, bottom], [left, bottom], [left, top]];
        let mut lines = vec![outline];
        for (value, label) in &self.x_ticks {
            let [x, _] = self.grid.to_pixels([*value, 0.0]).map(|offset| left + offset);
            lines.push(vec![[x, bottom], [x, bottom + 0.25 * em]]);
            // A colour bar may reach further down than the picture.
            let last = if self.bar_height > self.grid.size[1] {
                right + 0.6 * em - 0.5 * text_width(label, em)
            } else {
                x
            };
            figure.text(label, [x.min(last), bottom + 0.9 * em], 0.5, em);
        }
        for (value, label) in &self.y_ticks {
            let [_, y] = self.grid.to_pixels([0.0, *value]).map(|offset| top + offset);
            lines.push(vec![[left, y], [left - 0.25 * em, y]]);
            figure.text(label, [left - 0.5 * em, y], 1.0, em);
        }
        let middle = (0.5 * (left + right)).max(0.5 * text_width(&self.x_label, em) + em);
        figure.text(&self.x_label, [middle, bottom + 2.0 * em], 0.5, em);
        figure.text(&self.y_label, [0.55 * em, 0.5 * (top + bottom)], 0.0, em);
        let room = if legend.is_some() {
            right.max(0.7 * self.size[0] as f64)
        } else {
            self.size[0] as f64
        } - left;
        figure.text(title, [left, top - em], 0.0, em * (room / text_width(title, em)).min(1.0));
        if let Some(legend) = legend {
            lines.extend(self.draw_colour_bar(&mut figure, &legend));
        }
        // Lines are moved to cover whole pixels, which keeps them sharp.
        let snap = |x: &mut f64| *x = (*x - 0.5 * width).round() + 0.5 * width;
        lines.iter_mut().flatten().flatten().for_each(snap);
        figure.frame.0 = lines;
        figure
    }

    /// Paints the bar and its labels, and returns its lines. An end is pointed if values exceed it.
    fn draw_colour_bar(&self, figure: &mut Figure, legend: &Legend) -> Vec<Polyline> {
        let (em, [low, high]) = (self.em, legend.range);
        let corner = [self.corner[0] + self.grid.size[0] + (0.9 * em) as usize, self.corner[1]];
        let size = [(0.8 * em) as usize, self.bar_height];
        let ([left, top], [width, height]) = (corner.map(|x| x as f64), size.map(|x| x as f64));
        let lower_tip = if legend.any_below { width } else { 0.0 };
        let upper_tip = if legend.any_above { width } else { 0.0 };
        let span = height - lower_tip - upper_tip;
        let mut bitmap = Canvas::white(size);
        bitmap.fill([0, 0], size, |column, row| {
            let (y, across) = (row as f64 + 0.5, 2.0 * (column as f64 + 0.5 - 0.5 * width).abs());
            let is_cut = |tip: f64, from_end: f64| tip > 0.0 && across > from_end;
            let is_outside = is_cut(upper_tip, y) || is_cut(lower_tip, height - y);
            let value = high - (y - upper_tip) / span * (high - low);
            if is_outside { WHITE } else { colour(legend.map, legend.range, value) }
        });
        figure.panels.push((corner, Panel { bitmap, strokes: Vec::new() }));
        let (middle, right, bottom) = (left + 0.5 * width, left + width, top + height);
        let (upper, lower) = (top + upper_tip, bottom - lower_tip);
        let upper_end = [[left, upper], [middle, top], [right, upper]];
        let lower_end = [[right, lower], [middle, bottom], [left, lower]];
        let mut lines = vec![[&upper_end[..], &lower_end, &[[left, upper]]].concat()];
        let y_of = |value: f64| upper + (high - value) / (high - low) * span;
        let levels = legend.levels.iter().filter(|level| (low..=high).contains(level));
        lines.extend(levels.map(|&level| vec![[left, y_of(level)], [right, y_of(level)]]));
        let ticks = if legend.is_logarithmic { ticks::decades } else { ticks::linear };
        for (value, label) in ticks(legend.range, (span / (1.5 * em)).clamp(4.0, 8.0)) {
            let y = y_of(value);
            lines.push(vec![[right, y], [right + 0.25 * em, y]]);
            let shrink = (3.3 * em / text_width(&label, em)).min(1.0);
            figure.text(&label, [right + 0.45 * em, y], 0.0, em * shrink);
        }
        let last = self.size[0] as f64 - 0.5 * text_width(legend.symbol, em) - 0.3 * em;
        figure.text(legend.symbol, [middle.min(last), top - em], 0.5, em);
        lines
    }
}
