//! Integrals and norms over the area.

use super::Area;
use super::volume::{STATE, Volume};
use crate::element::{PerShape, Quadrature, Rule};
use crate::error::BackendError;
use crate::expression::Expression;
use crate::flow::{Flow, Quantity};
use crate::nodal::{Elements, Nodal};
use crate::problem::Condition;

/// Integrates expressions in [`super::OBSERVED_VARIABLES`].
#[derive(Clone, Debug)]
pub struct IntegralMeter {
    volume: Volume,
    counted: Vec<bool>,
    integrands: Vec<Expression>,
}

impl IntegralMeter {
    /// Over the points of `rules` that lie in `area`. A shape without a rule uses its solution
    /// points, and no area means everywhere.
    pub fn new(
        flow: &Flow,
        integrands: Vec<Expression>,
        rules: &PerShape<Option<Quadrature>>,
        area: Option<&Area>,
    ) -> Self {
        let volume = Volume::new(flow, all_elements(flow), rules);
        let counted =
            volume.positions().map(|x| area.is_none_or(|area| area.contains(x))).collect();
        Self { volume, counted, integrands }
    }

    /// Whether no point lies in its area.
    pub fn is_empty(&self) -> bool {
        !self.counted.contains(&true)
    }

    /// The integral of each integrand or, given an `exponent`, its norm.
    pub fn measure(
        &self,
        flow: &mut Flow,
        exponent: Option<f64>,
    ) -> Result<Vec<f64>, BackendError> {
        let values = self.volume.values_of(flow, &self.integrands)?;
        let measure = |index| {
            let terms = self.volume.weights().zip(column(&values, index)).zip(&self.counted);
            let terms = terms.filter_map(|(term, counted)| counted.then_some(term));
            match exponent {
                Some(exponent) => norm(terms, exponent),
                None => terms.map(|(weight, value)| weight * value).sum(),
            }
        };
        Ok((0..values.width()).map(measure).collect())
    }
}

/// The unweighted norm of the right-hand side over all solution points, for p, u and v.
pub fn residual_norms(flow: &mut Flow, exponent: f64) -> Result<[f64; 3], BackendError> {
    let residual = flow.read(Quantity::Residual, Elements::All)?;
    Ok([0, 1, 2].map(|index| norm(column(&residual, index).map(|value| (1.0, value)), exponent)))
}

/// How far one variable is from its exact value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ErrorNorms {
    /// The root of the mean square over the area.
    pub l2: f64,
    /// The greatest magnitude at a quadrature point.
    pub max: f64,
}

/// Compares a flow with an exact solution.
#[derive(Clone, Debug)]
pub struct ErrorMeter {
    volume: Volume,
    exact: [Option<Expression>; 3],
    free_pressure: bool,
}

impl ErrorMeter {
    /// For those of p, u and v that are known, in x, y and t.
    pub fn new(flow: &Flow, exact: [Option<Expression>; 3]) -> Self {
        // At the solution points the error is unusually small, so a finer rule is needed.
        let rule = Rule::of_degree(2 * flow.problem().space.order + 4);
        let volume = Volume::new(flow, all_elements(flow), &PerShape::from_fn(|s| rule.on(s)));
        let free_pressure = !flow.problem().boundaries.iter().any(|boundary| {
            use Condition::{FarField, FixedPressure, Outflow};
            matches!(boundary.condition, Outflow | FixedPressure | FarField { .. })
        });
        Self { volume, exact, free_pressure }
    }

    /// The errors of p, u and v. Where no boundary sets the pressure's level, the mean of its
    /// error is taken off.
    pub fn measure(&self, flow: &mut Flow) -> Result<[Option<ErrorNorms>; 3], BackendError> {
        let errors = self.volume.evaluate(flow, false, 3, |arguments, errors| {
            for (index, exact) in self.exact.iter().enumerate() {
                let error = |own: &Expression| arguments[STATE + index] - own.evaluate(arguments);
                errors[index] = exact.as_ref().map_or(0.0, error);
            }
        })?;
        let area: f64 = self.volume.weights().sum();
        let terms =
            |index| self.volume.weights().map(move |w| w / area).zip(column(&errors, index));
        Ok([0, 1, 2].map(|index| {
            self.exact[index].as_ref()?;
            let free = index == 0 && self.free_pressure;
            let level = if free { terms(index).map(|(w, error)| w * error).sum() } else { 0.0 };
            let norm = |exponent| norm(terms(index).map(|(w, error)| (w, error - level)), exponent);
            Some(ErrorNorms { l2: norm(2.0), max: norm(f64::INFINITY) })
        }))
    }
}

fn all_elements(flow: &Flow) -> Vec<u32> {
    (0..flow.mesh().elements().len() as u32).collect()
}

fn column(values: &Nodal, index: usize) -> impl Iterator<Item = f64> {
    values.values().iter().skip(index).step_by(values.width()).copied()
}

/// (Σ weight |value|^exponent)^(1/exponent), or for an infinite exponent the greatest magnitude.
fn norm(terms: impl Iterator<Item = (f64, f64)>, exponent: f64) -> f64 {
    if exponent.is_infinite() {
        // The total order puts a NaN on top, where `f64::max` would lose it.
        terms.map(|(_, value)| value.abs()).max_by(f64::total_cmp).unwrap_or(0.0)
    } else if exponent == 2.0 {
        terms.map(|(weight, value)| weight * value * value).sum::<f64>().sqrt()
    } else {
        let sum: f64 = terms.map(|(weight, value)| weight * value.abs().powf(exponent)).sum();
        sum.powf(exponent.recip())
    }
}
