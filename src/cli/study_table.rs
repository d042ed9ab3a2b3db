//! The tables of `solver study`: how force coefficients converge with the order.

use solver_core::observe::{Periods, Regime};
use solver_io::table::{Cell, csv_bytes};

use crate::console;
use crate::output::{ForceSummary, format_coefficient};
use crate::run::study::{ErrorEstimate, Results, error_at_corners, estimate_error};

/// Changes below this fraction of the largest coefficient are treated as noise.
const RELATIVE_NOISE: f64 = 1e-7;

const ERROR_ROW: &str = "error";

/// A table for each set of forces, from the `results` at each of the `orders`.
pub fn tables(orders: &[u8], results: &Results) -> String {
    let texts = Table::all(orders, results).into_iter().map(|table| table.text(orders));
    let mut text = texts.collect::<Vec<_>>().join("\n");
    if let Some(first) = results.corners.first() {
        text += &format!(
            "the walls have {}, as at {first}: the error there falls slowly with the order,\n\
             so the estimates are raised, and may still be too low; refine the mesh at the corners\n",
            console::count(results.corners.len(), "re-entrant corner")
        );
    }
    text
}

/// The same [`tables`] side by side, as a CSV file.
pub fn csv(orders: &[u8], results: &Results) -> Vec<u8> {
    let labels = orders.iter().map(u8::to_string).chain([ERROR_ROW.into()]).collect();
    let mut columns = vec![("order".to_owned(), labels)];
    columns.extend(Table::all(orders, results).iter().flat_map(Table::csv_columns));
    let (names, columns): (Vec<_>, Vec<Vec<_>>) = columns.into_iter().unzip();
    let rows = (0..=orders.len()).flat_map(|row| columns.iter().map(move |column| &column[row]));
    csv_bytes(&names, &Vec::from_iter(rows))
}

/// How one set of forces converges.
struct Table<'a> {
    /// The forces at each order.
    entries: Vec<&'a ForceSummary>,
    columns: Vec<Column>,
    /// Whether the forces oscillate at some orders, but not at all.
    is_mixed: bool,
}

struct Column {
    key: &'static str,
    /// The value at each order.
    values: Vec<f64>,
    estimate: ErrorEstimate,
}

impl<'a> Table<'a> {
    fn all(orders: &[u8], Results { forces, corners }: &'a Results) -> Vec<Self> {
        let entries = |set: usize| forces.iter().map(|sets| &sets[set]).collect();
        (0..forces[0].len())
            .map(|set| Self::new(orders, entries(set), !corners.is_empty()))
            .collect()
    }

    fn new(orders: &[u8], entries: Vec<&'a ForceSummary>, has_corners: bool) -> Self {
        let oscillating = entries.iter().filter(|entry| entry.periods().is_some()).count();
        let is_mixed = (1..entries.len()).contains(&oscillating);
        let keys: &[_] = match oscillating == entries.len() {
            true => &["cd_mean", "cl_mean", "cl_max", "cl_rms", "strouhal"],
            false => &["cd", "cl", "cm"],
        };
        let values = |entry: &ForceSummary| match (entry.periods(), entry.strouhal()) {
            // The last value of an oscillation depends on its phase, so its mean is used.
            (Some(periods), _) if is_mixed => periods.coefficients.map(|stats| stats.mean).to_vec(),
            (Some(Periods { coefficients: [cd, cl, _], .. }), Some(strouhal)) => {
                vec![cd.mean, cl.mean, cl.extremes.max.value, cl.rms, strouhal]
            }
            _ => entry.latest.to_vec(),
        };
        let rows: Vec<Vec<f64>> = entries.iter().map(|entry| values(entry)).collect();
        let noise = RELATIVE_NOISE * rows.iter().flatten().fold(0.0, |max, x| x.abs().max(max));
        let column = |(index, &key): (usize, _)| {
            let values = Vec::from_iter(rows.iter().map(|row| row[index]));
            let mut estimate = estimate_error(&values, noise);
            if has_corners {
                estimate.error = estimate.error.max(error_at_corners(&values, orders));
            }
            Column { key, values, estimate }
        };
        Self { columns: keys.iter().enumerate().map(column).collect(), entries, is_mixed }
    }

    fn converges(&self) -> bool {
        self.columns.iter().all(|column| column.estimate.converges)
    }

    fn text(&self, orders: &[u8]) -> String {
        let cells = |cell: &dyn Fn(&Column) -> String| -> String {
            self.columns.iter().map(|column| format!("{:>14}", cell(column))).collect()
        };
        let mut rows = vec![(self.entries[0].name.clone(), cells(&|column| column.key.into()))];
        for (row, (order, entry)) in orders.iter().zip(&self.entries).enumerate() {
            let numbers = cells(&|column| format_coefficient(column.values[row], 7));
            rows.push((format!("order {order}"), format!("{numbers}  {}", entry.regime_name())));
        }
        let error_cell = |column: &Column| {
            let ErrorEstimate { error, converges } = column.estimate;
            format!("{}{error:.1e}", if converges { "" } else { "?" })
        };
        rows.push((ERROR_ROW.into(), cells(&error_cell)));
        let mut text = console::table(&rows);
        if !self.converges() {
            text += "?: the changes do not shrink yet, so the error may be greater\n";
        }
        if self.is_mixed {
            text +=
                "only some orders oscillate, and show their means: the error may be far greater\n";
        }
        if self.entries.iter().any(|entry| matches!(entry.regime, Regime::Unsettled(_))) {
            text +=
                "unsettled: the flow was still changing, so a later end would change these too\n";
        }
        text
    }

    /// The name and the cells of each column. Its prefix keeps a spreadsheet from running a name.
    fn csv_columns(&self) -> Vec<(String, Vec<String>)> {
        let name = |key| format!("forces.{}.{key}", self.entries[0].name);
        let numbers = self.columns.iter().map(|Column { key, values, estimate }| {
            let values = values.iter().chain([&estimate.error]);
            (name(*key), values.map(|&value| Cell::Number(value).to_string()).collect())
        });
        let verdict = if self.converges() && !self.is_mixed { "converging" } else { "doubtful" };
        let statuses = self.entries.iter().map(|entry| entry.regime_name()).chain([verdict]);
        numbers.chain([(name("status"), statuses.map(String::from).collect())]).collect()
    }
}

#[cfg(test)]
mod tests {
    use solver_core::observe::ForceHistory;
    use solver_io::case::Reference;

    use super::*;

    #[test]
    fn small_values_keep_their_digits_and_an_oscillation_among_steady_flows_gives_its_mean() {
        let mut history = ForceHistory::default();
        for time in (0..400).map(|step| 0.1 * f64::from(step)) {
            history.push(time, [1.5e-9, 1e-9 * time.sin(), 0.0]);
        }
        let summary = |cd, regime| {
            let reference = Reference { length: 1.0, speed: 1.0 };
            vec![ForceSummary { name: "body".into(), latest: [cd, 0.0, 0.0], regime, reference }]
        };
        let forces = vec![summary(2.5e-9, Regime::Steady), summary(7.0, history.regime())];
        let text = tables(&[2, 3], &Results { forces, corners: Vec::new() });
        for part in ["2.50000e-9", "1.50000e-9", "1.0e-9", "only some orders oscillate"] {
            assert!(text.contains(part), "no `{part}` in {text}");
        }
    }
}
