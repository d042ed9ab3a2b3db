//! All that a report tells besides its pictures, in a form that a run can store as it goes.

use serde::{Deserialize, Serialize};
use solver_core::observe::{ForceHistory, Regime};

use super::spectrum::spectrum;
use super::{Curve, thinned};
use crate::ticks::short;

/// The most periods behind a spectrum, which leaves enough samples to each.
const SPECTRUM_PERIODS: f64 = 64.0;
/// The fewest samples behind one.
const SPECTRUM_SAMPLES: usize = 32;

/// A run, so far. All its text may come from the user.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Contents {
    /// The name of the case.
    pub title: String,
    /// How it stands.
    pub status: String,
    /// Why it failed.
    pub error: Option<String>,
    /// What the user was warned of.
    pub warnings: Vec<String>,
    /// Labels and texts: the mesh, the method, the hardware and so on.
    pub facts: Vec<(String, String)>,
    /// The forces on each set of boundaries.
    pub forces: Vec<Forces>,
    /// The stresses along them.
    pub walls: Vec<Wall>,
    /// The work of the inner solver.
    pub convergence: Convergence,
    /// The case, as TOML.
    pub case: String,
}

/// Pressure and friction coefficients against the length along one boundary.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Wall {
    /// The boundary.
    pub name: String,
    /// When they were taken, unless the flow is steady.
    pub time: Option<f64>,
    /// The pressure from which Cp counts.
    pub reference_pressure: f64,
    /// The speed that scales both.
    pub reference_speed: f64,
    /// The lengths at which a separate curve of the boundary begins, rising.
    pub breaks: Vec<f64>,
    /// Cp.
    pub pressure: Curve,
    /// Cf.
    pub friction: Curve,
}

/// How the inner solver fared.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Convergence {
    /// The iterations of each step, against time.
    pub iterations: Curve,
    /// The residual with which each step ended, against time.
    pub residuals: Curve,
    /// The residual of the last step, against its iterations.
    pub last_step: Curve,
}

/// The force coefficients of one set of boundaries.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forces {
    pub(super) name: String,
    /// What the numbers are of, as a sentence.
    pub(super) verdict: String,
    /// Each with its label.
    pub(super) numbers: Vec<(String, String)>,
    pub(super) window: Option<[f64; 2]>,
    /// Cd and Cl against time.
    pub(super) histories: [Curve; 2],
    /// Their amplitudes against the Strouhal number.
    pub(super) spectra: [Curve; 2],
}

impl Forces {
    /// From a `history` that ends in `regime` with the `latest` Cd, Cl and Cm. `scales` are the
    /// reference length and speed.
    pub fn new(
        name: &str,
        latest: [f64; 3],
        history: &ForceHistory,
        regime: Regime,
        [length, speed]: [f64; 2],
    ) -> Self {
        let signal = |k: usize| history.samples().map(move |(time, own)| [time, own[k]]);
        let mut numbers: Vec<_> = ["Cd", "Cl", "Cm"].into_iter().zip(latest).collect();
        let mut ends = signal(0).map(|[time, _]| time);
        let (first, last) = (ends.next().unwrap_or(0.0), ends.last().unwrap_or(0.0));
        let (verdict, periods, since) = match regime {
            Regime::Steady => ("Steady".into(), None, f64::INFINITY),
            Regime::Periodic(own) => {
                let since = own.span[0].max(last - SPECTRUM_PERIODS / own.frequency());
                (format!("Settled: over {} periods", own.count), Some(own), since)
            }
            Regime::Unsettled(own) => {
                let over = if own.is_some() { "over the last period" } else { "the last values" };
                (format!("Not settled: {over}"), own, 0.5 * (first + last))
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
        let window = periods.map(|own| own.span);
        let span = window.map(|[from, to]| format!(", from t = {from:.4} to {to:.4}"));
        let scales = format!("length is {} and the speed {}", short(length), short(speed));
        let tails = [0, 1].map(|k| signal(k).filter(|own| own[0] >= since).collect::<Curve>());
        Self {
            name: name.to_owned(),
            verdict: format!("{verdict}{}. The reference {scales}.", span.unwrap_or_default()),
            numbers: numbers.into_iter().map(|(label, own)| (label.into(), short(own))).collect(),
            window,
            histories: [0, 1].map(|k| thinned(signal(k))),
            spectra: spectra(tails, length / speed),
        }
    }

    /// The same, with one more `sentence` on what the numbers are of.
    pub fn noting(self, sentence: &str) -> Self {
        Self { verdict: format!("{} {sentence}", self.verdict), ..self }
    }
}

/// Those of `signals` up to eight times their strongest frequency, in units of 1/`time_scale`.
fn spectra(signals: [Curve; 2], time_scale: f64) -> [Curve; 2] {
    if signals[0].len() < SPECTRUM_SAMPLES {
        return Default::default();
    }
    let whole = signals.map(|signal| spectrum(&signal));
    let strongest = whole.iter().flatten().max_by(|a, b| a[1].total_cmp(&b[1]));
    let limit = 8.0 * strongest.map_or(0.0, |own| own[0]);
    whole.map(|own| {
        thinned(own.into_iter().take_while(|own| own[0] <= limit).map(|[f, a]| [f * time_scale, a]))
    })
}
