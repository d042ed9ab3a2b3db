//! Places the values of a swept key on an axis.

use html_escape::encode_text as text;

use crate::ticks::{self, Tick};

/// The number of letters that fit along an axis.
const LETTERS: usize = 56;
/// Words are cut to no fewer letters than this. If they still do not fit, only some are shown.
const MIN_LETTERS: usize = 10;

pub struct SweepAxis {
    /// The position of each value.
    pub positions: Vec<f64>,
    /// The ticks, unless round numbers serve.
    pub ticks: Option<Vec<Tick>>,
    /// The range that holds all values, with room for the labels of words.
    pub span: [f64; 2],
}

impl SweepAxis {
    /// Numbers lie at their values or their logarithms, and words in the order in which they come.
    pub fn new(values: &[&str]) -> Self {
        let number = |value: &&str| value.trim().parse().ok().filter(|x: &f64| x.is_finite());
        match values.iter().map(number).collect::<Option<Vec<_>>>() {
            Some(numbers) if distinct(values).len() > 1 => Self::of_numbers(numbers),
            _ => Self::of_words(values),
        }
    }

    fn of_numbers(numbers: Vec<f64>) -> Self {
        let mut sorted = distinct(&numbers);
        sorted.sort_by(f64::total_cmp);
        let [low, median, high] = [0, sorted.len() / 2, sorted.len() - 1].map(|rank| sorted[rank]);
        // A linear axis would crowd half of such values into its first fifth.
        if low > 0.0 && high >= 100.0 * low && median < 0.2 * high {
            let ticks = Some(ticks::decades([low, high].map(f64::log10), 8.0));
            let span = [low, high].map(f64::log10);
            return Self { positions: numbers.into_iter().map(f64::log10).collect(), ticks, span };
        }
        let are_counts = high > low && high - low < 7.0 && sorted.iter().all(|x| x.fract() == 0.0);
        let ticks = are_counts.then(|| ticks::linear([low, high], high - low));
        Self { positions: numbers, ticks, span: [low, high] }
    }

    fn of_words(values: &[&str]) -> Self {
        let words = distinct(values);
        let position =
            |value: &&str| words.iter().position(|word| word == value).unwrap_or(0) as f64;
        let longest = words.iter().map(|word| word.chars().count()).max().unwrap_or(0);
        let letters = longest.min(MIN_LETTERS.max(LETTERS / words.len().max(1)).saturating_sub(1));
        let stride = (words.len() * (letters + 1)).div_ceil(LETTERS).max(1);
        let label = |word: &str| match word.chars().count() > letters {
            true => word.chars().take(letters - 1).chain(['…']).collect(),
            false => word.to_owned(),
        };
        let tick = |word: &&str| (position(word), text(&label(word)).into_owned());
        let ticks = Some(words.iter().step_by(stride).map(tick).collect());
        let span = [-0.4, words.len() as f64 - 0.6];
        Self { positions: values.iter().map(position).collect(), ticks, span }
    }
}

/// Each of the `values` once, in the order in which they come.
pub fn distinct<T: Copy + PartialEq>(values: &[T]) -> Vec<T> {
    let is_first = |&index: &usize| !values[..index].contains(&values[index]);
    (0..values.len()).filter(is_first).map(|index| values[index]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_lie_at_their_numbers_their_logarithms_or_their_turns() {
        let positions = |values: &str| SweepAxis::new(&Vec::from_iter(values.split(' '))).positions;
        assert_eq!(positions("40 1e1 -5"), [40.0, 10.0, -5.0]);
        assert_eq!(positions("1 10 100 1000"), [0.0, 1.0, 2.0, 3.0]);
        assert_eq!(positions("1 50 100"), [1.0, 50.0, 100.0]);
        assert_eq!(positions("bdf2 7 bdf2 nan"), [0.0, 1.0, 0.0, 2.0]);
        assert_eq!(positions("1 1.0"), [1.0, 1.0]);
    }
}
