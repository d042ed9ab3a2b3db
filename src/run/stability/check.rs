//! Checks a mode at a second order, as a coarse mesh grows false modes and damps true ones.

use std::collections::BTreeMap;

use solver_core::flow::Flow;
use solver_core::linear::Complex;
use solver_core::stability::{Mode, Rates, Spectrum, Wanted};

use super::steady::{SideFlow, carried};
use super::{search, shortage};
use crate::failure::Result;
use crate::job::Job;

/// The same mode at two orders has at least this cosine between its shapes, and its eigenvalues differ
/// by at most this share of their size.
const LEAST_LIKENESS: f64 = 0.7;
const GREATEST_CHANGE: f64 = 0.15;
/// The sign of a growth rate is sure if the lower or the higher order moves the eigenvalue by less than this share
/// of it. The frequency's change counts too, as that of the growth rate may be small by luck.
const SHARES_OF_GROWTH: [f64; 2] = [0.5, 0.7];

/// How a mode has fared, with the change of its eigenvalue to the second order.
pub enum Check {
    Confirmed(Complex),
    /// The mode is true, but the sign of its growth rate is not sure.
    Marginal(Complex),
    /// Neither the lower nor the higher order has the mode.
    False,
    /// The lower order does not confirm it, and the higher one cannot be solved.
    Open,
}

pub struct Checker<'a> {
    job: &'a Job<'a>,
    rates: Rates,
    /// The flows at other orders, if they could be solved.
    flows: BTreeMap<usize, Option<SideFlow>>,
}

impl<'a> Checker<'a> {
    pub fn new(job: &'a Job, rates: Rates) -> Self {
        Self { job, rates, flows: BTreeMap::new() }
    }

    /// Tries the lower order, which is cheaper. The higher one decides what that leaves in doubt.
    pub fn check(&mut self, flow: &mut Flow, mode: &Mode, needs_sign: bool) -> Result<Check> {
        let (order, growth) = (flow.problem().space.order, mode.eigenvalue.re);
        if order >= 2
            && let Some(change) = self.change(flow, mode, order - 1)?
            && (!needs_sign || change.norm() < SHARES_OF_GROWTH[0] * growth.abs())
        {
            return Ok(Check::Confirmed(change));
        }
        Ok(match self.change(flow, mode, order + 1)? {
            Some(change) if needs_sign && change.norm() > SHARES_OF_GROWTH[1] * growth.abs() => {
                Check::Marginal(change)
            }
            Some(change) => Check::Confirmed(change),
            None if self.flows[&(order + 1)].is_some() => Check::False,
            None => Check::Open,
        })
    }

    /// Whether the higher order, which has shown a growing mode of this `flow` to be false, is itself stable.
    pub fn is_stable_above(&mut self, flow: &Flow) -> Result<bool> {
        let Some(Some(higher)) = self.flows.get_mut(&(flow.problem().space.order + 1)) else {
            return Ok(false);
        };
        let Spectrum { eigenvalues, rates, is_in_doubt, .. } =
            search(&mut higher.flow, Wanted::Verdict)?;
        Ok(!is_in_doubt && !eigenvalues.iter().any(|&value| rates.grows(value)))
    }

    /// The change of the eigenvalue at another `order`, if that has the same mode.
    fn change(&mut self, flow: &mut Flow, mode: &Mode, order: usize) -> Result<Option<Complex>> {
        if !self.flows.contains_key(&order) {
            let mut solved = SideFlow::at_order(self.job, flow, order)?;
            if let Some(side) = &solved
                && shortage(&side.flow)?.is_some()
            {
                solved = None;
            }
            self.flows.insert(order, solved);
        }
        let Some(Some(SideFlow { flow: other, .. })) = self.flows.get_mut(&order) else {
            return Ok(None);
        };
        let guess = carried(mode, flow, other);
        let found = other.disturbances()?.follow(&guess, false)?;
        let change = found
            .filter(|found| found.likeness >= LEAST_LIKENESS)
            .map(|found| found.mode.eigenvalue - mode.eigenvalue);
        Ok(change.filter(|change| {
            change.norm() <= GREATEST_CHANGE * self.rates.size_of(mode.eigenvalue)
        }))
    }
}
