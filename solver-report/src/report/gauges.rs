//! The main numbers of a flow other than forces, such as a pressure drop or a wall's heat flux.

use std::fmt::{self, Formatter};

use html_escape::encode_text as text;
use serde::{Deserialize, Serialize};

use super::chart::{Chart, Scale};
use super::{Curve, write_charts};

/// The report's section on those numbers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gauges {
    /// Whether they come before the forces.
    pub lead: bool,
    /// The numbers.
    pub numbers: Vec<Gauge>,
    /// A sentence on whether they have settled.
    pub verdict: String,
    /// The head and the rows of a table of all boundaries.
    pub table: Vec<Vec<String>>,
}

/// One number.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gauge {
    /// Its name.
    pub label: String,
    /// Its value, with any unit.
    pub value: String,
    /// Its values against time.
    pub history: Curve,
    /// The times between which the value is a mean.
    pub window: Option<[f64; 2]>,
}

pub(super) fn write(
    f: &mut Formatter,
    Gauges { numbers, verdict, table, .. }: &Gauges,
) -> fmt::Result {
    writeln!(f, "<h2>Results</h2>\n<dl>")?;
    for Gauge { label, value, .. } in numbers {
        writeln!(f, "<div><dt>{}<dd>{}</div>", text(label), text(value))?;
    }
    writeln!(f, "</dl>\n<p>{}</p>\n<table>", text(verdict))?;
    for (index, row) in table.iter().enumerate() {
        let cell = |(column, cell): (usize, &String)| {
            format!("<{}>{}", if index == 0 || column == 0 { "th" } else { "td" }, text(cell))
        };
        writeln!(f, "<tr>{}", row.iter().enumerate().map(cell).collect::<String>())?;
    }
    writeln!(f, "</table>")?;
    let labels = Vec::from_iter(numbers.iter().map(|number| text(&number.label)));
    let charts = numbers.iter().zip(&labels).filter(|(number, _)| number.history.len() > 1);
    let charts = charts.map(|(number, label)| Chart {
        window: number.window,
        ..Chart::new(["t", label], &number.history, Scale::SkippingStart)
    });
    write_charts(f, &Vec::from_iter(charts))
}
