//! Colour maps, and the ranges of values that they cover.

use std::sync::LazyLock;

use colorous::Gradient;

use crate::ticks::round_up;

/// Red, green and blue.
pub type Colour = [u8; 3];

pub const WHITE: Colour = [255; 3];

/// The number of colours in a map, which leaves room for greys among the 256 of a GIF.
pub const LEVELS: usize = 225;

/// A colour map, from low values to high.
pub type ColourMap = [Colour; LEVELS];

/// For signed fields: ColorBrewer's blue through white to red.
pub static DIVERGING: LazyLock<ColourMap> = LazyLock::new(|| sample(colorous::RED_BLUE, 1.0, 0.0));
/// For magnitudes: viridis.
pub static SEQUENTIAL: LazyLock<ColourMap> = LazyLock::new(|| sample(colorous::VIRIDIS, 0.0, 1.0));
/// For errors: pale where they are small.
pub static DARKENING: LazyLock<ColourMap> = LazyLock::new(|| sample(colorous::MAGMA, 1.0, 0.1));

/// The mantissas that the end of a range may have.
const END_MANTISSAS: [f64; 9] = [1.0, 1.2, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 8.0];

fn sample(gradient: Gradient, from: f64, to: f64) -> ColourMap {
    let at = |level: usize| from + (to - from) * level as f64 / (LEVELS - 1) as f64;
    std::array::from_fn(|level| gradient.eval_continuous(at(level)).as_array())
}

/// The colour of `value`. A value beyond the range gets the colour of the nearer end.
pub fn colour(map: &ColourMap, [low, high]: [f64; 2], value: f64) -> Colour {
    map[(((value - low) / (high - low) * LEVELS as f64) as usize).min(LEVELS - 1)]
}

/// The part of [`DIVERGING`] that puts white at 0, or the whole map if 0 is outside the range.
pub fn diverging([low, high]: [f64; 2]) -> ColourMap {
    let half = high.max(-low);
    let full_range = if low <= 0.0 && high >= 0.0 { [-half, half] } else { [low, high] };
    let middle = |level: usize| low + (high - low) * (level as f64 + 0.5) / LEVELS as f64;
    std::array::from_fn(|level| colour(&DIVERGING, full_range, middle(level)))
}

/// A round range for non-negative `values`. The largest 0.1 % of them may fall outside.
pub fn range_from_zero(values: Vec<f64>) -> [f64; 2] {
    [0.0, round_end(quantile(values, 0.999))]
}

/// A round range for signed `values`, centred on 0 and wider than `noise`. The largest 1 % of the
/// magnitudes are clipped, or thin boundary layers would wash out the rest. Pressure has no such
/// layers, so only 0.2 % are clipped; a pressure well away from 0 is centred near its median,
/// and one that starts at 0 has half the range.
pub fn signed_range(values: Vec<f64>, is_pressure: bool, noise: f64) -> [f64; 2] {
    let [low, median, high] = [0.01, 0.5, 0.99].map(|fraction| quantile(values.clone(), fraction));
    let step = round_up((0.25 * (high - low)).max(1e-10 * median.abs()), &[1.0, 2.0, 5.0]);
    let is_offset = is_pressure && (low > step || high < -step);
    let centre = if is_offset { (median / step).round() * step } else { 0.0 };
    let departures = values.iter().map(|value| (value - centre).abs()).collect();
    let coverage = if is_pressure { 0.998 } else { 0.99 };
    let half = round_end(quantile(departures, coverage).max(noise).max(1e-10 * centre.abs()));
    // The pressure along a channel has one sign.
    let is_one_sided = |other_side: f64| {
        is_pressure && !is_offset && high - low > noise && other_side < 0.02 * half
    };
    match (is_one_sided(-low), is_one_sided(high)) {
        (true, false) => [0.0, half],
        (false, true) => [-half, 0.0],
        _ => [centre - half, centre + half],
    }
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

/// The range of all `values` but a few, between round numbers. A small overshoot does not widen it.
pub fn whole_range(values: Vec<f64>) -> [f64; 2] {
    let [low, high] = values
        .iter()
        .fold([f64::MAX, f64::MIN], |[low, high], &value| [low.min(value), high.max(value)]);
    if values.is_empty() {
        return [0.0, 1.0];
    } else if high - low <= 1e-6 * low.abs().max(high.abs()) {
        let margin = if low == 0.0 { 1.0 } else { 0.01 * low.abs() };
        return [low - margin, low + margin];
    }
    let step = round_up((high - low) / 20.0, &[1.0, 2.0, 5.0]);
    [(low / step + 0.2).floor() * step, (high / step - 0.2).ceil() * step]
}
