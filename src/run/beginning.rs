//! Where a run begins: at the case's start, another run's solution, a snapshot or a checkpoint.

use solver_core::element::{Basis, PerShape};
use solver_core::flow::{Checkpoint, Start};
use solver_core::mesh::MeshField;
use solver_core::nodal::Nodal;
use solver_io::case::Case;
use solver_io::mesh::MeshFile;
use solver_io::snapshot::{Snapshot, bases_of, initial_state};

use crate::console;
use crate::failure::Result;
use crate::job::Options;
use crate::output::{OutputState, checkpoints};

pub enum Beginning {
    /// A fresh run, from the case's initial values or its `initial.snapshot`.
    Case,
    /// A fresh run, from a state on the same mesh and the polynomial bases of that state.
    Solution(Nodal, Box<PerShape<Basis>>),
    /// `solver restart`: continues the run that wrote this snapshot, and appends to its files.
    Restart(Box<Snapshot>),
    /// `--resume`: continues from a checkpoint. Output from after the checkpoint is written again.
    Resume(Box<Snapshot>),
}

impl Beginning {
    /// Under `--resume`, the newest checkpoint that can be read takes the place of `self`.
    pub(super) fn or_resume(self, options: &Options) -> Self {
        let files = if options.resume { checkpoints(&options.folder) } else { Vec::new() };
        let skip = |error: &_| console::warning(format!("skipping {error}"));
        let newest = files.iter().find_map(|file| Snapshot::read(file).inspect_err(skip).ok());
        newest.map_or(self, |checkpoint| Self::Resume(checkpoint.into()))
    }

    /// The initial state and, for `Restart` or `Resume`, the saved state of the outputs.
    pub(super) fn load(
        self,
        case: &Case,
        mesh: &MeshFile,
        options: &Options,
    ) -> Result<(Start, Option<OutputState>)> {
        let snapshot = match self {
            Self::Case => return Ok((initial_state(case, mesh)?, None)),
            Self::Solution(values, bases) => {
                let field = MeshField { mesh: &mesh.mesh, bases: &bases, values: &values };
                let state = field.resample(&bases_of(&case.problem)?);
                return Ok((Start::Saved(Checkpoint::fresh(case.problem.time.start, state)), None));
            }
            Self::Restart(snapshot) => snapshot,
            Self::Resume(saved) => refuse_other_case(&saved, case, options).map(|()| saved)?,
        };
        let (time, end) = (snapshot.time, case.problem.time.end);
        // PyFR accumulates its time step by step, so its last time may exceed the end by round-off.
        const ROUND_OFF: f64 = 1e-9;
        if time - end > ROUND_OFF * end.abs() && !case.problem.is_steady() {
            let cause = format!("the snapshot is at t = {time}, past the case's end at t = {end}");
            return Err(snapshot.origin.refuse(cause, "give the case a later end").into());
        }
        console::note(format!("resuming from {} at t = {time}", snapshot.origin));
        let mut checkpoint = snapshot.into_checkpoint(mesh, &case.problem)?;
        let outputs = std::mem::take(&mut checkpoint.output_state);
        Ok((Start::Saved(checkpoint), Some(outputs)))
    }
}

/// Refuses to resume if the case file has changed the flow since the checkpoint was written.
fn refuse_other_case(checkpoint: &Snapshot, case: &Case, options: &Options) -> Result<()> {
    let Ok(mut stored) = Case::from_stored(&checkpoint.case, &checkpoint.origin.file, &[]) else {
        return Ok(());
    };
    // In a study each order starts from the one before, so `initial.snapshot` is not compared.
    if options.in_sequence {
        stored.start_from.clone_from(&case.start_from);
    }
    let keys = stored.differences(case);
    if keys.is_empty() {
        return Ok(());
    }
    let cause =
        format!("this checkpoint is from another case, which differs in `{}`", keys.join("`, `"));
    let remedy = "omit --resume to start afresh, or use `solver restart` to apply the change";
    Err(checkpoint.origin.refuse(cause, remedy).into())
}
