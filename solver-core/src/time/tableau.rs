//! The Butcher tableaux of the implicit schemes (Alexander 1977; Crouzeix 1975).

use std::f64::consts::PI;

use super::lagrange;
use crate::problem::Scheme;

/// A diagonally implicit Runge-Kutta scheme with one value on its diagonal.
pub(super) struct Tableau {
    pub diagonal: f64,
    /// Each stage's weights on the stages before it.
    pub rows: Vec<Vec<f64>>,
    /// The weights b, or `None` if the scheme is stiffly accurate and so ends on its last stage.
    pub weights: Option<Vec<f64>>,
    /// b − b̂, where b̂ are the weights of the embedded second-order scheme, if there is one.
    pub error_weights: Option<Vec<f64>>,
}

impl Tableau {
    pub fn of(scheme: Scheme) -> Self {
        let (diagonal, rows, weights, error_weights) = match scheme {
            Scheme::Bdf => unreachable!("BDF has no tableau"),
            Scheme::BackwardEuler => (1.0, vec![vec![]], None, None),
            Scheme::Sdirk33 => {
                let g = 0.435866521508459;
                let last = vec![-1.5 * g * g + 4.0 * g - 0.25, 1.5 * g * g - 5.0 * g + 1.25];
                let error = vec![last[0] - g / (1.0 - g), last[1] - (1.0 - 2.0 * g) / (1.0 - g), g];
                (g, vec![vec![], vec![0.5 * (1.0 - g)], last], None, Some(error))
            }
            Scheme::Sdirk43 => {
                let g = 0.5 + (PI / 18.0).cos() / 3f64.sqrt();
                let d = 1.0 / (6.0 * (1.0 - 2.0 * g).powi(2));
                let rows = vec![vec![], vec![0.5 - g], vec![2.0 * g, 1.0 - 4.0 * g]];
                (g, rows, Some(vec![d, 1.0 - 2.0 * d, d]), None)
            }
        };
        Self { diagonal, rows, weights, error_weights }
    }

    /// The time of a stage, as a fraction of the step.
    pub fn node(&self, stage: usize) -> f64 {
        self.rows[stage].iter().sum::<f64>() + self.diagonal
    }

    /// The time of each stage.
    pub fn nodes(&self) -> Vec<f64> {
        (0..self.rows.len()).map(|stage| self.node(stage)).collect()
    }

    /// Times within the step, and the weights on a boundary velocity g at those times that give a
    /// stage the value g(tⁿ) + Δt Σ aᵢⱼ g′(tⱼ). The stage's own g(tᵢ) is not what the stage's slopes
    /// lead to, and the pressure would make up the difference, at first order in Δt.
    pub fn boundary_weights(&self, stage: usize) -> Vec<(f64, f64)> {
        // A formula may have no value, or that before a jump, at the very start of the step.
        let nodes = [1e-9, 1.0 / 3.0, 2.0 / 3.0, 1.0];
        let mut weights = lagrange::value(&nodes, 0.0);
        for (earlier, a) in self.rows[stage].iter().chain([&self.diagonal]).enumerate() {
            let slopes = lagrange::slope(&nodes, self.node(earlier));
            weights.iter_mut().zip(slopes).for_each(|(weight, slope)| *weight += a * slope);
        }
        nodes.into_iter().zip(weights).collect()
    }

    /// A stage's weight in the Lagrange polynomial through all stages, at the end of the step.
    pub fn weight_at_end(&self, stage: usize) -> f64 {
        let others = (0..self.rows.len()).filter(|&other| other != stage).map(|i| self.node(i));
        others.map(|node| (1.0 - node) / (self.node(stage) - node)).product()
    }
}
