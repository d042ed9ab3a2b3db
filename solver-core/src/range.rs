//! Ranges of numbers, as their least and their greatest. A NaN widens none.

/// The range of no numbers.
pub const EMPTY: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];

/// The smallest range that holds two others.
pub fn hull([a, b]: [f64; 2], [c, d]: [f64; 2]) -> [f64; 2] {
    [a.min(c), b.max(d)]
}

/// The smallest range that holds a `range` and a `value`.
pub fn widened(range: [f64; 2], value: f64) -> [f64; 2] {
    hull(range, [value; 2])
}

/// The range of some `values`.
pub fn range_of(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    values.into_iter().fold(EMPTY, widened)
}
