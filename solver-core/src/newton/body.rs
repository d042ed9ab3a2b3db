//! The steady state of a body on springs: Newton's method on its coordinates, with the flow solved at each.

use super::{Solve, plus};
use crate::equations::{Body, Unknown};
use crate::error::{FlowError, Result};
use crate::implicit::Diagnosis;
use crate::problem::ANGLE;
use crate::state::StepReport;
use crate::variables::mass;

const MAX_UPDATES: usize = 40;

/// An update turns the body by at most this many radians.
const MAX_TURN: f64 = 0.15;

/// The flow follows an update linearly if that is below this share of L or U.
const NEAR: f64 = 0.1;

/// What balances a spring's loads: its displacement, or the rate of a translation that has no stiffness.
fn unknowns(body: &Body) -> Vec<Unknown> {
    body.springs.iter().map(|&(index, spring)| [usize::from(spring.drifts(index)), index]).collect()
}

impl Solve<'_> {
    /// Solves for the flow and for the place at which it holds the `body`. Returns the reason if there is none.
    pub(super) fn run_with_body(
        &mut self,
        body: &Body,
        report: &mut StepReport,
    ) -> Result<Option<Diagnosis>, FlowError> {
        let (unknowns, speed, mut state) =
            (unknowns(body), self.newton.speed, self.device.body(self.state.values));
        unknowns
            .iter()
            .filter(|[order, _]| *order == 0)
            .for_each(|&[_, index]| state[1][index] = 0.0);
        self.device.set_body(self.state.values, state);
        for _ in 0..MAX_UPDATES {
            if let Some(diagnosis) = self.run(report)? {
                return Ok(Some(diagnosis));
            }
            let loads = self.equations.net_loads(self.device, body, self.state, self.time)?;
            let mut changes = Vec::from_iter(loads.into_iter().map(|load| -load));
            let border = self.equations.border_of(
                self.device,
                (body, &unknowns),
                self.state,
                [self.time, speed],
            )?;
            let (q, [.., dt]) = (self.device.read(self.state.values)?, self.steps());
            let mut jacobian =
                self.equations.linearise(self.device, q.clone(), self.time)?.assemble();
            jacobian.border = Some(border);
            let shift =
                |entry @ [.., variable]: [usize; 3]| mass(variable) / dt + self.pins.at(entry);
            let mut update = plus(&q, &q, |_| -1.0);
            let factors =
                jacobian.factorise(&shift, &self.device.interrupt).ok_or(FlowError::Interrupted)?;
            factors.solve_bordered(update.values_mut(), &mut changes, false);

            let (mut size, mut share) = (0.0f64, 1.0f64);
            for (&unknown @ [order, index], change) in unknowns.iter().zip(&changes) {
                let unit = body
                    .unit(unknown, speed)
                    .max(f64::from(order as u8) * state[order][index].abs());
                let limit = if index == ANGLE {
                    MAX_TURN
                } else if order == 1 {
                    unit
                } else {
                    f64::INFINITY
                };
                (size, share) = (size.max(change.abs() / unit), share.min(limit / change.abs()));
            }
            if !changes.iter().all(|change| change.is_finite()) {
                break;
            }
            unknowns
                .iter()
                .zip(changes)
                .for_each(|(&[order, index], change)| state[order][index] += share * change);
            self.device.set_body(self.state.values, state);
            // The linear response to a large change is a worse start than the old flow, above all far from the body.
            self.starts_near = share * size <= NEAR;
            if self.starts_near {
                self.load(plus(&q, &self.norm.without_levels(update), |_| share), 0.0)?;
            }
            if size <= self.tolerance() {
                return Ok(None);
            }
        }
        Ok(Some(Diagnosis {
            position: self.equations.frame(self.time, state).pose.pivot,
            cause: "no place was found at which the loads on the body balance",
            remedy: "give it a stiffer spring or a nearer `start`, or give `end` in place of `steady`",
        }))
    }
}
