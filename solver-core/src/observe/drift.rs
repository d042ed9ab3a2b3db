//! How far a number that is settling has yet to go.

/// The most by which the changes to come may exceed the last one. Noise can mimic any slower decay.
const MAX_FACTOR: f64 = 10.0;

/// The sum of the changes after the `last`, if each shrinks as that did from the one `before`.
pub(super) fn geometric_tail(before: f64, last: f64) -> f64 {
    match last / before {
        ratio if ratio >= 1.0 => MAX_FACTOR * last.abs(),
        ratio if ratio > 0.0 => (ratio / (1.0 - ratio)).clamp(1.0, MAX_FACTOR) * last.abs(),
        // Changes of either sign are noise or a beat, in which the last may be small by luck.
        _ => last.abs().max(0.5 * before.abs()),
    }
}

/// The distance from `value` to the limit of a statistic that had these values in the last
/// `periods`, the newest first. With fewer than three, the statistic is wholly in doubt.
pub fn remaining_drift(value: f64, periods: &[f64]) -> f64 {
    let (last, middle, first) = match *periods {
        // Over two periods, a change stands out better from the noise.
        [last, _, middle, _, first, ..] | [last, middle, first, ..] => (last, middle, first),
        _ => return value.abs(),
    };
    (value - last).abs() + geometric_tail(middle - first, last - middle)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_drift_covers_the_rest_of_a_geometric_approach() {
        for (ratio, count) in
            [0.1f64, 0.5, 0.8, 0.9, -0.6].into_iter().flat_map(|r| [(r, 3), (r, 6)])
        {
            let periods: Vec<_> = (0..count).map(|back| 2.0 + ratio.powi(8 - back)).collect();
            let (drift, rest) = (remaining_drift(periods[0], &periods), ratio.powi(8));
            assert!(
                drift >= 0.999 * rest && drift <= 2.0 * rest / ratio.powi(2).min(0.5),
                "{ratio}: {drift}"
            );
        }
    }
}
