//! A function that is given by a table, with straight lines between its rows.

use crate::range::hull;

/// A piecewise linear function. Beyond its first and its last row it keeps their values.
#[derive(Debug, PartialEq)]
pub struct Curve {
    name: String,
    /// The ends and the kinks. Two rows with one argument make a jump.
    rows: Vec<[f64; 2]>,
    /// The least and the greatest value of ranges of rows, as a binary tree whose leaves are its second half.
    bounds: Vec<[f64; 2]>,
}

impl Curve {
    /// The function through `given` rows of an argument and a value. The arguments must not fall.
    ///
    /// # Panics
    /// If there are no rows.
    pub fn new(name: &str, given: &[[f64; 2]]) -> Self {
        let mut rows = vec![given[0]];
        for (index, &row @ [s, value]) in given.iter().enumerate().skip(1) {
            // A row on the line between its neighbours is no kink, and no step need end there.
            let is_straight = given.get(index + 1).is_some_and(|&[to, last]| {
                let [from, first] = rows[rows.len() - 1];
                let on_line = first + (last - first) * (s - from) / (to - from);
                (value - on_line).abs() <= 4.0 * f64::EPSILON * (first.abs() + last.abs())
            });
            rows.extend((!is_straight).then_some(row));
        }
        let mut bounds = Vec::from_iter(rows.iter().chain(&rows).map(|&[_, value]| [value; 2]));
        (1..rows.len())
            .rev()
            .for_each(|node| bounds[node] = hull(bounds[2 * node], bounds[2 * node + 1]));
        Self { name: name.into(), rows, bounds }
    }

    /// Its name in formulas.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its ends and its kinks, each as an argument and a value.
    pub fn rows(&self) -> &[[f64; 2]] {
        &self.rows
    }

    /// The first and the last argument.
    pub fn span(&self) -> [f64; 2] {
        [self.rows[0][0], self.rows[self.rows.len() - 1][0]]
    }

    /// The value and the slope at `s`. On a row, both are those from below.
    pub fn at(&self, s: f64) -> [f64; 2] {
        let next = self.rows_below(s);
        let [[from, first], [to, last]] =
            [next.max(1) - 1, next.min(self.rows.len() - 1)].map(|row| self.rows[row]);
        match (s.is_nan(), from == to) {
            (true, _) => [s; 2],
            (_, true) => [first, 0.0],
            _ => {
                let slope = (last - first) / (to - from);
                [last - slope * (to - s), slope]
            }
        }
    }

    fn rows_below(&self, s: f64) -> usize {
        self.rows.partition_point(|row| row[0] < s)
    }

    /// The least and the greatest value between `low` and `high`, and whether a row lies there.
    pub(crate) fn bounds(&self, low: f64, high: f64) -> ([f64; 2], bool) {
        let mut bounds = hull([self.at(low)[0]; 2], [self.at(high)[0]; 2]);
        let [mut from, mut to] = [low, high].map(|s| self.rows.len() + self.rows_below(s));
        let has_row = from < to;
        while from < to {
            bounds = hull(bounds, hull(self.bounds[from], self.bounds[to - 1]));
            (from, to) = (from.div_ceil(2), to / 2);
        }
        (bounds, has_row)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn rows_are_joined_by_lines_and_the_ends_are_kept() {
        let curve = Curve::new("f", &[[0.0, 1.0], [1.0, 2.0], [2.0, 3.0], [2.0, 7.0], [4.0, 3.0]]);
        assert_eq!([-1.0, 0.5, 2.0, 3.0, 9.0].map(|s| curve.at(s)[0]), [1.0, 1.5, 3.0, 5.0, 3.0]);
        assert_eq!(curve.rows().len(), 4, "the second row is no kink");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn bounds_are_the_extremes(values in prop::collection::vec(-9.0..9.0, 2..30), low in -2.0..30.0, width in 0.0..20.0) {
            let rows = Vec::from_iter((0..).zip(values).map(|(index, value)| [f64::from(index), value]));
            let (curve, high) = (Curve::new("f", &rows), low + width);
            let inside = rows.iter().map(|row| row[0]).filter(|s| (low..high).contains(s));
            let found = inside.chain([low, high]).map(|s| [curve.at(s)[0]; 2]).reduce(hull).unwrap();
            let (bounds, _) = curve.bounds(low, high);
            prop_assert!((0..2).all(|end| (bounds[end] - found[end]).abs() < 1e-12));
        }
    }
}
