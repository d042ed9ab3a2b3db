//! `solver compare`.

use std::path::PathBuf;

use clap::Args;
use solver_io::snapshot::Snapshot;

use super::values::parse_tolerance;
use crate::console;
use crate::failure::{Result, Status};

/// The relative difference in time below which two snapshots count as simultaneous.
const TIME_TOLERANCE: f64 = 1e-9;

/// Print the greatest difference in each field of two snapshots; exit with 1 if it exceeds --tol
#[derive(Args)]
#[command(after_help = "\
Example:
  solver compare cpu/fields-0001.pyfrs gpu/fields-0001.pyfrs --tol 1e-9")]
pub struct Compare {
    /// A .pyfrs file
    a: PathBuf,
    /// A second .pyfrs file on the same mesh, at any order
    b: PathBuf,
    /// The greatest absolute difference that passes
    #[arg(long, default_value_t = 0.0, value_parser = parse_tolerance, allow_hyphen_values = true)]
    tol: f64,
}

impl Compare {
    pub fn execute(self) -> Result<Status> {
        let (a, b) = (Snapshot::read(&self.a)?, Snapshot::read(&self.b)?);
        let comparison = a.compare(&b)?;
        if a.mesh_uuid != b.mesh_uuid {
            console::note("the snapshots name different meshes; elements are compared in order");
        }
        if (a.time - b.time).abs() > TIME_TOLERANCE * a.time.abs() {
            console::warning(format!("the snapshots are at t = {} and t = {}", a.time, b.time));
        }
        if !comparison.unmatched.is_empty() {
            console::warning(format!("only one snapshot has {}", comparison.unmatched.join(", ")));
        }
        let rows = comparison.differences.iter();
        let rows: Vec<_> = rows.map(|row| (&row.field, format!("{:.3e}", row.greatest))).collect();
        console::result(console::table(&rows))?;
        let (greatest, tolerance) = (comparison.greatest(), self.tol);
        if greatest <= tolerance {
            return Ok(Status::Finished);
        }
        console::say(format!("the snapshots differ by {greatest:.3e}, more than {tolerance:e}"));
        Ok(Status::Different)
    }
}
