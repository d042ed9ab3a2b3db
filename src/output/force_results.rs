//! The final forces and their statistics, as JSON and as text.

use serde_json::{Value, json};
use solver_core::observe::{Extremes, Periods, Regime};
use solver_io::case::{COEFFICIENTS, ForceFormula};

use super::forces::{COLUMNS, ForceRecord, ForceSummary};

/// An entry of `forces` in `summary.json`.
pub fn forces_json(record: &ForceRecord, result: &ForceSummary) -> Value {
    let (reference, periods) = (result.reference, result.regime.periods());
    let mut entry: Value = COLUMNS.iter().copied().zip(record.latest).collect();
    entry["settled"] = json!(!matches!(result.regime, Regime::Unsettled(_)));
    entry["regime"] = json!(result.regime.name());
    entry["periods"] = json!(periods.map_or(0, |periods| periods.count));
    entry["window"] = json!(periods.map(|periods| periods.span));
    entry["strouhal"] = json!(result.strouhal());
    for (index, name) in COEFFICIENTS.into_iter().enumerate() {
        let stats = periods.map(|periods| periods.coefficients[index]);
        entry[format!("{name}_mean")] = json!(stats.map(|stats| stats.mean));
        entry[format!("{name}_rms")] = json!(stats.map(|stats| stats.rms));
        entry[format!("{name}_min")] = json!(stats.map(|stats| stats.extremes.min.value));
        entry[format!("{name}_max")] = json!(stats.map(|stats| stats.extremes.max.value));
        entry[format!("{name}_amplitude")] = json!(stats.map(|stats| amplitude(stats.extremes)));
    }
    entry["whole_run"] = Value::Null;
    let extremes = record.history.extremes().into_iter().flatten();
    for (name, Extremes { min, max }) in COLUMNS.iter().copied().zip(extremes) {
        for (key, extreme) in [("min", min), ("max", max)] {
            entry["whole_run"][format!("{name}_{key}")] = json!(extreme.value);
            entry["whole_run"][format!("{name}_{key}_time")] = json!(extreme.time);
        }
    }
    entry["boundaries"] = json!(record.spec.boundaries);
    entry["reference"] = json!({
        "given": record.spec.reference.is_some(),
        "length": reference.length,
        "speed": reference.speed,
        "centre": record.spec.centre,
        "angle": record.spec.drag_angle(),
    });
    entry
}

pub fn amplitude(Extremes { min, max }: Extremes) -> f64 {
    0.5 * (max.value - min.value)
}

/// Formats `value` to `decimals` places, or with an exponent if that would show too few digits.
pub fn format_coefficient(value: f64, decimals: usize) -> String {
    if value == 0.0 || value.abs() >= 1e-2 {
        format!("{value:.decimals$}")
    } else {
        format!("{value:.*e}", decimals - 2)
    }
}

/// The same result for the terminal.
pub fn forces_lines(ForceRecord { spec, .. }: &ForceRecord, result: &ForceSummary) -> String {
    let [cd, cl, _] = result.latest.map(|value| format_coefficient(value, 6));
    let scales = if spec.reference.is_some() { "" } else { " (for a length and speed of 1)" };
    let formula = if spec.formula == ForceFormula::Pyfr { ", by PyFR's formula" } else { "" };
    let latest = format!("{}: Cd = {cd}, Cl = {cl}{scales}{formula}", spec.name);
    let statistics = |periods: &Periods| {
        let ([cd, cl, _], [from, to]) = (periods.coefficients, periods.span);
        let values =
            [cd.mean, cl.mean, amplitude(cl.extremes), result.strouhal().unwrap_or_default()];
        let [cd, cl, amplitude, strouhal] = values.map(|value| format_coefficient(value, 5));
        let means = format!("mean Cd = {cd}, mean Cl = {cl}, Cl amplitude = {amplitude}");
        format!("t = {from:.4} to {to:.4}: St = {strouhal}\n  {means}")
    };
    match &result.regime {
        Regime::Steady => format!("{latest}, steady"),
        Regime::Periodic(periods) => {
            format!("{latest}\n  settled; {} periods, {}", periods.count, statistics(periods))
        }
        Regime::Unsettled(Some(period)) => {
            format!("{latest}\n  not settled; last period, {}", statistics(period))
        }
        Regime::Unsettled(None) => format!("{latest}, not settled"),
    }
}
