//! Round numbers for axes and colour bars.

/// A value on an axis, and its label.
pub type Tick = (f64, String);

/// The least round number that is at least the positive `value`: m × 10ⁿ with m in `mantissas`.
pub fn round_up(value: f64, mantissas: &[f64]) -> f64 {
    let power = 10f64.powf(value.log10().floor());
    let mantissa = mantissas.iter().find(|&&mantissa| mantissa * power >= value * (1.0 - 1e-6));
    power * mantissa.unwrap_or(&10.0)
}

/// Evenly spaced round values within a range, which divide it into at most `max_intervals`.
pub fn linear([low, high]: [f64; 2], max_intervals: f64) -> Vec<Tick> {
    let step = round_up((high - low) / max_intervals, &[1.0, 2.0, 5.0]);
    let decade = |value: f64| (value.log10() + 1e-9).floor();
    let (finest, coarsest) = (decade(step), decade(low.abs().max(high.abs()).max(step)));
    let label = |value: f64| match value {
        0.0 => "0".to_owned(),
        _ if (-3.0..6.0).contains(&coarsest) => format!("{value:.*}", -finest as usize),
        _ => format!("{value:.*e}", (decade(value.abs()) - finest) as usize),
    };
    // The offsets of 1e-6 keep a tick that round-off has moved just outside the range.
    let first = (low / step - 1e-6).ceil();
    let values = (0..=max_intervals as u32).map(|index| (first + f64::from(index)) * step);
    let inside = values.take_while(|&value| value <= high + 1e-6 * step);
    inside.map(|value| (value, label(value).replace('-', "−"))).collect()
}

/// Such as 10⁻³.
pub fn power_of_ten(exponent: i32) -> String {
    let superscript = |letter: char| match letter.to_digit(10) {
        Some(digit) => ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'][digit as usize],
        None => '⁻',
    };
    "10".chars().chain(exponent.to_string().chars().map(superscript)).collect()
}

/// Like [`linear`] for a range of exponents, with labels such as 10⁻³.
pub fn decades([low, high]: [f64; 2], max_intervals: f64) -> Vec<Tick> {
    let ticks = linear([low, high], max_intervals.min(high - low));
    ticks.into_iter().map(|(power, _)| (power, power_of_ten(power.round() as i32))).collect()
}

/// Round whole numbers within a range of their logarithms, each at its logarithm.
pub fn sizes([low, high]: [f64; 2]) -> Vec<Tick> {
    let mantissas: &[f64] = if high - low > 3.0 { &[1.0] } else { &[1.0, 2.0, 5.0] };
    let sizes = (0..20).flat_map(|power| mantissas.iter().map(move |m| m * 10f64.powi(power)));
    let inside = sizes.filter(|size| (low..=high).contains(&size.log10()));
    inside.map(|size| (size.log10(), format_short(size))).collect()
}

/// `value` to six significant digits, without trailing zeros.
pub fn format_short(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    let is_plain = rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs());
    if is_plain { format!("{rounded}") } else { format!("{rounded:e}") }.replace('-', "−")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(ticks: Vec<Tick>) -> String {
        ticks.into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn labels_have_just_the_digits_that_tell_them_apart() {
        assert_eq!(labels(linear([-0.3, 0.3], 6.0)), "−0.3 −0.2 −0.1 0 0.1 0.2 0.3");
        assert_eq!(labels(linear([-8.0, 35.0], 5.0)), "0 10 20 30");
        assert_eq!(labels(linear([1.3601, 1.3605], 2.0)), "1.3602 1.3604");
        assert_eq!(labels(linear([0.0, 1.5e-7], 3.0)), "0 5e−8 1.0e−7 1.5e−7");
        assert_eq!(labels(decades([-12.0, 1.0], 3.0)), "10⁻¹⁰ 10⁻⁵ 10⁰");
        assert_eq!(labels(decades([-2.0, -1.0], 6.0)), "10⁻² 10⁻¹");
        assert_eq!(labels(sizes([2.1, 3.4])), "200 500 1000 2000");
    }
}
