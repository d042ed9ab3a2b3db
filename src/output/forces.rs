//! Force coefficients after every step, and their history.

use std::path::Path;

use solver_core::element::Rule;
use solver_core::error::Origin;
use solver_core::flow::Flow;
use solver_core::observe::{ForceHistory, ForceMeter, Load, Periods, Regime, find_boundary};
use solver_io::case::{ForceFormula, Forces, Reference};

use super::force_archive::{self, ForceArchive, Sample};
use super::{EarlierRun, OutputState};
use crate::failure::Result;
use crate::folder::Folder;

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

    pub fn regime_name(&self) -> &'static str {
        match self.regime {
            Regime::Steady => "steady",
            Regime::Periodic(_) => "periodic",
            Regime::Unsettled(_) => "unsettled",
        }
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

    /// Continues the history of the `earlier` run. Warns in `folder` if a part of it is missing.
    pub fn resume(&mut self, earlier: &EarlierRun, folder: &Folder) {
        let saved =
            earlier.state.get(&self.key()).and_then(|list| list.strip_prefix(&self.header()));
        let latest: &[Sample] = saved.unwrap_or_default().as_chunks().0;
        let omitted = earlier.state.get(&self.omitted_key()).and_then(|list| list.first());
        let archived = omitted.zip(latest.first()).map(|(&count, &next @ [time, ..])| {
            force_archive::read(&earlier.file, &self.key(), count as usize, next).unwrap_or_else(
                || {
                    let (name, archive) = (&self.spec.name, force_archive::beside(&earlier.file));
                    folder.warn_of_results(format!(
                        "the statistics of `{name}` leave out the forces before t = {time}, which \
                         are not in {}\n  help: copy that file along with the snapshot, or restart \
                         from a checkpoint or a run's last snapshot",
                        archive.display()
                    ));
                    Vec::new()
                },
            )
        });
        for &[time, cd, cl, cm] in archived.iter().flatten().chain(latest) {
            self.history.push(time, [cd, cl, cm]);
        }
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
        let scale = 0.5 * speed * speed * length;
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
        self.history.push(flow.time(), [cd, cl, cm]);
        Ok(())
    }

    pub fn summary(&self, flow: &Flow) -> ForceSummary {
        let is_steady_solution = flow.problem().is_steady() && flow.finished();
        let regime = if is_steady_solution { Regime::Steady } else { self.history.regime() };
        let (name, [cd, cl, cm, ..]) = (self.spec.name.clone(), self.latest);
        ForceSummary { name, latest: [cd, cl, cm], regime, reference: self.reference() }
    }

    /// Adds at most `limit` of the latest samples to `stored`. The rest go to the `archive` beside `file`.
    pub fn save(
        &self,
        stored: &mut OutputState,
        limit: usize,
        archive: &mut ForceArchive,
        file: &Path,
    ) -> Result<()> {
        let samples = || self.history.samples().map(|(time, [cd, cl, cm])| [time, cd, cl, cm]);
        let omitted = samples().count().saturating_sub(limit);
        if omitted > 0 {
            // The archive overlaps the snapshot by one sample, by which they are matched.
            archive.extend(file, self.key(), samples().take(omitted + 1))?;
            stored.insert(self.omitted_key(), vec![omitted as f64]);
        }
        let latest = samples().skip(omitted).flatten();
        stored.insert(self.key(), self.header().into_iter().chain(latest).collect());
        Ok(())
    }

    fn omitted_key(&self) -> String {
        format!("omitted {}", self.key())
    }

    /// The name of the stored history. An angle of 0 is left out, as in files that predate angles.
    fn key(&self) -> String {
        let angle = self.spec.drag_angle();
        let direction = if angle == 0.0 { String::new() } else { format!(" at {angle} degrees") };
        format!("forces {} on {}{direction}", self.spec.name, self.spec.boundaries.join(", "))
    }

    /// The numbers with which a stored history starts: the reference values and the moment centre.
    fn header(&self) -> [f64; 4] {
        let (Reference { length, speed }, [x, y]) = (self.reference(), self.spec.centre);
        [length, speed, x, y]
    }
}
