//! Straight chords that follow a curve closely, for the tests that need no exact curve.

use kurbo::{Line, ParamCurveNearest, Point, Vec2};

use crate::Curve;

/// The most that a curve turns along one chord, in radians.
const MAX_TURN: f64 = 0.1;
/// A turn this sharp between two chords is a corner.
const KINK: f64 = 0.25;
/// No chord is divided below this share of its loop's size.
pub const RESOLUTION: f64 = 1e-9;
/// The most chords on one curve.
pub const MAX_CHORDS: usize = 500_000;

/// A chord of a curve.
#[derive(Clone, Copy, Debug)]
pub struct Chord {
    /// The curve's parameter at the two ends.
    pub span: [f64; 2],
    pub line: Line,
    /// How far the curve strays from the line.
    pub sagitta: f64,
    /// How far the curve turns along it, to both sides together.
    turn: f64,
    /// Whether one quarter of the span covers nearly all of the line.
    is_uneven: bool,
}

/// The signed angle from one direction to another.
pub fn angle_between(from: Vec2, to: Vec2) -> f64 {
    from.cross(to).atan2(from.dot(to))
}

/// The sum of the sizes of the turns along `points`.
pub fn total_turn(points: &[Point]) -> f64 {
    points.windows(3).map(|p| angle_between(p[1] - p[0], p[2] - p[1]).abs()).sum()
}

pub fn distance_to(line: Line, point: Point) -> f64 {
    line.nearest(point, 0.0).distance_sq.sqrt()
}

impl Chord {
    fn new(curve: &Curve, span @ [from, to]: [f64; 2]) -> Self {
        let points = [0.0, 0.25, 0.5, 0.75, 1.0].map(|k| curve.at(from * (1.0 - k) + to * k));
        let line = Line::new(points[0], points[4]);
        if curve.is_line() {
            return Self { span, line, sagitta: 0.0, turn: 0.0, is_uneven: false };
        }
        let sagitta = points.iter().map(|&point| distance_to(line, point)).fold(0.0, f64::max);
        let is_uneven = points.windows(2).any(|p| p[0].distance(p[1]) > 0.9 * line.length());
        Self { span, line, sagitta, turn: total_turn(&points), is_uneven }
    }

    pub fn halves(&self, curve: &Curve) -> [Self; 2] {
        let [from, to] = self.span;
        [[from, 0.5 * (from + to)], [0.5 * (from + to), to]].map(|span| Self::new(curve, span))
    }

    fn direction(&self) -> Vec2 {
        self.line.p1 - self.line.p0
    }
}

/// The chords of a `curve` in a loop of this `size`. The error is a fault, and the place if it has one.
pub fn chords(curve: &Curve, size: f64) -> Result<Vec<Chord>, (&'static str, Option<Point>)> {
    let steps = curve.samples();
    let span = |step: usize| [step, step + 1].map(|end| end as f64 / steps as f64);
    let mut pending: Vec<_> = (0..steps).rev().map(|step| Chord::new(curve, span(step))).collect();
    let mut chords = Vec::<Chord>::new();
    for _ in 0..2 * MAX_CHORDS {
        let Some(chord) = pending.pop() else { return Ok(chords) };
        let (Chord { span: [from, to], line, .. }, last) = (chord, chords.last());
        if !line.is_finite() || !chord.turn.is_finite() {
            return Err(("is not finite", last.map(|last| last.line.p1)));
        }
        let is_tiny = line.length() + chord.sagitta <= RESOLUTION * size;
        let is_exhausted = to - from < 4.0 * f64::EPSILON;
        if is_exhausted && line.length() > 1e-3 * size {
            return Err(("jumps", Some(line.p0)));
        } else if (chord.turn > MAX_TURN || chord.is_uneven) && !is_tiny && !is_exhausted {
            pending.extend(chord.halves(curve).into_iter().rev());
        } else if line.length() > 0.0 {
            chords.push(chord);
        }
    }
    Err(("winds too much to be meshed", chords.last().map(|last| last.line.p1)))
}

/// The parameters at which the curve with these `chords` has a corner.
pub fn kinks(chords: &[Chord], size: f64) -> Vec<f64> {
    // The tiny chords that close in on a corner have no clear direction.
    let is_clear = |chord: &&Chord| chord.turn <= MAX_TURN;
    let clear: Vec<_> = chords.iter().filter(is_clear).collect();
    let is_kink =
        |pair: &&[&Chord]| angle_between(pair[0].direction(), pair[1].direction()).abs() > KINK;
    let mut kinks: Vec<_> = clear.windows(2).filter(is_kink).map(|pair| pair[1]).collect();
    kinks.dedup_by(|a, b| a.line.p0.distance(b.line.p0) <= 100.0 * RESOLUTION * size);
    kinks.into_iter().map(|chord| chord.span[0]).collect()
}
