//! Where a run begins: at the case's start, another run's solution, a snapshot or a checkpoint.

use std::path::Path;

use serde_json::Value;
use solver_core::element::{Basis, PerShape};
use solver_core::error::InputError;
use solver_core::flow::{Checkpoint, Flow, Quantity, Start};
use solver_core::mesh::{Mesh, MeshField};
use solver_core::nodal::{Elements, Nodal};
use solver_core::problem::Frame;
use solver_io::case::{Case, SUMMARY_FILE};
use solver_io::mesh::MeshFile;
use solver_io::snapshot::{Snapshot, bases_of};

use super::stability::initial_state;
use crate::console;
use crate::failure::Result;
use crate::folder::{Backups, read_json};
use crate::job::Options;
use crate::output::{EarlierRun, changed_boundaries, checkpoints};

pub enum Beginning {
    /// A fresh run, from the case's initial values or its `initial.snapshot`.
    Case,
    /// A fresh run, from a state on the same mesh.
    Solution(Box<Solution>),
    /// `solver restart`: continues the run that wrote this snapshot, and appends to its files.
    Restart(Box<Snapshot>),
}

/// A state, with its polynomial bases and any body that moves.
pub struct Solution {
    pub state: Nodal,
    pub bases: PerShape<Basis>,
    pub frame: Option<Frame>,
}

impl Solution {
    pub fn of_flow(flow: &mut Flow) -> Result<Self> {
        Ok(Self {
            state: flow.read(Quantity::State, Elements::All)?,
            bases: flow.bases().clone(),
            frame: flow.moving_frame(),
        })
    }

    pub(super) fn of_snapshot(snapshot: Snapshot, mesh: &MeshFile) -> Result<Self> {
        Ok(Self { state: snapshot.state(mesh)?, bases: snapshot.bases, frame: snapshot.frame })
    }

    fn on<'a>(&'a self, mesh: &'a Mesh) -> MeshField<'a> {
        MeshField { mesh, bases: &self.bases, values: &self.state }
    }

    /// The same solution, interpolated `from` its mesh `to` another.
    pub(super) fn transferred(self, from: &Mesh, to: &Mesh) -> Self {
        Self { state: self.on(from).transfer(to, &self.bases), ..self }
    }
}

impl From<Solution> for Beginning {
    fn from(solution: Solution) -> Self {
        Self::Solution(solution.into())
    }
}

/// A finished run of nearly the same case, which has left a checkpoint.
#[derive(Clone, Copy)]
pub struct Neighbour<'a> {
    pub case: &'a Case,
    pub folder: &'a Path,
}

impl Neighbour<'_> {
    /// Its last mesh and solution.
    pub(super) fn solution(&self) -> Result<(MeshFile, Solution)> {
        let snapshot =
            Snapshot::read(&checkpoints(self.folder).into_iter().next().unwrap_or_default())?;
        let mesh = snapshot.read_named_mesh()?;
        Solution::of_snapshot(snapshot, &mesh).map(|solution| (mesh, solution))
    }

    /// The greatest of its error bars, as a share of that number's tolerance.
    pub(super) fn share_of_tolerance(&self) -> Option<f64> {
        let summary = read_json(&self.folder.join(SUMMARY_FILE));
        let share = |number: &Value| {
            Some(number["errors"].as_array()?.last()?.as_f64()? / number["tolerance"].as_f64()?)
        };
        summary["accuracy"]["numbers"].as_array()?.iter().filter_map(share).reduce(f64::max)
    }

    /// The beginning of a run on the same mesh.
    pub(super) fn beginning(&self) -> Result<Beginning> {
        self.solution().map(|(_, solution)| solution.into())
    }
}

/// A beginning that has been checked against the case and the mesh.
pub(super) struct Loaded {
    pub start: Start,
    /// The run that this one continues, if any.
    pub earlier: Option<EarlierRun>,
    pub backups: Backups,
    pub warnings: Vec<String>,
}

impl Beginning {
    /// Under `--resume`, the newest intact checkpoint takes the place of `self`.
    pub(super) fn load(self, case: &Case, mesh: &MeshFile, options: &Options) -> Result<Loaded> {
        let mut warnings = Vec::new();
        let files = if options.resume { checkpoints(&options.folder) } else { Vec::new() };
        let checkpoint = files.iter().find_map(|file| {
            let skip = |error: InputError| warnings.push(format!("skipping {error}"));
            Snapshot::read_checkpoint(file).map_err(skip).ok()
        });
        // After damage nothing is deleted, as the run may not get as far again.
        let backups = match &checkpoint {
            _ if !warnings.is_empty() => Backups::All,
            Some(checkpoint) if checkpoint.case == case.to_stored() => Backups::Rows,
            Some(_) => Backups::All,
            None => options.backups(),
        };
        let (start, earlier) = match (checkpoint, self) {
            (Some(checkpoint), _) => go_on(checkpoint, true, case, mesh, options, &mut warnings)?,
            (None, Self::Restart(saved)) => {
                go_on(*saved, false, case, mesh, options, &mut warnings)?
            }
            (None, fresh) => (fresh.start(case, mesh, options)?, None),
        };
        Ok(Loaded { start, earlier, backups, warnings })
    }

