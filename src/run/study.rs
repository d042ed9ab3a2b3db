//! An order study: one case at rising orders, and the error that its results still have.

use std::path::Path;

use solver_core::flow::Quantity;
use solver_core::nodal::Elements;
use solver_io::case::Case;

use super::{Beginning, Options, Sequence};
use crate::failure::Failure;
use crate::library::Simulation;
use crate::output::ForceSummary;

/// Runs `case` at each of the `orders`, from the solution of the order before, and returns the
/// forces of each. It returns `None` if it was stopped.
pub fn run(
    mesh: &Path,
    case: Case,
    orders: &[u8],
    options: Options,
) -> Result<Option<Vec<Vec<ForceSummary>>>, Failure> {
    if case.outputs.forces.is_empty() {
        let remedy = "give it a wall, or a table [forces.NAME]";
        Err(case.problem.origin.refuse("the case has no forces to compare", remedy))?;
    }
    // All cases are checked before the first one runs.
    let case = case.with_final_fields()?;
    let cases = orders.iter().map(|&order| case.clone().with_order(order.into()));
    let cases = cases.collect::<Result<Vec<_>, _>>()?;
    let (mut sequence, mut beginning, mut results) =
        (Sequence::new(options), Beginning::Case, Vec::new());
    for (order, case) in orders.iter().zip(&cases) {
        let result = |Simulation { flow, forces, .. }: &mut Simulation| {
            results.push(forces.iter().map(|record| record.summary(flow)).collect());
            Ok(Beginning::Solution(
                flow.read(Quantity::State, Elements::All)?,
                flow.bases().clone().into(),
            ))
        };
        let Some(next) = sequence.run(&format!("order-{order}"), mesh, case, beginning, result)?
        else {
            return Ok(None);
        };
        beginning = next;
    }
    Ok(Some(results))
}

/// An estimate of the error in the last of two or more `values`, and whether they converge.
///
/// Errors fall about geometrically with the order, so what remains is a geometric series. As they
/// fall unevenly, the estimate is never below the last change; and as that change may be small by luck,
/// never below a twentieth of the one before. Changes below `noise` need not shrink.
pub fn estimate_error(values: &[f64], noise: f64) -> (f64, bool) {
    let mut changes = values.windows(2).rev().map(|pair| (pair[1] - pair[0]).abs());
    let last = changes.next().unwrap_or(f64::NAN);
    match changes.next() {
        Some(before) if last < 0.9 * before => {
            ((last * last / (before - last)).max(last).max(0.05 * before), true)
        }
        Some(before) => (last.max(before), last <= noise),
        None => (last, true),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_covers_the_error_of_a_geometric_sequence() {
        for ratio in [0.01f64, -0.3, 0.5, 0.8, -0.8] {
            let (estimate, converges) =
                estimate_error(&[1, 2, 3].map(|order| 1.4 + ratio.powi(order)), 0.0);
            let exact = ratio.abs().powi(3);
            assert!(converges && estimate > 0.999 * exact, "{ratio}: {estimate}");
            assert!(estimate < 8.0 * ratio * ratio, "{ratio}: {estimate}");
        }
        assert_eq!(estimate_error(&[1.0, 1.25, 2.0], 0.0), (0.75, false));
        assert_eq!(estimate_error(&[0.0, 20.0, 20.0], 0.0), (1.0, true));
        assert_eq!(estimate_error(&[1.0, 1.0, 1.0], 0.0), (0.0, true));
        assert_eq!(estimate_error(&[1.0, 1.5], 0.0), (0.5, true));
    }
}
