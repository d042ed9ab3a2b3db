//! `solver study`: one case at rising orders.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::{Args, value_parser};
use serde_json::Value;
use solver_core::error::{InputError, Origin};
use solver_core::problem::MAX_ORDER;
use solver_io::case::{Case, SUMMARY_FILE};

use super::run::Flags;
use super::series::Series;
use super::status::{Failure, Status};
use super::{console, orders};
use crate::output::Notes;

/// Solve a case at rising orders, and print how its force coefficients converge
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
    /// The orders, rising; an estimate of the error is best with three or more
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', default_value = "2,3,4")]
    #[arg(value_parser = value_parser!(u8).range(..=MAX_ORDER as i64))]
    orders: Vec<u8>,
    #[command(flatten)]
    flags: Flags,
}

impl Study {
    pub fn execute(self, launched: Instant) -> Result<Status, Failure> {
        if self.orders.len() < 2 || !self.orders.is_sorted_by(|a, b| a < b) {
            let remedy = "give them as in --orders 2,3,4";
            return Err(Failure::usage("a study needs two or more orders that rise", remedy));
        }
        self.flags.hardware.start_threads()?;
        let cases = self.cases()?;
        let mut series = Series::new(self.flags, launched);
        let (mut summaries, mut previous) = (Vec::new(), None::<PathBuf>);
        for (order, mut case) in self.orders.iter().zip(cases) {
            let name = format!("order-{order}");
            let folder = series.folder(&name);
            if let Some(before) = previous.replace(folder.clone()) {
                case = starting_from(case, &before)?;
            }
            match series.run(&name, &self.mesh, case)? {
                Status::Finished => summaries.push((*order, read_summary(&folder)?)),
                early => return Ok(early),
            }
        }
        console::result(orders::tables(&summaries)).map(|()| Status::Finished)
    }

    /// All are checked before the first runs.
    fn cases(&self) -> Result<Vec<Case>, InputError> {
        let mut case = self.flags.overrides.load(&self.config)?;
        if case.outputs.forces.is_empty() {
            let remedy = "give it a wall, or a table [forces.NAME]";
            return Err(case.problem.origin.refuse("the case has no forces to compare", remedy));
        }
        if case.outputs.snapshots.iter().all(|own| own.series.region.is_some()) {
            case = case.with("output.fields=true".into())?;
        }
        self.orders.iter().map(|order| case.clone().with(format!("space.order={order}"))).collect()
    }
}

/// `case`, from the last state of the run in `folder`.
fn starting_from(mut case: Case, folder: &Path) -> Result<Case, InputError> {
    let state = Notes::read(folder)?.state(folder).ok_or_else(|| {
        Origin::file(folder).refuse("the run has left no snapshot", "run the study again")
    })?;
    let quoted = Value::from(state.to_string_lossy());
    case = case.with(format!("initial.snapshot={quoted}"))?;
    // Whatever mesh the case's own start lay on, this one lies on the study's.
    case.start_from.iter_mut().for_each(|start| start.mesh = None);
    Ok(case)
}

fn read_summary(folder: &Path) -> Result<Value, InputError> {
    let file = folder.join(SUMMARY_FILE);
    let read = std::fs::read(&file).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    read.map_err(|error| Origin::file(file).refuse(error.to_string(), "run the study again"))
}
