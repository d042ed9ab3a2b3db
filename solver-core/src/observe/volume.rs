//! Quadrature points in elements, at which users' expressions are evaluated.

use ndarray::Array2;
use rayon::prelude::*;

use crate::discretisation::PointMapper;
use crate::element::{PerShape, Quadrature};
use crate::error::Result;
use crate::expression::{Expression, FIRST_VARIABLE};
use crate::flow::{Flow, Quantity};
use crate::nodal::{Elements, Nodal};

const MIN_ELEMENTS_PER_TASK: usize = 256;

#[derive(Clone, Debug)]
pub(super) struct VolumePoint {
    pub position: [f64; 2],
    /// The quadrature weight times the Jacobian.
    pub weight: f64,
}

/// The quadrature points of a list of elements.
#[derive(Clone, Debug)]
pub(super) struct VolumePoints {
    elements: Vec<u32>,
    /// The matrix from solution points to quadrature points, for each shape that has a rule.
    interpolation: PerShape<Option<Array2<f64>>>,
    points: Vec<Vec<VolumePoint>>,
}

impl VolumePoints {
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
        let reference = PerShape::from_fn(|shape| rules[shape].points.clone());
        let mapper = PointMapper::new(mesh, flow.problem().space.order, &reference);
        let points_of = |&element: &u32| {
            let weights = &rules[mesh.elements()[element as usize].shape].weights;
            let mapped = mapper.map(element as usize).into_iter().zip(weights);
            let weighted = mapped.map(|((position, metric), w)| (position, w * metric.jacobian));
            weighted.map(|(position, weight)| VolumePoint { position, weight }).collect()
        };
        Self { points: elements.iter().map(points_of).collect(), elements, interpolation }
    }

    /// All points, element after element.
    pub fn points(&self) -> impl Iterator<Item = &VolumePoint> {
        self.points.iter().flatten()
    }

    pub fn zeros(&self, width: usize) -> Nodal {
        Nodal::zeros(width, self.points.iter().map(Vec::len))
    }

    /// Computes `width` results at each point, by calling `fill` with the values there of
    /// [`crate::problem::Problem::observed_variables`]. Without `with_gradient`, the derivatives among them are 0.
    pub fn evaluate(
        &self,
        flow: &mut Flow,
        with_gradient: bool,
        width: usize,
        fill: impl Fn(&[f64], &mut [f64]) + Sync,
    ) -> Result<Nodal> {
        let is_all = self.elements.len() == flow.mesh().elements().len();
        let elements = if is_all { Elements::All } else { Elements::Only(&self.elements) };
        let mut fields = vec![(FIRST_VARIABLE, flow.read(Quantity::State, elements)?)];
        let variables = fields[0].1.width();
        if with_gradient {
            fields.push((FIRST_VARIABLE + variables, flow.read(Quantity::Gradient, elements)?));
        }
        let (mesh, time, pose) = (flow.mesh(), flow.time(), flow.frame().pose);
        let mut results = self.zeros(width);
        let per_element = results.elements_mut().into_par_iter().enumerate();
        per_element.with_min_len(MIN_ELEMENTS_PER_TASK).for_each(|(index, results)| {
            let shape = mesh.elements()[self.elements[index] as usize].shape;
            let mut arguments = vec![0.0; FIRST_VARIABLE + 3 * variables];
            for (i, results) in results.chunks_exact_mut(width).enumerate() {
                let [x, y] = pose.place(self.points[index][i].position);
                arguments[..FIRST_VARIABLE].copy_from_slice(&[x, y, time]);
                for (first, field) in &fields {
                    let nodal = field.matrix(index);
                    for (argument, values) in arguments[*first..].iter_mut().zip(nodal.columns()) {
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

    /// The value of each of `formulas` at each point.
    pub fn values(&self, flow: &mut Flow, formulas: &[Expression]) -> Result<Nodal> {
        let is_used = |variable| formulas.iter().any(|formula| formula.uses(variable));
        let with_gradient = (flow.problem().source_variables().len()
            ..flow.problem().observed_variables().len())
            .any(is_used);
        self.evaluate(flow, with_gradient, formulas.len(), |arguments, values| {
            for (value, formula) in values.iter_mut().zip(formulas) {
                *value = formula.evaluate(arguments);
            }
        })
    }
}
