//! The tables of `solver study`: how force coefficients converge with the order.

use solver_core::observe::{Periods, Regime};

use crate::console;
use crate::output::{ForceSummary, format_coefficient};
use crate::run::study::{ErrorEstimate, Results, error_at_corners, estimate_error};

/// Changes below this fraction of the largest coefficient are treated as noise.
const RELATIVE_NOISE: f64 = 1e-7;

/// A table for each set of forces, from the `results` at each of the `orders`.
pub fn tables(orders: &[u8], Results { forces, corners }: &Results) -> String {
    let entries = |set: usize| Vec::from_iter(forces.iter().map(|sets| &sets[set]));
    let table_of = |set| table(orders, &entries(set), !corners.is_empty());
    let mut text = (0..forces[0].len()).map(table_of).collect::<Vec<_>>().join("\n");
    if let Some(first) = corners.first() {
        text += &format!(
            "the walls have {}, as at {first}: the error there falls slowly with the order,\n\
             so the estimates are raised, and may still be too low; refine the mesh at the corners\n",
            console::count(corners.len(), "re-entrant corner")
        );
    }
    text
}

/// The table of one set of forces, from its `entries` at each of the `orders`.
fn table(orders: &[u8], entries: &[&ForceSummary], has_corners: bool) -> String {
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
    let column = |index: usize| entries.iter().map(|entry| values(entry)[index]).collect();
    let columns: Vec<Vec<f64>> = (0..keys.len()).map(column).collect();
    let noise = RELATIVE_NOISE * columns.iter().flatten().fold(0.0, |max, x| x.abs().max(max));
    let cells = |cell: &dyn Fn(usize) -> String| -> String {
        (0..keys.len()).map(|index| format!("{:>14}", cell(index))).collect()
    };
    let mut rows = vec![(entries[0].name.clone(), cells(&|index| keys[index].into()))];
    for (row, (order, entry)) in orders.iter().zip(entries).enumerate() {
        let numbers = cells(&|index| format_coefficient(columns[index][row], 7));
        rows.push((format!("order {order}"), format!("{numbers}  {}", entry.regime_name())));
    }
    let errors: Vec<_> = columns.iter().map(|column| estimate_error(column, noise)).collect();
    let error_cell = |index: usize| {
        let ErrorEstimate { error, converges } = errors[index];
        let at_corners = if has_corners { error_at_corners(&columns[index], orders) } else { 0.0 };
        let error = error.max(at_corners);
        format!("{}{error:.1e}", if converges { "" } else { "?" })
    };
    rows.push(("error".into(), cells(&error_cell)));
    let mut text = console::table(&rows);
    if errors.iter().any(|estimate| !estimate.converges) {
        text += "?: the changes do not shrink yet, so the error may be greater\n";
    }
    if is_mixed {
        text += "only some orders oscillate, and show their means: the error may be far greater\n";
    }
    if entries.iter().any(|entry| matches!(entry.regime, Regime::Unsettled(_))) {
        text += "unsettled: the flow was still changing, so a later end would change these too\n";
    }
    text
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
