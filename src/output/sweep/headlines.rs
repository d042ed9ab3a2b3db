//! Picks the few numbers of a sweep that its terminal table and its report show.

use serde_json::Value;
use solver_core::problem::COORDINATES;
use solver_report::report::SweepQuantity::{self, Drag, Growth, Lift, Moment, Other};
use solver_report::report::{SweepColumn, SweepNumber};

use super::SweepRow;
use crate::output::{Estimate, format_coefficient};

/// A boundary's value counts as constant if it varies by less than this part of the flow's scale.
const NOISE: f64 = 1e-4;
const DECIMALS: usize = 6;

/// The columns that hold a number in some row.
pub fn columns(rows: &[SweepRow]) -> Vec<SweepColumn> {
    let summaries = &Summaries(rows.iter().map(SweepRow::results).collect());
    let mut sets = summaries.names("forces");
    let has_reference = |set: &&str| {
        summaries.0.iter().any(|summary| summary["forces"][set]["reference"]["given"] == true)
    };
    let any_reference = sets.iter().any(has_reference);
    let main_leads = summaries.0.iter().any(|summary| summary["main"]["leads"] == true);
    sets.retain(|set| !(any_reference || main_leads) || has_reference(set));
    let is_alone = any_reference && sets.len() == 1;
    let mut columns = Vec::from_iter(sets.iter().flat_map(|set| summaries.forces(set, is_alone)));
    columns.extend(summaries.motion());
    columns.extend(summaries.main());
    columns.extend(summaries.stability());
    if !any_reference && !main_leads {
        columns.extend(summaries.boundaries());
    }
    columns.retain(|column| column.numbers.iter().any(Option::is_some));
    columns
}

/// The summary of each row, or null.
struct Summaries<'a>(Vec<&'a Value>);

