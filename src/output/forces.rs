//! Force coefficients after every step, and their history.

use std::f64::consts::FRAC_PI_4;

use solver_core::element::Rule;
use solver_core::error::Origin;
use solver_core::flow::Flow;
use solver_core::observe::{ForceHistory, ForceMeter, Load, Regime, find_boundary};
use solver_io::case::{ForceFormula, Forces, Reference};

use super::force_archive::StoredHistory;
use crate::failure::Result;

/// The columns of the table: drag, lift and moment, then their pressure and viscous parts.
pub const COLUMNS: &[&str] = [
    ["cd", "cl", "cm"],
    ["cd_pressure", "cl_pressure", "cm_pressure"],
    ["cd_viscous", "cl_viscous", "cm_viscous"],
]
.as_flattened();

/// The forces on one set of boundaries.
pub struct ForceRecord {
    pub spec: Forces,
    /// The last measurement, in the order of [`COLUMNS`]. It is NaN before the first one.
    pub latest: [f64; COLUMNS.len()],
    /// Cd, Cl and Cm after every step.
    pub history: ForceHistory,
    meter: ForceMeter,
}

/// The final values and the regime (steady, periodic or unsettled) of a [`ForceRecord`].
pub struct ForceSummary {
    pub name: String,
    /// Cd, Cl and Cm of the last state.
    pub latest: [f64; 3],
    pub regime: Regime,
    pub reference: Reference,
}

impl ForceSummary {
    pub fn strouhal(&self) -> Option<f64> {
        Some(self.regime.periods()?.frequency() * self.reference.length / self.reference.speed)
    }
}

/// A meter for the boundaries with these `names`, which the case gives at `origin`.
pub fn force_meter(
    flow: &Flow,
    names: &[String],
    origin: &Origin,
    formula: ForceFormula,
) -> Result<ForceMeter> {
    let boundaries = names.iter().map(|name| find_boundary(flow.mesh(), name, origin));
    let boundaries: Vec<_> = boundaries.collect::<Result<_, _>>()?;
    Ok(match formula {
        ForceFormula::CommonFlux => ForceMeter::from_common_flux(flow, &boundaries),
        ForceFormula::Pyfr => {
            let rule = Rule::default().or_for_order(flow.problem().space.order).on_line();
            let rule = rule.expect("each order has a Gauss rule");
            ForceMeter::from_interior(flow, &boundaries, &rule)
        }
    })
}

impl ForceRecord {
    pub fn new(spec: &Forces, flow: &Flow) -> Result<Self> {
        let meter = force_meter(flow, &spec.boundaries, &spec.table.origin, spec.formula)?;
        let (latest, history) = ([f64::NAN; COLUMNS.len()], ForceHistory::default());
        Ok(Self { spec: spec.clone(), latest, history, meter })
    }

    pub fn reference(&self) -> Reference {
        self.spec.reference.unwrap_or_default()
    }

    /// The greatest distance of the boundaries from the centre of the moment.
    pub fn longest_arm(&self) -> f64 {
        let ([x, y], points) = (self.spec.centre, self.meter.points().iter());
        points.map(|point| (point.position[0] - x).hypot(point.position[1] - y)).fold(0.0, f64::max)
    }

    /// Sets `latest` from the flow's current state.
    pub fn measure(&mut self, flow: &mut Flow) -> Result<()> {
        let Load { pressure, viscous, hydrostatic } = self.meter.load(flow, self.spec.centre)?;
        let Reference { length, speed } = self.reference();
        // Round an axis, the length is the diameter of the reference area.
        let area =
            if flow.problem().is_axisymmetric { FRAC_PI_4 * length * length } else { length };
        let scale = 0.5 * flow.problem().density() * speed * speed * area;
        let (sin, cos) = self.spec.drag_angle().to_radians().sin_cos();
        let scaled = |[x, y, moment]: [f64; 3]| {
            [(x * cos + y * sin) / scale, (y * cos - x * sin) / scale, moment / (scale * length)]
        };

        let total = std::array::from_fn(|i| pressure[i] + viscous[i]);
        self.history.hydrostatic = scaled(hydrostatic);
        self.latest.copy_from_slice([total, pressure, viscous].map(scaled).as_flattened());
        Ok(())
    }

    /// Measures the forces at the end of a step, and adds them to the history.
    pub fn record(&mut self, flow: &mut Flow) -> Result<()> {
        self.measure(flow)?;
        let [cd, cl, cm, ..] = self.latest;
        self.history.push_since(flow.last_start(), flow.time(), [cd, cl, cm]);
        Ok(())
    }

    pub fn summary(&self, flow: &Flow) -> ForceSummary {
        let is_steady_solution = flow.problem().is_steady() && flow.finished();
        let regime = if is_steady_solution { Regime::Steady } else { self.history.regime() };
        let (name, [cd, cl, cm, ..]) = (self.spec.name.clone(), self.latest);
        ForceSummary { name, latest: [cd, cl, cm], regime, reference: self.reference() }
    }

    /// How a snapshot stores the history. An angle of 0 is left out of its key, as in files that predate angles.
    pub fn stored(&self) -> StoredHistory {
        let (angle, name) = (self.spec.drag_angle(), self.spec.name.clone());
        let direction = if angle == 0.0 { String::new() } else { format!(" at {angle} degrees") };
        let key = format!("forces {name} on {}{direction}", self.spec.boundaries.join(", "));
        let (Reference { length, speed }, [x, y]) = (self.reference(), self.spec.centre);
        StoredHistory { name, key, header: vec![length, speed, x, y] }
    }
}
