//! The data of a report, apart from its pictures. A run stores these data periodically.

use serde::{Deserialize, Serialize};
use solver_core::observe::{ForceHistory, Regime};

use super::spectrum::spectrum;
use super::{Curve, Gauges, Refinement, Stability, Wall, decimated};
use crate::ticks::format_short;

/// The maximum number of periods analysed, so that each keeps enough samples after resampling.
const SPECTRUM_PERIODS: f64 = 64.0;
/// The fewest samples from which a spectrum is computed.
const SPECTRUM_SAMPLES: usize = 32;

const DRAG_INDEX: usize = 0;
const LIFT_INDEX: usize = 1;

/// The data of a run so far. Any of the text may come from the user, and must be escaped.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ReportContents {
    /// The name of the case.
    pub title: String,
    /// Whether the run has ended, how, and at what time.
    pub status: String,
    /// The [`reynolds_sentence`]. Older data have none.
    #[serde(default)]
    pub reynolds: String,
    /// Why the run failed.
    pub error: Option<String>,
    /// The run's warnings.
    pub warnings: Vec<String>,
    /// The meshes and the error bars of an adaptive run.
    #[serde(default)]
    pub refinement: Option<Refinement>,
    /// The stability of a steady flow.
    #[serde(default)]
    pub stability: Option<Stability>,
    /// Labels and texts: the mesh, the method, the hardware and so on.
    pub facts: Vec<(String, String)>,
    /// The main numbers other than forces.
    #[serde(default)]
    pub gauges: Option<Gauges>,
    /// The forces on each set of boundaries.
    pub forces: Vec<Forces>,
    /// The stresses along the walls.
    pub walls: Vec<Wall>,
    /// The convergence history of the inner solver.
    pub convergence: Convergence,
    /// The case, as TOML.
    pub case: String,
}

/// States the Reynolds number, and the scales that it is formed from.
pub fn reynolds_sentence(speed: f64, length: f64, viscosity: f64) -> String {
    if viscosity == 0.0 {
        return "The flow is inviscid.".into();
    }
    let [number, speed, length] = [speed * length / viscosity, speed, length].map(format_short);
    format!("Re = {number}, from the speed {speed} and the length {length}.")
}

/// The inner solver's history. "Residual" is its convergence measure: the norm of an update, or in
/// pseudo-time the pseudo-residual.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Convergence {
    /// The number of iterations in each step, against time.
    pub iterations: Curve,
    /// The residual with which each step ended, against time.
    pub residuals: Curve,
    /// The residual during the last step, against the iteration number.
    pub last_step: Curve,
}

/// The force coefficients of one set of boundaries.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forces {
    pub(super) name: String,
    /// Sentences on whether the forces have settled, and on the window and scales of `numbers`.
    pub(super) verdict: String,
    /// The label and the formatted value of each headline number.
    pub(super) numbers: Vec<(String, String)>,
    /// The times between which means are taken.
    pub(super) window: Option<[f64; 2]>,
    /// Cd and Cl against time.
    pub(super) histories: [Curve; 2],
    /// The amplitudes of Cd and Cl against the Strouhal number.
    pub(super) spectra: [Curve; 2],
}

impl Forces {
    /// Summarises a `history` that ends in `regime` with the `latest` Cd, Cl and Cm. `length` and
    /// `speed` are the reference scales.
    pub fn new(
        name: &str,
        latest: [f64; 3],
        history: &ForceHistory,
        regime: Regime,
        [length, speed]: [f64; 2],
    ) -> Self {
        let signal = |k: usize| history.samples().map(move |(time, values)| [time, values[k]]);
        let mut numbers: Vec<_> = ["Cd", "Cl", "Cm"].into_iter().zip(latest).collect();
        let mut times = history.samples().map(|(time, _)| time);
        let (first, last) = (times.next().unwrap_or(0.0), times.last().unwrap_or(0.0));
        let (verdict, periods, spectrum_start) = match regime {
            Regime::Steady => ("Steady".into(), None, f64::INFINITY),
            Regime::Periodic(periods) => {
                let start = periods.span[0].max(last - SPECTRUM_PERIODS / periods.frequency());
                (format!("Settled: over {} periods", periods.count), Some(periods), start)
            }
            Regime::Unsettled(period) => {
                let scope = period.map_or("the last values", |_| "over the last period");
                (format!("Not settled: {scope}"), period, 0.5 * (first + last))
            }
        };
        if let Some(periods) = periods {
            let [drag, lift, _] = periods.coefficients;
            numbers = vec![
                ("Mean Cd", drag.mean),
                ("Greatest Cd", drag.extremes.max.value),
                ("Mean Cl", lift.mean),
                ("Greatest Cl", lift.extremes.max.value),
                ("R.m.s. Cl", lift.rms),
                ("Strouhal number", periods.frequency() * length / speed),
            ];
        }
        let window = periods.map(|periods| periods.span);
        let span = window.map(|[from, to]| format!(", from t = {from:.4} to {to:.4}"));
        let [length_text, speed_text] = [length, speed].map(format_short);
        let scales = format!("length is {length_text} and the speed {speed_text}");
        let tail = |k| signal(k).filter(|&[time, _]| time >= spectrum_start).collect();
        Self {
            name: name.to_owned(),
            verdict: format!("{verdict}{}. The reference {scales}.", span.unwrap_or_default()),
            numbers: numbers
                .into_iter()
                .map(|(label, x)| (label.into(), format_short(x)))
                .collect(),
            window,
            histories: [DRAG_INDEX, LIFT_INDEX].map(|k| decimated(signal(k))),
            spectra: spectra([DRAG_INDEX, LIFT_INDEX].map(tail), length / speed),
        }
    }

    /// Appends a `sentence` to the text under the numbers.
    pub fn with_note(self, sentence: &str) -> Self {
        Self { verdict: format!("{} {sentence}", self.verdict), ..self }
    }
}

/// The spectra of `signals` up to eight times the strongest frequency, in units of 1/`time_scale`.
fn spectra(signals: [Curve; 2], time_scale: f64) -> [Curve; 2] {
    if signals[0].len() < SPECTRUM_SAMPLES {
        return Default::default();
    }
    let spectra = signals.map(|signal| spectrum(&signal));
    let strongest = spectra.iter().flatten().max_by(|[_, a], [_, b]| a.total_cmp(b));
    let limit = 8.0 * strongest.map_or(0.0, |&[frequency, _]| frequency);
    spectra.map(|spectrum| {
        let shown = spectrum.into_iter().take_while(|&[frequency, _]| frequency <= limit);
        decimated(shown.map(|[frequency, amplitude]| [frequency * time_scale, amplitude]))
    })
}
