//! Polynomials on a reference element, given by their values at a set of points.

use ndarray::{Array1, Array2};

use super::modes::{D_DR, D_DS, VALUE, mode, mode_indices};
use super::{Family, Quadrature, Shape};
use crate::linear::invert;

const MAX_INVERSE_ENTRY: f64 = 1e8;

/// The Lagrange polynomials of a set of points. Each matrix below acts on the values at these
/// points, unless stated otherwise.
#[derive(Clone, Debug)]
pub struct Basis {
    shape: Shape,
    order: usize,
    points: Vec<[f64; 2]>,
    to_modes: Array2<f64>,
}

impl Basis {
    /// The basis through `points`, if they determine a polynomial of `order`.
    pub fn through(shape: Shape, order: usize, points: Vec<[f64; 2]>) -> Option<Self> {
        if points.len() != shape.points(order) {
            return None;
        }
        let to_modes = invert(vandermonde(shape, order, &points, VALUE))?;
        // Rounding turns a singular matrix into one with a huge inverse.
        let is_sound = to_modes.iter().all(|entry| entry.abs() < MAX_INVERSE_ENTRY);
        is_sound.then_some(Self { shape, order, points, to_modes })
    }

    /// The basis through the solution points of `family`, if they exist for this shape and order.
    pub fn new(shape: Shape, order: usize, family: Family) -> Option<Self> {
        Self::through(shape, order, family.solution_points(shape, order)?)
    }

    /// The basis through the equispaced points of `order` ≥ 1, where a mesh's nodes lie.
    pub fn lattice(shape: Shape, order: usize) -> Self {
        Self::through(shape, order, shape.lattice(order)).expect("a lattice is unisolvent")
    }

    /// The element's shape.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The polynomial degree.
    pub fn order(&self) -> usize {
        self.order
    }

    /// The points.
    pub fn points(&self) -> &[[f64; 2]] {
        &self.points
    }

    /// The matrix that interpolates to the points `at`.
    pub fn interpolation(&self, at: &[[f64; 2]]) -> Array2<f64> {
        vandermonde(self.shape, self.order, at, VALUE).dot(&self.to_modes)
    }

    /// The matrices that give ∂/∂r and ∂/∂s at the points `at`.
    pub fn derivatives(&self, at: &[[f64; 2]]) -> [Array2<f64>; 2] {
        [D_DR, D_DS].map(|part| vandermonde(self.shape, self.order, at, part).dot(&self.to_modes))
    }

    /// The matrix from nodal values to orthonormal modes, ordered as in [`mode_indices`].
    pub fn to_modes(&self) -> &Array2<f64> {
        &self.to_modes
    }

    /// The inverse of [`Basis::to_modes`]: the Vandermonde matrix.
    pub fn from_modes(&self) -> Array2<f64> {
        vandermonde(self.shape, self.order, &self.points, VALUE)
    }

    /// The inverse of the exact mass matrix.
    pub fn inverse_mass(&self) -> Array2<f64> {
        let values = self.from_modes();
        values.dot(&values.t())
    }

    /// The integral of each Lagrange polynomial.
    pub fn weights(&self) -> Array1<f64> {
        // Only the constant mode has a nonzero integral, which is the reciprocal of its value.
        &self.to_modes.row(0) / mode(self.shape, (0, 0), [0.0; 2])[VALUE]
    }

    /// The matrix of the L2 projection, from values at the points of `rule` into this basis.
    pub fn projection(&self, rule: &Quadrature) -> Array2<f64> {
        let weighted = &self.interpolation(&rule.points).t() * &Array1::from(rule.weights.clone());
        self.inverse_mass().dot(&weighted)
    }

    /// The matrix that converts values in the basis `source` to this basis, by truncating modes.
    pub fn transfer_from(&self, source: &Basis) -> Array2<f64> {
        let [to, from] = [self, source].map(|basis| mode_indices(basis.shape, basis.order));
        let is_same_mode = |(i, j): (usize, usize)| f64::from(to[i] == from[j]);
        let truncation = Array2::from_shape_fn((to.len(), from.len()), is_same_mode);
        self.from_modes().dot(&truncation).dot(&source.to_modes)
    }
}

/// One `part` of each [`mode`] ([`VALUE`], [`D_DR`] or [`D_DS`]), with a row for each point.
fn vandermonde(shape: Shape, order: usize, at: &[[f64; 2]], part: usize) -> Array2<f64> {
    let modes = mode_indices(shape, order);
    Array2::from_shape_fn((at.len(), modes.len()), |(i, j)| mode(shape, modes[j], at[i])[part])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn six_points_on_a_circle_determine_no_quadratic() {
        let on_circle = |k: i32| [f64::cos, f64::sin].map(|f| 0.3 * f(k.into()) - 0.4);
        assert!(Basis::through(Shape::Triangle, 2, (0..6).map(on_circle).collect()).is_none());
    }

    #[test]
    fn polynomials_are_reproduced_with_their_derivatives() {
        let at = [[-0.3, 0.1], [-1.0, 1.0], [1.0, -1.0]];
        for family in Family::ALL {
            for (shape, k) in Shape::ALL.into_iter().flat_map(|s| (1..=13).map(move |k| (s, k))) {
                let Some(basis) = Basis::new(shape, k as usize, family) else { continue };
                let line = |[r, s]: [f64; 2]| 0.2 + 0.5 * r - 0.3 * s;
                let values: Array1<f64> = basis.points().iter().map(|&x| line(x).powi(k)).collect();
                let [d_dr, d_ds] = basis.derivatives(&at).map(|d| d.dot(&values));
                let interpolated = basis.interpolation(&at).dot(&values);
                for (i, &x) in at.iter().enumerate() {
                    let slope = f64::from(k) * line(x).powi(k - 1);
                    let errors = [
                        interpolated[i] - line(x).powi(k),
                        d_dr[i] - 0.5 * slope,
                        d_ds[i] + 0.3 * slope,
                    ];
                    assert!(errors.iter().all(|e| e.abs() < 1e-10), "{family:?} {k}: {errors:?}");
                }
            }
        }
    }
}
