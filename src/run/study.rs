//! An order study: one case at increasing orders, and an estimate of the remaining error.

use std::path::Path;

use solver_core::observe::{Regime, re_entrant_corners};
use solver_io::case::Case;

use super::{Beginning, Sequence};
use crate::failure::Result;
use crate::job::Options;
use crate::library::Simulation;
use crate::output::ForceSummary;

#[derive(Default)]
pub struct Results {
    /// The forces at each order.
    pub forces: Vec<Vec<ForceSummary>>,
    /// The keys of the main numbers other than forces, and whether those come first.
    pub main: (Vec<String>, bool),
    /// At each order: their regime, and their values with their scales.
    pub gauges: Vec<(Regime, Vec<[f64; 2]>)>,
    /// The places of the walls' re-entrant corners.
    pub corners: Vec<String>,
}

/// Runs `case` at each of the `orders`, starting from the solution at the order before. Returns
/// `None` if the study was stopped.
pub fn run(mesh: &Path, case: Case, orders: &[u8], options: Options) -> Result<Option<Results>> {
    if case.outputs.forces.is_empty() && case.problem.drive.is_none() {
        let remedy = "give it a wall, or a table [forces.NAME]";
        Err(case.problem.origin.refuse("the case has no forces to compare", remedy))?;
    }
    // All cases are checked before the first one runs.
    let case = case.with_final_fields()?;
    let cases = orders.iter().map(|&order| case.clone().with_order(order));
    let cases = cases.collect::<Result<Vec<_>, _>>()?;
    let mut sequence = Sequence::new(options);
    let (mut beginning, mut results) = (Beginning::Case, Results::default());
    for (order, case) in orders.iter().zip(&cases) {
        let extract = |Simulation { flow, forces, gauges, .. }: &mut Simulation| {
            let summary = gauges.summary(flow);
            let main = || gauges.main(&summary);
            results.main =
                (main().map(|(_, number, ..)| number.dotted_key()).collect(), gauges.lead);
            results.gauges.push((
                summary.regime,
                main()
                    .map(|(followed, _, value, _)| [value, gauges.latest_of(followed).scale])
                    .collect(),
            ));
            results.forces.push(forces.iter().map(|record| record.summary(flow)).collect());
            let corners = re_entrant_corners(flow.mesh(), flow.problem()).into_iter();
            results.corners = corners.map(|corner| flow.mesh().format_point(corner)).collect();
            Ok(super::Solution::of_flow(flow)?.into())
        };
        match sequence.run(&format!("order-{order}"), mesh, case, beginning, extract)? {
            Some(solution) => beginning = solution,
            None => return Ok(None),
        }
    }
    Ok(Some(results))
}

pub struct ErrorEstimate {
    pub error: f64,
    /// Whether the changes from order to order shrink.
    pub converges: bool,
}

/// Estimates the error in the last of two or more `values`, which come from increasing orders.
///
/// Errors fall about geometrically with the order, so the remaining error is a geometric series.
/// They fall unevenly, so the estimate is at least the last change. That change may be small by
/// luck, so the estimate is also at least 0.05 × the change before. Changes converge if their ratio
/// is below 0.9, or if they are below `noise`.
pub fn estimate_error(values: &[f64], noise: f64) -> ErrorEstimate {
    let mut changes = values.windows(2).rev().map(|pair| (pair[1] - pair[0]).abs());
    let last = changes.next().unwrap_or(f64::NAN);
    match changes.next() {
        Some(previous) if last < 0.9 * previous => {
            let series_sum = last * last / (previous - last);
            ErrorEstimate { error: series_sum.max(last).max(0.05 * previous), converges: true }
        }
        Some(previous) => ErrorEstimate { error: last.max(previous), converges: last <= noise },
        None => ErrorEstimate { error: last, converges: true },
    }
}

/// Estimates the error that re-entrant corners leave in the last of the `values` at these `orders`.
///
/// That error falls only as (order + 1)⁻², and more slowly at first, hence the margin. Its change
/// may cancel that of the smooth error, so the change before counts too.
pub fn error_at_corners(values: &[f64], orders: &[u8]) -> f64 {
    const MARGIN: f64 = 3.0;
    let mut changes = values.windows(2).rev().map(|pair| (pair[1] - pair[0]).abs());
    let (Some(last), &[.., lower, higher]) = (changes.next(), orders) else { return f64::NAN };
    let ratio = f64::from(higher + 1) / f64::from(lower + 1);
    (MARGIN * last / (ratio * ratio - 1.0)).max(0.5 * changes.next().unwrap_or(0.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_covers_the_error_of_a_geometric_sequence() {
        for ratio in [0.01f64, -0.3, 0.5, 0.8, -0.8] {
            let ErrorEstimate { error, converges } =
                estimate_error(&[1, 2, 3].map(|order| 1.4 + ratio.powi(order)), 0.0);
            let exact = ratio.abs().powi(3);
            assert!(converges && error > 0.999 * exact, "{ratio}: {error}");
            assert!(error < 8.0 * ratio * ratio, "{ratio}: {error}");
        }
        let estimate = |values: &[f64]| {
            let ErrorEstimate { error, converges } = estimate_error(values, 0.0);
            (error, converges)
        };
        assert_eq!(estimate(&[1.0, 1.25, 2.0]), (0.75, false));
        assert_eq!(estimate(&[0.0, 20.0, 20.0]), (1.0, true));
        assert_eq!(estimate(&[1.0, 1.0, 1.0]), (0.0, true));
        assert_eq!(estimate(&[1.0, 1.5]), (0.5, true));
    }
}
