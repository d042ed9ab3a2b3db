//! The cubic spline through points, with the length of its chords as parameter.

use kurbo::{CubicBez, Point, Vec2};

use crate::spline::slopes;

/// The pieces between three or more points, of which no two neighbours coincide.
pub(super) fn through(points: &[Point]) -> Vec<CubicBez> {
    let chords = points.windows(2).map(|ends| ends[1] - ends[0]);
    let (lengths, directions): (Vec<f64>, Vec<Vec2>) =
        chords.map(|chord| (chord.hypot(), chord.normalize())).unzip();
    let slopes = slopes(&lengths, &directions);
    let piece = |i: usize| {
        let (from, to, third) = (points[i], points[i + 1], lengths[i] / 3.0);
        CubicBez::new(from, from + slopes[i] * third, to - slopes[i + 1] * third, to)
    };
    (0..lengths.len()).map(piece).collect()
}
