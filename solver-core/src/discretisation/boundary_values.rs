//! The values that boundaries are given, evaluated on the host once for each stage.

use std::sync::Arc;

use ndarray::Array2;

use super::cells::PerGeometry;
use super::{Cells, Level};
use crate::backend::Backend;
use crate::error::BackendError;
use crate::mesh::Across;

/// Keeps a level's given boundary values at the present time.
pub(crate) struct BoundaryValues {
    level: Arc<Level>,
    positions: PerGeometry<Array2<f64>>,
    time: Option<f64>,
    revision: u64,
}

impl BoundaryValues {
    pub fn new(cells: &Cells, level: &Arc<Level>) -> Self {
        let positions = cells.positions(|shape| level.references[shape].face_points.clone());
        Self { level: level.clone(), positions, time: None, revision: cells.revision }
    }

    /// Evaluates them at `time`, unless that changes nothing.
    pub fn update(
        &mut self,
        backend: &mut dyn Backend,
        cells: &Cells,
        time: f64,
    ) -> Result<(), BackendError> {
        let unsteady =
            cells.boundaries.iter().flat_map(|own| &own.values).any(|value| value.uses(2));
        let revised = std::mem::replace(&mut self.revision, cells.revision) != cells.revision;
        if self.time.replace(time).is_some_and(|last| last == time || !unsteady) && !revised {
            return Ok(());
        }
        backend.write(self.level.boundary_values.0, &|element, values| {
            let (sides, kind) = (cells.mesh.elements()[element].across(), cells.kind(element));
            let points = values.chunks_exact_mut(4).zip(self.positions.points(element));
            for (point, (values, [x, y])) in points.enumerate() {
                values.copy_from_slice(&[0.0, 0.0, 0.0, -1.0]);
                if let Across::Boundary(index) = sides[point / self.level.points_per_face] {
                    let boundary = &cells.boundaries[index as usize];
                    let place = kind.conditions.iter().position(|&own| own == boundary.condition);
                    let [p, u, v] = boundary.values.each_ref().map(|f| f.evaluate(&[x, y, time]));
                    values.copy_from_slice(&[p, u, v, place.map_or(-1.0, |place| place as f64)]);
                }
            }
        })
    }
}
