//! The given values on the boundaries, evaluated on the host whenever they change.

use std::sync::Arc;

use ndarray::Array2;

use crate::device::Device;
use crate::discretisation::{GroupedMesh, Level, PerGeometry};
use crate::error::Result;
use crate::expression::{Expression, TIME};
use crate::mesh::Across;
use crate::physics::Exchange;
use crate::problem::{Boundary, Frame};
use crate::state::BodyState;
use crate::variables::NVARS;

/// The condition index of a face point between two elements.
const NO_CONDITION: f64 = -1.0;

/// Times, each with a weight.
type WeightedTimes = Vec<(f64, f64)>;

/// Keeps [`Level::boundary_values`] up to date.
pub(crate) struct BoundaryValues {
    /// The formulas on each of the mesh's boundaries, which may change between residuals.
    pub boundaries: Arc<[Boundary]>,
    /// Those for which a kept preconditioner was built.
    pub linearised: Arc<[Boundary]>,
    /// If not empty, the velocity and the scalars are the weighted sums of their values at these times, and not their
    /// values at the residual's own time.
    pub velocity_times: WeightedTimes,
    grouped: Arc<GroupedMesh>,
    level: Arc<Level>,
    positions: PerGeometry<Array2<f64>>,
    /// The formulas of the values on the device, their `velocity_times` followed by their time, and the frame at each.
    current: Option<(Arc<[Boundary]>, WeightedTimes, Vec<Frame>)>,
}

/// A `formula` at a `place` and a `time`, or its weighted sum over `times` if there are any.
pub(super) fn at_stage(
    formula: &Expression,
    [x, y]: [f64; 2],
    time: f64,
    times: &[(f64, f64)],
) -> f64 {
    match times.is_empty() || !formula.depends_on_time() {
        true => formula.evaluate(&[x, y, time]),
        false => times.iter().map(|&(time, weight)| weight * formula.evaluate(&[x, y, time])).sum(),
    }
}

impl BoundaryValues {
    pub fn new(grouped: &Arc<GroupedMesh>, level: &Arc<Level>) -> Self {
        let positions = grouped.positions(|shape| level.references[shape].face_points.clone());
        let (boundaries, level) = (grouped.boundaries.clone(), level.clone());
        Self {
            linearised: boundaries.clone(),
            boundaries,
            velocity_times: Vec::new(),
            grouped: grouped.clone(),
            level,
            positions,
            current: None,
        }
    }

    /// Evaluates the formulas at `time`, with the free coordinates of a `body`, unless that would change nothing.
    pub fn update(&mut self, device: &mut Device, time: f64, body: BodyState) -> Result<()> {
        let Self { boundaries, velocity_times, grouped, level, positions, current, .. } = self;
        let times = [&velocity_times[..], &[(time, 1.0)]].concat();
        let unsteady =
            || boundaries.iter().flat_map(Boundary::formulas).any(Expression::depends_on_time);
        let frames = Vec::from_iter(
            grouped
                .motion
                .iter()
                .flat_map(|motion| times.iter().map(|&(time, _)| motion.at(time, body))),
        );
        if let Some((formulas, last, last_frames)) =
            current.replace((boundaries.clone(), times.clone(), frames.clone()))
            && last_frames == frames
            && Arc::ptr_eq(&formulas, boundaries)
            && (last == times || !unsteady())
        {
            return Ok(());
        }

        // What depends on the time alone is the same at all points.
        let mut boundaries = boundaries.to_vec();
        let formulas = boundaries.iter_mut().flat_map(Boundary::formulas_mut);
        formulas
            .filter(|formula| velocity_times.is_empty() && formula.depends_on_time())
            .for_each(|formula| *formula = formula.fixing(TIME, time));
        device.backend.write(level.boundary_values.0, &|element, values| {
            let (sides, kind) = (grouped.mesh.elements()[element].across(), grouped.kind(element));
            let points = values
                .chunks_exact_mut(level.boundary_values.width())
                .zip(positions.points(element));
            for (point, (values, position)) in points.enumerate() {
                values.fill(0.0);
                values[NVARS] = NO_CONDITION;
                let Across::Boundary(index) = sides[point / level.points_per_face] else {
                    continue;
                };
                let boundary @ Boundary { condition, values: [p, u, v], scalars, .. } =
                    &boundaries[index as usize];
                let place = frames.last().map_or(position, |frame| boundary.place(position, frame));
                let in_kind = kind.conditions.iter().position(|other| other == condition);
                let evolving =
                    |formula: &Expression| at_stage(formula, place, time, velocity_times);
                let add_moving =
                    |sum: [f64; 2], (&(time, weight), frame): (&(f64, f64), &Frame)| {
                        let velocity = boundary.velocity(position, time, frame);
                        [0, 1].map(|d| sum[d] + weight * velocity[d])
                    };
                let [u, v] = match frames.is_empty() {
                    true => [u, v].map(evolving),
                    false => times
                        .iter()
                        .zip(&frames)
                        .take(velocity_times.len().max(1))
                        .fold([0.0; 2], add_moving),
                };
                let (of_flow, of_scalars) = values.split_at_mut(NVARS + 1);
                of_flow.copy_from_slice(&[
                    at_stage(p, place, time, &[]),
                    u,
                    v,
                    in_kind.map_or(NO_CONDITION, |index| index as f64),
                ]);
                for (values, condition) in
                    of_scalars.chunks_exact_mut(Exchange::<f64>::WIDTH).zip(scalars)
                {
                    values.copy_from_slice(&condition.exchange(evolving).numbers());
                }
            }
        })
    }
}
