//! Interpolates the solution to points of the mesh or of the fixed frame.

use std::cell::RefCell;
use std::collections::BTreeMap;

use ndarray::Array2;

use crate::error::Result;
use crate::flow::{Flow, Quantity};
use crate::mesh::{Location, Pose};
use crate::nodal::Elements;

/// Points at which a flow is sampled. Only the elements that hold them are read from the device.
#[derive(Clone, Debug)]
pub struct Sampler {
    elements: Vec<u32>,
    points: Vec<SamplePoint>,
}

#[derive(Clone, Debug)]
struct SamplePoint {
    /// The index in [`Sampler::elements`] of the element that holds the point.
    slot: usize,
    /// The interpolation weight of each of that element's solution points.
    weights: Vec<f64>,
    position: [f64; 2],
}

impl Sampler {
    /// A sampler for the points at `locations`.
    pub fn new(flow: &Flow, locations: impl IntoIterator<Item = Location>) -> Self {
        let (mut elements, mut slots) = (Vec::new(), BTreeMap::new());
        let sample_point = |Location { element, reference }| {
            let slot = *slots.entry(element).or_insert_with(|| {
                elements.push(element as u32);
                elements.len() - 1
            });
            let basis = &flow.bases()[flow.mesh().elements()[element].shape];
            let weights = basis.interpolation(&[reference]).into_iter().collect();
            SamplePoint { slot, weights, position: flow.mesh().position(element, reference) }
        };
        let points = locations.into_iter().map(sample_point).collect();
        Self { elements, points }
    }

    /// Interpolates a quantity that is stored at solution points. The result has a row per sample.
    pub fn sample(&self, flow: &mut Flow, quantity: Quantity) -> Result<Array2<f64>> {
        // A curved element's polynomials do not hold the hydrostatic pressure exactly.
        if quantity == Quantity::State {
            let (mut samples, offsets) =
                (self.sample(flow, Quantity::ReducedState)?, flow.offsets());
            for (state, point) in samples.rows_mut().into_iter().zip(&self.points) {
                offsets.restore(point.position, state.into_slice().expect("a row is contiguous"));
            }
            return Ok(samples);
        }
        let nodal = flow.read(quantity, Elements::Only(&self.elements))?;
        let sample = |(index, column): (usize, usize)| {
            let SamplePoint { slot, ref weights, .. } = self.points[index];
            let values = nodal.element(slot).iter().skip(column).step_by(nodal.width());
            weights.iter().zip(values).fold(0.0, |sum, (weight, value)| sum + weight * value)
        };
        Ok(Array2::from_shape_fn((self.points.len(), nodal.width()), sample))
    }

    /// Reads a quantity without interpolation. `rows` gives each sample's point in its element.
    pub(super) fn select(
        &self,
        flow: &mut Flow,
        quantity: Quantity,
        rows: impl Iterator<Item = usize>,
    ) -> Result<Array2<f64>> {
        let nodal = flow.read(quantity, Elements::Only(&self.elements))?;
        let mut selected = Array2::zeros((self.points.len(), nodal.width()));
        for ((point, row), mut values) in self.points.iter().zip(rows).zip(selected.rows_mut()) {
            values.assign(&nodal.matrix(point.slot).row(row));
        }
        Ok(selected)
    }
}

/// Points of the fixed frame. Their weights are found again whenever the mesh has moved.
pub struct FixedSampler {
    /// The points.
    pub positions: Vec<[f64; 2]>,
    /// The pose for which they were last located, the indices of those in the fluid, and a sampler of those.
    located: RefCell<Option<(Pose, Vec<usize>, Sampler)>>,
}

impl FixedSampler {
    /// A sampler for these `positions`.
    pub fn new(positions: Vec<[f64; 2]>) -> Self {
        Self { positions, located: RefCell::new(None) }
    }

    /// [`Sampler::sample`], with a row of NaN for each point outside the fluid.
    pub fn sample(&self, flow: &mut Flow, quantity: Quantity) -> Result<Array2<f64>> {
        let (pose, mut located) = (flow.frame().pose, self.located.borrow_mut());
        located.take_if(|(before, ..)| *before != pose);
        let (_, inside, sampler) = located.get_or_insert_with(|| {
            let locate =
                |(index, &position)| Some((index, flow.locator().locate(pose.point_at(position))?));
            let (inside, locations): (_, Vec<_>) =
                self.positions.iter().enumerate().filter_map(locate).unzip();
            (pose, inside, Sampler::new(flow, locations))
        });
        let found = sampler.sample(flow, quantity)?;
        let mut values = Array2::from_elem((self.positions.len(), found.ncols()), f64::NAN);
        inside
            .iter()
            .zip(found.rows())
            .for_each(|(&index, row)| values.row_mut(index).assign(&row));
        Ok(values)
    }
}
