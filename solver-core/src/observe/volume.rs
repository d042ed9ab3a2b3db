//! Points that cover elements, and the arguments that users' expressions take there.

use ndarray::Array2;
use rayon::prelude::*;

use super::OBSERVED_VARIABLES;
use super::geometry::Geometry;
use crate::element::{PerShape, Quadrature};
use crate::error::BackendError;
use crate::expression::Expression;
use crate::flow::{Flow, Quantity};
use crate::nodal::{Elements, Nodal};

/// The values of [`OBSERVED_VARIABLES`] at a point.
pub(super) type Arguments = [f64; OBSERVED_VARIABLES.len()];

/// Where p, and where its derivative by x, stand in [`Arguments`].
pub(super) const STATE: usize = 3;
const GRADIENT: usize = 6;

/// Whether any of `expressions` needs the gradient.
pub(super) fn needs_gradient(expressions: &[Expression]) -> bool {
    expressions.iter().any(|own| (GRADIENT..OBSERVED_VARIABLES.len()).any(|i| own.uses(i)))
}

/// Quadrature points in a list of elements.
#[derive(Clone, Debug)]
pub(super) struct Volume {
    elements: Vec<u32>,
    /// From the solution points to these, where they differ.
    interpolation: PerShape<Option<Array2<f64>>>,
    /// x, y and the area that each point stands for.
    points: Nodal,
}

impl Volume {
    /// The points of `rules` in `elements`; a shape without a rule keeps its solution points.
    pub fn new(flow: &Flow, elements: Vec<u32>, rules: &PerShape<Option<Quadrature>>) -> Self {
        let (mesh, bases) = (flow.mesh(), flow.bases());
        let interpolation = PerShape::from_fn(|shape| {
            rules[shape].as_ref().map(|rule| bases[shape].interpolation(&rule.points))
        });
        let rules = PerShape::from_fn(|shape| {
            rules[shape].clone().unwrap_or_else(|| Quadrature {
                points: bases[shape].points().to_vec(),
                weights: bases[shape].weights().to_vec(),
            })
        });
        let weights = |element: u32| &rules[mesh.elements()[element as usize].shape].weights;
        let reference = PerShape::from_fn(|shape| rules[shape].points.clone());
        let mut geometry = Geometry::new(mesh, flow.problem().space.order, reference);
        let mut points = Nodal::zeros(3, elements.iter().map(|&element| weights(element).len()));
        for (slot, &element) in elements.iter().enumerate() {
            let mapped = geometry.of(element as usize).into_iter().zip(weights(element));
            let own = points.element_mut(slot).as_chunks_mut().0;
            for (point, (([x, y], metric), weight)) in own.iter_mut().zip(mapped) {
                *point = [x, y, weight * metric.jacobian];
            }
        }
        Self { elements, interpolation, points }
    }

    /// The area that each point stands for.
    pub fn weights(&self) -> impl Iterator<Item = f64> {
        self.points.values().chunks_exact(3).map(|point| point[2])
    }

    /// Where each point lies.
    pub fn positions(&self) -> impl Iterator<Item = [f64; 2]> {
        self.points.values().chunks_exact(3).map(|point| [point[0], point[1]])
    }

    /// Zeros, `width` at each point.
    pub fn zeros(&self, width: usize) -> Nodal {
        Nodal::zeros(
            width,
            (0..self.elements.len()).map(|slot| self.points.element(slot).len() / 3),
        )
    }

    /// `width` numbers at each point, which `fill` works out from the arguments there. Without
    /// `gradient`, the derivatives among them are 0.
    pub fn evaluate(
        &self,
        flow: &mut Flow,
        gradient: bool,
        width: usize,
        fill: impl Fn(&Arguments, &mut [f64]) + Sync,
    ) -> Result<Nodal, BackendError> {
        let whole = self.elements.len() == flow.mesh().elements().len();
        let elements = if whole { Elements::All } else { Elements::Only(&self.elements) };
        let mut fields = vec![(STATE, flow.read(Quantity::State, elements)?)];
        if gradient {
            fields.push((GRADIENT, flow.read(Quantity::Gradient, elements)?));
        }
        let (mesh, time) = (flow.mesh(), flow.time());
        let mut results = self.zeros(width);
        let mut rest = results.values_mut();
        let per_element: Vec<&mut [f64]> = (0..self.elements.len())
            .filter_map(|slot| rest.split_off_mut(..self.points.element(slot).len() / 3 * width))
            .collect();
        per_element.into_par_iter().enumerate().with_min_len(256).for_each(|(slot, results)| {
            let shape = mesh.elements()[self.elements[slot] as usize].shape;
            let points = self.points.element(slot).chunks_exact(3);
            for (i, (point, results)) in points.zip(results.chunks_exact_mut(width)).enumerate() {
                let mut arguments = Arguments::default();
                arguments[..STATE].copy_from_slice(&[point[0], point[1], time]);
                for (first, field) in &fields {
                    let columns = field.matrix(slot);
                    for (argument, values) in arguments[*first..].iter_mut().zip(columns.columns())
                    {
                        *argument = match &self.interpolation[shape] {
                            Some(matrix) => matrix.row(i).dot(&values),
                            None => values[i],
                        };
                    }
                }
                fill(&arguments, results);
            }
        });
        Ok(results)
    }

    /// The value of each of `expressions` at each point.
    pub fn values_of(
        &self,
        flow: &mut Flow,
        expressions: &[Expression],
    ) -> Result<Nodal, BackendError> {
        self.evaluate(flow, needs_gradient(expressions), expressions.len(), |arguments, values| {
            values
                .iter_mut()
                .zip(expressions)
                .for_each(|(value, own)| *value = own.evaluate(arguments));
        })
    }
}
