//! The final gauges and their statistics: as JSON, as text and for the report.

use serde_json::{Value, json};
use solver_core::observe::{PeriodStatistics, Regime};
use solver_core::problem::{ANGLE, Problem};
use solver_io::case::{Gauge, Measure, Number, OfScalar};
use solver_report::report::{self, decimated};

use super::accuracy::entry_of;
use super::force_results::amplitude;
use super::gauges::{Followed, GaugeRecord, GaugeSummary};
use super::{label, symbol};

/// `value` to six digits, with an exponent if it is very large or small.
fn six_digits(value: f64) -> String {
    let decade = value.abs().log10().floor();
    match decade {
        _ if value == 0.0 => "0".into(),
        -2.0..6.0 => format!("{value:.*}", (5.0 - decade) as usize),
        _ => format!("{value:.5e}"),
    }
}

/// What follows the value of `number`. A case with a density is taken to be in SI units.
pub fn unit(number: &Number, problem: &Problem) -> &'static str {
    match (number.gauge(), problem.density.is_some()) {
        (Some(Gauge::Pressure | Gauge::PressureDrop), true) => " Pa",
        (Some(Gauge::DriveForce), true) => " Pa/m",
        (Some(Gauge::FlowRate), true) if problem.is_axisymmetric => " m³/s",
        (Some(Gauge::FlowRate), true) => " m²/s",
        (Some(Gauge::Displacement(ANGLE)), _) => "°",
        (Some(Gauge::Displacement(_)), true) => " m",
        (Some(Gauge::Rate(..ANGLE)), true) => " m/s",
        (Some(Gauge::Power), true) if problem.is_axisymmetric => " W",
        (Some(Gauge::Power), true) => " W/m",
        (Some(Gauge::PressureDrop | Gauge::DriveForce | Gauge::Power), false) => {
            " (over the density)"
        }
        _ => "",
    }
}

impl GaugeRecord {
    /// Adds all the gauges to `summary.json`.
    pub fn add_to(&self, result: &GaugeSummary, summary: &mut Value) {
        for (number, reading) in self.defined() {
            match number.gauge() {
                Some(Gauge::FlowRate) => summary["flow_rates"][&number.name] = json!(reading.value),
                _ => entry_of(summary, number)[number.measure.key()] = json!(reading.value),
            }
        }
        for (followed @ Followed { number, history, .. }, (_, periods)) in
            self.followed.iter().zip(&result.numbers)
        {
            if let Some(statistics) = periods {
                let (entry, key) = (entry_of(summary, number), number.measure.key());
                entry[number.average().measure.key()] = json!(statistics.mean);
                entry[number.amplitude().measure.key()] = json!(amplitude(statistics.extremes));
                if followed.is_of_body() {
                    // A coordinate along the stream swings twice as fast as one across it.
                    entry[format!("{key}_frequency")] =
                        json!(history.regime().periods().map(|own| own.frequency()));
                }
                entry[format!("{key}_min")] = json!(statistics.extremes.min.value);
                entry[format!("{key}_max")] = json!(statistics.extremes.max.value);
            }
        }
        let main = self.main(result).map(|(followed, ..)| {
            json!({"table": followed.number.path(), "key": followed.number.measure.key(), "label": label(&followed.number)})
        });
        let (main, periods) = (Vec::from_iter(main), result.regime.periods());
        if !main.is_empty() {
            summary["main"] = json!({
                "numbers": main,
                "leads": self.lead,
                "settled": !matches!(result.regime, Regime::Unsettled(_)),
                "regime": result.regime.name(),
                "window": periods.map(|periods| periods.span),
                "frequency": periods.map(|periods| periods.frequency()),
            });
        }
        if self
            .followed
            .iter()
            .any(|followed| followed.is_of_body() && followed.number.gauge() != Some(Gauge::Power))
        {
            summary["motion"]["frequency"] = json!(periods.map(|periods| periods.frequency()));
        }
    }

