//! Everything that a run records, from the case's wishes to files.
//!
//! All outputs are first set up without touching a file, so that a mistake in the case leaves an
//! earlier run's results where they are.

mod action;
mod archive;
mod averages;
mod checkpoints;
mod console;
mod folder;
mod forces;
mod journal;
mod logs;
mod notes;
mod profiles;
mod recorder;
pub mod report;
mod samples;
mod schedule;
mod series;
mod summary;
mod tally;
mod walls;

use std::collections::BTreeMap;

use solver_core::error::InputError;
use solver_core::flow::Flow;
use solver_core::mesh::Mesh;
use solver_io::case::Outputs;

pub use checkpoints::checkpoints;
pub use console::Console;
pub use folder::Folder;
pub use forces::ForceRecord;
pub use journal::Journal;
pub use notes::Notes;
pub use recorder::Recorder;
pub use summary::{Summary, coefficient};
pub use tally::Tally;

use crate::job::Job;

/// What the outputs keep in a snapshot, by name, so that a restart can carry them on.
pub type Memory = BTreeMap<String, Vec<f64>>;

const VARIABLES: [&str; 3] = ["p", "u", "v"];
const GRADIENTS: [&str; 6] =
    ["grad_p_x", "grad_p_y", "grad_u_x", "grad_u_y", "grad_v_x", "grad_v_y"];

/// Checks, without a flow, that the points and regions of `outputs` lie in `mesh`.
pub fn check(outputs: &Outputs, mesh: &Mesh) -> Result<(), InputError> {
    let finder = samples::Finder::new(mesh);
    outputs.probes.iter().try_for_each(|probes| finder.probes(probes).map(drop))?;
    outputs.lines.iter().try_for_each(|line| finder.line(line).map(drop))?;
    let snapshots = outputs.snapshots.iter().map(|own| &own.series);
    let series = snapshots.chain(outputs.averages.iter().map(|own| &own.series));
    series.flat_map(|own| &own.region).try_for_each(|region| region.elements(mesh).map(drop))
}

/// The mesh's boundaries as the case spells them: a `.pyfrm` has lost their capitals.
fn boundary_names(flow: &Flow) -> Vec<String> {
    let mut names = flow.mesh().boundaries().to_vec();
    for boundary in &flow.problem().boundaries {
        if let Some(index) = flow.mesh().boundary(&boundary.name) {
            names[index].clone_from(&boundary.name);
        }
    }
    names
}

fn names<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    names.into_iter().map(String::from).collect()
}

/// All warnings of a run: those that its case and mesh earned, then those that it gave.
fn warnings(job: &Job, console: &Console) -> Vec<String> {
    [job.mesh.all_warnings(&job.case), console.warnings()].concat()
}
