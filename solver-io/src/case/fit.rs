//! Drops the outputs of a PyFR case that have nothing to show on its mesh, as PyFR runs such cases.

use solver_core::error::Warning;
use solver_core::mesh::Mesh;
use solver_core::observe::Selection;

use super::validate::unused;
use super::{Case, Series};

impl Case {
    /// The case without the series whose regions are empty, with a warning for each, and without the
    /// forces on walls that `mesh` lacks. A case that does not follow PyFR stays as it is, with
    /// a warning for settings that the mesh has no use for.
    pub fn fitted_to(&self, mesh: &Mesh) -> (Self, Vec<Warning>) {
        let (mut case, mut warnings) = (self.clone(), Vec::new());
        if !case.problem.time.follows_pyfr {
            return (case, unused::on_mesh(self, mesh));
        }
        let mut is_kept = |series: &Series| {
            let area = series.region.as_ref().filter(|r| matches!(r.selection, Selection::Area(_)));
            let Some(Err(empty)) = area.map(|region| region.elements(mesh)) else { return true };
            let cause = format!("{}, so `{}` is skipped", empty.cause, series.name);
            warnings.push(empty.origin.warn(cause, empty.remedy));
            false
        };
        case.outputs.snapshots.retain(|output| is_kept(&output.series));
        case.outputs.averages.retain(|output| is_kept(&output.series));
        let is_in_mesh = |name: &String| mesh.boundary(name).is_some();
        case.outputs.forces.retain(|forces| forces.boundaries.iter().any(is_in_mesh));
        (case, warnings)
    }
}
