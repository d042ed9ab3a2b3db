//! Thins curves to a bounded size, however long the run.

/// Points, in the order in which they are joined.
pub type Curve = Vec<[f64; 2]>;

/// The number of intervals into which a long curve is cut: more than a chart has pixels across.
const BINS: usize = 1200;

/// The finite `points` or, if they are many, the lowest and the highest in each short interval, so
/// that no peak is lost. The first and the last point are always kept.
pub fn decimated(points: impl IntoIterator<Item = [f64; 2]>) -> Curve {
    let points: Curve = points.into_iter().filter(|p| p.iter().all(|x| x.is_finite())).collect();
    if points.len() <= 2 * BINS + 2 {
        return points;
    }
    let (first, last) = (points[0], points[points.len() - 1]);
    let slot = |[x, _]: [f64; 2]| ((x - first[0]) / (last[0] - first[0]) * BINS as f64) as usize;
    let peaks = points.chunk_by(|&a, &b| slot(a) == slot(b)).flat_map(|interval| {
        let [low, high] = [1.0, -1.0].map(|sign| {
            let pick = |a: [f64; 2], &b: &[f64; 2]| if sign * b[1] < sign * a[1] { b } else { a };
            interval.iter().fold(interval[0], pick)
        });
        if low[0] <= high[0] { [low, high] } else { [high, low] }
    });
    let mut curve: Curve = [first].into_iter().chain(peaks).chain([last]).collect();
    curve.dedup();
    curve
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_curve_keeps_its_ends_and_its_spikes() {
        let value = |i: i32| match i {
            31_415 => 9.0,
            31_416 => -7.0,
            _ => f64::from(i).sin(),
        };
        let curve = decimated((0..100_000).map(|i| [i.into(), value(i)]));
        assert!(curve.len() <= 2 * BINS + 3 && curve.is_sorted_by(|a, b| a[0] < b[0]));
        assert!(curve.contains(&[31_415.0, 9.0]) && curve.contains(&[31_416.0, -7.0]));
        assert_eq!([curve[0][0], curve[curve.len() - 1][0]], [0.0, 99_999.0]);
    }
}
