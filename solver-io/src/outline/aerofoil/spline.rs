//! The cubic spline through points, with the length of its chords as parameter.

use kurbo::{CubicBez, Point, Vec2};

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

/// The derivatives at the points, from steps `h` and divided differences `d`. The ends are
/// not-a-knot, which keeps the fourth order there.
fn slopes(h: &[f64], d: &[Vec2]) -> Vec<Vec2> {
    let n = h.len();
    if n == 2 {
        // The two end conditions coincide, so take the parabola.
        let middle = (d[0] * h[1] + d[1] * h[0]) / (h[0] + h[1]);
        return vec![d[0] * 2.0 - middle, middle, d[1] * 2.0 - middle];
    }
    let end = |outer: usize, inner: usize| {
        let (a, b) = (h[outer], h[inner]);
        (d[outer] * (b * (3.0 * a + 2.0 * b)) + d[inner] * (a * a)) / (a + b)
    };
    // Each row holds its three diagonals and its right-hand side.
    let mut rows = vec![([0.0, h[1], h[0] + h[1]], end(0, 1))];
    rows.extend((1..n).map(|i| {
        ([h[i], 2.0 * (h[i - 1] + h[i]), h[i - 1]], (d[i - 1] * h[i] + d[i] * h[i - 1]) * 3.0)
    }));
    rows.push(([h[n - 2] + h[n - 1], h[n - 2], 0.0], end(n - 1, n - 2)));

    for i in 1..=n {
        let ([_, pivot, upper], right) = rows[i - 1];
        let factor = rows[i].0[0] / pivot;
        rows[i].0[1] -= factor * upper;
        rows[i].1 -= right * factor;
    }
    let mut slopes = vec![Vec2::ZERO; n + 1];
    let mut next = Vec2::ZERO;
    for (slope, &([_, pivot, upper], right)) in slopes.iter_mut().zip(&rows).rev() {
        next = (right - next * upper) / pivot;
        *slope = next;
    }
    slopes
}
