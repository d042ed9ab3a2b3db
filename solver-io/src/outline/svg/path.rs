//! Turns the commands of a `path` into segments.

use std::f64::consts::{PI, TAU};
use std::mem::take;

use kurbo::{Affine, CubicBez, Point, QuadBez, Vec2};
use svgtypes::{PathParser, PathSegment as Command};

use super::Element;
use super::document::SAVE_PLAIN;
use super::segment::{Segment, size};
use crate::Result;

/// A segment that is this much smaller than its subpath has no length but for rounding.
const NEGLIGIBLE: f64 = 1e-10;

/// One or more consecutive segments.
pub(super) struct Subpath<'a> {
    pub element: Element<'a>,
    pub segments: Vec<Segment>,
    /// Whether the file asks for the end to be joined to the start.
    pub is_closed: bool,
}

impl<'a> Subpath<'a> {
    /// Drops segments of no length, and gives `None` if that leaves nothing.
    pub fn new(element: Element<'a>, mut segments: Vec<Segment>, is_closed: bool) -> Option<Self> {
        let least = NEGLIGIBLE * size(&segments);
        // What has overflowed is kept, to be refused.
        segments.retain(|s| size([s]) > least || !least.is_finite() || !s.is_within(f64::MAX));
        (!segments.is_empty()).then_some(Self { element, segments, is_closed })
    }
}

pub(super) fn subpaths(element: Element<'_>) -> Result<Vec<Subpath<'_>>> {
    let (mut subpaths, mut segments, mut count) = (Vec::new(), Vec::new(), 0);
    let (mut start, mut at) = (Point::ZERO, Point::ZERO);
    // The last control point, which a smooth command of the same degree mirrors.
    let (mut cubic_control, mut quadratic_control) = (None, None);
    for command in PathParser::from(element.attribute("d").unwrap_or_default()) {
        let command = command.map_err(|error| {
            element.refuse(format!("has path data that cannot be read: {error}"), SAVE_PLAIN)
        })?;
        let base = if command.is_abs() { Point::ZERO } else { at };
        let point = |x, y| base + Vec2::new(x, y);
        let [after_cubic, after_quadratic] = [cubic_control.take(), quadratic_control.take()]
            .map(|control: Option<Point>| control.map_or(at, |control| at + (at - control)));
        let mut cubic = |first, second, to| {
            cubic_control = Some(second);
            Segment::cubic(CubicBez::new(at, first, second, to))
        };
        let mut quadratic = |control, to| {
            quadratic_control = Some(control);
            Segment::cubic(QuadBez::new(at, control, to).raise())
        };
        let before = segments.len();
        match command {
            Command::MoveTo { x, y, .. } => {
                subpaths.extend(Subpath::new(element, take(&mut segments), false));
                start = point(x, y);
            }
            Command::ClosePath { .. } => {
                subpaths.extend(Subpath::new(element, take(&mut segments), true));
            }
            Command::LineTo { x, y, .. } => segments.push(Segment::line(at, point(x, y))),
            Command::HorizontalLineTo { x, .. } => {
                segments.push(Segment::line(at, Point::new(base.x + x, at.y)));
            }
            Command::VerticalLineTo { y, .. } => {
                segments.push(Segment::line(at, Point::new(at.x, base.y + y)));
            }
            Command::CurveTo { x1, y1, x2, y2, x, y, .. } => {
                segments.push(cubic(point(x1, y1), point(x2, y2), point(x, y)));
            }
            Command::SmoothCurveTo { x2, y2, x, y, .. } => {
                segments.push(cubic(after_cubic, point(x2, y2), point(x, y)));
            }
            Command::Quadratic { x1, y1, x, y, .. } => {
                segments.push(quadratic(point(x1, y1), point(x, y)));
            }
            Command::SmoothQuadratic { x, y, .. } => {
                segments.push(quadratic(after_quadratic, point(x, y)));
            }
            Command::EllipticalArc { rx, ry, x_axis_rotation, large_arc, sweep, x, y, .. } => {
                let axes = Affine::scale_non_uniform(rx.abs(), ry.abs())
                    .then_rotate(x_axis_rotation.to_radians());
                segments.extend(arc(at, point(x, y), axes, large_arc, sweep));
            }
        }
        at = segments.last().map_or(start, |segment| segment.to);
        count += segments.len().saturating_sub(before);
        element.check_pieces(count)?;
    }
    subpaths.extend(Subpath::new(element, segments, false));
    Ok(subpaths)
}

/// The arc between two points on the ellipse that `axes` makes of the unit circle. Kurbo's
/// conversion is not used, as it takes any radius below 1e-5 for a line, whatever the units.
fn arc(from: Point, to: Point, axes: Affine, is_large: bool, ascends: bool) -> Vec<Segment> {
    let half_chord = (axes.inverse() * (to - from).to_point()).to_vec2() / 2.0;
    let sine = half_chord.hypot();
    // A radius of 0 means a line. So does one so large that its centre would swamp the digits.
    if !sine.is_normal() || sine < 1e-6 && !is_large {
        return vec![Segment::line(from, to)];
    }
    // Radii that are too small grow to fit. Just below that, rounding would move the centre by 1e-8.
    let (scale, sine) = if sine > 1.0 - 1e-14 { (sine, 1.0) } else { (1.0, sine) };
    let direction = if ascends { 1.0 } else { -1.0 };
    let sweep = if is_large { TAU - 2.0 * sine.asin() } else { 2.0 * sine.asin() } * direction;
    // The arc's middle lies square to its chord.
    let middle = half_chord.atan2() - direction * PI / 2.0;
    let angles = [middle - sweep / 2.0, middle + sweep / 2.0];
    let axes = axes.pre_scale(scale);
    let placement = axes.then_translate(from - axes * Vec2::from_angle(angles[0]).to_point());
    if sweep.abs() < 1.6 * PI {
        return vec![Segment { from, to, ..Segment::arc(placement, angles) }];
    }
    // Nearly a full turn has too short a chord for `Segment::end_at`.
    let halves =
        [[angles[0], middle], [middle, angles[1]]].map(|half| Segment::arc(placement, half));
    vec![Segment { from, ..halves[0] }, Segment { to, ..halves[1] }]
}
