//! Charts of lines and of marked points, as SVG.

use std::fmt::{self, Display, Formatter};

use super::Curve;
use super::marks::{self, Series};
use crate::ticks::{self, Tick};

/// The size of a chart, and the left, top, right and bottom of its axes.
const SIZE: [f64; 2] = [520.0, 290.0];
const AXES: [f64; 4] = [78.0, 12.0, 504.0, 244.0];

const LEGEND_WIDTH: f64 = 84.0;

/// The scale of the y axis.
#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    /// Linear, over all values.
    Linear,
    /// Linear, ignoring the first 5 % of x, where an impulsive start would dwarf the rest.
    SkippingStart,
    /// Linear, from 0.
    Count,
    /// Logarithmic, over at most this many decades.
    Decades(f64),
}

/// Curves on one pair of axes. Labels and names are SVG markup, so the user's text must be escaped.
pub struct Chart<'a> {
    /// The labels of the x and the y axis.
    pub labels: [&'a str; 2],
    /// Each curve with its name in the legend, which is empty for a single curve.
    pub curves: Vec<(&'static str, &'a Curve)>,
    pub scale: Scale,
    /// The averaging window, which is shaded.
    pub window: Option<[f64; 2]>,
    /// The x at which the curves are interrupted, in ascending order.
    pub breaks: &'a [f64],
    /// The range of values to show, in place of the range of the curves.
    pub limits: Option<[f64; 2]>,
    /// For each curve, the value at which a dashed line of its colour crosses the chart.
    pub levels: Vec<f64>,
    /// Whether x holds a few sizes, whose axis is logarithmic and whose points are marked.
    pub is_against_sizes: bool,
    /// Sets of separate results, each point with a mark.
    pub series: Vec<Series>,
    /// The x at which a run failed, which are marked on the axis.
    pub failures: Vec<f64>,
    /// A range of x that is shown even if no point lies in it.
    pub x_span: Option<[f64; 2]>,
    /// The ticks of the x axis, in place of round numbers.
    pub given_ticks: Option<&'a [Tick]>,
    /// Whether y is a growth rate: 0 is then in view, and the part above it is shaded.
    pub is_growth: bool,
}

