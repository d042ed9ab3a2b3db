//! The given values on the boundaries, evaluated on the host whenever they change.

use std::sync::Arc;

use ndarray::Array2;

use crate::device::Device;
use crate::discretisation::{GroupedMesh, Level, PerGeometry};
use crate::error::Result;
use crate::expression::Expression;
use crate::mesh::Across;
use crate::problem::Boundary;
use crate::variables::{U, V};

/// The condition index of a face point between two elements.
const NO_CONDITION: f64 = -1.0;

/// Times, each with a weight.
type WeightedTimes = Vec<(f64, f64)>;

/// Keeps [`Level::boundary_values`] up to date.
pub(crate) struct BoundaryValues {
    /// The formulas on each of the mesh's boundaries, which may change between residuals.
    pub boundaries: Arc<[Boundary]>,
    /// If not empty, the velocity is the weighted sum of its values at these times, and not its
    /// value at the residual's own time.
    pub velocity_times: WeightedTimes,
    grouped: Arc<GroupedMesh>,
    level: Arc<Level>,
    positions: PerGeometry<Array2<f64>>,
    /// The formulas of the values on the device, and their `velocity_times` followed by their time.
    current: Option<(Arc<[Boundary]>, WeightedTimes)>,
}

impl BoundaryValues {
    pub fn new(grouped: &Arc<GroupedMesh>, level: &Arc<Level>) -> Self {
        let positions = grouped.positions(|shape| level.references[shape].face_points.clone());
        let (boundaries, level) = (grouped.boundaries.clone(), level.clone());
        Self {
            boundaries,
            velocity_times: Vec::new(),
            grouped: grouped.clone(),
            level,
            positions,
            current: None,
        }
    }

    /// Evaluates the formulas at `time`, unless that would change nothing.
    pub fn update(&mut self, device: &mut Device, time: f64) -> Result<()> {
        let Self { boundaries, velocity_times, grouped, level, positions, current } = self;
        let times = [&velocity_times[..], &[(time, 1.0)]].concat();
        let unsteady =
            || boundaries.iter().flat_map(|b| &b.values).any(Expression::depends_on_time);
        if let Some((formulas, last)) = current.replace((boundaries.clone(), times.clone()))
            && Arc::ptr_eq(&formulas, boundaries)
            && (last == times || !unsteady())
        {
            return Ok(());
        }

        device.backend.write(level.boundary_values.0, &|element, values| {
            let (sides, kind) = (grouped.mesh.elements()[element].across(), grouped.kind(element));
            let points = values.as_chunks_mut().0.iter_mut().zip(positions.points(element));
            for (point, (values, [x, y])) in points.enumerate() {
                *values = [0.0, 0.0, 0.0, NO_CONDITION];
                if let Across::Boundary(index) = sides[point / level.points_per_face] {
                    let Boundary { condition, values: formulas, .. } = &boundaries[index as usize];
                    let in_kind = kind.conditions.iter().position(|other| other == condition);
                    let [p, mut u, mut v] = formulas.each_ref().map(|f| f.evaluate(&[x, y, time]));
                    for (value, formula) in [(&mut u, &formulas[U]), (&mut v, &formulas[V])] {
                        if !velocity_times.is_empty() && formula.depends_on_time() {
                            let term = |&(time, weight): &(f64, f64)| {
                                weight * formula.evaluate(&[x, y, time])
                            };
                            *value = velocity_times.iter().map(term).sum();
                        }
                    }
                    *values = [p, u, v, in_kind.map_or(NO_CONDITION, |index| index as f64)];
                }
            }
        })
    }
}
