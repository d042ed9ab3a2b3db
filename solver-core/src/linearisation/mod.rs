//! Exact derivatives of the residual, from the kernels themselves run in dual numbers.

mod dual;
mod patch;

use std::collections::HashMap;

use dual::DIRECTIONS;
use faer::Mat;
use ndarray::Array2;
use patch::{Host, Patch, Place};

use crate::backend::{ElementKernel, Field, Machine};
use crate::error::BackendError;
use crate::kernel::{Fluxes, Source, StoreRate};
use crate::mesh::Face;
use crate::nodal::Nodal;
use crate::stepping::System;

/// What a face passes to the element across it: its trace, then perhaps its viscous flux.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Message {
    pub face: Face,
    pub viscous: bool,
}

impl Message {
    /// How many numbers it holds for each point of the face.
    pub fn width(self) -> usize {
        if self.viscous { 5 } else { 3 }
    }
}

/// The residual near one state, on the host.
pub(crate) struct Linearisation {
    host: Host,
    fluxes: Fluxes,
    rate: StoreRate,
}

impl Linearisation {
    /// Near `state`, with the boundary values and sources of `time`.
    pub fn new(system: &mut System, state: Nodal, time: f64) -> Result<Self, BackendError> {
        system.set_time(time)?;
        let (level, fluxes) = (system.level.clone(), system.fluxes(system.state));
        let mut constants =
            vec![level.cofactors.0, level.volume_cofactors.0, level.inverse_jacobian.0];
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
        let group = |element: usize| &level.groups[usize::from(domain.kind_of[element])];
        let points = |e: usize| if state.element(e).is_empty() { 0 } else { group(e).face_points };
        let mut trace = Nodal::zeros(3, (0..state.elements()).map(points));
        for element in (0..state.elements()).filter(|&element| points(element) > 0) {
            let own = trace.element_mut(element);
            let values =
                level.matrices[&group(element).operators.trace][0].dot(&state.matrix(element));
            own.iter_mut().zip(&values).for_each(|(own, &value)| *own = value);
        }
        fields.extend([(level.trace.0, trace), (system.state.0, state)]);
        let rate = StoreRate { level: level.clone(), field: system.work };
        let transposed =
            |part: &Array2<f64>| Mat::from_fn(part.ncols(), part.nrows(), |i, j| part[[j, i]]);
        let transposes =
            level.matrices.iter().map(|(&id, parts)| (id, parts.iter().map(transposed).collect()));
        let transposes = transposes.collect();
        Ok(Self { host: Host { level, domain, fields, transposes, time }, fluxes, rate })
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
        self.derivatives(element, &neighbours, [&[], &[]])
    }

    /// The derivatives of an element's R and of the messages that it has `sent`, by its state and
    /// by those that it has `received`. Joined by their messages, these make up the whole Jacobian.
    pub fn response(&self, element: usize, sent: &[Message], received: &[Message]) -> Array2<f64> {
        self.derivatives(element, &[], [sent, received])
    }

    /// The `neighbours` follow the element's state.
    fn derivatives(
        &self,
        element: usize,
        neighbours: &[Face],
        [sent, received]: [&[Message]; 2],
    ) -> Array2<f64> {
        let outputs = self.places(self.rate.field, element, sent);
        let inputs = self.places(self.fluxes.state, element, received);
        let mut matrix = Array2::zeros((outputs.len(), inputs.len()));
        let mut patch = Patch::new(&self.host);
        for (pass, inputs) in inputs.chunks(DIRECTIONS).enumerate() {
            patch.clear();
            for (direction, &input) in inputs.iter().enumerate() {
                patch.number(input)[1 + direction] = 1.0;
            }
            let state = patch.on(element).open(self.fluxes.state);
            self.host.level.set_trace(&mut patch, state);
            for other in neighbours.iter().map(|face| face.element as usize).chain([element]) {
                self.fluxes.run(patch.on(other));
            }
            self.rate.run(&mut patch);
            for (row, &output) in outputs.iter().enumerate() {
                for (direction, &slope) in patch.number(output)[1..=inputs.len()].iter().enumerate()
                {
                    matrix[[row, pass * DIRECTIONS + direction]] = slope;
                }
            }
        }
        matrix
    }

    /// An element's numbers of `field`, and then those of the `messages`.
    fn places(&self, field: Field<3>, element: usize, messages: &[Message]) -> Vec<Place> {
        let Host { level, domain, .. } = &self.host;
        let points = level.groups[usize::from(domain.kind_of[element])].points;
        let mut places: Vec<_> = Place::all(field, element, 0..points).collect();
        for &Message { face, viscous } in messages {
            let (sender, first) =
                (face.element as usize, usize::from(face.number) * level.points_per_face);
            let points = first..first + level.points_per_face;
            places.extend(Place::all(level.trace, sender, points.clone()));
            places.extend(Place::all(level.viscous_trace, sender, points).filter(|_| viscous));
        }
        places
    }
}
