//! Turns the device's reduced fields into those that the case states, and back.

use ndarray::Array2;

use crate::discretisation::PerGeometry;
use crate::equations::Equations;
use crate::mesh::Pose;
use crate::nodal::{Elements, Nodal};
use crate::problem::{Offsets, Reduction};

/// [`Offsets::restore`] or [`Offsets::reduce`].
type Conversion = fn(&Offsets, [f64; 2], &mut [f64]);

pub(super) struct OffsetField {
    pub reduction: Reduction,
    positions: PerGeometry<Array2<f64>>,
}

impl OffsetField {
    pub fn new(reduction: Reduction, Equations { grouped, level, .. }: &Equations) -> Self {
        Self {
            reduction,
            positions: grouped.positions(|shape| level.references[shape].basis.points().to_vec()),
        }
    }

    /// The `values` of some `elements` at `time` and a `pose`, each point's after `convert`.
    pub fn converted(
        &self,
        mut values: Nodal,
        elements: Elements,
        (time, pose): (f64, Pose),
        convert: Conversion,
    ) -> Nodal {
        let (offsets, width) = (self.reduction.at(time, pose), values.width());
        for (index, element) in
            elements.iter(values.elements()).enumerate().filter(|_| !offsets.are_none())
        {
            let points = values
                .element_mut(index)
                .chunks_exact_mut(width)
                .zip(self.positions.points(element));
            points.for_each(|(point, position)| convert(&offsets, position, point));
        }
        values
    }
}