impl Summaries<'_> {
    /// The names in a `part` of any summary.
    fn names(&self, part: &str) -> Vec<&str> {
        let mut names = Vec::new();
        for (name, _) in self.0.iter().filter_map(|summary| summary[part].as_object()).flatten() {
            if !names.contains(&name.as_str()) {
                names.push(name.as_str());
            }
        }
        names
    }

    fn column(
        &self,
        label: String,
        quantity: SweepQuantity,
        read: impl Fn(&Value) -> Option<Estimate>,
    ) -> SweepColumn {
        let number = |estimate @ Estimate { value, error }| {
            let has_bar = error.is_some_and(f64::is_normal);
            let text = if has_bar { estimate.text() } else { format_coefficient(value, DECIMALS) };
            SweepNumber { value, error, text }
        };
        let numbers = self.0.iter().map(|summary| read(summary).map(number)).collect();
        SweepColumn { label, quantity, numbers }
    }

    /// The labels name the `set`, unless it `is_alone`.
    fn forces(&self, set: &str, is_alone: bool) -> Vec<SweepColumn> {
        let oscillates =
            |forces: &Value| forces["regime"] != "steady" && forces["cd_mean"].is_number();
        let any_oscillates = self.0.iter().any(|summary| oscillates(&summary["forces"][set]));
        let owner = if is_alone { String::new() } else { format!("{set}: ") };
        let mean = if any_oscillates { "mean " } else { "" };
        let coefficient = |(symbol, quantity): (&str, _)| {
            let key = symbol.to_lowercase();
            self.column(format!("{owner}{mean}{symbol}"), quantity, |summary| {
                let forces = &summary["forces"][set];
                let mean = estimate(forces, &format!("{key}_mean"));
                if oscillates(forces) { mean } else { estimate(forces, &key) }
            })
        };
        let mut columns = Vec::from([("Cd", Drag), ("Cl", Lift), ("Cm", Moment)].map(coefficient));
        if any_oscillates {
            let at_rest = Some(Estimate { value: 0.0, error: None });
            for (label, key, if_steady) in
                [("Cl amplitude", "cl_amplitude", at_rest), ("St", "strouhal", None)]
            {
                columns.push(self.column(format!("{owner}{label}"), Other, |summary| {
                    let forces = &summary["forces"][set];
                    if forces["regime"] == "steady" { if_steady } else { estimate(forces, key) }
                }));
            }
        }
        columns
    }

    /// The main numbers other than forces, as averages where a flow oscillates.
    fn main(&self) -> Vec<SweepColumn> {
        let lists = self.0.iter().filter_map(|summary| summary["main"]["numbers"].as_array());
        let column = |number: &Value| {
            let (path, key) = (number["table"].as_array()?, number["key"].as_str()?);
            Some(self.column(number["label"].as_str()?.into(), Other, |summary| {
                let table =
                    path.iter().filter_map(Value::as_str).fold(summary, |table, name| &table[name]);
                let rate = || {
                    Some(Estimate {
                        value: summary["flow_rates"][path.last()?.as_str()?].as_f64()?,
                        error: None,
                    })
                };
                estimate(table, &format!("{key}_average"))
                    .or(estimate(table, key))
                    .or(rate().filter(|_| key == "flow_rate"))
            }))
        };
        lists.max_by_key(|list| list.len()).into_iter().flatten().filter_map(column).collect()
    }

    /// The amplitudes and the frequency of a body on springs.
    fn motion(&self) -> Vec<SweepColumn> {
        let amplitudes =
            COORDINATES.map(|name| (format!("{name} amplitude"), format!("{name}_amplitude")));
        let all = amplitudes.into_iter().chain([("frequency".into(), "frequency".into())]);
        all.map(|(label, key)| {
            self.column(label, Other, |summary| estimate(&summary["motion"], &key))
        })
        .collect()
    }

    fn stability(&self) -> [SweepColumn; 3] {
        let key = self.0.iter().find_map(|summary| summary["stability"]["critical_key"].as_str());
        [
            ("growth rate".into(), Growth, "growth"),
            ("St of the mode".into(), Other, "strouhal"),
            (format!("critical {}", key.unwrap_or("value")), Other, "critical"),
        ]
        .map(|(label, quantity, key)| {
            self.column(label, quantity, |summary| estimate(&summary["stability"], key))
        })
    }

    /// The pressures and the flow rates that vary.
    fn boundaries(&self) -> Vec<SweepColumn> {
        let scales = self.0.iter().map(|summary| {
            ["speed", "length"].map(|key| summary["scales"][key].as_f64().unwrap_or(0.0))
        });
        let [speed, length] =
            scales.fold([0.0; 2], |[a, b], [speed, length]| [speed.max(a), length.max(b)]);
        let pressures = self.names("boundaries").into_iter().map(|name| {
            let read = |summary: &Value| estimate(&summary["boundaries"][name], "pressure");
            (self.column(format!("{name}: pressure"), Other, read), speed * speed)
        });
        let flow_rates = self.names("flow_rates").into_iter().map(|name| {
            let read = |summary: &Value| {
                let plain = summary["flow_rates"][name]
                    .as_f64()
                    .map(|value| Estimate { value, error: None });
                estimate(&summary["boundaries"][name], "flow_rate").or(plain)
            };
            (self.column(format!("{name}: flow rate"), Other, read), speed * length)
        });
        let varies = |(column, scale): &(SweepColumn, f64)| {
            let values = || column.numbers.iter().flatten().map(|number| number.value);
            let [low, high] = [f64::min, f64::max].map(|pick| values().reduce(pick).unwrap_or(0.0));
            high - low > NOISE * scale
        };
        pressures.chain(flow_rates).filter(varies).map(|(column, _)| column).collect()
    }
}

fn estimate(entry: &Value, key: &str) -> Option<Estimate> {
    Some(Estimate { value: entry[key].as_f64()?, error: entry[format!("{key}_error")].as_f64() })
}
