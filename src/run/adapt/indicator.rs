//! How badly each element resolves the flow, gathered over a run.

use std::collections::VecDeque;

use solver_core::flow::{Flow, Quantity};
use solver_core::mesh::MeshField;
use solver_core::nodal::Elements;
use solver_report::picture::truncation_errors_above;

use crate::failure::Result;

/// The steps from one sample to the next, as a sample reads the whole state.
const INTERVAL: u64 = 4;
/// As a share of U.
const LEAST_SPEED: f64 = 1e-2;
/// When there are this many sums, neighbours are merged, so that a long run takes no more memory.
const MAX_SUMS: usize = 64;

/// The integrals over time of each element's squared error, in consecutive spans of time.
#[derive(Default)]
pub struct Indicator {
    /// The end of each span, and its integrals.
    sums: VecDeque<(f64, Vec<f64>)>,
    /// The samples in a full span are 2 to this power.
    merges: u32,
    samples_in_last: u64,
}

impl Indicator {
    pub fn after_step(&mut self, flow: &mut Flow) -> Result<()> {
        if !flow.steps().is_multiple_of(INTERVAL) || flow.problem().is_steady() {
            return Ok(());
        }
        let (time, since) = (flow.time(), self.sums.back().map_or(flow.time(), |(time, _)| *time));
        let terms = squares(flow)?.into_iter().map(|square| square * (time - since));
        match self.sums.back_mut() {
            Some((end, sums)) if self.samples_in_last < 1 << self.merges => {
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
                (*end, self.samples_in_last) = (time, self.samples_in_last + 1);
            }
            _ => {
                if self.sums.len() == MAX_SUMS {
                    self.merge();
                }
                self.sums.push_back((time, terms.collect()));
                self.samples_in_last = 1;
            }
        }
        Ok(())
    }

    fn merge(&mut self) {
        let mut old = std::mem::take(&mut self.sums);
        while let Some(((_, first), (end, second))) = old.pop_front().zip(old.pop_front()) {
            self.sums.push_back((end, first.iter().zip(second).map(|(a, b)| a + b).collect()));
        }
        self.merges += 1;
    }

    /// Each element's r.m.s. error from the time `from` on, up to a common factor. With no sample
    /// since then, as in a steady flow, it is that of the present state.
    pub fn errors(&self, flow: &mut Flow, from: f64) -> Result<Vec<f64>> {
        let mut totals = vec![0.0; flow.mesh().elements().len()];
        for (_, sums) in self.sums.iter().filter(|(end, _)| *end > from) {
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
        }
        let totals = if totals.iter().all(|&total| total == 0.0) { squares(flow)? } else { totals };
        Ok(totals.into_iter().map(f64::sqrt).collect())
    }
}

fn squares(flow: &mut Flow) -> Result<Vec<f64>> {
    let values = &flow.read(Quantity::ReducedState, Elements::All)?;
    // Beside a scalar, the errors of a fluid at rest must not draw all the triangles.
    let least_speed =
        if flow.problem().scalars.is_empty() { 0.0 } else { LEAST_SPEED * flow.scales().speed };
    let errors = truncation_errors_above(
        MeshField { mesh: flow.mesh(), bases: flow.bases(), values },
        least_speed,
    );
    Ok(errors.into_iter().map(|error| error * error).collect())
}
