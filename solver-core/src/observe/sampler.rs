//! The solution at fixed points, from interpolation weights that are worked out once.

use std::collections::BTreeMap;

use ndarray::{Array2, ArrayView1};

use crate::error::BackendError;
use crate::flow::{Flow, Quantity};
use crate::mesh::Location;
use crate::nodal::{Elements, Nodal};

/// Points of the mesh at which a flow is read. Only their elements leave the device.
#[derive(Clone, Debug)]
pub struct Sampler {
    elements: Vec<u32>,
    points: Vec<Stencil>,
}

/// One point, as a combination of the solution points of one of the sampler's elements.
#[derive(Clone, Debug)]
struct Stencil {
    slot: usize,
    weights: Vec<f64>,
}

impl Sampler {
    /// For the points at `locations`.
    pub fn new(flow: &Flow, locations: impl IntoIterator<Item = Location>) -> Self {
        let (mut elements, mut slots) = (Vec::new(), BTreeMap::new());
        let stencil = |Location { element, reference }| {
            let slot = *slots.entry(element).or_insert_with(|| {
                elements.push(element as u32);
                elements.len() - 1
            });
            let basis = &flow.bases()[flow.mesh().elements()[element].shape];
            Stencil { slot, weights: basis.interpolation(&[reference]).into_iter().collect() }
        };
        let points = locations.into_iter().map(stencil).collect();
        Self { elements, points }
    }

    /// A quantity of the solution points, with a row for each of the sampler's points.
    pub fn sample(&self, flow: &mut Flow, quantity: Quantity) -> Result<Array2<f64>, BackendError> {
        let nodal = self.read(flow, quantity)?;
        let mut samples = Array2::zeros((self.points.len(), nodal.width()));
        for (point, mut sample) in self.points.iter().zip(samples.rows_mut()) {
            for (&weight, values) in point.weights.iter().zip(nodal.matrix(point.slot).rows()) {
                sample.scaled_add(weight, &values);
            }
        }
        Ok(samples)
    }

    /// A quantity as it is stored: each point's row is the one in its element that `rows` gives.
    pub(super) fn pick(
        &self,
        flow: &mut Flow,
        quantity: Quantity,
        rows: impl Iterator<Item = usize>,
    ) -> Result<Array2<f64>, BackendError> {
        let nodal = self.read(flow, quantity)?;
        let mut picked = Array2::zeros((self.points.len(), nodal.width()));
        for ((point, row), mut values) in self.points.iter().zip(rows).zip(picked.rows_mut()) {
            let stored = &nodal.element(point.slot)[row * nodal.width()..][..nodal.width()];
            values.assign(&ArrayView1::from(stored));
        }
        Ok(picked)
    }

    fn read(&self, flow: &mut Flow, quantity: Quantity) -> Result<Nodal, BackendError> {
        flow.read(quantity, Elements::Only(&self.elements))
    }
}
