//! Finds tables that a case reads beyond their ends, where they only keep their last values.

use std::collections::BTreeMap;

use super::given::{Given, evaluate_at};
use super::{Problem, sampled_times};
use crate::error::Warning;
use crate::mesh::Mesh;
use crate::range::{EMPTY, widened};

/// The share of a table's span by which an argument may lie outside it.
const SLACK: f64 = 1e-6;

impl Problem {
    /// A warning for each table whose arguments reach beyond its rows.
    pub fn warn_of_short_tables(&self, mesh: &Mesh) -> Vec<Warning> {
        let times = [sampled_times(self), vec![self.time.end]].concat();
        let mut reached = BTreeMap::new();
        for given in Given::all(mesh, self, 1.0) {
            let uses = given.formulas.iter().flat_map(|formula| formula.tables());
            for (curve, argument) in uses.filter(|(_, argument)| !argument.depends_on_state()) {
                let (_, range) =
                    reached.entry(curve.name().to_owned()).or_insert((curve.span(), EMPTY));
                for (place, &time) in given
                    .places
                    .iter()
                    .flat_map(|place| times.iter().map(move |time| (place, time)))
                {
                    *range = widened(*range, evaluate_at(&argument, place, time));
                }
            }
        }
        let warn = |(name, ([first, last], [low, high])): (String, ([f64; 2], [f64; 2]))| {
            let slack = SLACK * (last - first);
            (low < first - slack || high > last + slack).then(|| self.origin.warn(
                format!("the table `{name}` runs from {first} to {last}, but the case reads it from {low:.4e} to {high:.4e}; beyond its ends it keeps their values"),
                format!("check its units, extend it, or repeat it as in `{name}(t % {last})`"),
            ))
        };
        reached.into_iter().filter_map(warn).collect()
    }
}
