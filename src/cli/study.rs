//! `solver study`: one case at increasing orders.

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, value_parser};
use solver_core::problem::MAX_ORDER;

use super::run::RunFlags;
use super::study_table::{csv, tables};
use crate::console;
use crate::failure::{Failure, Result, Status};
use crate::folder::{Folder, write_atomically};
use crate::job::Options;
use crate::run::study;

const TABLE_FILE: &str = "study.csv";

/// Solve a case at increasing orders, and print how its force coefficients converge
#[derive(Args)]
#[command(after_help = "\
Each order runs in its own folder, order-N, and starts from the last state of the one before.
The table also goes to study.csv.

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
        let options = self.flags.options(launched);
        let results = study::run(&self.mesh, case, &self.orders, options.clone())?;
        let Some(results) = results else { return Ok(Status::Stopped) };
        // Either copy of the table is worth having if the other fails.
        let saved = save(&csv(&self.orders, &results), &options);
        console::result(tables(&self.orders, &results)).and(saved).map(|()| Status::Finished)
    }
}

/// Writes the `table`. A different earlier one goes to `previous-N/`, as a run's results do.
fn save(table: &[u8], options: &Options) -> Result<()> {
    let folder = Folder::open(&options.folder, options.backups())?;
    let file = folder.path(TABLE_FILE);
    if fs::read(&file).is_ok_and(|earlier| earlier == table) {
        return Ok(());
    }
    folder.move_or_remove(&file)?;
    write_atomically(&file, table)
}
