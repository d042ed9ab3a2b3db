//! Ranges of a colour bar that fit the values in a picture, which are all finite.

use crate::ticks::round_up;

/// The mantissas that the end of a range may have.
const END_MANTISSAS: [f64; 9] = [1.0, 1.2, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 8.0];

/// A range is made symmetric about 0 if one side is at least this share of the other.
const NEARLY_SYMMETRIC: f64 = 0.75;

/// A round range for non-negative `values`. The largest 0.1 % of them may fall outside.
pub fn range_from_zero(values: Vec<f64>) -> [f64; 2] {
    [0.0, round_end(quantile(values, 0.999))]
}

/// A round range for the vorticity, wider than `noise`. It is centred on 0 if both signs occur. The largest 1 % of
/// the magnitudes are clipped, or thin boundary layers would wash out the rest.
pub fn symmetric_range(values: Vec<f64>, noise: f64) -> [f64; 2] {
    let half =
        round_end(quantile(values.iter().map(|value| value.abs()).collect(), 0.99).max(noise));
    match [0.01, 0.99].map(|fraction| quantile(values.clone(), fraction)) {
        [low, _] if low > noise => [0.0, half],
        [_, high] if high < -noise => [-half, 0.0],
        _ => [-half, half],
    }
}

/// A round range, wider than `noise`, that leaves out this `share` of the `values` at each end.
pub fn fitted_range(values: Vec<f64>, share: f64, noise: f64) -> [f64; 2] {
    let [low, high] = [share, 1.0 - share].map(|fraction| quantile(values.clone(), fraction));
    let (size, middle) = (high.max(-low), 0.5 * (low + high));
    let least = noise.max(1e-10 * size);
    if high - low <= least {
        let half = round_end(least);
        return [-1.0, 1.0].map(|side| ((middle / half).round() + side) * half);
    }
    // A small overshoot does not widen the range.
    let step = round_up((high - low) / 20.0, &[1.0, 2.0, 5.0]);
    let [low, high] = [(low / step + 0.2).floor() * step, (high / step - 0.2).ceil() * step];
    if high.min(-low) >= NEARLY_SYMMETRIC * size {
        [low.min(-high), high.max(-low)]
    } else {
        [low, high]
    }
}

/// The range of all `values`, between round numbers.
pub fn whole_range(values: Vec<f64>) -> [f64; 2] {
    let size = values.iter().fold(0.0, |size, value| value.abs().max(size));
    fitted_range(values, 0.0, 1e-6 * size)
}

/// A round magnitude, beyond which lies at most the `share` of the sum of the magnitudes of
/// `values`. Unlike a quantile, it does not depend on how much of the view is empty.
pub fn concentrated_end(mut values: Vec<f64>, share: f64) -> f64 {
    values.iter_mut().for_each(|value| *value = value.abs());
    values.sort_unstable_by(|a, b| b.total_cmp(a));
    let mut allowance = share * values.iter().sum::<f64>();
    let end = values.into_iter().find(|value| {
        allowance -= value;
        allowance < 0.0
    });
    round_end(end.unwrap_or(0.0))
}

fn round_end(value: f64) -> f64 {
    Some(round_up(value, &END_MANTISSAS)).filter(|end| end.is_normal()).unwrap_or(1.0)
}

fn quantile(mut values: Vec<f64>, fraction: f64) -> f64 {
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    let rank = (fraction * last as f64).round() as usize;
    values.select_nth_unstable_by(rank, f64::total_cmp);
    values[rank]
}
