//! The hydrostatic pressure at the solution points, which outputs have and the device's state lacks.

use ndarray::Array2;

use crate::discretisation::PerGeometry;
use crate::equations::Equations;
use crate::nodal::{Elements, Nodal};
use crate::problem::Hydrostatic;
use crate::variables::{NVARS, P};

pub(super) struct HydrostaticField {
    pub pressure: Hydrostatic,
    positions: PerGeometry<Array2<f64>>,
}

impl HydrostaticField {
    pub fn new(pressure: Hydrostatic, Equations { grouped, level, .. }: &Equations) -> Self {
        Self {
            pressure,
            positions: grouped.positions(|shape| level.references[shape].basis.points().to_vec()),
        }
    }

    /// A `state` of `elements`, plus `sign` times the pressure at `time`.
    pub fn added_to(&self, mut state: Nodal, elements: Elements, time: f64, sign: f64) -> Nodal {
        let pressure = self.pressure.at(time);
        for (index, element) in
            elements.iter(state.elements()).enumerate().filter(|_| !pressure.is_zero())
        {
            let points = state.element_mut(index).chunks_exact_mut(NVARS);
            for (values, position) in points.zip(self.positions.points(element)) {
                values[P] += sign * pressure.at(position);
            }
        }
        state
    }

    /// A `gradient` of the state, plus that of the pressure at `time`.
    pub fn added_to_gradient(&self, mut gradient: Nodal, time: f64) -> Nodal {
        let [x, y] = self.pressure.at(time).gradient;
        for values in gradient.values_mut().chunks_exact_mut(2 * NVARS) {
            (values[2 * P], values[2 * P + 1]) = (values[2 * P] + x, values[2 * P + 1] + y);
        }
        gradient
    }
}
