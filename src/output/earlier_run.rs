//! What a restart knows of the run that it continues, and which outputs still mean what they meant.

use std::collections::BTreeSet;
use std::mem::{Discriminant, discriminant};
use std::path::PathBuf;

use solver_core::element::{PerShape, Rule};
use solver_core::expression::Expression;
use solver_core::mesh::Mesh;
use solver_core::observe::Area;
use solver_core::problem::{Condition, InnerMethod};
use solver_io::case::{
    Averages, Case, ForceFormula, Forces, NamedExpression, Points, Reference, Table, normalised,
};

use super::OutputState;

pub struct EarlierRun {
    /// The snapshot or the checkpoint from which the run goes on.
    pub file: PathBuf,
    /// Whether `--resume` found it, so that the run's other files should be there too.
    pub is_resumed: bool,
    /// Its case, unless that cannot be read.
    pub case: Option<Case>,
    pub state: OutputState,
    /// The boundaries that had other edges, in lower case.
    pub changed_boundaries: Vec<String>,
}

/// All that decides what the columns of a table mean.
#[derive(PartialEq)]
enum Contents<'a> {
    Forces(BTreeSet<String>, Reference, [f64; 2], f64, ForceFormula),
    PyfrForces(String, Rule, Option<[f64; 2]>),
    Probes(&'a Points, bool),
    Iterations(InnerMethod, bool),
    Residuals(f64),
    Integrals(&'a [NamedExpression], Option<f64>, PerShape<Option<Rule>>, &'a Option<Area>),
    FlowRates,
    /// With whether there is a drive, and the boundaries' types, which tell whether there is a pressure drop.
    BoundaryValues(bool, Vec<Discriminant<Condition>>),
    Errors(&'a [Option<Expression>]),
    /// With the pivot.
    Motion(Option<[f64; 2]>),
}

impl EarlierRun {
    /// Whether the `table` of `case` holds the quantities that its file has held so far.
    pub fn continues(&self, case: &Case, table: &Table) -> bool {
        self.is_same(case, contents(case, table), |earlier| contents(earlier, table))
    }

    /// Whether the forces `spec` of `case` are the earlier ones of that name, whatever their file.
    pub fn continues_forces(&self, case: &Case, spec: &Forces) -> bool {
        self.is_same(case, Some(forces_contents(spec)), |earlier| {
            earlier.outputs.forces.iter().find(|other| other.name == spec.name).map(forces_contents)
        })
    }

    fn is_same<'a>(
        &'a self,
        case: &Case,
        now: Option<Contents<'a>>,
        before: impl Fn(&'a Case) -> Option<Contents<'a>>,
    ) -> bool {
        let Some(earlier) = &self.case else { return true };
        let is_changed = |name| self.changed_boundaries.contains(name);
        let has_other_edges = match &now {
            Some(Contents::Forces(boundaries, ..)) => boundaries.iter().any(is_changed),
            Some(Contents::PyfrForces(boundary, ..)) => is_changed(boundary),
            Some(Contents::FlowRates | Contents::BoundaryValues(..)) => {
                !self.changed_boundaries.is_empty()
            }
            _ => false,
        };
        // A steady solution does not follow from the rows before it.
        let ends_history = case.problem.is_steady() && !earlier.problem.is_steady();
        let has_state = !matches!(
            now,
            Some(Contents::Forces(..) | Contents::Iterations(..) | Contents::FlowRates)
        );
        now == before(earlier)
            && earlier.problem.is_axisymmetric == case.problem.is_axisymmetric
            && !has_other_edges
            && !ends_history
            && (!has_state || self.has_variables_of(case))
    }

    /// Whether its state had the variables of `case`, in the same units.
    fn has_variables_of(&self, case: &Case) -> bool {
        let variables = |case: &Case| (case.problem.variable_names(), case.problem.density);
        self.case.as_ref().is_none_or(|earlier| variables(earlier) == variables(case))
    }

    /// Whether the sums that were stored under the name of `spec` are those that it needs.
    pub fn continues_averages(&self, spec: &Averages, mesh: &Mesh, density: Option<f64>) -> bool {
        let elements = |spec: &Averages| Some(spec.series.region.as_ref()?.elements(mesh).ok());
        let mut earlier = self.case.iter().flat_map(|case| &case.outputs.averages);
        let earlier = earlier.find(|other| other.series.name == spec.series.name);
        self.case.iter().all(|case| case.problem.density == density)
            && earlier.is_none_or(|other| {
                other.continuous == spec.continuous && elements(other) == elements(spec)
            })
    }
}

/// What `case` writes to the file and the dataset of `wanted`.
fn contents<'a>(case: &'a Case, wanted: &Table) -> Option<Contents<'a>> {
    let (outputs, problem) = (&case.outputs, &case.problem);
    let forces = outputs.forces.iter().map(|spec| (&spec.table, forces_contents(spec)));
    let pyfr_forces = outputs.pyfr_forces.iter().map(|spec| {
        (&spec.table, Contents::PyfrForces(spec.boundary.to_lowercase(), spec.rule, spec.centre))
    });
    let probes =
        outputs.probes.iter().map(|s| (&s.table, Contents::Probes(&s.points, s.gradients)));
    let iterations = (outputs.iterations.iter())
        .map(|table| (table, Contents::Iterations(problem.inner.method, problem.is_steady())));
    let residuals = outputs.residuals.iter().map(|s| (&s.table, Contents::Residuals(s.norm)));
    let integrals = (outputs.integrals.iter())
        .map(|s| (&s.table, Contents::Integrals(&s.integrands, s.norm, s.rules, &s.area)));
    let flow_rates = outputs.flow_rates.iter().map(|table| (table, Contents::FlowRates));
    let types =
        || problem.boundaries.iter().map(|boundary| discriminant(&boundary.condition)).collect();
    let values = outputs
        .boundary_values
        .iter()
        .map(|(table, _)| (table, Contents::BoundaryValues(problem.drive.is_some(), types())));
    let errors = outputs.errors.iter().map(|spec| (&spec.table, Contents::Errors(&spec.exact)));
    let motion = outputs
        .motion
        .iter()
        .map(|table| (table, Contents::Motion(problem.motion.as_ref().map(|motion| motion.pivot))));
    let tables =
        forces.chain(motion).chain(pyfr_forces).chain(probes).chain(iterations).chain(residuals);
    let mut tables = tables.chain(integrals).chain(flow_rates).chain(values).chain(errors);
    let is_wanted = |table: &Table| {
        normalised(&table.file) == normalised(&wanted.file) && table.dataset == wanted.dataset
    };
    tables.find(|(table, _)| is_wanted(table)).map(|(_, contents)| contents)
}

fn forces_contents(spec: &Forces) -> Contents<'_> {
    let boundaries = spec.boundaries.iter().map(|name| name.to_lowercase()).collect();
    let reference = spec.reference.unwrap_or_default();
    Contents::Forces(boundaries, reference, spec.centre, spec.drag_angle(), spec.formula)
}
