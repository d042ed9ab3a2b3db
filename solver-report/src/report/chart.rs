//! Line charts, as SVG.

use std::fmt::{self, Display, Formatter};

use super::Curve;
use crate::ticks;

/// The size of a chart, and the left, top, right and bottom of its axes.
const SIZE: [f64; 2] = [520.0, 290.0];
const AXES: [f64; 4] = [78.0, 12.0, 504.0, 244.0];

/// How values map to heights.
#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    /// All values show.
    Linear,
    /// The first twentieth may leave the chart, as an impulsive start would flatten the rest.
    AfterStart,
    /// From 0.
    Count,
    /// At most so many decades show.
    Decades(f64),
}

/// Curves on one pair of axes. Its labels are markup of our own.
pub struct Chart<'a> {
    pub labels: [&'static str; 2],
    /// Each with its name, if there are several.
    pub curves: Vec<(&'static str, &'a Curve)>,
    pub scale: Scale,
    /// The span over which means are taken.
    pub window: Option<[f64; 2]>,
    /// Where the curves start anew, rising.
    pub breaks: &'a [f64],
}

impl<'a> Chart<'a> {
    pub fn new(labels: [&'static str; 2], curve: &'a Curve, scale: Scale) -> Self {
        Self { labels, curves: vec![("", curve)], scale, window: None, breaks: &[] }
    }

    fn height(&self, value: f64) -> f64 {
        if matches!(self.scale, Scale::Decades(_)) { value.log10() } else { value }
    }

    /// The ranges of both axes, unless there is no line to draw.
    fn ranges(&self) -> Option<[[f64; 2]; 2]> {
        let points = || self.curves.iter().flat_map(|(_, curve)| curve.iter());
        let [from, to] = bounds(points().map(|own| own[0])).filter(|[from, to]| from < to)?;
        // A first point just after 0 should not cost the axis that label.
        let from = if (0.0..0.03 * to).contains(&from) { 0.0 } else { from };
        let start = if self.scale == Scale::AfterStart { from + 0.05 * (to - from) } else { from };
        let heights = points().filter(|own| own[0] >= start).map(|own| self.height(own[1]));
        let [low, high] = bounds(heights)?;
        let margin = (0.06 * (high - low)).max(1e-5 * high.abs()).max(1e-12);
        let range = match self.scale {
            Scale::Linear | Scale::AfterStart => [low - margin, high + margin],
            Scale::Count => [0.0, 1.1 * high.max(5.0)],
            Scale::Decades(most) => [low.floor().max((high - most).ceil()), high.floor() + 1.0],
        };
        Some([[from, to], range])
    }
}

fn bounds(values: impl Iterator<Item = f64>) -> Option<[f64; 2]> {
    let finite = values.filter(|own| own.is_finite());
    finite.map(|own| [own; 2]).reduce(|[low, high], [own, _]| [low.min(own), high.max(own)])
}

impl Display for Chart<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Some([across, up]) = self.ranges() else { return Ok(()) };
        let ([left, top, right, bottom], [width, height]) = (AXES, SIZE);
        let (wide, tall) = (right - left, bottom - top);
        let x = |value: f64| left + wide * (value - across[0]) / (across[1] - across[0]);
        let y = |value: f64| (bottom - tall * (value - up[0]) / (up[1] - up[0])).clamp(-1e4, 1e4);
        write!(f, r#"<svg class="chart" role="img" viewBox="0 0 {width} {height}">"#)?;
        if let Some([from, to]) = self.window.map(|span| span.map(x)) {
            write!(
                f,
                r#"<path class="window" d="M{from:.1} {top}H{to:.1}V{bottom}H{from:.1}z"/>"#
            )?;
        }
        let is_counted = self.curves[0].1.iter().all(|own| own[0].fract() == 0.0);
        let gaps = if is_counted { (across[1] - across[0]).min(8.0) } else { 8.0 };
        for (value, label) in ticks::linear(across, gaps) {
            let (x, below) = (x(value), bottom + 18.0);
            write!(f, r#"<path class="grid" d="M{x:.1} {top}V{bottom}"/>"#)?;
            write!(f, r#"<text x="{x:.1}" y="{below}" text-anchor="middle">{label}</text>"#)?;
        }
        let ticks =
            if matches!(self.scale, Scale::Decades(_)) { ticks::decades } else { ticks::linear };
        for (value, label) in ticks(up, 7.0) {
            let (y, beside) = (y(value), left - 6.0);
            write!(f, r#"<path class="grid" d="M{left} {y:.1}H{right}"/>"#)?;
            write!(f, r#"<text x="{beside}" y="{y:.1}" dy="4" text-anchor="end">{label}</text>"#)?;
        }
        // An inner picture clips what it holds.
        let area = format!(r#"x="{left}" y="{top}" width="{wide}" height="{tall}""#);
        write!(f, r#"<svg {area} viewBox="{left} {top} {wide} {tall}">"#)?;
        for (index, (name, curve)) in self.curves.iter().enumerate() {
            let piece = |point: &[f64; 2]| self.breaks.partition_point(|&at| at <= point[0]);
            for part in curve.chunk_by(|a, b| piece(a) == piece(b)) {
                write!(f, r#"<polyline class="line{index}" points=""#)?;
                for [x, y] in part.iter().map(|own| [x(own[0]), y(self.height(own[1]))]) {
                    write!(f, "{x:.1},{y:.1} ")?;
                }
                f.write_str(r#""/>"#)?;
            }
            if !name.is_empty() {
                let [x, y] = [right - 62.0, top + 18.0 * (index + 1) as f64];
                write!(f, r#"<path class="line{index}" d="M{x} {y}h22"/>"#)?;
                write!(f, r#"<text x="{x}" y="{y}" dx="28" dy="4">{name}</text>"#)?;
            }
        }
        let ([along, aside], foot) = (self.labels, height - 7.0);
        let [centre, middle] = [left + 0.5 * wide, top + 0.5 * tall];
        write!(f, r#"</svg><rect class="axes" {area}/><g text-anchor="middle">"#)?;
        write!(f, r#"<text x="{centre}" y="{foot}">{along}</text>"#)?;
        writeln!(
            f,
            r#"<text transform="translate(14 {middle}) rotate(-90)">{aside}</text></g></svg>"#
        )
    }
}
