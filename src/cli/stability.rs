//! `solver stability`.

use std::time::Instant;

use clap::{Args, value_parser};

use super::inputs::CaseFiles;
use super::run::RunFlags;
use crate::failure::{Result, Status};
use crate::job::Options;
use crate::run::run_case;
use crate::run::stability::{DEFAULT_MODES, Request};

/// Find the leading eigenvalues and modes of the steady flow, or where it turns unstable
#[derive(Args)]
#[command(after_help = "\
Examples:
  solver stability poiseuille.msh poiseuille.toml
  solver stability --critical constants.Re cylinder-onset.toml")]
#[command(override_usage = "solver stability [OPTIONS] [MESH] <CONFIG>")]
pub struct Stability {
    #[command(flatten)]
    files: CaseFiles,
    #[command(flatten)]
    modes: ModeFlags,
    #[command(flatten)]
    pub flags: RunFlags,
}

#[derive(Args)]
pub struct ModeFlags {
    /// How many modes to check and write; a complex pair counts as one [default: 3]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=50))]
    modes: Option<u8>,
    /// Find the value of this key of the case at which the flow turns unstable
    #[arg(long, value_name = "KEY")]
    critical: Option<String>,
}

impl ModeFlags {
    pub fn is_given(&self) -> bool {
        self.modes.is_some() || self.critical.is_some()
    }

    /// The request, for which the `flags` now make any case a steady one.
    pub fn apply(&self, flags: &mut RunFlags) -> Request {
        flags.overrides.extend(["time.steady=true", "inner.method=converged"].map(String::from));
        flags.hardware.prefer_cpu();
        Request {
            modes: self.modes.map_or(DEFAULT_MODES, usize::from),
            critical: self.critical.clone(),
            onset: None,
        }
    }
}

impl Stability {
    pub fn execute(mut self, launched: Instant) -> Result<Status> {
        let stability = self.modes.apply(&mut self.flags);
        self.flags.start_threads()?;
        let case = self.flags.load(&self.files)?;
        run_case(
            self.files.mesh(),
            &case,
            None,
            Options { stability, ..self.flags.options(launched) },
        )
    }
}