    /// The state of a fresh run. A snapshot that is not continued gives nothing to it.
    pub(super) fn start(self, case: &Case, mesh: &MeshFile, options: &Options) -> Result<Start> {
        let Self::Solution(solution) = self else {
            return initial_state(case, mesh, Some(options));
        };
        let state = solution.on(&mesh.mesh).resample(&bases_of(&case.problem)?);
        Ok(Start::Saved(
            Checkpoint::fresh(case.problem.time.start, state)
                .with_body(solution.frame.as_ref().map(Frame::body)),
        ))
    }
}

/// Continues from `snapshot`. If it `is_resumed`, the flow must be the one that wrote it.
fn go_on(
    snapshot: Snapshot,
    is_resumed: bool,
    case: &Case,
    mesh: &MeshFile,
    options: &Options,
    warnings: &mut Vec<String>,
) -> Result<(Start, Option<EarlierRun>)> {
    const REMEDY: &str =
        "omit --resume to start afresh, or use `solver restart` to apply the change";
    let origin = snapshot.origin.clone();
    let stored = Case::as_it_ran(&snapshot.case, &origin.file);
    if let (Err(error), true) = (&stored, is_resumed) {
        warnings.push(format!("the checkpoint's case cannot be compared with this one: {error}"));
    }
    let mut stored = stored.ok();
    if let Some(stored) = &mut stored {
        // In a study each order starts from the one before, so `initial.snapshot` is not compared.
        if options.in_sequence {
            stored.start_from.clone_from(&case.start_from);
        }
        let (keys, initial) = (stored.differences(case), stored.initial_differences(case));
        if is_resumed && !keys.is_empty() {
            let keys = keys.join("`, `");
            let cause = format!("this checkpoint is from another case, which differs in `{keys}`");
            return Err(origin.refuse(cause, REMEDY).into());
        } else if !initial.is_empty() && states_initial_state(case) {
            let cause =
                format!("a change of `{}` has no effect on a restart", initial.join("`, `"));
            let remedy = "to disturb a snapshot, use `solver run` with `initial.snapshot` and `initial.kick`";
            warnings.push(case.problem.initial.origin.warn(cause, remedy).to_string());
        }
    }
    let (time, end) = (snapshot.time, case.problem.time.end);
    // PyFR accumulates its time step by step, so its last time may exceed the end by round-off.
    const ROUND_OFF: f64 = 1e-9;
    if time - end > ROUND_OFF * end.abs() && !case.problem.is_steady() {
        let cause = format!("the snapshot is at t = {time}, past the case's end at t = {end}");
        return Err(origin.refuse(cause, "give the case a later `time.end`").into());
    }
    let mut checkpoint = snapshot.into_checkpoint(mesh, &case.problem)?;
    let state = std::mem::take(&mut checkpoint.output_state);
    let changed_boundaries = changed_boundaries(&mesh.mesh, &state);
    if !changed_boundaries.is_empty() {
        let (names, mesh) = (changed_boundaries.join("`, `"), mesh.mesh.origin());
        let cause = format!("in {mesh}, the boundary groups `{names}` now hold other edges");
        if is_resumed {
            return Err(origin.refuse(cause, REMEDY).into());
        }
        warnings.push(origin.warn(cause, "check that this is the mesh that you mean").to_string());
    }
    console::note(format!("resuming from {origin} at t = {time}"));
    // Default quadrature rules follow the order, and do not change what a table means.
    let order = case.problem.space.order as u8;
    let stored = stored.map(|stored| stored.clone().with_order(order).unwrap_or(stored));
    let earlier =
        EarlierRun { file: origin.file, is_resumed, case: stored, state, changed_boundaries };
    Ok((Start::Saved(checkpoint), Some(earlier)))
}

fn states_initial_state(case: &Case) -> bool {
    let mut values = case.problem.initial.values.iter();
    case.start_from.is_some()
        || case.steady_start.is_some()
        || values.any(|value| value.as_number() != Some(0.0))
}
