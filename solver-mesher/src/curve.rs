//! The curves of which outlines are made.

use std::f64::consts::TAU;
use std::sync::Arc;

use kurbo::{Affine, CubicBez, ParamCurve, Point, Rect};
use solver_core::expression::Expression;

/// A formula is first sampled at this many points, so a narrower bump may be missed.
const FORMULA_SAMPLES: usize = 1024;

/// A curve in the plane, whose parameter runs from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    kind: Kind,
    /// The kind's own parameter at the two ends.
    range: [f64; 2],
    placement: Affine,
}

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Line([Point; 2]),
    /// The unit circle, by its angle.
    Circle,
    /// One unit of the parameter for each piece.
    Cubics(Arc<[CubicBez]>),
    Formula(Arc<[Expression; 2]>),
    /// The parameter is √x, negative on the lower side, so that the nose is a regular point.
    Naca {
        camber: f64,
        position: f64,
        thickness: f64,
    },
}

impl Curve {
    fn new(kind: Kind, range: [f64; 2]) -> Self {
        Self { kind, range, placement: Affine::IDENTITY }
    }

    /// A straight line.
    pub fn line(from: Point, to: Point) -> Self {
        Self::new(Kind::Line([from, to]), [0.0, 1.0])
    }

    /// The unit circle between two angles in radians. [`Curve::placed`] makes it any ellipse.
    pub fn unit_arc(angles: [f64; 2]) -> Self {
        Self::new(Kind::Circle, angles)
    }

    /// The circular arc through three points, unless they lie on a line.
    pub fn arc_through(from: Point, through: Point, to: Point) -> Option<Self> {
        let (a, b) = (through - from, to - from);
        let area = a.cross(b);
        if area.abs() <= 1e-7 * a.hypot2().max(b.hypot2()) {
            return None;
        }
        let centre = circumcentre([from, through, to]);
        let [start, end] = [from, to].map(|point| (point - centre).atan2());
        let sweep = ((end - start) * area.signum()).rem_euclid(TAU) * area.signum();
        let placement = Affine::scale(centre.distance(from)).then_translate(centre.to_vec2());
        Some(Self::unit_arc([start, start + sweep]).placed(placement))
    }

    /// One or more cubic Bézier pieces that join without a corner, as those of a spline do.
    pub fn cubics(pieces: Vec<CubicBez>) -> Self {
        let range = [0.0, pieces.len() as f64];
        Self::new(Kind::Cubics(pieces.into()), range)
    }

    /// x and y as formulas in one variable, which runs over `range`.
    pub fn formula(coordinates: [Expression; 2], range: [f64; 2]) -> Self {
        Self::new(Kind::Formula(coordinates.into()), range)
    }

    /// A NACA four-digit aerofoil with a closed trailing edge, from there over the top to the nose at
    /// the origin, and back. The greatest `camber`, its `position` and the `thickness` are in chords.
    pub fn naca(camber: f64, position: f64, thickness: f64) -> Vec<Self> {
        // The mean line's curvature jumps at the greatest camber, which gives each side a slight kink.
        let joins = match camber == 0.0 {
            true => vec![1.0, 0.0, -1.0],
            false => vec![1.0, position.sqrt(), 0.0, -position.sqrt(), -1.0],
        };
        let kind = Kind::Naca { camber, position, thickness };
        joins.windows(2).map(|ends| Self::new(kind.clone(), [ends[0], ends[1]])).collect()
    }

    /// The curve after a further `transform`.
    pub fn placed(self, transform: Affine) -> Self {
        Self { placement: transform * self.placement, ..self }
    }

    /// The point at the parameter `t`.
    pub fn at(&self, t: f64) -> Point {
        let s = self.range[0] * (1.0 - t) + self.range[1] * t;
        let point = match &self.kind {
            Kind::Line([from, to]) if s <= 0.5 => from.lerp(*to, s),
            Kind::Line([from, to]) => to.lerp(*from, 1.0 - s),
            Kind::Circle => Point::new(s.cos(), s.sin()),
            Kind::Cubics(pieces) => {
                let index = (s as usize).min(pieces.len() - 1);
                pieces[index].eval(s - index as f64)
            }
            Kind::Formula(xy) => Point::new(xy[0].evaluate(&[s]), xy[1].evaluate(&[s])),
            &Kind::Naca { camber, position, thickness } => naca(camber, position, thickness, s),
        };
        self.placement * point
    }

    /// The bounding box of its finite points, to about a hundredth of its size.
    pub fn bounds(&self) -> Rect {
        let steps = if self.is_line() { 1 } else { self.samples().max(32) };
        let points = (0..=steps).map(|step| self.at(step as f64 / steps as f64));
        let boxes = points.filter(|point| point.is_finite()).map(|p| Rect::from_points(p, p));
        boxes.reduce(|all, next| all.union(next)).unwrap_or_default()
    }

    /// Whether the curve was given as a straight line.
    pub fn is_line(&self) -> bool {
        matches!(self.kind, Kind::Line(_))
    }

    /// The number of pieces, which counts towards [`crate::MAX_PIECES`].
    pub fn pieces(&self) -> usize {
        if let Kind::Cubics(pieces) = &self.kind { pieces.len() } else { 1 }
    }

    /// The part between two parameters. They may descend, which reverses the curve.
    pub(crate) fn part(&self, ends: [f64; 2]) -> Self {
        Self { range: ends.map(|t| self.range[0] * (1.0 - t) + self.range[1] * t), ..self.clone() }
    }

    /// A number of equal steps of the parameter in which no feature of the curve is missed.
    pub(crate) fn samples(&self) -> usize {
        match &self.kind {
            Kind::Line(_) => 1,
            Kind::Circle | Kind::Naca { .. } => 8,
            Kind::Cubics(_) => 2 * (self.range[1] - self.range[0]).abs().ceil() as usize,
            Kind::Formula(_) => FORMULA_SAMPLES,
        }
    }
}

/// The centre of the circle through three points.
pub fn circumcentre([a, b, c]: [Point; 3]) -> Point {
    let (u, v) = (b - a, c - a);
    a + (u * v.hypot2() - v * u.hypot2()).turn_90() / (2.0 * u.cross(v))
}

/// Jacobs, Ward and Pinkerton (1933), with the last coefficient that closes the trailing edge.
fn naca(camber: f64, position: f64, thickness: f64, root: f64) -> Point {
    let x = root * root;
    let powers = x * (0.1260 + x * (0.3516 + x * (-0.2843 + x * 0.1036)));
    let half_thickness = 5.0 * thickness * (0.2969 * root - root.signum() * powers);
    let reach = if x < position { position } else { 1.0 - position };
    let from_peak = (x - position) / reach;
    let (height, slope) = (camber * (1.0 - from_peak.powi(2)), -2.0 * camber * from_peak / reach);
    let along_normal = half_thickness / slope.hypot(1.0);
    Point::new(x - slope * along_normal, height + along_normal)
}
