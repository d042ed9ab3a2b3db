//! The disturbances of a body on springs. Each spring adds a displacement and a rate to a state's values.

use super::{Disturbances, Mode};
use crate::equations::{Body, Border, Unknown};
use crate::error::FlowError;
use crate::linear::Complex;
use crate::problem::lever;

/// The unknowns of a `body`, in their order after a state's values.
pub(crate) fn unknowns(body: &Body) -> Vec<Unknown> {
    body.springs.iter().flat_map(|&(index, _)| [[0, index], [1, index]]).collect()
}

/// Gives each displacement in a `border` of those unknowns its own equation, dX/dt = V. That of a `body` that drifts
/// is X = 0, as a shift along its way is just another steady flow.
pub(crate) fn with_kinematics(mut border: Border, body: &Body) -> Border {
    for (row, &(index, spring)) in (0..).step_by(2).zip(&body.springs) {
        border.rows[row].fill(0.0);
        border.corner.row_mut(row).fill(0.0);
        let follows_rate = !spring.drifts(index);
        (border.corner[[row, row + usize::from(follows_rate)]], border.masses[row]) =
            (1.0, follows_rate.into());
    }
    border
}

/// The factors that turn those unknowns into speeds, in a flow with this `typical` rate.
pub(super) fn scales(body: &Body, typical: f64) -> Vec<f64> {
    let of_spring = |(&(index, _), frequency): (&(usize, _), &f64)| {
        [frequency.max(typical), 1.0].map(|rate| rate * lever(index, body.length))
    };
    body.springs.iter().zip(&body.frequencies).flat_map(of_spring).collect()
}

impl Disturbances<'_> {
    /// For each spring with a stiffness, the mode that a displacement of it mostly starts, if that converges.
    pub fn spring_modes(&self) -> Result<Vec<Mode>, FlowError> {
        let frequencies = self.equations.body.as_ref().map_or(&[][..], |body| &body.frequencies);
        let mut modes = Vec::new();
        for (number, &frequency) in
            frequencies.iter().enumerate().filter(|(_, frequency)| **frequency > 0.0)
        {
            let (eigenvalue, mut body) =
                (Complex::new(0.0, frequency), vec![Complex::ZERO; 2 * frequencies.len()]);
            body[2 * number..][..2].copy_from_slice(&[Complex::ONE, eigenvalue]);
            let guess = Mode { eigenvalue, parts: [0, 1].map(|_| self.zeros.clone()), body };
            modes.extend(self.follow(&guess, false)?.map(|found| found.mode));
        }
        Ok(modes)
    }
}
