//! SVG's basic shapes, and the lengths that size them.

use std::f64::consts::FRAC_PI_2;

use kurbo::{Affine, Point, Rect, Size, Vec2};
use svgtypes::{Length, LengthUnit, NumberListParser, ViewBox};

use super::Element;
use super::document::SAVE_PLAIN;
use super::path::{self, Subpath};
use super::segment::Segment;
use crate::Result;

/// The elements that draw an outline.
pub(super) const TAGS: [&str; 7] =
    ["path", "rect", "circle", "ellipse", "polygon", "polyline", "line"];

/// CSS fixes the user units in an inch, whatever the size of the page.
const INCH: f64 = 96.0;

/// The size to which percentages refer, if the file gives one.
#[derive(Clone, Copy)]
pub(super) struct Page(Option<Size>);

impl Page {
    pub fn of(root: Element) -> Self {
        let view = root.attribute("viewBox").and_then(|text| text.parse::<ViewBox>().ok());
        let side = |name| Self(None).length(root, name).ok().flatten();
        let size = view.map(|view| (view.w, view.h)).or(side("width").zip(side("height")));
        Self(size.map(Size::from))
    }

    /// An attribute in user units, if it is given.
    fn length(self, element: Element, name: &str) -> Result<Option<f64>> {
        let text = element.attribute(name).map(str::trim);
        let Some(text) = text.filter(|&text| text != "auto") else { return Ok(None) };
        let whole = self.0.map(|page| match name {
            "x" | "cx" | "rx" | "x1" | "x2" | "width" => page.width,
            "r" => page.to_vec2().hypot() / 2_f64.sqrt(),
            _ => page.height,
        });
        let length = text.parse().ok().and_then(|Length { number, unit }| match unit {
            LengthUnit::None | LengthUnit::Px => Some(number),
            LengthUnit::In => Some(number * INCH),
            LengthUnit::Cm => Some(number * INCH / 2.54),
            LengthUnit::Mm => Some(number * INCH / 25.4),
            LengthUnit::Pt => Some(number * INCH / 72.0),
            LengthUnit::Pc => Some(number * INCH / 6.0),
            LengthUnit::Percent => whole.map(|whole| number * whole / 100.0),
            LengthUnit::Em | LengthUnit::Ex => None,
        });
        let is_size = matches!(name, "width" | "height" | "r" | "rx" | "ry");
        match length {
            Some(length) if length >= 0.0 || !is_size => Ok(Some(length)),
            _ => Err(element.refuse(
                format!("has {name}=\"{text}\", which is not a usable length"),
                "give a number, plain or in px, mm, cm, in, pt or pc; no size may be negative",
            )),
        }
    }

    /// Two attributes that are 0 by default.
    pub fn point(self, element: Element, [x, y]: [&str; 2]) -> Result<Point> {
        let [x, y] = [self.length(element, x)?, self.length(element, y)?];
        Ok(Point::new(x.unwrap_or(0.0), y.unwrap_or(0.0)))
    }

    /// Either radius stands in for the other.
    fn radii(self, element: Element) -> Result<Vec2> {
        let [x, y] = [self.length(element, "rx")?, self.length(element, "ry")?];
        Ok(Vec2::new(x.or(y).unwrap_or(0.0), y.or(x).unwrap_or(0.0)))
    }
}

/// The outline of one of [`TAGS`], in its own coordinates. A shape with no area has none.
pub(super) fn subpaths(element: Element<'_>, page: Page) -> Result<Vec<Subpath<'_>>> {
    let point = |names| page.point(element, names);
    let segments = match element.name() {
        "path" => return path::subpaths(element),
        "rect" => {
            let size = point(["width", "height"])?.to_vec2().to_size();
            rectangle(Rect::from_origin_size(point(["x", "y"])?, size), page.radii(element)?)
        }
        "circle" => ellipse(point(["cx", "cy"])?, point(["r", "r"])?.to_vec2()),
        "ellipse" => ellipse(point(["cx", "cy"])?, page.radii(element)?),
        "line" => vec![Segment::line(point(["x1", "y1"])?, point(["x2", "y2"])?)],
        _ => polyline(element)?,
    };
    let is_closed = !matches!(element.name(), "line" | "polyline");
    Ok(Vec::from_iter(Subpath::new(element, segments, is_closed)))
}

fn axes(centre: Point, radii: Vec2) -> Affine {
    Affine::scale_non_uniform(radii.x, radii.y).then_translate(centre.to_vec2())
}

fn ellipse(centre: Point, radii: Vec2) -> Vec<Segment> {
    let has_area = radii.x > 0.0 && radii.y > 0.0;
    Vec::from_iter(has_area.then(|| Segment::ellipse(axes(centre, radii))))
}

fn rectangle(outer: Rect, radii: Vec2) -> Vec<Segment> {
    if outer.is_zero_area() {
        return Vec::new();
    }
    let corners =
        |r: Rect| [(r.x1, r.y1), (r.x0, r.y1), (r.x0, r.y0), (r.x1, r.y0)].map(Point::from);
    if radii.x == 0.0 || radii.y == 0.0 {
        let corners = corners(outer);
        return (0..4).map(|i| Segment::line(corners[i], corners[(i + 1) % 4])).collect();
    }
    let radii = Vec2::new(radii.x.min(outer.width() / 2.0), radii.y.min(outer.height() / 2.0));
    let centres = corners(outer.inflate(-radii.x, -radii.y));
    let arc = |i: usize| {
        Segment::arc(axes(centres[i % 4], radii), [i, i + 1].map(|k| k as f64 * FRAC_PI_2))
    };
    (0..4).flat_map(|i| [arc(i), Segment::line(arc(i).to, arc((i + 1) % 4).from)]).collect()
}

fn polyline(element: Element) -> Result<Vec<Segment>> {
    // `PointsParser` would stop silently at a fault.
    let numbers = NumberListParser::from(element.attribute("points").unwrap_or_default().trim());
    let numbers = numbers.collect::<Result<Vec<f64>, _>>().ok().filter(|all| all.len() % 2 == 0);
    let numbers = numbers
        .ok_or_else(|| element.refuse("has points that are not pairs of numbers", SAVE_PLAIN))?;
    element.check_pieces((numbers.len() / 2).saturating_sub(1))?;
    let line = |n: &[f64]| Segment::line(Point::new(n[0], n[1]), Point::new(n[2], n[3]));
    Ok(numbers.windows(4).step_by(2).map(line).collect())
}
