//! The stability of a steady flow: as text, in the summary and in the report.

use serde_json::{Value, json};
use solver_core::linear::Complex;
use solver_core::stability::{Mode, Sensitivity};
use solver_report::report;

use super::format_coefficient;

/// What an analysis has found.
pub struct Stability {
    pub verdict: Verdict,
    /// The eigenvalues that a second order has confirmed, from the right.
    pub eigenvalues: Vec<Eigenvalue>,
    /// The converged eigenvalues to their left, which have not been checked.
    pub others: Vec<Complex>,
    /// Those that a second order lacks.
    pub dropped: Vec<Complex>,
    /// Whether a confirmed mode grows, other than that of a critical value.
    pub is_growing: bool,
    /// The order of the search, or 0 if there was none.
    pub order: usize,
    /// The Strouhal number of an angular frequency of 1.
    pub strouhal_factor: f64,
    /// Whether the command asked for modes, and not only for a verdict.
    pub is_asked_for: bool,
    pub is_axisymmetric: bool,
}

pub enum Verdict {
    Stable,
    Unstable,
    /// With the cause.
    Undecided(&'static str),
    Skipped(String),
    Critical(Critical),
}

/// The value of a key at which the flow turns unstable.
pub struct Critical {
    pub key: String,
    pub value: f64,
    /// The value at which the flow and its modes are solved.
    pub shown: f64,
    pub angular_frequency: f64,
    pub is_unstable_above: bool,
    /// How far a second order moves the value, if it has the mode.
    pub change: Option<f64>,
}

pub struct Eigenvalue {
    pub value: Complex,
    /// Its distance from the eigenvalue at a second order.
    pub change: f64,
    pub shapes: Option<(Mode, Sensitivity)>,
    /// Whether it is that of a spring.
    pub is_of_spring: bool,
}

/// A verdict lists this many eigenvalues.
const LISTED: usize = 4;

/// A verdict names a change of order of more than this share of the growth rate.
const ROUGH: f64 = 0.1;

impl Stability {
    /// A stable flow with no eigenvalues.
    pub fn new(strouhal_factor: f64, is_asked_for: bool, is_axisymmetric: bool) -> Self {
        let (eigenvalues, others, dropped, is_growing, order) = Default::default();
        Self {
            verdict: Verdict::Stable,
            eigenvalues,
            others,
            dropped,
            is_growing,
            order,
            strouhal_factor,
            is_asked_for,
            is_axisymmetric,
        }
    }

    /// The eigenvalues of the summary, each with its change of order. Only a verdict lists unchecked ones.
    fn listed(&self) -> impl Iterator<Item = (Complex, Option<f64>)> {
        let checked = self.eigenvalues.iter().map(|found| (found.value, Some(found.change)));
        let room =
            if self.is_asked_for { 0 } else { LISTED.saturating_sub(self.eigenvalues.len()) };
        checked.chain(self.others.iter().take(room).map(|&value| (value, None)))
    }

    pub fn leading(&self) -> Option<Complex> {
        self.listed().next().map(|(value, _)| value)
    }

    fn is_stable(&self) -> Option<bool> {
        match self.verdict {
            Verdict::Stable => Some(true),
            Verdict::Unstable => Some(false),
            Verdict::Undecided(_) | Verdict::Skipped(_) | Verdict::Critical(_) => None,
        }
    }

    fn describe(&self, eigenvalue: Complex) -> String {
        let [growth, strouhal] =
            [eigenvalue.re, eigenvalue.im * self.strouhal_factor].map(|x| format_coefficient(x, 4));
        match eigenvalue.im == 0.0 {
            true => format!("a growth rate of {growth} and does not oscillate (St = 0)"),
            false => format!("a growth rate of {growth} and St = {strouhal}"),
        }
    }

    /// The verdict as a sentence, with no full stop.
    pub fn sentence(&self) -> String {
        let scope = match self.is_axisymmetric {
            true => "only axisymmetric disturbances are tested, and others often grow first",
            false => "only two-dimensional disturbances are tested",
        };
        let leading = |which: &str| {
            self.leading()
                .map_or(String::new(), |value| format!(": {which} has {}", self.describe(value)))
        };
        match &self.verdict {
            Verdict::Stable => format!(
                "the steady flow is stable{}; {scope}",
                leading("the least damped mode that was found")
            ),
            Verdict::Unstable => {
                let rough = self
                    .listed()
                    .next()
                    .and_then(|(value, change)| change.filter(|&change| change > ROUGH * value.re));
                let rough = rough.map_or(String::new(), |change| {
                    format!(", though a second order moves its eigenvalue by {change:.1e}")
                });
                format!(
                    "the steady flow is unstable{}{rough}; {scope}",
                    leading("its leading mode")
                )
            }
            Verdict::Undecided(cause) => {
                format!("it is not known whether the steady flow is stable, as {cause}; {scope}")
            }
            Verdict::Skipped(cause) => {
                format!("the stability of the steady flow is not tested, as {cause}")
            }
            Verdict::Critical(Critical {
                key,
                value,
                angular_frequency,
                is_unstable_above,
                ..
            }) => {
                let how = match format_coefficient(angular_frequency * self.strouhal_factor, 5) {
                    _ if *angular_frequency == 0.0 => "to a mode that does not oscillate".into(),
                    strouhal => format!("with St = {strouhal}"),
                };
                let side = if *is_unstable_above { "above" } else { "below" };
                format!(
                    "the steady flow turns unstable {side} {key} = {}, {how}; {scope}",
                    format_value(*value)
                )
            }
        }
    }

    /// Whether the [`Self::sentence`] is the first of the [`Self::warnings`].
    pub fn warns(&self) -> bool {
        matches!(self.verdict, Verdict::Unstable | Verdict::Undecided(_))
    }

