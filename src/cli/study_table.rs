//! The tables of `solver study`: how the forces and the other main numbers converge with the order.

use solver_core::observe::{Periods, Regime};
use solver_io::table::{Cell, csv_bytes};

use crate::console;
use crate::output::{ForceSummary, format_coefficient};
use crate::run::study::{ErrorEstimate, Results, error_at_corners, estimate_error};

/// Changes below this fraction of the largest coefficient are treated as noise.
const RELATIVE_NOISE: f64 = 1e-7;

const ERROR_ROW: &str = "error";

/// A table for each set of forces and one for the other main numbers, from the `results` at each of the `orders`.
pub fn tables(orders: &[u8], results: &Results) -> String {
    let mut tables = Table::all(orders, results);
    tables.sort_by_key(|table| table.forces.is_some() == results.main.1);
    let texts = tables.into_iter().map(|table| table.text(orders));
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

/// How one set of forces converges, or the other main numbers.
struct Table<'a> {
    /// The name of the forces.
    forces: Option<&'a str>,
    /// The regime at each order.
    regimes: Vec<Regime>,
    columns: Vec<Column>,
}

struct Column {
    key: String,
    /// The value at each order.
    values: Vec<f64>,
    estimate: ErrorEstimate,
}

impl<'a> Table<'a> {
    fn all(
        orders: &[u8],
        Results { forces, main: (keys, _), gauges, corners }: &'a Results,
    ) -> Vec<Self> {
        let column = |key: &str, values: Vec<f64>, scale: f64| {
            let mut estimate = estimate_error(&values, RELATIVE_NOISE * scale);
            if !corners.is_empty() {
                estimate.error = estimate.error.max(error_at_corners(&values, orders));
            }
            Column { key: key.into(), values, estimate }
        };
        let entries = |set: usize| Vec::from_iter(forces.iter().map(|sets| &sets[set]));
        let mut tables =
            Vec::from_iter((0..forces[0].len()).map(|set| Self::of_forces(&entries(set), column)));
        if !keys.is_empty() {
            let of_gauge = |(index, key): (usize, &String)| {
                let readings = gauges
                    .iter()
                    .map(|(_, numbers)| numbers.get(index).copied().unwrap_or([f64::NAN; 2]));
                column(
                    key,
                    readings.clone().map(|[value, _]| value).collect(),
                    readings.map(|[_, scale]| scale).fold(0.0, f64::max),
                )
            };
            let regimes = gauges.iter().map(|(regime, _)| *regime).collect();
            tables.push(Self {
                forces: None,
                regimes,
                columns: keys.iter().enumerate().map(of_gauge).collect(),
            });
        }
        tables
    }

    /// `column` makes a column from its key, its values and their scale.
    fn of_forces(
        entries: &[&'a ForceSummary],
        column: impl Fn(&str, Vec<f64>, f64) -> Column,
    ) -> Self {
        let all_oscillate = entries.iter().all(|entry| entry.regime.periods().is_some());
        let keys: &[_] = match all_oscillate {
            true => &["cd_mean", "cl_mean", "cl_max", "cl_rms", "strouhal"],
            false => &["cd", "cl", "cm"],
        };
        let values = |entry: &ForceSummary| match (entry.regime.periods(), entry.strouhal()) {
            // The last value of an oscillation depends on its phase, so its mean is used.
            (Some(periods), _) if !all_oscillate => {
                periods.coefficients.map(|stats| stats.mean).to_vec()
            }
            (Some(Periods { coefficients: [cd, cl, _], .. }), Some(strouhal)) => {
                vec![cd.mean, cl.mean, cl.extremes.max.value, cl.rms, strouhal]
            }
            _ => entry.latest.to_vec(),
        };
        let rows: Vec<Vec<f64>> = entries.iter().map(|entry| values(entry)).collect();
        let scale = rows.iter().flatten().fold(0.0, |max, x| x.abs().max(max));
        let columns = keys
            .iter()
            .enumerate()
            .map(|(index, key)| column(key, rows.iter().map(|row| row[index]).collect(), scale));
        Self {
            forces: Some(&entries[0].name),
            regimes: entries.iter().map(|entry| entry.regime).collect(),
            columns: columns.collect(),
        }
    }

    /// Whether the flow oscillates at some orders, but not at all.
    fn is_mixed(&self) -> bool {
        (1..self.regimes.len()).contains(&self.regimes.iter().filter_map(Regime::periods).count())
    }

    fn converges(&self) -> bool {
        self.columns.iter().all(|column| column.estimate.converges)
    }

    /// Forces have a column for each number. The other numbers have long keys, and so a row each.
    fn text(&self, orders: &[u8]) -> String {
        let labels = orders.iter().map(|order| format!("order {order}")).chain([ERROR_ROW.into()]);
        let mut grid = vec![Vec::from_iter(
            [self.forces.unwrap_or("flow").to_owned()].into_iter().chain(labels),
        )];
        for Column { key, values, estimate: ErrorEstimate { error, converges } } in &self.columns {
            let numbers = values.iter().map(|&value| format_coefficient(value, 7));
            let error = format!("{}{error:.1e}", if *converges { "" } else { "?" });
            grid.push([key.clone()].into_iter().chain(numbers).chain([error]).collect());
        }
        let mut regimes = self.regimes.iter().map(Regime::name);
        if self.forces.is_some() {
            grid = (0..grid[0].len())
                .map(|row| grid.iter().map(|line| line[row].clone()).collect())
                .collect();
        } else {
            grid.push([""].into_iter().chain(regimes.by_ref()).map(String::from).collect());
        }
        let row = |(index, cells): (usize, &Vec<String>)| {
            let regime = regimes
                .by_ref()
                .take(usize::from(index > 0))
                .next()
                .map(|name| format!("  {name}"));
            (
                cells[0].clone(),
                cells[1..].iter().map(|cell| format!("{cell:>14}")).chain(regime).collect(),
            )
        };
        let mut text = console::table(&Vec::from_iter(grid.iter().enumerate().map(row)));
        if !self.converges() {
            text += "?: the changes do not shrink yet, so the error may be greater\n";
        }
        if self.is_mixed() {
            text +=
                "only some orders oscillate, and show their means: the error may be far greater\n";
        }
        if self.regimes.iter().any(|regime| matches!(regime, Regime::Unsettled(_))) {
            text +=
                "unsettled: the flow was still changing, so a later end would change these too\n";
        }
        text
    }

    /// The name and the cells of each column. Its prefix keeps a spreadsheet from running a name.
    fn csv_columns(&self) -> Vec<(String, Vec<String>)> {
        let name = |key: &str| self.forces.map_or(key.into(), |set| format!("forces.{set}.{key}"));
        let numbers = self.columns.iter().map(|Column { key, values, estimate }| {
            let values = values.iter().chain([&estimate.error]);
            (name(key), values.map(|&value| Cell::Number(value).to_string()).collect())
        });
        let verdict = if self.converges() && !self.is_mixed() { "converging" } else { "doubtful" };
        let statuses = self.regimes.iter().map(Regime::name).chain([verdict]);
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
        let text = tables(&[2, 3], &Results { forces, ..Results::default() });
        for part in ["2.50000e-9", "1.50000e-9", "1.0e-9", "only some orders oscillate"] {
            assert!(text.contains(part), "no `{part}` in {text}");
        }
    }
}
