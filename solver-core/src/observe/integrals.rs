//! Integrals and norms over the domain.

use std::array;

use super::Area;
use super::volume::VolumePoints;
use crate::element::{PerShape, Quadrature, Rule};
use crate::error::Result;
use crate::expression::{Expression, FIRST_VARIABLE};
use crate::flow::{Flow, Quantity};
use crate::nodal::Elements;
use crate::variables::{NVARS, P};

/// Integrates expressions in [`crate::problem::Problem::observed_variables`].
#[derive(Clone, Debug)]
pub struct IntegralMeter {
    volume: VolumePoints,
    /// Whether each point lies in the area of integration.
    in_area: Vec<bool>,
    integrands: Vec<Expression>,
}

impl IntegralMeter {
    /// Integrates over the points of `rules` that lie in `area`, or over all points if there is no
    /// area. A shape without a rule uses its solution points.
    pub fn new(
        flow: &Flow,
        integrands: Vec<Expression>,
        rules: &PerShape<Option<Quadrature>>,
        area: Option<&Area>,
    ) -> Self {
        let volume = VolumePoints::new(flow, all_elements(flow), rules);
        let in_area = volume.points().map(|point| area.is_none_or(|a| a.contains(point.position)));
        Self { in_area: in_area.collect(), volume, integrands }
    }

    /// Whether no point lies in the area of integration.
    pub fn is_empty(&self) -> bool {
        !self.in_area.contains(&true)
    }

    /// The integral of each integrand or, given an `exponent`, its norm.
    pub fn measure(&self, flow: &mut Flow, exponent: Option<f64>) -> Result<Vec<f64>> {
        let values = self.volume.values(flow, &self.integrands)?;
        let measure = |index| {
            let weights = self
                .volume
                .points()
                .map(|point| point.weight * flow.problem().depth(point.position));
            let terms = weights.zip(values.column(index)).zip(&self.in_area);
            let terms = terms.filter_map(|(term, in_area)| in_area.then_some(term));
            match exponent {
                Some(exponent) => norm(terms, exponent),
                None => terms.map(|(weight, value)| weight * value).sum(),
            }
        };
        Ok((0..values.width()).map(measure).collect())
    }
}

/// The unweighted norm of the right-hand side over all solution points, for p, u and v.
pub fn residual_norms(flow: &mut Flow, exponent: f64) -> Result<[f64; NVARS]> {
    let residual = flow.read(Quantity::Residual, Elements::All)?;
    Ok(array::from_fn(|index| norm(residual.column(index).map(|value| (1.0, value)), exponent)))
}

/// How far one variable is from its exact value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ErrorNorms {
    /// The root mean square over the domain.
    pub l2: f64,
    /// The greatest magnitude at a quadrature point.
    pub max: f64,
}

/// Compares a flow with an exact solution.
#[derive(Clone, Debug)]
pub struct ErrorMeter {
    volume: VolumePoints,
    exact: Vec<Option<Expression>>,
}

impl ErrorMeter {
    /// `exact` holds a formula in x, y and t for each variable whose exact solution is known.
    pub fn new(flow: &Flow, exact: Vec<Option<Expression>>) -> Self {
        // At the solution points the error is unusually small, so a finer rule is needed.
        let rule = Rule::of_degree(2 * flow.problem().space.order + 4);
        let rules = PerShape::from_fn(|shape| rule.on(shape));
        Self { volume: VolumePoints::new(flow, all_elements(flow), &rules), exact }
    }

    /// The errors of each variable. If no boundary sets the pressure, its mean error is subtracted.
    pub fn measure(&self, flow: &mut Flow) -> Result<Vec<Option<ErrorNorms>>> {
        let errors = self.volume.evaluate(flow, false, self.exact.len(), |arguments, errors| {
            for (index, exact) in self.exact.iter().enumerate() {
                let exact = exact.as_ref().map(|exact| exact.evaluate(arguments));
                errors[index] =
                    exact.map_or(0.0, |exact| arguments[FIRST_VARIABLE + index] - exact);
            }
        })?;
        let weights = || self.volume.points().map(|point| point.weight);
        let area: f64 = weights().sum();
        let terms = |index| weights().map(move |w| w / area).zip(errors.column(index));
        Ok(Vec::from_iter((0..self.exact.len()).map(|index| {
            self.exact[index].as_ref()?;
            let is_pressure_free = index == P && flow.problem().is_closed(flow.mesh());
            let mean = if is_pressure_free { terms(index).map(|(w, e)| w * e).sum() } else { 0.0 };
            let norm = |exponent| norm(terms(index).map(|(w, error)| (w, error - mean)), exponent);
            Some(ErrorNorms { l2: norm(2.0), max: norm(f64::INFINITY) })
        })))
    }
}

fn all_elements(flow: &Flow) -> Vec<u32> {
    (0..flow.mesh().elements().len() as u32).collect()
}

/// (Σ weight |value|^exponent)^(1/exponent), or for an infinite exponent the greatest magnitude.
fn norm(terms: impl Iterator<Item = (f64, f64)>, exponent: f64) -> f64 {
    if exponent.is_infinite() {
        // `total_cmp` sorts a NaN highest, whereas `f64::max` would drop it.
        terms.map(|(_, value)| value.abs()).max_by(f64::total_cmp).unwrap_or(0.0)
    } else if exponent == 2.0 {
        terms.map(|(weight, value)| weight * value * value).sum::<f64>().sqrt()
    } else {
        let sum: f64 = terms.map(|(weight, value)| weight * value.abs().powf(exponent)).sum();
        sum.powf(exponent.recip())
    }
}
