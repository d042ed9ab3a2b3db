//! Finds where a scalar leaves the range that the maximum principle allows, as it does beside an unresolved front.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::Result;
use crate::expression::{Expression, FIRST_VARIABLE, Interval};
use crate::flow::{Flow, Quantity};
use crate::nodal::{Elements, Nodal};
use crate::problem::ScalarCondition;
use crate::range::{EMPTY, range_of, widened};
use crate::variables::NVARS;

/// Given values that differ by more than this share of their range at a vertex make a jump.
const JUMP: f64 = 1e-2;

/// The worst value of a scalar.
#[derive(Clone, Copy, Debug)]
pub struct Overshoot {
    /// The value.
    pub value: f64,
    /// Where it is.
    pub position: [f64; 2],
    /// The range of the initial and the given values.
    pub range: [f64; 2],
    /// How far the value lies outside, as a share of that range.
    pub share: f64,
}

/// Knows the range that each scalar started with.
pub struct OvershootMeter {
    start: f64,
    initial: Vec<[f64; 2]>,
}

impl OvershootMeter {
    /// A meter for what follows the `flow`'s present state.
    pub fn new(flow: &mut Flow) -> Result<Self> {
        let mut initial = vec![EMPTY; flow.problem().scalars.len()];
        if !initial.is_empty() && !flow.problem().is_steady() {
            let state = flow.read(Quantity::State, Elements::All)?;
            for (index, (range, scalar)) in
                initial.iter_mut().zip(&flow.problem().scalars).enumerate()
            {
                // The solution points miss a formula's extremes on the vertices.
                let at_vertex = |&[x, y]: &[f64; 2]| {
                    Some(scalar.initial.as_ref()?.evaluate(&[x, y, flow.problem().time.start]))
                };
                *range = flow
                    .mesh()
                    .nodes()
                    .iter()
                    .filter_map(at_vertex)
                    .fold(range_of(state.column(NVARS + index)), widened);
            }
        }
        Ok(Self { start: flow.problem().time.start, initial })
    }

    /// Each scalar's overshoot now, if it has one.
    pub fn measure(&self, flow: &mut Flow) -> Result<Vec<Option<Overshoot>>> {
        let state = flow.read(Quantity::State, Elements::All)?;
        Ok((0..self.initial.len()).map(|index| self.of_scalar(flow, &state, index)).collect())
    }

    fn of_scalar(&self, flow: &Flow, state: &Nodal, index: usize) -> Option<Overshoot> {
        let (mesh, span) = (flow.mesh(), [self.start, flow.time()]);
        let range @ [low, high] = flow
            .problem()
            .given_range(mesh, index, span)
            .into_iter()
            .flatten()
            .fold(self.initial[index], widened);
        let ([least, greatest], [may_fall, may_rise]) =
            (range_of(state.column(NVARS + index)), supplies(flow, index, span));
        // A source or a flux sets the scale itself, on the side that it leaves unbounded.
        let size = (if may_rise { greatest.max(high) } else { high })
            - if may_fall { least.min(low) } else { low };
        if !(size > 1e-9 * low.abs().max(high.abs()) && size.is_finite()) {
            return None;
        }
        let jumps = jumps(flow, index, JUMP * size);
        let is_at_jump =
            |&element: &usize| mesh.node_indices(element).iter().any(|node| jumps.contains(node));
        let points =
            (0..state.elements()).filter(|element| !is_at_jump(element)).flat_map(|element| {
                state
                    .matrix(element)
                    .into_outer_iter()
                    .enumerate()
                    .map(move |(point, values)| (element, point, values[NVARS + index]))
            });
        let excess = |value: f64| {
            (f64::from(!may_fall) * (low - value)).max(f64::from(!may_rise) * (value - high))
        };
        let (element, point, value) = points.max_by(|a, b| excess(a.2).total_cmp(&excess(b.2)))?;
        let position =
            mesh.position(element, flow.bases()[mesh.elements()[element].shape].points()[point]);
        (excess(value) > 0.0).then(|| Overshoot {
            value,
            position,
            range,
            share: excess(value) / size,
        })
    }
}

/// Whether a source or a flux may have lowered the scalar at `index` within a `span` of time, and whether raised it.
fn supplies(flow: &Flow, index: usize, [from, to]: [f64; 2]) -> [bool; 2] {
    let (problem, extent) = (flow.problem(), flow.mesh().extent());
    let mut arguments =
        vec![Interval::between(f64::MIN, f64::MAX); problem.source_variables().len()];
    let places = [0, 1].map(|d| Interval::between(extent.min[d], extent.max[d]));
    arguments[..FIRST_VARIABLE].copy_from_slice(&[
        places[0],
        places[1],
        Interval::between(from, to),
    ]);
    let fluxes = problem.boundaries.iter().filter_map(|boundary| match &boundary.scalars[index] {
        ScalarCondition::Flux { flux, .. } => Some(flux),
        _ => None,
    });
    let bounds = fluxes
        .chain([&problem.scalars[index].source])
        .map(|formula: &Expression| formula.evaluate(&arguments));
    bounds.fold([false; 2], |[falls, rises], bounds| {
        [falls || bounds.low < 0.0, rises || bounds.high > 0.0]
    })
}

/// The nodes at which the given value of the scalar at `index` jumps by more than `least`. No mesh resolves those.
fn jumps(flow: &Flow, index: usize, least: f64) -> BTreeSet<u32> {
    let (mesh, mut ranges) = (flow.mesh(), BTreeMap::new());
    for (boundary, faces) in flow.problem().boundaries_in(mesh) {
        let ScalarCondition::Value(formula) = &boundary.scalars[index] else { continue };
        for node in faces.into_iter().flat_map(|face| mesh.face_nodes(face)) {
            let ([x, y], range) =
                (mesh.nodes()[node as usize], ranges.entry(node).or_insert(EMPTY));
            *range = widened(*range, formula.evaluate(&[x, y, flow.time()]));
        }
    }
    ranges.into_iter().filter(|(_, [low, high])| high - low > least).map(|(node, _)| node).collect()
}
