//! Tells the true corners among an aerofoil's points from the turns of a coarsely sampled curve.

use std::f64::consts::PI;

use kurbo::Point;

/// A smaller turn is never a corner.
const SLIGHT: f64 = 2_f64.to_radians();
/// A larger turn is not put down to rounded digits, and may be one of several corners in a row.
const SHARP: f64 = 40_f64.to_radians();
/// A larger turn is always a corner.
const CUSP: f64 = 170_f64.to_radians();
/// The coarsest rounding in chords. Shorter numbers than this are taken to be exact.
const MAX_ROUNDING: f64 = 1e-4;

/// The indices at which the spline is split, with the first and the last. `rounding` is the unit of
/// the coordinates' last digit.
pub(super) fn find(points: &[Point], rounding: f64) -> Vec<usize> {
    let last = points.len() - 1;
    let sides = |i: usize| [points[i] - points[i - 1], points[i + 1] - points[i]];
    let mut turns = vec![0.0; last + 1];
    for (i, turn) in turns.iter_mut().enumerate().take(last).skip(1) {
        let [before, after] = sides(i);
        *turn = before.cross(after).atan2(before.dot(after)).abs();
    }
    let mut is_corner: Vec<bool> = turns.iter().map(|&turn| turn > CUSP).collect();
    (is_corner[0], is_corner[last]) = (true, true);

    for i in 2..last - 1 {
        let (turn, beside) = (turns[i], turns[i - 1].max(turns[i + 1]));
        let [before, after] = sides(i).map(|side| side.hypot());
        let noise = 4.0 * rounding.min(MAX_ROUNDING) / before.min(after);
        // However coarse the points on a round nose, y ∝ √x, its neighbours turn by over half of
        // its half-angle. Those of a sharp nose turn by much less.
        let half_angle = (PI - turn) / 2.0;
        is_corner[i] |=
            turn > noise.clamp(SLIGHT, SHARP) && beside < (0.1 * turn).min(0.35 * half_angle);
    }

    // The corners of a base or a tab hide each other, so a row of them is judged as one.
    let inner: Vec<usize> = (1..last).collect();
    for row in inner.chunk_by(|&i, &j| turns[i] > SHARP && turns[j] > SHARP) {
        let (from, to) = (row[0], row[row.len() - 1]);
        let least = turns[from..=to].iter().copied().fold(PI, f64::min);
        let beside = turns[from - 1].max(turns[to + 1]);
        let is_at_end = from == 1 || to == last - 1;
        // Elsewhere the row may be a round nose that has no point at its tip.
        let contrast = if is_at_end { 5.0 } else { 30.0 };
        if least > SHARP && (is_at_end || to > from) && least > contrast * beside {
            is_corner[from..=to].fill(true);
        }
    }
    (0..=last).filter(|&i| is_corner[i]).collect()
}

/// Restarts a loop at its greatest x if it starts on a smooth part, such as the nose, which the
/// ends of the spline would otherwise kink.
pub(super) fn start_at_an_edge(points: Vec<Point>, rounding: f64) -> Vec<Point> {
    let ring = points.strip_suffix(&points[..1]).unwrap_or(&points);
    let tail = (0..ring.len()).max_by(|&i, &j| ring[i].x.total_cmp(&ring[j].x)).unwrap_or(0);
    if ring[0].x > 0.9 {
        return points;
    }
    let restarted = [&ring[tail..], &ring[..=tail]].concat();
    if find(&restarted, rounding).contains(&(ring.len() - tail)) { points } else { restarted }
}
