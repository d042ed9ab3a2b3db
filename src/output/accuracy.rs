//! The error bars of a run from an outline: as text, in the summary and in the report.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};
use solver_core::mesh::Mesh;
use solver_core::problem::Problem;
use solver_io::case::{Gauge, Measure, Number, OfScalar, Statistic};
use solver_report::report::{RefinedMesh, RefinedNumber, Refinement};

use super::gauge_results::unit;

/// A value, and its estimated error if it has one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub error: Option<f64>,
}

/// What the meshes of a run have shown.
pub struct Accuracy {
    /// Each number with its tolerance, if it has one.
    pub numbers: Vec<(Number, Option<f64>)>,
    /// For each mesh: its triangles, and each of the numbers that it gave.
    pub rows: Vec<(usize, Vec<Option<Estimate>>)>,
    pub is_met: bool,
    /// What the bars leave out.
    pub caveat: String,
    /// The file in which the last mesh is kept.
    pub mesh_file: PathBuf,
    pub first_mesh: Arc<Mesh>,
}

impl Accuracy {
    fn results(&self) -> impl Iterator<Item = (&Number, Option<f64>, Option<Estimate>)> {
        let last = self.rows.last().into_iter().flat_map(|(_, estimates)| estimates);
        self.numbers
            .iter()
            .zip(last)
            .map(|((number, tolerance), estimate)| (number, *tolerance, *estimate))
    }

    /// A line for each number, such as `wing: Cd = 0.1248 ± 0.0001`.
    pub fn lines(&self, problem: &Problem) -> Vec<String> {
        let line = |(number, _, estimate): (_, _, Option<Estimate>)| {
            Some(format!("{} = {}{}", label(number), estimate?.text(), unit(number, problem)))
        };
        self.results().filter_map(line).collect()
    }

    /// Whether [`Self::lines`] tell of the forces `name`.
    pub fn covers_forces(&self, name: &str) -> bool {
        let is_force = |number: &Number| matches!(number.measure, Measure::Force(..));
        self.results().any(|(number, _, estimate)| {
            number.name == name && is_force(number) && estimate.is_some()
        })
    }

    pub fn add_to(&self, summary: &mut Value) {
        let mut numbers = Vec::new();
        for (index, (number, tolerance, estimate)) in self.results().enumerate() {
            let (key, error) = (number.measure.key(), estimate.and_then(|estimate| estimate.error));
            let (path, entry) = (number.path(), entry_of(summary, number));
            entry[&key] = json!(estimate.map(|estimate| estimate.value));
            entry[format!("{key}_error")] = json!(error);
            let column = || self.rows.iter().map(|(_, estimates)| estimates[index]);
            numbers.push(json!({
                "key": ([&path[..], &[&key]].concat()),
                "tolerance": tolerance,
                "values": Vec::from_iter(column().map(|estimate| Some(estimate?.value))),
                "errors": Vec::from_iter(column().map(|estimate| estimate?.error)),
            }));
        }
        summary["mesh"] = json!(self.mesh_file.to_string_lossy());
        summary["accuracy"] = json!({
            "met": self.is_met,
            "leaves_out": self.caveat,
            "triangles": Vec::from_iter(self.rows.iter().map(|(triangles, _)| triangles)),
            "numbers": numbers,
        });
    }

    /// The report's table and chart hold the numbers that have a tolerance.
    pub fn for_report(&self, problem: &Problem) -> Refinement {
        let numbers = self.numbers.iter().filter_map(|(number, tolerance)| {
            Some(RefinedNumber { label: label(number), tolerance: (*tolerance)? })
        });
        let mesh = |(triangles, estimates): &(usize, Vec<Option<Estimate>>)| {
            let shown = || {
                estimates
                    .iter()
                    .zip(&self.numbers)
                    .filter(|(_, (_, tolerance))| tolerance.is_some())
                    .map(|(estimate, _)| *estimate)
            };
            let values = shown().map(|estimate| Some(estimate?.value)).collect();
            RefinedMesh {
                triangles: *triangles,
                values,
                errors: shown().map(|estimate| estimate?.error).collect(),
            }
        };
        let caveat = format!("The error bars leave out {}.", self.caveat);
        Refinement {
            results: self.lines(problem),
            caveat,
            numbers: numbers.collect(),
            meshes: self.rows.iter().map(mesh).collect(),
        }
    }
}

/// A number's name for people, such as `wing: mean Cd`.
pub fn label(Number { name, measure }: &Number) -> String {
    if name.is_empty() { symbol(*measure) } else { format!("{name}: {}", symbol(*measure)) }
}

