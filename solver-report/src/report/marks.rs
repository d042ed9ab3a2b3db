//! The marked points of a chart: their symbols, error bars and tags, and the lines between them.

use std::fmt::{self, Formatter};

/// The style sheet has this many colours for curves.
pub const COLOURS: usize = 6;

/// The room that a digit of a tag takes, and the height of a tag.
const TAG_SIZE: [f64; 2] = [7.0, 10.0];

#[derive(Clone, Copy, PartialEq)]
pub enum Symbol {
    Filled,
    /// The lines to a hollow circle are dashed.
    Hollow,
    Triangle,
}

pub struct Mark {
    pub at: [f64; 2],
    /// Half the length of the error bar in y.
    pub error: Option<f64>,
    pub symbol: Symbol,
    /// A number that is written beside the mark, where there is room.
    pub tag: Option<usize>,
}

/// Marks of one colour.
pub struct Series {
    pub marks: Vec<Mark>,
    pub is_joined: bool,
}

impl Mark {
    /// The ends of the error bar.
    pub fn bar(&self) -> [f64; 2] {
        [-1.0, 1.0].map(|sign| self.at[1] + sign * self.error.unwrap_or(0.0))
    }
}

impl Symbol {
    fn svg(self, [x, y]: [f64; 2]) -> String {
        let circle =
            |class| format!(r#"<circle class="{class}" cx="{x:.1}" cy="{y:.1}" r="3.2"/>"#);
        match self {
            Self::Filled => circle("filled"),
            Self::Hollow => circle("hollow"),
            Self::Triangle => {
                format!(r#"<path class="hollow" d="M{x:.1} {y:.1}m0 -4.5l4.5 8h-9z"/>"#)
            }
        }
    }

    /// The symbol for a legend, in the colour that these `attributes` give.
    pub fn key(self, attributes: &str, is_joined: bool) -> String {
        let line = if is_joined {
            line([0.0, 5.0], [24.0, 5.0], self == Self::Hollow)
        } else {
            String::new()
        };
        format!("<g {attributes}>{line}{}</g>", self.svg([12.0, 5.0]))
    }
}

/// The attributes that colour one of `count` series. Many series take their colours from a scale.
pub fn colour(index: usize, count: usize) -> String {
    if count <= COLOURS {
        return format!(r#"class="line{index}""#);
    }
    // The end of the scale is too pale for thin lines.
    let colour = colorous::VIRIDIS.eval_continuous(0.9 * index as f64 / (count - 1) as f64);
    format!(r#"class="line" style="color:#{colour:x}""#)
}

fn line([x0, y0]: [f64; 2], [x1, y1]: [f64; 2], is_dashed: bool) -> String {
    let class = if is_dashed { r#" class="dashed""# } else { "" };
    format!(r#"<path{class} d="M{x0:.1} {y0:.1}L{x1:.1} {y1:.1}"/>"#)
}

/// Draws all `series`. `place` gives the position of a point in the chart.
pub fn write(
    f: &mut Formatter,
    series: &[Series],
    place: impl Fn([f64; 2]) -> [f64; 2],
) -> fmt::Result {
    for (index, Series { marks, is_joined }) in series.iter().enumerate() {
        write!(f, "<g {}>", colour(index, series.len()))?;
        for pair in marks.windows(2).filter(|_| *is_joined) {
            let is_dashed = pair.iter().any(|mark| mark.symbol == Symbol::Hollow);
            f.write_str(&line(place(pair[0].at), place(pair[1].at), is_dashed))?;
        }
        for mark in marks {
            if mark.error.is_some() {
                let [[x, low], [_, high]] = mark.bar().map(|y| place([mark.at[0], y]));
                write!(f, r#"<path d="M{x:.1} {low:.1}m-3 0h6m-3 0V{high:.1}m-3 0h6"/>"#)?;
            }
            f.write_str(&mark.symbol.svg(place(mark.at)))?;
        }
        f.write_str("</g>")?;
    }
    let marks = series.iter().flat_map(|series| &series.marks);
    write_tags(f, marks.filter_map(|mark| Some((mark.tag?, place(mark.at)))).collect())
}

/// Where two tags would overlap, the lower number is kept.
fn write_tags(f: &mut Formatter, mut tags: Vec<(usize, [f64; 2])>) -> fmt::Result {
    tags.sort_by_key(|&(tag, _)| tag);
    let mut taken = Vec::<[f64; 2]>::new();
    for (tag, [x, y]) in tags {
        let width = TAG_SIZE[0] * tag.to_string().len() as f64;
        if taken.iter().all(|at| (at[0] - x).abs() > width || (at[1] - y).abs() > TAG_SIZE[1]) {
            write!(f, r#"<text class="tag" x="{x:.1}" y="{y:.1}" dx="5" dy="-3">{tag}</text>"#)?;
            taken.push([x, y]);
        }
    }
    Ok(())
}

/// The cross that stands for a failed run.
pub fn failure([x, y]: [f64; 2]) -> String {
    format!(r#"<path class="failure" d="M{x:.1} {y:.1}m-4 -4l8 8m0 -8l-8 8"/>"#)
}
