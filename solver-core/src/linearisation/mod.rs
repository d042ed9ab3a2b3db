//! Exact derivatives of the residual, from the kernels themselves run in dual numbers.

mod dual;
mod patch;

use std::collections::HashMap;

use dual::DIRECTIONS;
use ndarray::Array2;
use patch::{Host, Patch};

use crate::backend::{ElementKernel, FieldId};
use crate::error::BackendError;
use crate::kernel::{Fluxes, Source, StoreRate};
use crate::nodal::Nodal;
use crate::stepping::System;

/// The residual near one state, on the host.
pub(crate) struct Linearisation {
    host: Host,
    state: FieldId,
    fluxes: Fluxes,
    rate: StoreRate,
}

impl Linearisation {
    /// Near `state`, with the boundary values and sources of `time`.
    pub fn new(system: &mut System, state: Nodal, time: f64) -> Result<Self, BackendError> {
        system.set_time(time)?;
        let (level, fluxes) = (system.level.clone(), system.fluxes(system.state));
        let mut constants =
            vec![level.cofactors.0, level.flux_cofactors.0, level.inverse_jacobian.0];
        constants.extend([level.face_geometry.0, level.boundary_values.0]);
        match &fluxes.source {
            Some(Source::Formulas(_, positions)) => constants.push(positions.0),
            Some(Source::Stored(values)) => constants.push(values.0),
            None => {}
        }
        let mut fields = HashMap::new();
        for field in constants {
            fields.insert(field, system.read_nearby(field)?);
        }

        let domain = system.cells.domain.clone();
        let stencil = |element: usize| &level.stencils[usize::from(domain.kind_of[element])];
        let points =
            |e: usize| if state.element(e).is_empty() { 0 } else { stencil(e).face_points };
        let mut trace = Nodal::zeros(3, (0..state.elements()).map(points));
        for element in (0..state.elements()).filter(|&element| points(element) > 0) {
            let own = trace.element_mut(element);
            let values =
                level.matrices[&stencil(element).operators.trace][0].dot(&state.matrix(element));
            own.iter_mut().zip(&values).for_each(|(own, &value)| *own = value);
        }
        fields.extend([(level.trace.0, trace), (system.state.0, state)]);
        let rate = StoreRate { level: level.clone(), field: system.work };
        Ok(Self { host: Host { level, domain, fields, time }, state: system.state.0, fluxes, rate })
    }

    /// The derivative of an element's R by its own state, with what returns through its
    /// neighbours' gradients.
    pub fn block(&self, element: usize) -> Array2<f64> {
        let Host { level, domain, fields, .. } = &self.host;
        let geometry = fields[&level.face_geometry.0].element(element);
        let per_face = geometry.len() / domain.faces[usize::from(domain.kind_of[element])];
        // A neighbour with no share in the viscous flux of their face returns nothing.
        let returning = geometry.chunks(per_face).zip(domain.partners[element]);
        let returning = returning.filter(|(face, _)| level.is_viscous() && face[3] != 1.0);
        let neighbours: Vec<_> = returning.filter_map(|(_, partner)| partner).collect();

        let size = fields[&self.state].element(element).len();
        let (mut block, mut patch) = (Array2::zeros((size, size)), Patch::new(&self.host));
        for first in (0..size).step_by(DIRECTIONS) {
            let state = patch.seed(element, self.fluxes.state, first);
            level.set_trace(&mut patch, state);
            for other in neighbours.iter().map(|face| face.element as usize).chain([element]) {
                self.fluxes.run(patch.on(other));
            }
            self.rate.run(&mut patch);
            for (mut row, rate) in block.outer_iter_mut().zip(patch.values(self.rate.field)) {
                row.iter_mut()
                    .skip(first)
                    .zip(rate.slopes)
                    .for_each(|(entry, slope)| *entry = slope);
            }
        }
        block
    }
}
