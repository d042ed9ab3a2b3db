//! How force coefficients converge with the order: the tables of `solver study`.

use serde_json::Value;

use super::console;
use crate::output::coefficient;

/// The keys of a summary that are compared, for flows with periods and for the others.
const OVER_PERIODS: [&str; 5] = ["cd_mean", "cl_mean", "cl_max", "cl_rms", "strouhal"];
const AT_THE_END: [&str; 3] = ["cd", "cl", "cm"];

/// A table for each set of forces, from each order's summary.
pub fn tables(summaries: &[(u8, Value)]) -> String {
    let names = summaries[0].1["forces"].as_object().into_iter().flat_map(|own| own.keys());
    names.map(|name| table(name, summaries)).collect::<Vec<_>>().join("\n")
}

fn table(name: &str, summaries: &[(u8, Value)]) -> String {
    let entries: Vec<&Value> = summaries.iter().map(|(_, own)| &own["forces"][name]).collect();
    let with_periods = entries.iter().filter(|own| own["strouhal"].is_number()).count();
    let is_mixed = (1..entries.len()).contains(&with_periods);
    let keys = if with_periods == entries.len() { &OVER_PERIODS[..] } else { &AT_THE_END };
    // The last value of an oscillation depends on its phase, so its mean stands in.
    let value = |own: &Value, key: &str| own[format!("{key}_mean")].as_f64().or(own[key].as_f64());
    let column = |&key| entries.iter().map(|own| value(own, key).unwrap_or(f64::NAN)).collect();
    let columns: Vec<Vec<f64>> = keys.iter().map(column).collect();
    let noise = 1e-7 * columns.iter().flatten().fold(0.0, |most, own| own.abs().max(most));
    let cells = |cell: &dyn Fn(usize) -> String| -> String {
        (0..keys.len()).map(|index| format!("{:>14}", cell(index))).collect()
    };
    let mut rows = vec![(name.to_owned(), cells(&|index| keys[index].into()))];
    for (row, ((order, _), entry)) in summaries.iter().zip(&entries).enumerate() {
        let numbers = cells(&|index| coefficient(columns[index][row], 7));
        let regime = entry["regime"].as_str().unwrap_or_default();
        rows.push((format!("order {order}"), format!("{numbers}  {regime}")));
    }
    let errors: Vec<_> = columns.iter().map(|own| error(own, noise)).collect();
    let mark = |index: usize| if errors[index].1 { "" } else { "?" };
    rows.push(("error".into(), cells(&|index| format!("{}{:.1e}", mark(index), errors[index].0))));
    let mut text = console::table(&rows);
    if errors.iter().any(|(_, converges)| !converges) {
        text += "?: the changes do not shrink yet, so the error may be greater\n";
    }
    if is_mixed {
        text += "only some orders oscillate, and show their means: the error may be far greater\n";
    }
    if entries.iter().any(|own| own["settled"] == false) {
        text += "unsettled: the flow was still changing, so a later end would change these too\n";
    }
    text
}

/// An estimate of the error in the last of two or more `values`, and whether they converge.
///
/// Errors fall about geometrically with the order, so what remains is a geometric series. As they
/// do so unevenly, the estimate is never below the last change; and as that may be small by luck,
/// never below a twentieth of the one before. Changes below `noise` need not shrink.
fn error(values: &[f64], noise: f64) -> (f64, bool) {
    let mut changes = values.windows(2).rev().map(|pair| (pair[1] - pair[0]).abs());
    let last = changes.next().unwrap_or(f64::NAN);
    match changes.next() {
        Some(before) if last < 0.9 * before => {
            ((last * last / (before - last)).max(last).max(0.05 * before), true)
        }
        Some(before) => (last.max(before), last <= noise),
        None => (last, true),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_covers_the_error_of_a_geometric_sequence() {
        for ratio in [0.01f64, -0.3, 0.5, 0.8, -0.8] {
            let (estimate, converges) = error(&[1, 2, 3].map(|order| 1.4 + ratio.powi(order)), 0.0);
            let exact = ratio.abs().powi(3);
            assert!(converges && estimate > 0.999 * exact, "{ratio}: {estimate}");
            assert!(estimate < 8.0 * ratio * ratio, "{ratio}: {estimate}");
        }
        assert_eq!(error(&[1.0, 1.25, 2.0], 0.0), (0.75, false));
        assert_eq!(error(&[0.0, 20.0, 20.0], 0.0), (1.0, true));
        assert_eq!(error(&[1.0, 1.0, 1.0], 0.0), (0.0, true));
        assert_eq!(error(&[1.0, 1.5], 0.0), (0.5, true));
    }

    #[test]
    fn small_values_keep_their_digits_and_an_oscillation_among_steady_flows_gives_its_mean() {
        let summary = |own: Value| serde_json::json!({"forces": {"body": own}});
        let text = tables(&[
            (2, summary(serde_json::json!({"cd": 2.5e-9, "cl": 0, "cm": 0}))),
            (3, summary(serde_json::json!({"cd": 7, "cd_mean": 1.5e-9, "strouhal": 0.2}))),
        ]);
        for part in ["2.50000e-9", "1.50000e-9", "1.0e-9", "only some orders oscillate"] {
            assert!(text.contains(part), "no `{part}` in {text}");
        }
    }
}
