//! A function that is given by a table, with straight lines or cubics between its rows.

use crate::range::{hull, range_of};

/// A piecewise polynomial. Beyond its first and its last row it keeps their values.
#[derive(Debug, PartialEq)]
pub struct Curve {
    name: String,
    /// The ends and the kinks. Two rows with one argument make a jump.
    rows: Vec<[f64; 2]>,
    /// The least and the greatest value of ranges of rows, as a binary tree whose leaves are its second half.
    bounds: Vec<[f64; 2]>,
    /// For a spline: each piece's polynomial in the distance from its first row. Kernels cannot look these up.
    cubics: Vec<[f64; 4]>,
    /// The arguments that two rows share.
    jumps: Vec<f64>,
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
        Self::of_pieces(name, rows, Vec::new())
    }

    /// The cubics that have these `slopes` at the `rows`.
    pub fn spline(name: &str, rows: &[[f64; 2]], slopes: &[f64]) -> Self {
        let cubic = |(ends, slopes): (&[[f64; 2]], &[f64])| {
            let (width, [first, last]) = (ends[1][0] - ends[0][0], [slopes[0], slopes[1]]);
            let mean = (ends[1][1] - ends[0][1]) / width;
            let bends = [
                (3.0 * mean - 2.0 * first - last) / width,
                (first + last - 2.0 * mean) / (width * width),
            ];
            if width > 0.0 {
                [ends[0][1], first, bends[0], bends[1]]
            } else {
                [ends[0][1], 0.0, 0.0, 0.0]
            }
        };
        Self::of_pieces(
            name,
            rows.into(),
            rows.windows(2).zip(slopes.windows(2)).map(cubic).collect(),
        )
    }

    /// Its slope, which is 0 beyond its ends.
    pub(crate) fn derivative(&self) -> Self {
        let ([first, last], pieces) = (self.span(), 0..self.rows.len() - 1);
        let cubics = pieces.map(|piece| {
            let [_, b, c, d] = self.cubic(piece);
            [b, 2.0 * c, 3.0 * d, 0.0]
        });
        let cubics = Vec::from_iter([[0.0; 4]].into_iter().chain(cubics).chain([[0.0; 4]]));
        let starts = self.rows.iter().zip(&cubics[1..]).map(|(row, cubic)| [row[0], cubic[0]]);
        let rows = [[first, 0.0]].into_iter().chain(starts).chain([[last, 0.0]]).collect();
        Self::of_pieces(&self.name, rows, cubics)
    }

    fn of_pieces(name: &str, rows: Vec<[f64; 2]>, cubics: Vec<[f64; 4]>) -> Self {
        let bounds = Vec::from_iter(rows.iter().chain(&rows).map(|&[_, value]| [value; 2]));
        let jumps = rows
            .windows(2)
            .filter(|pair| pair[0][0] == pair[1][0])
            .map(|pair| pair[0][0])
            .collect();
        let (count, mut curve) =
            (rows.len(), Self { name: name.into(), rows, bounds, cubics, jumps });
        for piece in 0..curve.cubics.len() {
            curve.bounds[count + piece] = curve.bounds_of(piece, [f64::MIN, f64::MAX]);
        }
        let bounds = &mut curve.bounds;
        (1..count)
            .rev()
            .for_each(|node| bounds[node] = hull(bounds[2 * node], bounds[2 * node + 1]));
        curve
    }

    fn cubic(&self, piece: usize) -> [f64; 4] {
        let [[from, first], [to, last]] = [self.rows[piece], self.rows[piece + 1]];
        let slope = if to > from { (last - first) / (to - from) } else { 0.0 };
        self.cubics.get(piece).copied().unwrap_or([first, slope, 0.0, 0.0])
    }

    /// The range of one `piece` of a spline within a span of the argument.
    fn bounds_of(&self, piece: usize, span: [f64; 2]) -> [f64; 2] {
        let (cubic @ [_, b, c, d], [from, to]) =
            (self.cubics[piece], [piece, piece + 1].map(|row| self.rows[row][0]));
        let [low, high] = span.map(|s| s.clamp(from, to) - from);
        let root = -(c + (c * c - 3.0 * b * d).sqrt().copysign(c));
        let turns = [root / (3.0 * d), b / root].into_iter().filter(|s| (low..high).contains(s));
        range_of(turns.chain([low, high]).map(|s| horner(cubic, s)[0]))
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
            _ if !self.cubics.is_empty() => horner(self.cubics[next - 1], s - from),
            _ => {
                let slope = (last - first) / (to - from);
                [last - slope * (to - s), slope]
            }
        }
    }

    fn rows_below(&self, s: f64) -> usize {
        self.rows.partition_point(|row| row[0] < s)
    }

    /// The least and the greatest value between `low` and `high`, and whether a kink or a jump lies there.
    pub(crate) fn bounds(&self, low: f64, high: f64) -> ([f64; 2], bool) {
        let mut bounds = hull([self.at(low)[0]; 2], [self.at(high)[0]; 2]);
        let [first, mut last] = [low, high].map(|s| self.rows_below(s));
        let mut has_kink = first < last;
        if !self.cubics.is_empty() {
            // A spline is smooth but for its ends and its jumps. The span may cover its outer pieces only in part.
            has_kink &= first == 0
                || last == self.rows.len()
                || self.jumps.iter().any(|s| (low..high).contains(s));
            let outer =
                [first, last].into_iter().filter(|next| (1..self.rows.len()).contains(next));
            bounds = outer.map(|next| self.bounds_of(next - 1, [low, high])).fold(bounds, hull);
            last = last.saturating_sub(1);
        }
        let [mut from, mut to] = [first, last].map(|row| self.rows.len() + row);
        while from < to {
            bounds = hull(bounds, hull(self.bounds[from], self.bounds[to - 1]));
            (from, to) = (from.div_ceil(2), to / 2);
        }
        (bounds, has_kink)
    }
}

/// The value and the slope of a cubic at `s`.
fn horner([a, b, c, d]: [f64; 4], s: f64) -> [f64; 2] {
    [a + s * (b + s * (c + s * d)), b + s * (2.0 * c + 3.0 * s * d)]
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

        #[test]
        fn bounds_hold_a_spline_and_its_derivative(knots in prop::collection::vec((-9.0..9.0, -9.0..9.0), 2..30), low in -2.0..30.0, width in 0.0..20.0) {
            let (values, slopes): (Vec<f64>, Vec<f64>) = knots.into_iter().unzip();
            let rows = Vec::from_iter((0..).zip(values).map(|(index, value)| [f64::from(index), value]));
            let spline = Curve::spline("f", &rows, &slopes);
            let derivative = spline.derivative();
            for s in (0..=200).map(|step| low + width * f64::from(step) / 200.0) {
                prop_assert!((derivative.at(s)[0] - spline.at(s)[1]).abs() < 1e-10);
                for curve in [&spline, &derivative] {
                    let ([least, greatest], _) = curve.bounds(low, low + width);
                    prop_assert!((least - 1e-10..greatest + 1e-10).contains(&curve.at(s)[0]));
                }
            }
        }
    }
}