impl<'a> Chart<'a> {
    pub fn new(labels: [&'a str; 2], curve: &'a Curve, scale: Scale) -> Self {
        Self { curves: vec![("", curve)], scale, ..Self::of_series(labels, Vec::new()) }
    }

    pub fn of_series(labels: [&'a str; 2], series: Vec<Series>) -> Self {
        Self {
            labels,
            curves: Vec::new(),
            scale: Scale::Linear,
            window: None,
            breaks: &[],
            limits: None,
            levels: Vec::new(),
            is_against_sizes: false,
            series,
            failures: Vec::new(),
            x_span: None,
            given_ticks: None,
            is_growth: false,
        }
    }

    fn abscissa(&self, x: f64) -> f64 {
        if self.is_against_sizes { x.log10() } else { x }
    }

    fn height(&self, value: f64) -> f64 {
        if matches!(self.scale, Scale::Decades(_)) { value.log10() } else { value }
    }

    fn marks(&self) -> impl Iterator<Item = &marks::Mark> {
        self.series.iter().flat_map(|series| &series.marks)
    }

    /// The ranges that hold all marks and their error bars, clear of the frame.
    fn ranges_of_marks(&self) -> Option<[[f64; 2]; 2]> {
        let xs = self.marks().map(|mark| mark.at[0]).chain(self.x_span.into_iter().flatten());
        let [low, high] = bounds(self.marks().flat_map(marks::Mark::bar))?;
        let heights = if self.is_growth {
            // The shaded part stays visible, however damped the flow.
            [low.min(-0.1 * high), high.max(-0.1 * low)]
        } else {
            [low, high]
        };
        Some([bounds(xs)?, heights].map(|[low, high]| {
            let margin = (0.06 * (high - low)).max(1e-5 * high.abs());
            let margin = if margin.is_normal() { margin } else { 1.0 };
            [low - margin, high + margin]
        }))
    }

    /// The ranges of both axes, unless there is nothing to draw.
    fn ranges(&self) -> Option<[[f64; 2]; 2]> {
        if self.curves.is_empty() {
            return self.ranges_of_marks();
        }
        let points = || self.curves.iter().flat_map(|(_, curve)| curve.iter());
        let [from, to] = match bounds(points().map(|&[x, _]| self.abscissa(x)))? {
            // This margin leaves room for the marks, and for at least one tick.
            [from, to] if self.is_against_sizes => [from - 0.2, to + 0.2],
            [from, to] if from == to => return None,
            // If the first point lies just after 0, the axis starts there, so that 0 gets a label.
            [from, to] => [if (0.0..0.03 * to).contains(&from) { 0.0 } else { from }, to],
        };
        let start =
            if self.scale == Scale::SkippingStart { from + 0.05 * (to - from) } else { from };
        let values = points().filter(|&&[x, _]| self.abscissa(x) >= start).map(|&[_, y]| y);
        let heights = values.chain(self.levels.iter().copied()).map(|y| self.height(y));
        let [low, high] = self.limits.or_else(|| bounds(heights))?;
        let margin = (0.06 * (high - low)).max(1e-5 * high.abs()).max(1e-12);
        let range = match self.scale {
            Scale::Linear | Scale::SkippingStart => [low - margin, high + margin],
            Scale::Count => [0.0, 1.1 * high.max(5.0)],
            Scale::Decades(count) => [low.floor().max((high - count).ceil()), high.floor() + 1.0],
        };
        Some([[from, to], range])
    }

    fn x_ticks(&self, [from, to]: [f64; 2]) -> Vec<Tick> {
        if let Some(ticks) = self.given_ticks {
            return ticks.to_vec();
        }
        if self.is_against_sizes {
            return ticks::sizes([from, to]);
        }
        let Some((_, curve)) = self.curves.first() else { return ticks::linear([from, to], 7.0) };
        let is_integer = curve.iter().all(|[x, _]| x.fract() == 0.0);
        ticks::linear([from, to], if is_integer { (to - from).min(8.0) } else { 8.0 })
    }
}

/// The least and the greatest of the finite `values`.
pub fn bounds(values: impl Iterator<Item = f64>) -> Option<[f64; 2]> {
    let finite = values.filter(|value| value.is_finite());
    finite.map(|value| [value; 2]).reduce(|[low, high], [next, _]| [low.min(next), high.max(next)])
}

impl Display for Chart<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Some([[x_min, x_max], [y_min, y_max]]) = self.ranges() else { return Ok(()) };
        let ([left, top, right, bottom], [width, height]) = (AXES, SIZE);
        let (w, h) = (right - left, bottom - top); // The size of the axes.
        let x = |value: f64| left + w * (value - x_min) / (x_max - x_min);
        let y = |value: f64| (bottom - h * (value - y_min) / (y_max - y_min)).clamp(-1e4, 1e4);
        write!(f, r#"<svg class="chart" role="img" viewBox="0 0 {width} {height}">"#)?;
        if let Some([from, to]) = self.window.map(|span| span.map(x)) {
            let outline = format!("M{from:.1} {top}H{to:.1}V{bottom}H{from:.1}z");
            write!(f, r#"<path class="window" d="{outline}"/>"#)?;
        }
        if self.is_growth {
            let zero = y(0.0);
            write!(f, r#"<path class="growing" d="M{left} {top}H{right}V{zero:.1}H{left}z"/>"#)?;
            write!(f, r#"<path class="axes" d="M{left} {zero:.1}H{right}"/>"#)?;
        }
        for (value, label) in self.x_ticks([x_min, x_max]) {
            let (x, below) = (x(value), bottom + 18.0);
            write!(f, r#"<path class="grid" d="M{x:.1} {top}V{bottom}"/>"#)?;
            write!(f, r#"<text x="{x:.1}" y="{below}" text-anchor="middle">{label}</text>"#)?;
        }
        let is_logarithmic = matches!(self.scale, Scale::Decades(_));
        let ticks = if is_logarithmic { ticks::decades } else { ticks::linear };
        for (value, label) in ticks([y_min, y_max], 7.0) {
            let (y, beside) = (y(value), left - 6.0);
            write!(f, r#"<path class="grid" d="M{left} {y:.1}H{right}"/>"#)?;
            write!(f, r#"<text x="{beside}" y="{y:.1}" dy="4" text-anchor="end">{label}</text>"#)?;
        }
        // A nested `<svg>` clips the curves to the axes.
        let area = format!(r#"x="{left}" y="{top}" width="{w}" height="{h}""#);
        write!(f, r#"<svg {area} viewBox="{left} {top} {w} {h}">"#)?;
        for (index, (name, curve)) in self.curves.iter().enumerate() {
            let place = |&[at, value]: &[f64; 2]| [x(self.abscissa(at)), y(self.height(value))];
            let piece = |&[x, _]: &[f64; 2]| self.breaks.partition_point(|&at| at <= x);
            for part in curve.chunk_by(|a, b| piece(a) == piece(b)) {
                write!(f, r#"<polyline class="line{index}" points=""#)?;
                part.iter().map(place).try_for_each(|[x, y]| write!(f, "{x:.1},{y:.1} "))?;
                f.write_str(r#""/>"#)?;
            }
            for [x, y] in curve.iter().filter(|_| self.is_against_sizes).map(place) {
                write!(f, r#"<circle class="line{index}" cx="{x:.1}" cy="{y:.1}" r="3"/>"#)?;
            }
            if let Some(&level) = self.levels.get(index).filter(|&&level| level > 0.0) {
                // The offset lets the dashes of equal levels alternate in colour.
                let (y, offset) = (y(self.height(level)), 5 * index);
                let line = format!(r#"d="M{left} {y:.1}H{right}" stroke-dashoffset="{offset}""#);
                write!(f, r#"<path class="level line{index}" {line}/>"#)?;
            }
            if !name.is_empty() {
                let [x, y] = [right - LEGEND_WIDTH, top + 18.0 * (index + 1) as f64];
                write!(f, r#"<path class="line{index}" d="M{x} {y}h22"/>"#)?;
                write!(f, r#"<text x="{x}" y="{y}" dx="28" dy="4">{name}</text>"#)?;
            }
        }
        marks::write(f, &self.series, |[at, value]| [x(at), y(value)])?;
        for &at in &self.failures {
            f.write_str(&marks::failure([x(at), bottom - 6.0]))?;
        }
        let ([x_label, y_label], baseline) = (self.labels, height - 7.0);
        let [centre, middle] = [left + 0.5 * w, top + 0.5 * h];
        let rotation = format!("translate(14 {middle}) rotate(-90)");
        write!(f, r#"</svg><rect class="axes" {area}/><g text-anchor="middle">"#)?;
        write!(f, r#"<text x="{centre}" y="{baseline}">{x_label}</text>"#)?;
        writeln!(f, r#"<text transform="{rotation}">{y_label}</text></g></svg>"#)
    }
}