/// The same without its place.
pub fn symbol(measure: Measure) -> String {
    let (index, statistic) = match measure {
        Measure::Force(index, statistic) => (index, statistic),
        Measure::Strouhal => return "St".into(),
        Measure::Gauge(gauge) => return gauge_symbol(gauge),
        Measure::Average(gauge) => return format!("{}, averaged", gauge_symbol(gauge)),
        Measure::Amplitude(gauge) => return format!("{}, amplitude", gauge_symbol(gauge)),
        Measure::Spread(name) => return format!("r.m.s. variation of {name}"),
        Measure::Speed => return "r.m.s. speed".into(),
        Measure::Growth => return "growth rate".into(),
        Measure::AngularFrequency => return "angular frequency".into(),
        Measure::Critical => return "critical value".into(),
    };
    let coefficient = ["Cd", "Cl", "Cm"][index];
    match statistic {
        Statistic::Last => coefficient.into(),
        Statistic::Mean => format!("mean {coefficient}"),
        Statistic::Rms => format!("r.m.s. {coefficient}"),
        Statistic::Min => format!("least {coefficient}"),
        Statistic::Max => format!("greatest {coefficient}"),
        Statistic::Amplitude => format!("{coefficient} amplitude"),
        Statistic::RunMin => format!("least {coefficient} of the run"),
        Statistic::RunMax => format!("greatest {coefficient} of the run"),
    }
}

fn gauge_symbol(gauge: Gauge) -> String {
    match gauge {
        Gauge::Pressure => "mean pressure".into(),
        Gauge::FlowRate => "flow rate".into(),
        Gauge::Share => "share of the flow".into(),
        Gauge::PressureDrop => "pressure drop".into(),
        Gauge::DriveForce => "driving force".into(),
        Gauge::Displacement(index) => ["displacement x", "displacement y", "angle"][index].into(),
        Gauge::Rate(index) => ["body's u", "body's v", "angular velocity"][index].into(),
        Gauge::Load(index) => ["force x", "force y", "moment"][index].into(),
        Gauge::Power => "power on the body".into(),
        Gauge::Scalar(name, OfScalar::Mean) => format!("mean {name}"),
        Gauge::Scalar(name, OfScalar::Deviation) => format!("deviation of {name}"),
        Gauge::Scalar(name, OfScalar::Flux) => format!("flux of {name}"),
        Gauge::Scalar(name, OfScalar::Nusselt) => format!("Nu of {name}"),
    }
}

/// The table of a `summary` that holds `number`.
pub fn entry_of<'a>(summary: &'a mut Value, number: &Number) -> &'a mut Value {
    number.path().into_iter().fold(summary, |entry, key| &mut entry[key])
}

impl Estimate {
    /// The error rounded up to one digit, and the value rounded to that digit.
    pub fn text(self) -> String {
        let Some(error) = self.error.filter(|error| error.is_normal()) else {
            return format!("{:.3e}, with no error bar", self.value);
        };
        let exponent_of = |x: f64| (x * (1.0 + 1e-12)).log10().floor() as i32;
        let unit = 10f64.powi(exponent_of(error));
        let error = (error / unit - 1e-9).ceil() * unit;
        let (last, first) = (exponent_of(error), exponent_of(error.max(self.value.abs())));
        let is_plain = last <= 0 && (first >= -4 || last >= -7);
        let shift = if is_plain { 0 } else { first };
        let [value, error] = [self.value, error].map(|x| {
            // Adding 0 turns −0 into 0.
            let rounded = (x / 10f64.powi(last)).round() * 10f64.powi(last - shift) + 0.0;
            format!("{rounded:.*}", (shift - last) as usize)
        });
        if is_plain {
            format!("{value} ± {error}")
        } else {
            format!("({value} ± {error})e{shift}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_printed_in_the_digits_that_it_has() {
        for (value, error, text) in [
            (5.579536, 9.2e-6, "5.57954 ± 0.00001"),
            (5.579536, 1e-5, "5.57954 ± 0.00001"),
            (-0.205479, 1.4e-5, "-0.20548 ± 0.00002"),
            (-3e-9, 2e-5, "0.00000 ± 0.00002"),
            (5.670306e-7, 3.1e-12, "(5.67031 ± 0.00004)e-7"),
            (1763.573, 2.2, "1764 ± 3"),
            (17635.73, 22.0, "(1.764 ± 0.003)e4"),
        ] {
            assert_eq!(Estimate { value, error: Some(error) }.text(), text);
        }
    }
}
