//! `solver sweep`.

use std::time::Instant;

use clap::{Args, value_parser};

use super::inputs::CaseFiles;
use super::run::RunFlags;
use super::stability::ModeFlags;
use crate::failure::{Failure, Result, Status};
use crate::job::Options;
use crate::run::sweep::{self, Axis};

/// Solve a case for each value of one or two keys, into one table and one report
#[derive(Args)]
#[command(after_help = "\
Each value runs in its own folder, and starts from its neighbour's solution.

Examples:
  solver sweep --vary constants.alpha=0:10:1 polar.toml
  solver sweep --stability --vary constants.Re=40,50,60 cylinder-onset.toml")]
#[command(override_usage = "solver sweep [OPTIONS] --vary <KEY=VALUES> [MESH] <CONFIG>")]
pub struct Sweep {
    #[command(flatten)]
    files: CaseFiles,
    /// A key of the case and its values, as 20,40,60 or FROM:TO:STEP; may be given twice
    #[arg(long, value_name = "KEY=VALUES", required = true)]
    vary: Vec<Axis>,
    /// How many values each process solves at once; 1 follows one branch [default: one for each thread]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Run `solver stability` for each value; --modes and --critical imply it
    #[arg(long)]
    stability: bool,
    #[command(flatten)]
    modes: ModeFlags,
    #[command(flatten)]
    pub flags: RunFlags,
}

impl Sweep {
    pub fn execute(mut self, launched: Instant) -> Result<Status> {
        let wants_modes = self.stability || self.modes.is_given();
        let stability =
            if wants_modes { self.modes.apply(&mut self.flags) } else { Default::default() };
        if let Some(axis) =
            self.vary.iter().find(|axis| Some(&axis.key) == stability.critical.as_ref())
        {
            return Err(Failure::usage(
                format!("`{}` is both varied and sought", axis.key),
                "vary another key",
            ));
        }
        self.flags.start_threads()?;
        // A case may lack the key that is varied.
        let mut with_first = self.flags.overrides.clone();
        with_first.extend(sweep::points(&self.vary)?.swap_remove(0).changes);
        let case = self
            .files
            .load(&self.flags.overrides)
            .or_else(|error| self.files.load(&with_first).or(Err(error)))?;
        if case.problem.is_steady() {
            // A GPU gains nothing in a steady solve, and would take only one value at a time.
            self.flags.hardware.prefer_cpu();
        }
        let sweep = sweep::Sweep {
            mesh: self.files.mesh(),
            case: &case,
            axes: &self.vary,
            jobs: self.jobs.map(usize::from),
        };
        sweep.run(Options { stability, ..self.flags.options(launched) })
    }
}
