//! A run from an outline: solve, estimate the errors, and mesh again, until the tolerances are met.
//! `docs/accuracy.md` explains the method.
//!
//! Each mesh gets a few [`Trial`]s. Only the last, at the case's own order, writes the case's outputs,
//! in place of those of the mesh before.

mod corners;
mod estimate;
mod features;
mod goals;
mod indicator;
mod meshes;
mod modes;
mod record;
mod sizing;
mod supervisor;
mod trial;
mod verdict;

use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Duration;

pub use meshes::Mesher;
use record::{Record, Store};
use solver_io::case::Case;
use supervisor::Outcome;
pub(super) use supervisor::Supervisor;
use trial::Trial;
pub(super) use trial::carries_solution;

use super::{Neighbour, describe, run_supervised};
use crate::failure::{Failure, Result, Status};
use crate::folder::folder_of;
use crate::job::Options;
use crate::{console, output, ranks};

/// How often a first mesh on which the solver fails is replaced by a finer one.
const MAX_RESTARTS: u32 = 2;

/// Runs a `case` that has a geometry, from the meshes and the solution of any `neighbour`.
pub fn run(case: &Case, neighbour: Option<Neighbour>, options: Options) -> Result<Status> {
    ranks::require_single_rank("a case is meshed to a tolerance")?;
    let (mut given, request) = (Mesher::new(case)?, &options.stability);
    refuse_replacing_start(case, &options.folder)?;
    let store = Store::open(&options.folder, case)?;
    let mut found = store.resume(&given, &options)?;
    let as_stated = Record::new(&given, request);
    if let (None, Some(neighbour)) = (&found, neighbour) {
        found = store.start_beside(&given, as_stated.clone(), neighbour)?;
    }
    if let Some(length) = given.length() {
        given.case = given.case.with(format!("scales.length={length:e}"))?;
    }
    let mut record = found.map_or_else(|| store.start(&given, as_stated.clone(), &options), Ok)?;
    // The outputs are first set up for the main trial, which may be minutes away.
    output::check(&case.outputs, &store.read_mesh(record.rows.len(), case)?.mesh)?;
    let hardware = options.hardware.choose(&case.device, case.problem.precision)?;
    console::say(format!("running on {}: {}", hardware.backend_name(), hardware.device_name()));
    console::say(describe::method(&case.problem, None));
    supervisor::print_rows(&given, request, &record.rows)?;
    let mut has_progressed = false;
    loop {
        let left = options.time_left();
        if options.stop.load(Ordering::Relaxed) || has_progressed && left == Some(Duration::ZERO) {
            console::note(format!(
                "stopped at mesh {}; --resume continues from there",
                record.rows.len()
            ));
            return Ok(Status::Stopped);
        }
        let (trial, moved) = (record.trial, record.at_row(&given)?);
        let mesher @ Mesher { case, .. } = moved.as_ref().unwrap_or(&given);
        let (trial_case, trial_options) = trial.settings(case, &options, &record, &store)?;
        // Only the first trial prints the warnings about the mesh.
        let (mesh, trial_case) = match record.is_at_first_trial() {
            true => describe::read_mesh_of(&trial_case, &store.mesh_file(1))?,
            false => (store.read_mesh(record.rows.len(), case)?, trial_case),
        };
        let beginning = store.beginning(&record, &mesh)?;
        let mut supervisor =
            Supervisor::new([mesher, &given], request, &store, &mut record, &hardware);
        let ran = run_supervised(
            mesh,
            &trial_case,
            beginning,
            &trial_options,
            Some(&mut supervisor),
            |_| Ok(()),
        );
        has_progressed = true;
        match ran
            .map(|ended| if ended.is_some() { supervisor.outcome } else { Outcome::Unfinished })
        {
            Ok(Outcome::Unfinished) => return Ok(Status::Stopped),
            Ok(Outcome::GoesOn) => {}
            Ok(Outcome::Ended) => {
                return store
                    .close(options.resume || options.in_sequence)
                    .map(|()| Status::Finished);
            }
            // The case's own order may still succeed, and otherwise its failure is the one to keep.
            Err(Failure { status: Status::Diverged, .. }) if trial != Trial::Main => {
                record.go_on_to(Trial::Main);
                store.save(&record)?;
            }
            Err(Failure { status: Status::Diverged, .. })
                if record.rows.len() == 1 && record.restarts < MAX_RESTARTS =>
            {
                console::note(
                    "the solver failed on the first mesh, so a finer one takes its place",
                );
                let finer = Record {
                    restarts: record.restarts + 1,
                    has_outputs: true,
                    ..as_stated.clone()
                };
                record = store.start(&given, finer, &options)?;
            }
            Err(failure) => return Err(failure),
        }
    }
}

/// A transient reads its `initial.snapshot` again on each mesh, so no trial may write over that.
fn refuse_replacing_start(case: &Case, results: &Path) -> Result<()> {
    let Some(start) = case.start_from.as_ref().filter(|_| !carries_solution(case)) else {
        return Ok(());
    };
    let series = case.outputs.snapshots.iter().map(|spec| spec.series.folder.as_path());
    let mut folders = series
        .chain([Path::new(".")])
        .filter_map(|folder| fs::canonicalize(results.join(".").join(folder)).ok());
    if fs::canonicalize(folder_of(&start.snapshot))
        .is_ok_and(|own| folders.any(|folder| folder == own))
    {
        let cause = "`initial.snapshot` lies among the results, which each mesh replaces";
        return Err(start
            .origin
            .refuse(cause, "write the results to another folder with -o")
            .into());
    }
    Ok(())
}
