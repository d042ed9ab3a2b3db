//! `solver run` and `solver restart`.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Instant;

use clap::Args;
use solver_core::error::InputError;
use solver_core::flow::{Checkpoint, Flow};
use solver_core::problem::Stepping;
use solver_core::profile::profiled;
use solver_io::case::Case;
use solver_io::mesh::MeshFile;
use solver_io::snapshot::Snapshot;

use super::batch::Batch;
use super::inputs::{self, Overrides};
use super::place::place;
use super::status::{Failure, Status};
use super::{check, console, hardware, profile, pyfr, ranks, signals};
use crate::job::{Beginning, Ending, Job, Options};

/// Solve a case from its start
#[derive(Args)]
#[command(after_help = "\
Examples:
  solver run cylinder.msh cylinder.toml
  solver run -b opencl -o re100 --set fluid.viscosity=0.01 cylinder.msh cylinder.toml")]
pub struct Run {
    /// The mesh: Gmsh's .msh or PyFR's .pyfrm
    mesh: PathBuf,
    /// The case: .toml, or PyFR's .ini
    config: PathBuf,
    #[command(flatten)]
    flags: Flags,
}

/// Carry a run on from one of its snapshots, or from one of PyFR's
#[derive(Args)]
#[command(after_help = "\
Example:
  solver restart --set time.end=100 cylinder.pyfrm fields-0015.pyfrs")]
pub struct Restart {
    /// The snapshot's mesh
    mesh: PathBuf,
    /// The .pyfrs file
    snapshot: PathBuf,
    /// The case, perhaps at another order [default: the one in the snapshot]
    config: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Args)]
pub struct Flags {
    /// The folder of the results [default: the current one]
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Replace an earlier run's files, in place of moving them to previous-N/
    #[arg(long)]
    overwrite: bool,
    /// Time each kernel, and print its bytes and flops against the device's best; slows the run
    #[arg(long)]
    profile: bool,
    /// Accepted for PyFR's scripts: progress is always shown
    #[arg(short = 'p', long = "progress")]
    _progress: bool,
    #[command(flatten)]
    _partitioning: pyfr::Partitioning,
    #[command(flatten)]
    pub overrides: Overrides,
    #[command(flatten)]
    pub hardware: hardware::Request,
    #[command(flatten)]
    pub batch: Batch,
}

impl Run {
    pub fn execute(self, launched: Instant) -> Result<Status, Failure> {
        self.flags.hardware.start_threads()?;
        let case = self.flags.overrides.load(&self.config)?;
        self.flags.launch(&self.mesh, case, None, launched)
    }
}

impl Restart {
    pub fn execute(self, launched: Instant) -> Result<Status, Failure> {
        self.flags.hardware.start_threads()?;
        let snapshot = Snapshot::read(&self.snapshot)?;
        let case = match &self.config {
            Some(config) => self.flags.overrides.load(config)?,
            None => self.flags.overrides.load_stored(&snapshot)?,
        };
        self.flags.launch(&self.mesh, case, Some(snapshot), launched)
    }
}

impl Flags {
    pub fn launch(
        &self,
        mesh: &Path,
        case: Case,
        snapshot: Option<Snapshot>,
        launched: Instant,
    ) -> Result<Status, Failure> {
        let options = Options {
            folder: self.output.clone().unwrap_or_default(),
            overwrite: self.overwrite,
            may_be_resumed: self.batch.resume || self.batch.is_of_series,
            stop: signals::stop_flag(),
            wall_time: self.batch.wall_time,
            checkpoint_interval: Some(self.batch.checkpoint_every),
        };
        let mesh = inputs::mesh_for(mesh, &case)?;
        ranks::check(&case, &mesh)?;
        if self.profile {
            ranks::need_one("--profile measures")?;
        }
        let open = || {
            let (own, hardware) = self.hardware.open(&case.device, case.problem.precision)?;
            ranks::combine(own, hardware, &options.stop)
        };
        if place().follows {
            drop(snapshot);
            Flow::follow(mesh.mesh, &case.problem, open()?.0)?;
            return Ok(Status::Finished);
        }
        let beginning = match (self.batch.checkpoint(&options.folder), snapshot) {
            (Some(own), _) => Beginning::Resume(self.resume(own, &mesh, &case)?),
            (None, Some(snapshot)) => Beginning::Restart(carry_on(snapshot, &mesh, &case)?),
            (None, None) => inputs::beginning(&case, &mesh)?,
        };
        let (mut backend, hardware) = open()?;
        console::say(format_args!("running on {}: {}", hardware.backend, hardware.device));
        let (results, profiles) = mpsc::channel();
        if self.profile {
            backend = profiled(backend, case.problem.precision, results)?;
        }
        console::say(format_args!(
            "{}; {}",
            check::describe_elements(&mesh.mesh),
            check::describe_method(&case.problem)
        ));
        let job = Job { case, mesh, hardware, beginning, options, launched };
        let ending = crate::run::run(job, backend)?;
        if let Ok(own) = profiles.try_recv() {
            console::say(profile::table(&own, launched.elapsed()).trim_end());
        }
        Ok(match ending {
            Ending::Finished => Status::Finished,
            Ending::Stopped => Status::Stopped,
        })
    }

    /// The same command line must not take an edited case for the run that it began.
    fn resume(
        &self,
        checkpoint: Snapshot,
        mesh: &MeshFile,
        case: &Case,
    ) -> Result<Checkpoint, InputError> {
        let mut earlier = Case::from_stored(&checkpoint.case, &checkpoint.origin.file, &[]).ok();
        // The run before this one may have gone further since.
        if let (Some(earlier), true) = (&mut earlier, self.batch.is_of_series) {
            earlier.start_from.clone_from(&case.start_from);
        }
        if let Some(part) = earlier.and_then(|own| own.difference(case)) {
            return Err(checkpoint.origin.refuse(
                format!("this checkpoint is of another case, which differs in its {part}"),
                "leave out --resume to start afresh, \
                 or give it to `solver restart` to go on with the change",
            ));
        }
        carry_on(checkpoint, mesh, case)
    }
}

fn carry_on(snapshot: Snapshot, mesh: &MeshFile, case: &Case) -> Result<Checkpoint, InputError> {
    let (time, end) = (snapshot.time, case.problem.time.end);
    // PyFR adds its steps up, so its last time may pass the end by rounding.
    if time - end > 1e-9 * end.abs() && case.problem.time.stepping != Stepping::Steady {
        let cause = format!("the snapshot is at t = {time}, past the case's end at t = {end}");
        return Err(snapshot.origin.refuse(cause, "give the case a later end"));
    }
    console::note(format_args!("carrying on from {} at t = {time}", snapshot.origin));
    snapshot.into_checkpoint(mesh, &case.problem)
}