    pub fn warnings(&self) -> Vec<String> {
        const REFINE: &str = "refine the mesh or raise `space.order`; from an outline, `solver stability` fits the mesh to the mode";
        let mut warnings = Vec::from_iter(match &self.verdict {
            Verdict::Unstable => Some(format!(
                "{}\n  help: the real flow differs from this one; to see it, give `time.end` in place of \
                 `time.steady`, and `initial.kick.mode = 0.01`",
                self.sentence()
            )),
            Verdict::Undecided(_) => Some(format!("{}\n  help: {REFINE}", self.sentence())),
            Verdict::Critical(_) if self.is_growing => Some(
                "another mode already grows at the critical value\n  help: start from a value at which the flow is stable".into(),
            ),
            Verdict::Critical(Critical { change: None, .. }) => {
                Some(format!("a second order does not confirm the mode of the critical value\n  help: {REFINE}"))
            }
            _ => None,
        });
        warnings.extend(self.dropped.iter().find(|value| value.re > 0.0).map(|&value| {
            format!("a mode that has {} is left out as false, since other orders lack it\n  help: {REFINE}", self.describe(value))
        }));
        warnings
    }

    /// The results of `solver stability`, for standard output. A critical value may have an error bar of its own.
    pub fn table(&self, has_error_bars: bool) -> String {
        let row = |cells: [&str; 5]| {
            let [mode, growth, frequency, strouhal, change] = cells;
            format!("{mode:>4}{growth:>15}{frequency:>19}{strouhal:>13}{change:>17}\n")
        };
        let mut text = match &self.verdict {
            Verdict::Critical(Critical { key, shown, .. }) => {
                format!("the flow and its modes are those at {key} = {}\n", format_value(*shown))
            }
            _ => String::new(),
        };
        text += &row(["mode", "growth rate", "angular frequency", "St", "change of order"]);
        for (number, (value, change)) in (1..).zip(self.listed()) {
            let [growth, frequency, strouhal] =
                [value.re, value.im, value.im * self.strouhal_factor]
                    .map(|x| format_coefficient(x, 7));
            text += &row([
                &format!("{number}"),
                &growth,
                &frequency,
                &strouhal,
                &format!("{:.1e}", change.unwrap_or(f64::NAN)),
            ]);
        }
        for (number, _) in (1..).zip(&self.eigenvalues).filter(|(_, found)| found.is_of_spring) {
            text += &format!("mode {number} is that of the body on a spring\n");
        }
        text + &self
            .critical_line()
            .filter(|_| !has_error_bars)
            .map_or(String::new(), |line| line + "\n")
    }

    fn critical_line(&self) -> Option<String> {
        let Verdict::Critical(Critical { key, value, change, .. }) = &self.verdict else {
            return None;
        };
        let change = change.map_or(String::new(), |change| {
            format!(", which a second order changes by {change:.1e}")
        });
        Some(format!("critical {key} = {}{change}", format_value(*value)))
    }

    /// The entry `stability` of the summary.
    pub fn json(&self) -> Value {
        let numbers = |value: Option<Complex>| {
            json!({
                "growth": value.map(|value| value.re),
                "angular_frequency": value.map(|value| value.im),
                "strouhal": value.map(|value| value.im * self.strouhal_factor),
            })
        };
        let entry = |(index, (value, change)): (usize, (Complex, Option<f64>))| {
            let mut entry = numbers(Some(value));
            entry["change"] = json!(change);
            if self.eigenvalues.get(index).is_some_and(|found| found.is_of_spring) {
                entry["spring"] = json!(true);
            }
            if let Some((_, sensitivity)) =
                self.eigenvalues.get(index).and_then(|found| found.shapes.as_ref())
            {
                entry["condition_number"] = json!(sensitivity.condition_number);
                entry["wavemaker_max"] =
                    json!(sensitivity.wavemaker.values().iter().copied().fold(0.0, f64::max));
            }
            entry
        };
        let mut all = numbers(match &self.verdict {
            Verdict::Critical(critical) => Some(Complex::new(0.0, critical.angular_frequency)),
            _ => self.leading(),
        });
        all["stable"] = json!(self.is_stable());
        all["order"] = json!((!matches!(self.verdict, Verdict::Skipped(_))).then_some(self.order));
        all["verdict"] = json!(self.sentence());
        all["eigenvalues"] = self.listed().enumerate().map(entry).collect();
        match &self.verdict {
            Verdict::Skipped(cause) => all["skipped"] = json!(cause),
            Verdict::Critical(Critical { key, value, change, shown, .. }) => {
                all["solved_at"] = json!(shown);
                (all["critical"], all["critical_key"], all["critical_change"]) =
                    (json!(value), json!(key), json!(change));
            }
            _ => {}
        }
        all
    }

    pub fn for_report(&self, has_error_bars: bool) -> report::Stability {
        let eigenvalue = |(value, change): (Complex, _)| report::Eigenvalue {
            growth: value.re,
            angular_frequency: value.im,
            strouhal: value.im * self.strouhal_factor,
            change,
        };
        let (sentence, unchecked) =
            (self.sentence(), self.listed().count() - self.eigenvalues.len());
        report::Stability {
            verdict: format!("{}{}.", sentence[..1].to_uppercase(), &sentence[1..]),
            is_stable: self.is_stable(),
            results: Vec::from_iter(self.critical_line().filter(|_| !has_error_bars)),
            eigenvalues: self.listed().map(eigenvalue).collect(),
            others: self.others[unchecked..].iter().map(|value| [value.re, value.im]).collect(),
        }
    }
}

/// Six digits, in any units.
fn format_value(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    if (1e-4..1e9).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}
