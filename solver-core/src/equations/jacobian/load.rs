//! The exact derivative of the fluid's load on a body by the state.

use super::Jacobian;
use super::dual::DIRECTIONS;
use super::machine::{Address, DualMachine};
use crate::backend::{ElementKernel, Field, FieldId, Machine};
use crate::equations::Body;
use crate::mesh::Across;
use crate::nodal::Nodal;
use crate::variables::{NVARS, P, U, V};

/// A dummy field, with an id that no backend uses.
const FLUX: FieldId = FieldId(usize::MAX - 3);

impl Jacobian<'_> {
    /// The derivatives of the force along x and y, and of the moment, on the `body` at `time`.
    pub(crate) fn of_loads(&self, body: &Body, time: f64) -> [Nodal; 3] {
        let (equations, state, flux) =
            (self.equations, self.inputs.first_pass.state, Field(FLUX, NVARS));
        let (mut kernel, resultant) =
            (equations.boundary_flux(state, flux), equations.resultant(time));
        kernel.scalars = [].into();
        let mut derivatives = [0; 3].map(|_| Nodal::zeros(equations.width(), equations.points()));
        let mut machine = DualMachine::new(&self.inputs);
        for points in body.points.chunk_by(|a, b| a.location.element == b.location.element) {
            // The gradient on a wall also depends on the neighbours' traces.
            let element = points[0].location.element;
            let neighbours =
                equations.grouped.mesh.elements()[element].across().iter().filter_map(|across| {
                    match across {
                        Across::Face(face) => Some(face.element as usize),
                        Across::Boundary(_) => None,
                    }
                });
            for source in std::collections::BTreeSet::from_iter(neighbours.chain([element])) {
                let seeds = Address::all(
                    state.values,
                    source,
                    0..derivatives[0].matrix(source).nrows(),
                    &[P, U, V],
                );
                for seeds in seeds.chunks(DIRECTIONS) {
                    machine.clear();
                    seeds
                        .iter()
                        .enumerate()
                        .for_each(|(direction, &seed)| machine.derivatives(seed)[direction] = 1.0);
                    let values = machine.on(source).open(state.values);
                    kernel.level.set_trace::<_, NVARS>(&mut machine, values, state.trace, 0);
                    kernel.run(machine.on(element));
                    for point in points {
                        let stress = Address::all(
                            flux,
                            element,
                            point.face_point..point.face_point + 1,
                            &[U, V],
                        );
                        for (direction, seed) in seeds.iter().enumerate() {
                            let load = resultant.of(
                                point.position,
                                [0, 1].map(|d| machine.derivatives(stress[d])[direction]),
                            );
                            for (sums, term) in derivatives.iter_mut().zip(load) {
                                sums.element_mut(source)[seed.index] += point.area * term;
                            }
                        }
                    }
                }
            }
        }
        derivatives
    }
}
