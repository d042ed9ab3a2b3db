//! `solver study`: one case at increasing orders.

use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, value_parser};
use solver_core::problem::MAX_ORDER;

use super::run::RunFlags;
use super::study_table::tables;
use crate::console;
use crate::failure::{Failure, Result, Status};
use crate::run::study;

/// Solve a case at increasing orders, and print how its force coefficients converge
#[derive(Args)]
#[command(after_help = "\
Each order runs in its own folder, order-N, and starts from the last state of the one before.

Example:
  solver study --orders 2,3,4 cylinder.msh cylinder.toml")]
pub struct Study {
    /// The mesh: Gmsh's .msh or PyFR's .pyfrm
    mesh: PathBuf,
    /// The case: .toml, or PyFR's .ini
    config: PathBuf,
    /// The orders, ascending; an estimate of the error is best with three or more
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', default_value = "2,3,4")]
    #[arg(value_parser = value_parser!(u8).range(..=MAX_ORDER as i64))]
    orders: Vec<u8>,
    #[command(flatten)]
    flags: RunFlags,
}

impl Study {
    pub fn execute(self, launched: Instant) -> Result<Status> {
        if self.orders.len() < 2 || !self.orders.is_sorted_by(|a, b| a < b) {
            let remedy = "give them as in --orders 2,3,4";
            return Err(Failure::usage("a study needs two or more ascending orders", remedy));
        }
        self.flags.hardware.start_threads()?;
        let case = self.flags.overrides.load_for_mesh(&self.config, &self.mesh)?;
        let results = study::run(&self.mesh, case, &self.orders, self.flags.options(launched))?;
        let Some(results) = results else { return Ok(Status::Stopped) };
        console::result(tables(&self.orders, &results)).map(|()| Status::Finished)
    }
}
