//! Everything that a run writes: tables, field files, checkpoints, the summary and the report.
//!
//! All outputs are first set up without touching a file, so that a mistake in the case leaves an
//! earlier run's results unchanged.

mod accuracy;
mod averages;
mod background;
mod body;
mod boundary_edges;
mod boundary_values;
mod checkpoints;
mod earlier_run;
mod field_files;
mod final_tables;
mod force_archive;
mod force_results;
mod forces;
mod gauge_results;
mod gauges;
mod histories;
mod modes;
mod post_action;
mod readings;
mod recorder;
pub mod report;
mod report_data;
mod reporter;
mod samples;
mod schedule;
mod series;
mod stability;
mod summary;
mod sweep;
mod walls;

use std::collections::BTreeMap;

pub use accuracy::{Accuracy, Estimate, label, symbol};
pub use boundary_edges::changed_boundaries;
pub use boundary_values::GaugeMeter;
pub use checkpoints::checkpoints;
pub use earlier_run::EarlierRun;
pub use force_results::{forces_json, format_coefficient};
pub use forces::{COLUMNS as FORCE_COLUMNS, ForceRecord, ForceSummary};
pub use gauges::GaugeRecord;
pub use modes::WAVEMAKER;
pub use readings::{Reading, Readings};
pub use recorder::Recorder;
pub use report_data::ReportData;
pub use reporter::Reporter;
pub use samples::PointFinder;
use solver_core::error::InputError;
use solver_core::flow::Flow;
use solver_core::mesh::Mesh;
use solver_io::case::Outputs;
pub use stability::{Critical, Eigenvalue, Stability, Verdict};
pub use summary::Summary;
pub use sweep::{SweepRow, SweepTable};

/// The numbers that the outputs store in a snapshot, by key, so that a restart can continue them.
pub type OutputState = BTreeMap<String, Vec<f64>>;

/// Checks, without a flow, that the points and regions of `outputs` lie in `mesh`.
pub fn check(outputs: &Outputs, mesh: &Mesh) -> Result<(), InputError> {
    let finder = samples::PointFinder::new(mesh);
    finder.all_probes(&outputs.probes)?;
    outputs.lines.iter().try_for_each(|line| finder.line(line).map(drop))?;
    let snapshots = outputs.snapshots.iter().map(|spec| &spec.series);
    let series = snapshots.chain(outputs.averages.iter().map(|spec| &spec.series));
    series.flat_map(|series| &series.region).try_for_each(|region| region.elements(mesh).map(drop))
}

/// The names of the mesh's boundaries as the case spells them: a `.pyfrm` stores only lower case.
fn boundary_names(flow: &Flow) -> Vec<String> {
    let mut names = flow.mesh().boundaries().to_vec();
    for boundary in &flow.problem().boundaries {
        if let Some(index) = flow.mesh().boundary(&boundary.name) {
            names[index].clone_from(&boundary.name);
        }
    }
    names
}

fn strings<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    names.into_iter().map(String::from).collect()
}
