//! Force coefficients after every step, and their history.

use solver_core::element::Rule;
use solver_core::error::{BackendError, InputError, Origin};
use solver_core::flow::Flow;
use solver_core::observe::{ForceHistory, ForceMeter, Load, Periods, Regime, find_boundary};
use solver_io::case::{ForceFormula, Forces, Reference};

use super::OutputState;

/// The coefficients of a row: drag, lift and moment, whole and in their two parts.
pub const COLUMNS: [&str; 9] = [
    "cd",
    "cl",
    "cm",
    "cd_pressure",
    "cl_pressure",
    "cm_pressure",
    "cd_viscous",
    "cl_viscous",
    "cm_viscous",
];

/// The forces on one set of boundaries.
pub struct ForceRecord {
    pub wanted: Forces,
    gauge: ForceMeter,
    latest: [f64; COLUMNS.len()],
    history: ForceHistory,
}

/// What the forces on one set of boundaries have come to.
pub struct ForceSummary {
    pub name: String,
    /// Cd, Cl and Cm of the last state.
    pub latest: [f64; 3],
    pub regime: Regime,
    pub reference: Reference,
}

impl ForceSummary {
    /// The periods over which statistics are taken, if the forces oscillate.
    pub fn periods(&self) -> Option<&Periods> {
        match &self.regime {
            Regime::Periodic(periods) | Regime::Unsettled(Some(periods)) => Some(periods),
            Regime::Steady | Regime::Unsettled(None) => None,
        }
    }

    pub fn strouhal(&self) -> Option<f64> {
        Some(self.periods()?.frequency() * self.reference.length / self.reference.speed)
    }

    /// The regime, as the summary names it.
    pub fn regime_name(&self) -> &'static str {
        match self.regime {
            Regime::Steady => "steady",
            Regime::Periodic(_) => "periodic",
            Regime::Unsettled(_) => "unsettled",
        }
    }
}

/// A gauge on the boundaries that a case names at `origin`.
pub fn gauge(
    flow: &Flow,
    names: &[String],
    origin: &Origin,
    formula: ForceFormula,
) -> Result<ForceMeter, InputError> {
    let boundaries = names.iter().map(|name| find_boundary(flow.mesh(), name, origin));
    let boundaries: Vec<_> = boundaries.collect::<Result<_, _>>()?;
    Ok(match formula {
        ForceFormula::CommonFlux => ForceMeter::from_common_flux(flow, &boundaries),
        ForceFormula::Pyfr => {
            let rule = Rule::default().or_for_order(flow.problem().space.order).on_line();
            ForceMeter::from_interior(
                flow,
                &boundaries,
                &rule.expect("each order has its Gauss rule"),
            )
        }
    })
}

impl ForceRecord {
    /// It carries on the history in `stored`, if that is of the same forces.
    pub fn new(wanted: &Forces, flow: &Flow, stored: &OutputState) -> Result<Self, InputError> {
        let gauge = gauge(flow, &wanted.boundaries, &wanted.table.origin, wanted.formula)?;
        let (latest, history) = ([f64::NAN; COLUMNS.len()], ForceHistory::default());
        let mut record = Self { wanted: wanted.clone(), gauge, latest, history };
        let saved = stored.get(&record.key()).and_then(|list| list.strip_prefix(&record.scales()));
        for &[time, drag, lift, moment] in saved.unwrap_or_default().as_chunks().0 {
            record.history.push(time, [drag, lift, moment]);
        }
        Ok(record)
    }

    /// The scales of the coefficients.
    pub fn reference(&self) -> Reference {
        self.wanted.reference.unwrap_or(Reference { length: 1.0, speed: 1.0 })
    }

    /// Measures the flow's present state.
    pub fn measure(&mut self, flow: &mut Flow) -> Result<(), BackendError> {
        let Load { pressure, viscous } = self.gauge.load(flow, self.wanted.centre)?;
        let Reference { length, speed } = self.reference();
        let force = 0.5 * speed * speed * length;
        let scaled = |[x, y, moment]: [f64; 3]| [x / force, y / force, moment / (force * length)];
        let whole = [0, 1, 2].map(|i| pressure[i] + viscous[i]);
        self.latest.copy_from_slice([whole, pressure, viscous].map(scaled).as_flattened());
        Ok(())
    }

    /// Measures the state at the end of a step, and adds it to the history.
    pub fn record(&mut self, flow: &mut Flow) -> Result<(), BackendError> {
        self.measure(flow)?;
        let [drag, lift, moment, ..] = self.latest;
        self.history.push(flow.time(), [drag, lift, moment]);
        Ok(())
    }

    /// The last measurement, in the order of [`COLUMNS`].
    pub fn latest(&self) -> &[f64; COLUMNS.len()] {
        &self.latest
    }

    /// The coefficients after every step.
    pub fn history(&self) -> &ForceHistory {
        &self.history
    }

    /// How the history ends.
    pub fn summary(&self, flow: &Flow) -> ForceSummary {
        let solved = flow.problem().is_steady() && flow.finished();
        let regime = if solved { Regime::Steady } else { self.history.regime() };
        let (name, [cd, cl, cm, ..]) = (self.wanted.name.clone(), self.latest);
        ForceSummary { name, latest: [cd, cl, cm], regime, reference: self.reference() }
    }

    /// Adds its history to `stored`.
    pub fn save(&self, stored: &mut OutputState) {
        let samples =
            self.history.samples().flat_map(|(t, [drag, lift, moment])| [t, drag, lift, moment]);
        stored.insert(self.key(), self.scales().into_iter().chain(samples).collect());
    }

    fn key(&self) -> String {
        format!("forces {} on {}", self.wanted.name, self.wanted.boundaries.join(", "))
    }

    fn scales(&self) -> [f64; 4] {
        let (Reference { length, speed }, [x, y]) = (self.reference(), self.wanted.centre);
        [length, speed, x, y]
    }
}
