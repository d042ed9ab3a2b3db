//! A summary of a table's rows, by which a restart tells its own table from a cut or a foreign one.

use super::KeptRows;

/// Rows match within this relative difference, as a spreadsheet may have rounded them.
const TOLERANCE: f64 = 1e-3;

/// A number below this fraction of its row's largest may have been rounded to nothing.
const NEGLIGIBLE: f64 = 1e-6;

/// The number of a table's rows, with the first and the last of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rows {
    /// How many there are.
    pub count: u64,
    pub(super) first: Vec<f64>,
    pub(super) last: Vec<f64>,
}

impl Rows {
    pub(super) fn push(&mut self, row: Vec<f64>) {
        if self.first.is_empty() {
            self.first.clone_from(&row);
        }
        (self.count, self.last) = (self.count + 1, row);
    }

    /// The numbers from which [`Rows::from_list`] restores it.
    pub fn to_list(&self) -> Vec<f64> {
        [&[self.count as f64], &self.first[..], &self.last].concat()
    }

    /// The inverse of [`Rows::to_list`].
    pub fn from_list(list: &[f64]) -> Option<Self> {
        let (&count, rows) = list.split_first()?;
        let (first, last) = rows.split_at(rows.len() / 2);
        Some(Self { count: count as u64, first: first.into(), last: last.into() })
    }
}

impl KeptRows {
    /// Whether these rows are the `written` ones, or what is left after some were removed.
    pub fn come_from(&self, written: &Rows) -> bool {
        let Self { rows, drops_rows, .. } = self;
        // A file that holds only other lines has not merely lost its rows.
        if rows.count == 0 {
            return !drops_rows || written.count == 0;
        }
        let (first, last) =
            (is_near(&rows.first, &written.first), is_near(&rows.last, &written.last));
        if rows.count < written.count { first || last } else { first && last }
    }
}

fn is_near(a: &[f64], b: &[f64]) -> bool {
    let negligible = NEGLIGIBLE * b.iter().fold(0.0, |largest, x| x.abs().max(largest));
    let agree = |(a, b): (&f64, &f64)| {
        a == b || (a - b).abs() <= TOLERANCE * b.abs() + negligible || (a.is_nan() && b.is_nan())
    };
    a.len() == b.len() && a.iter().zip(b).all(agree)
}
