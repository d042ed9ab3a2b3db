//! How force coefficients converge with the order: the tables of `solver study`.

use serde_json::Value;

use super::console;

/// The keys of a summary that are compared, for flows with periods and for the others.
const OVER_PERIODS: [&str; 4] = ["cd_mean", "cl_max", "cl_rms", "strouhal"];
const AT_THE_END: [&str; 3] = ["cd", "cl", "cm"];

/// A table for each set of forces, from each order's summary.
pub fn tables(summaries: &[(u8, Value)]) -> String {
    let names = summaries[0].1["forces"].as_object().into_iter().flat_map(|own| own.keys());
    names.map(|name| table(name, summaries)).collect::<Vec<_>>().join("\n")
}

fn table(name: &str, summaries: &[(u8, Value)]) -> String {
    let entries: Vec<&Value> = summaries.iter().map(|(_, own)| &own["forces"][name]).collect();
    let has_periods = entries.iter().all(|own| own["strouhal"].is_number());
    let keys = if has_periods { &OVER_PERIODS[..] } else { &AT_THE_END };
    let column = |key| entries.iter().map(|own| own[key].as_f64().unwrap_or(f64::NAN)).collect();
    let columns: Vec<Vec<f64>> = keys.iter().map(column).collect();
    let cells = |cell: &dyn Fn(usize) -> String| -> String {
        (0..keys.len()).map(|index| format!("{:>14}", cell(index))).collect()
    };
    let mut rows = vec![(name.to_owned(), cells(&|index| keys[index].into()))];
    for (row, ((order, _), entry)) in summaries.iter().zip(&entries).enumerate() {
        let numbers = cells(&|index| format!("{:.7}", columns[index][row]));
        let regime = entry["regime"].as_str().unwrap_or_default();
        rows.push((format!("order {order}"), format!("{numbers}  {regime}")));
    }
    let errors: Vec<_> = columns.iter().map(|own| error(own)).collect();
    let mark = |index: usize| if errors[index].1 { "" } else { "?" };
    rows.push(("error".into(), cells(&|index| format!("{}{:.1e}", mark(index), errors[index].0))));
    let mut text = console::table(&rows);
    if errors.iter().any(|(_, converges)| !converges) {
        text += "?: the changes do not shrink yet, so the error may be greater\n";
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
/// never below a twentieth of the one before.
fn error(values: &[f64]) -> (f64, bool) {
    let mut changes = values.windows(2).rev().map(|pair| (pair[1] - pair[0]).abs());
    let last = changes.next().unwrap_or(f64::NAN);
    match changes.next() {
        Some(before) if last < 0.9 * before => {
            ((last * last / (before - last)).max(last).max(0.05 * before), true)
        }
        // Changes that the table does not show are noise.
        Some(before) => (last.max(before), last < 1e-7),
        None => (last, true),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_covers_the_error_of_a_geometric_sequence() {
        for ratio in [0.01f64, -0.3, 0.5, 0.8, -0.8] {
            let (estimate, converges) = error(&[1, 2, 3].map(|order| 1.4 + ratio.powi(order)));
            let exact = ratio.abs().powi(3);
            assert!(converges && estimate > 0.999 * exact, "{ratio}: {estimate}");
            assert!(estimate < 8.0 * ratio * ratio, "{ratio}: {estimate}");
        }
        assert_eq!(error(&[1.0, 1.25, 2.0]), (0.75, false));
        assert_eq!(error(&[0.0, 20.0, 20.0]), (1.0, true));
        assert_eq!(error(&[1.0, 1.0, 1.0]), (0.0, true));
        assert_eq!(error(&[1.0, 1.5]), (0.5, true));
    }
}
