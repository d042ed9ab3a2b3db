//! The error bar of a number, from its changes between trials.

use solver_core::problem::{Problem, Scheme};
use solver_io::case::{Measure, Number};

use super::record::Row;
use super::trial::Trial;
use crate::output::Reading;

/// The drag's change may be small by luck, so this share of the lift's counts too, and the reverse.
const PARTNER_SHARE: f64 = 0.5;
/// A change of order hardly shows the error at corners, and a change of mesh may cancel it. It is
/// taken to be at least this share of [`Row::corner_error`].
const CORNER_SHARE: f64 = 0.04;
/// Where errors fall fast, less of the change from the mesh before counts: this many times the factor by
/// which the change of order has fallen, but no less than this share.
const MARGIN: f64 = 4.0;
const LEAST_MESH_SHARE: f64 = 0.3;
/// Two coarse meshes may agree by luck. So the change since the last counts as at least this share of that
/// mesh's change of order: for a number on its own, and for one with a partner.
const LEAST_SHARES: [f64; 2] = [0.25, 0.05];
/// Rounding limits a number to this many times the precision's ε, relative to its scale.
const ROUNDING: f64 = 1e4;

/// The parts of a number's error on one mesh.
#[derive(Clone, Copy, Debug)]
pub struct Bar {
    /// The changes from the lower order, and from the mesh before.
    pub of_order: f64,
    pub of_mesh: f64,
    /// What the size of the triangles at corners leaves at least.
    pub of_corners: f64,
    pub of_steps: f64,
    pub drift: f64,
    pub rounding: f64,
}

impl Bar {
    /// The bar of `number` on the last of the `rows`, if the trials that it needs gave that number.
    pub fn new(problem: &Problem, rows: &[Row], number: &Number) -> Option<Self> {
        let [.., before, row] = rows else { return None };
        let (main, Reading { drift, scale, .. }) =
            ((row, Trial::Main), row.reading(Trial::Main, number)?);
        let of_order = change(number, main, (row, Trial::LowerOrder))?;
        let earlier = change(number, (before, Trial::Main), (before, Trial::LowerOrder));
        // On a smooth outline, the errors of both orders fall at least as fast as their difference.
        // In time, that difference also holds a drift.
        let share = match earlier {
            Some(earlier) if problem.is_steady() && row.corner_error == 0.0 && earlier > 0.0 => {
                (MARGIN * of_order / earlier).clamp(LEAST_MESH_SHARE, 1.0)
            }
            _ => 1.0,
        };
        let least = LEAST_SHARES[usize::from(partner(number).is_some())];
        Some(Self {
            of_order,
            of_mesh: (share * change(number, main, (before, Trial::Main))?)
                .max(least * earlier.unwrap_or(0.0)),
            of_steps: if problem.is_steady() {
                0.0
            } else {
                error_of_steps(problem, rows, number)?
            },
            of_corners: CORNER_SHARE * row.corner_error * scale,
            drift,
            rounding: ROUNDING * problem.precision.epsilon() * scale,
        })
    }

    pub fn of_space(&self) -> f64 {
        self.of_order.max(self.of_mesh).max(self.of_corners)
    }

    pub fn total(&self) -> f64 {
        (self.of_space() + self.of_steps + self.drift).max(self.rounding)
    }
}

impl Row {
    pub fn reading(&self, trial: Trial, number: &Number) -> Option<Reading> {
        self.readings.get(&trial)?.get(number)
    }
}

/// How much `number` differs between two trials.
pub fn change(
    number: &Number,
    (a, first): (&Row, Trial),
    (b, second): (&Row, Trial),
) -> Option<f64> {
    let of = |number: &Number| {
        Some((a.reading(first, number)?.value - b.reading(second, number)?.value).abs())
    };
    let of_partner = partner(number).and_then(|partner| of(&partner));
    Some(of(number)?.max(PARTNER_SHARE * of_partner.unwrap_or(0.0)))
}

/// Halving the steps removes half the error of a scheme of order 1, and three quarters or more at a
/// higher order. Automatic steps fall unevenly, hence a margin.
pub fn error_of_steps(problem: &Problem, rows: &[Row], number: &Number) -> Option<f64> {
    let row = rows.iter().rfind(|row| !row.trusts_steps)?;
    let factor = if problem.time.scheme == Scheme::BackwardEuler { 2.5 } else { 2.0 };
    Some(factor * change(number, (row, Trial::LowerOrder), (row, Trial::ShorterSteps))?)
}

/// The lift of a drag, and the drag of a lift.
fn partner(number: &Number) -> Option<Number> {
    let Measure::Force(k @ (0 | 1), statistic) = number.measure else { return None };
    Some(Number { measure: Measure::Force(1 - k, statistic), ..number.clone() })
}
