//! Lines, arcs and cubics whose ends can still be moved, and their conversion to curves.

use std::f64::consts::TAU;

use kurbo::{Affine, CubicBez, Point, Rect, Vec2};
use solver_mesher::Curve;

/// Cubics whose tangents differ by less than this join without a corner.
const SMOOTH: f64 = 0.5_f64.to_radians();

#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub from: Point,
    pub to: Point,
    pub form: Form,
}

#[derive(Clone, Copy)]
pub(super) enum Form {
    Line,
    /// The two control points.
    Cubic([Point; 2]),
    /// The placement of the unit circle, and the angles on it.
    Arc(Affine, [f64; 2]),
}

impl Segment {
    pub fn line(from: Point, to: Point) -> Self {
        Self { from, to, form: Form::Line }
    }

    pub fn cubic(CubicBez { p0, p1, p2, p3 }: CubicBez) -> Self {
        Self { from: p0, to: p3, form: Form::Cubic([p1, p2]) }
    }

    pub fn arc(placement: Affine, angles: [f64; 2]) -> Self {
        let [from, to] = angles.map(|angle| on_circle(placement, angle));
        Self { from, to, form: Form::Arc(placement, angles) }
    }

    pub fn ellipse(placement: Affine) -> Self {
        let arc = Self::arc(placement, [0.0, TAU]);
        Self { to: arc.from, ..arc }
    }

    pub fn transform(&mut self, transform: Affine) {
        (self.from, self.to) = (transform * self.from, transform * self.to);
        match &mut self.form {
            Form::Line => {}
            Form::Cubic(controls) => *controls = controls.map(|point| transform * point),
            Form::Arc(placement, _) => *placement = transform * *placement,
        }
    }

    pub fn reverse(&mut self) {
        (self.from, self.to) = (self.to, self.from);
        match &mut self.form {
            Form::Line => {}
            Form::Cubic(controls) => controls.reverse(),
            Form::Arc(_, angles) => angles.reverse(),
        }
    }

    /// Moves the end by much less than the segment's size. A circular arc stays circular.
    pub fn end_at(&mut self, to: Point) {
        match &mut self.form {
            Form::Line => {}
            Form::Cubic([_, control]) => *control += to - self.to,
            Form::Arc(placement, [start, end]) => {
                // First along its own ellipse, which closes a nearly full circle exactly.
                let wanted = (placement.inverse() * to).to_vec2();
                let slide = angle_between(Vec2::from_angle(*end), wanted);
                if slide.abs() < 0.1 * (*end - *start).abs() {
                    *end += slide;
                }
                // Then turn and scale it about its start.
                let (old, new) = (on_circle(*placement, *end) - self.from, to - self.from);
                let [a, b] = [old.dot(new), old.cross(new)].map(|product| product / old.hypot2());
                if a.is_finite() && b.is_finite() {
                    let pivot = self.from.to_vec2();
                    let turn = Affine::new([a, b, -b, a, pivot.x, pivot.y]).pre_translate(-pivot);
                    *placement = turn * *placement;
                }
            }
        }
        self.to = to;
    }

    /// Points that show roughly how far the segment reaches.
    fn landmarks(&self) -> [Point; 4] {
        let [first, second] = match self.form {
            Form::Line => [self.from, self.to],
            Form::Cubic(controls) => controls,
            Form::Arc(placement, [start, end]) => {
                [1.0, 2.0].map(|thirds| on_circle(placement, start + (end - start) * thirds / 3.0))
            }
        };
        [self.from, first, second, self.to]
    }

    /// Whether no coordinate exceeds `limit` or is NaN.
    pub fn is_within(&self, limit: f64) -> bool {
        self.landmarks().iter().all(|point| point.x.abs() <= limit && point.y.abs() <= limit)
    }

    fn as_cubic(&self) -> Option<CubicBez> {
        let Form::Cubic([first, second]) = self.form else { return None };
        Some(CubicBez::new(self.from, first, second, self.to))
    }
}

/// Roughly the diagonal of the box round the segments.
pub(super) fn size<'a>(segments: impl IntoIterator<Item = &'a Segment>) -> f64 {
    let boxes = segments.into_iter().flat_map(Segment::landmarks).map(|p| Rect::from_points(p, p));
    boxes.reduce(|a, b| a.union(b)).map_or(0.0, |all| all.width().hypot(all.height()))
}

fn on_circle(placement: Affine, angle: f64) -> Point {
    placement * Vec2::from_angle(angle).to_point()
}

fn angle_between(a: Vec2, b: Vec2) -> f64 {
    a.cross(b).atan2(a.dot(b))
}

/// Whether both are cubics, and `after` continues `before` without a corner.
fn is_smooth(before: &Segment, after: &Segment) -> bool {
    // A control point that lies on the end leaves the tangent to the next one.
    let tangent = |end: Point, others: [Point; 3]| {
        let arms = others.map(|other| other - end);
        let longest = arms.iter().map(|arm| arm.hypot()).fold(0.0, f64::max);
        arms.into_iter().find(|arm| arm.hypot() > 1e-9 * longest).unwrap_or_default()
    };
    before.as_cubic().zip(after.as_cubic()).is_some_and(|(a, b)| {
        let (back, on) = (tangent(a.p3, [a.p2, a.p1, a.p0]), tangent(b.p0, [b.p1, b.p2, b.p3]));
        angle_between(-back, on).abs() < SMOOTH
    })
}

/// The curves of a closed loop, with y turned to point up.
pub(super) fn curves(mut segments: Vec<Segment>) -> Vec<Curve> {
    segments.iter_mut().for_each(|segment| segment.transform(Affine::FLIP_Y));
    // Start at a corner, lest the loop's start cut a smooth run in two.
    let count = segments.len();
    let corner = (0..count).find(|&i| !is_smooth(&segments[(i + count - 1) % count], &segments[i]));
    segments.rotate_left(corner.unwrap_or(0));
    let curve = |run: &[Segment]| match run[0].form {
        Form::Line => Curve::line(run[0].from, run[0].to),
        Form::Cubic(_) => Curve::cubics(run.iter().filter_map(Segment::as_cubic).collect()),
        Form::Arc(placement, angles) => Curve::unit_arc(angles).placed(placement),
    };
    segments.chunk_by(is_smooth).map(curve).collect()
}
