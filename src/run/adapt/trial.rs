//! The runs on one mesh, whose differences show its errors.

use serde::{Deserialize, Serialize};
use solver_core::flow::default_time_tolerance;
use solver_core::problem::{STAGE_TOLERANCE, Scheme, Stepping};
use solver_io::case::{Case, Outputs};

use super::record::{Record, Row, Store};
use crate::failure::Result;
use crate::job::Options;

/// The divisor of `time.tolerance` that about halves the steps.
const TOLERANCE_PER_HALVING: f64 = 16.0;

/// Newton's last update is at most this times the root of the relative tolerance. The error that it
/// leaves is of the order of its square.
const NEWTON_TOLERANCE: f64 = 0.03;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Trial {
    /// One order below the case's.
    LowerOrder,
    /// The same with steps half as long, for a flow in time.
    ShorterSteps,
    /// The case itself.
    Main,
}

impl Trial {
    /// The trial after this one on the same mesh.
    pub fn next(self, case: &Case, row: &Row) -> Option<Self> {
        match self {
            Self::LowerOrder if !case.problem.is_steady() && !row.trusts_steps => {
                Some(Self::ShorterSteps)
            }
            Self::LowerOrder | Self::ShorterSteps => Some(Self::Main),
            Self::Main => None,
        }
    }

    /// The case and the options of this trial on the `record`'s newest mesh.
    pub fn settings<'a>(
        self,
        case: &Case,
        options: &Options<'a>,
        record: &Record,
        store: &Store,
    ) -> Result<(Case, Options<'a>)> {
        let (row, mut options) = (record.row(), options.clone());
        let lower = case.problem.space.order as u8 - 1;
        let case =
            if self == Self::Main { case.clone() } else { case.clone().with_order(lower)? };
        let mut case = with_steps(case, row.halvings + i32::from(self == Self::ShorterSteps))?;
        (options.in_sequence, options.resume) =
            (options.in_sequence || options.resume, record.is_under_way);
        options.overwrite |= record.has_outputs;
        if self != Self::Main {
            case.outputs =
                Outputs { forces: std::mem::take(&mut case.outputs.forces), ..Outputs::default() };
            for (index, forces) in case.outputs.forces.iter_mut().enumerate() {
                forces.table.file = format!("forces-{index}.csv").into();
            }
            (options.folder, options.overwrite) = (store.trial_folder(), true);
            (options.in_sequence, options.profile) = (false, false);
        }
        if case.problem.is_steady() {
            case.problem.inner.tolerance.get_or_insert(NEWTON_TOLERANCE * row.tolerance.sqrt());
        }
        Ok((case, options))
    }
}

/// The `case` with its steps halved this many times. All that limits a step or its accuracy is tightened.
fn with_steps(mut case: Case, halvings: i32) -> Result<Case> {
    let (time, inner) = (case.problem.time, case.problem.inner.clone());
    if halvings == 0 || time.stepping == Stepping::Steady {
        return Ok(case);
    }
    let (share, divisor) = (0.5f64.powi(halvings), TOLERANCE_PER_HALVING.powi(halvings));
    let tolerance = time.tolerance.unwrap_or(default_time_tolerance(&time));
    if time.scheme == Scheme::Bdf || time.stepping == Stepping::Adaptive {
        case = case.with(format!("time.tolerance={:e}", (tolerance / divisor).max(1e-12)))?;
    }
    if let Stepping::Fixed(step) = time.stepping {
        case = case.with(format!("time.step={:e}", share * step))?;
    }
    case.problem.time.cap_factor = share;
    // BDF's own rule for a stage follows the step's tolerance.
    let stage = inner.tolerance.or((time.scheme != Scheme::Bdf).then_some(STAGE_TOLERANCE));
    let least = 1e6 * case.problem.precision.epsilon();
    case.problem.inner.tolerance = stage.map(|stage| (stage / divisor).max(least).min(stage));
    Ok(case)
}

/// Whether a trial may start from the solution of the one before. Otherwise the way from the initial
/// state is a part of the answer.
pub fn carries_solution(case: &Case) -> bool {
    let needs_start = case.accuracy.iter().any(|(number, _)| number.measure.is_of_whole_run());
    case.problem.is_steady() || case.problem.time.stops_when_settled && !needs_start
}
