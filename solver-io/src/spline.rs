//! The cubic spline through points, for aerofoils and for tables of motion.

use std::ops::{Add, Div, Mul, Sub};

/// The derivatives at the points, from steps `h` and divided differences `d`. The ends are
/// not-a-knot, which keeps the fourth order there.
pub(crate) fn slopes<T>(h: &[f64], d: &[T]) -> Vec<T>
where
    T: Copy
        + Default
        + Add<Output = T>
        + Sub<Output = T>
        + Mul<f64, Output = T>
        + Div<f64, Output = T>,
{
    let n = h.len();
    if n < 2 {
        return vec![d.first().copied().unwrap_or_default(); n + 1];
    } else if n == 2 {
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
        rows[i].1 = rows[i].1 - right * factor;
    }
    let mut slopes = vec![T::default(); n + 1];
    let mut next = T::default();
    for (slope, &([_, pivot, upper], right)) in slopes.iter_mut().zip(&rows).rev() {
        next = (right - next * upper) / pivot;
        *slope = next;
    }
    slopes
}
