//! `solver run` and `solver restart`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use clap::Args;
use solver_io::case::Case;
use solver_io::snapshot::Snapshot;

use super::batch::BatchFlags;
use super::hardware::HardwareFlags;
use super::inputs::{CaseFiles, Overrides};
use super::{pyfr, signals};
use crate::failure::{Result, Status};
use crate::job::Options;
use crate::run::{Beginning, run, run_case, status_of};

/// Solve a case from its start
#[derive(Args)]
#[command(after_help = "\
Examples:
  solver run aerofoil.toml
  solver run cylinder.msh cylinder.toml
  solver run -b opencl -o re100 --set fluid.viscosity=0.01 cylinder.msh cylinder.toml")]
#[command(override_usage = "solver run [OPTIONS] [MESH] <CONFIG>")]
pub struct Run {
    #[command(flatten)]
    pub files: CaseFiles,
    #[command(flatten)]
    pub flags: RunFlags,
}

/// Continue a run from one of its snapshots, or from a snapshot of PyFR's
#[derive(Args)]
#[command(after_help = "\
Example:
  solver restart --set time.end=100 cylinder.pyfrm fields-0015.pyfrs")]
pub struct Restart {
    /// The snapshot's mesh
    mesh: PathBuf,
    /// The .pyfrs file
    snapshot: PathBuf,
    /// The case, at any order [default: the one in the snapshot]
    config: Option<PathBuf>,
    #[command(flatten)]
    flags: RunFlags,
}

#[derive(Args)]
pub struct RunFlags {
    /// The folder of the results [default: the current one]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Replace an earlier run's files, instead of moving them to previous-N/
    #[arg(long)]
    overwrite: bool,
    /// Time each kernel, and print its bytes and flops against the device's peak; slows the run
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
    pub hardware: HardwareFlags,
    #[command(flatten)]
    batch: BatchFlags,
    /// The flag by which a calling program stops the run. That program has the signals and the threads.
    #[arg(skip)]
    pub host: Option<Arc<AtomicBool>>,
}

impl Run {
    pub fn execute(self, launched: Instant) -> Result<Status> {
        self.flags.start_threads()?;
        let case = self.flags.load(&self.files)?;
        run_case(self.files.mesh(), &case, None, self.flags.options(launched))
    }
}

impl Restart {
    pub fn execute(self, launched: Instant) -> Result<Status> {
        self.flags.hardware.start_threads()?;
        let snapshot = Snapshot::read(&self.snapshot)?;
        let case = match &self.config {
            Some(config) => self.flags.overrides.load_for_mesh(config, &self.mesh)?,
            None => self.flags.overrides.load_stored(&snapshot)?,
        };
        let beginning = Beginning::Restart(snapshot.into());
        run(&self.mesh, &case, beginning, &self.flags.options(launched), |_| Ok(())).map(status_of)
    }
}

impl RunFlags {
    pub fn start_threads(&self) -> Result<()> {
        Ok(if self.host.is_none() { self.hardware.start_threads() } else { Ok(()) }?)
    }

    /// Reads the case. A calling program always gets the last state.
    pub fn load(&self, files: &CaseFiles) -> Result<Case> {
        let case = files.load(&self.overrides)?;
        Ok(if self.host.is_some() { case.with_final_fields()? } else { case })
    }

    /// For the command, this also installs the signal handlers: from here on, a signal stops the run cleanly.
    pub fn options(&self, launched: Instant) -> Options<'_> {
        Options {
            hardware: &self.hardware,
            folder: self.output.clone().unwrap_or_default(),
            overwrite: self.overwrite,
            resume: self.batch.resume,
            in_sequence: false,
            writes_report: true,
            stability: Default::default(),
            profile: self.profile,
            stop: self.host.clone().unwrap_or_else(signals::stop_flag),
            launched,
            wall_time: self.batch.wall_time,
            checkpoint_interval: self.batch.checkpoint_every,
        }
    }
}