    /// The main numbers that are defined. Each is shown as a mean over its periods if it has any, and has that value.
    pub fn main<'a>(
        &'a self,
        result: &'a GaugeSummary,
    ) -> impl Iterator<Item = (&'a Followed, Number, f64, Option<PeriodStatistics>)> {
        let all = self.followed.iter().zip(&result.numbers).zip(result.values());
        all.filter(|((followed, _), value)| followed.is_main && value.is_finite()).map(
            |((followed, &(_, periods)), value)| {
                (
                    followed,
                    if periods.is_some() {
                        followed.number.average()
                    } else {
                        followed.number.clone()
                    },
                    value,
                    periods,
                )
            },
        )
    }

    /// The shares in per cent, such as `65.6 : 34.4`, and the names of the openings through which fluid leaves, if there are several.
    fn split(&self, value: impl Fn(usize) -> f64) -> Option<(String, String)> {
        let is_share =
            |followed: &Followed| followed.is_main && followed.number.gauge() == Some(Gauge::Share);
        let shares = self
            .followed
            .iter()
            .enumerate()
            .filter(|&(index, followed)| is_share(followed) && value(index) > 0.0);
        let mut shares = Vec::from_iter(
            shares.map(|(index, followed)| (value(index), followed.number.name.as_str())),
        );
        shares.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (numbers, names): (Vec<_>, Vec<_>) =
            shares.into_iter().map(|(share, name)| (format!("{:.1}", 100.0 * share), name)).unzip();
        (names.len() > 1).then(|| (numbers.join(" : "), names.join(" : ")))
    }

    /// The label and the text of each main number that `is_wanted`, with what it follows, and those of the split.
    fn texts<'a>(
        &'a self,
        result: &'a GaugeSummary,
        problem: &Problem,
        is_wanted: impl Fn(&Number) -> bool,
    ) -> Vec<(String, String, Option<&'a Followed>)> {
        let values = Vec::from_iter(result.values());
        let (mut split, mut texts) = (self.split(|index| values[index]), Vec::new());
        for (followed, number, value, periods) in self.main(result) {
            if number.gauge() == Some(Gauge::Share) {
                texts.extend(
                    split.take().map(|(shares, names)| {
                        ("split".into(), format!("{shares} ({names})"), None)
                    }),
                );
                continue;
            }
            let swing =
                periods.map(|periods| (number.amplitude(), amplitude(periods.extremes), None));
            let wanted = [(number, value, Some(followed))]
                .into_iter()
                .chain(swing)
                .filter(|(number, ..)| is_wanted(number));
            texts.extend(wanted.map(|(number, value, followed)| {
                (label(&number), six_digits(value) + unit(&number, problem), followed)
            }));
        }
        texts
    }

    /// The closing lines of the numbers that are wanted.
    pub fn lines(
        &self,
        result: &GaugeSummary,
        problem: &Problem,
        is_wanted: impl Fn(&Number) -> bool,
    ) -> Vec<String> {
        let texts = self.texts(result, problem, is_wanted).into_iter();
        let mut lines = Vec::from_iter(texts.map(|(label, text, _)| format!("{label} = {text}")));
        if !lines.is_empty() && !problem.is_steady() {
            lines.push(format!("  {}", verdict(&result.regime)));
        }
        lines
    }

    /// The first main number and any split, for the progress line.
    pub fn progress(&self) -> Option<String> {
        let value = |followed: &Followed| self.latest_of(followed).value;
        let first = self
            .followed
            .iter()
            .find(|followed| followed.is_main && value(followed).is_finite())?;
        let split = self
            .split(|index| value(&self.followed[index]))
            .map(|(shares, _)| format!("  split {shares}"));
        Some(format!(
            "{} {}{}",
            label(&first.number),
            six_digits(value(first)),
            split.unwrap_or_default()
        ))
    }

    /// The report's section, if there are main numbers.
    pub fn for_report(&self, result: &GaugeSummary, problem: &Problem) -> Option<report::Gauges> {
        let window = result.regime.periods().map(|periods| periods.span);
        let gauge = |(label, value, followed): (_, _, Option<&Followed>)| {
            let samples = followed.iter().flat_map(|followed| followed.history.samples());
            report::Gauge {
                label,
                value,
                history: decimated(samples.map(|(time, [value, ..])| [time, value])),
                window,
            }
        };
        let numbers = Vec::from_iter(self.texts(result, problem, |_| true).into_iter().map(gauge));
        let (mut verdict, mut table) =
            (format!("The flow is {}.", verdict(&result.regime)), Vec::new());
        if self.shows_boundaries {
            verdict +=
                " The table has the last values; flow rates count outwards, and fluxes inwards.";
            table = self.table(problem);
        }
        (!numbers.is_empty()).then_some(report::Gauges { lead: self.lead, numbers, verdict, table })
    }

    /// A row for each boundary.
    fn table(&self, problem: &Problem) -> Vec<Vec<String>> {
        let gauges = Vec::from_iter(
            Gauge::of_boundary(&problem.scalars).filter(|&gauge| is_tabulated(gauge)),
        );
        let head = gauges.iter().map(|&gauge| {
            let unit = unit(&gauge.on(""), problem).trim();
            symbol(Measure::Gauge(gauge))
                + &if unit.is_empty() { String::new() } else { format!(" ({unit})") }
        });
        let mut rows = vec![Vec::from_iter(["boundary".to_owned()].into_iter().chain(head))];
        let all = self.meter.numbers.iter().zip(&self.latest);
        for (number, reading) in
            all.filter(|(number, _)| number.gauge().is_some_and(|gauge| gauges.contains(&gauge)))
        {
            if number.gauge() == Some(gauges[0]) {
                rows.push(vec![number.name.clone()]);
            }
            // What is left of 0 is rounding.
            let value =
                if reading.value.abs() < 1e-12 * reading.scale { 0.0 } else { reading.value };
            rows.last_mut().expect("the head is a row").push(six_digits(value));
        }
        rows
    }

    /// The same as [`Self::columns`], for the table of a moving body.
    pub fn body_columns(&self) -> Vec<(String, usize)> {
        let numbers = self
            .meter
            .numbers
            .iter()
            .enumerate()
            .filter(|(_, number)| number.gauge().is_some_and(Gauge::is_of_body));
        numbers.map(|(index, number)| (number.measure.key(), index)).collect()
    }

    /// The name of each column of the table in time, and the index of its number.
    pub fn columns(&self) -> Vec<(String, usize)> {
        let column = |(index, number): (usize, &Number)| {
            let name = match number.gauge().filter(|&gauge| is_tabulated(gauge))? {
                Gauge::PressureDrop => number.measure.key(),
                Gauge::DriveForce => "drive_force".into(),
                Gauge::FlowRate => format!("rate_{}", number.name),
                _ => format!("{}_{}", number.measure.key(), number.name),
            };
            Some((name, index))
        };
        self.meter.numbers.iter().enumerate().filter_map(column).collect()
    }
}

fn is_tabulated(gauge: Gauge) -> bool {
    !gauge.is_of_body()
        && !matches!(
            gauge,
            Gauge::Share | Gauge::Scalar(_, OfScalar::Deviation | OfScalar::Nusselt)
        )
}

fn verdict(regime: &Regime) -> String {
    let means = regime.periods().map(|periods| {
        let [from, to] = periods.span.map(|time| time as f32);
        format!(
            ", with a frequency of {}; averages are over periods from t = {from} to {to}",
            six_digits(periods.frequency())
        )
    });
    let state = if let Regime::Unsettled(_) = regime { "not settled" } else { regime.name() };
    format!("{state}{}", means.unwrap_or_default())
}
