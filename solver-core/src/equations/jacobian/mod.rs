//! The Jacobian J = ∂R/∂q: its blocks, its products and its solves, on the host.

mod derivatives;
mod dual;
mod factors;
mod fold;
mod load;
mod machine;
mod sparsity;

use std::sync::atomic::AtomicBool;

pub(crate) use factors::Border;
pub use factors::ShiftedFactors;
use ndarray::{Array1, Array2};
use rayon::prelude::*;
use sparsity::FaceUnknowns;
pub(crate) use sparsity::Sparsity;

use super::Equations;
use crate::linear::dissection::indices;
use crate::nodal::Nodal;
use crate::variables::{P, U, V};

/// J v takes three sweeps over the elements: for the traces, the viscous fluxes and R.
const SWEEPS: usize = 3;

/// The diagonal matrix D of a system (J − D), by element, point and variable.
type Shift<'a, T = f64> = &'a (dyn Fn([usize; 3]) -> T + Sync);

/// The exact derivative of R at one state, from [`Equations::linearise`].
pub struct Jacobian<'a> {
    pub(crate) equations: &'a Equations,
    inputs: machine::Inputs,
}

/// The elements' parts of J, from which J − D is factorised for any number of D.
pub struct AssembledJacobian<'a> {
    matrices: Vec<Array2<f64>>,
    sparsity: &'a Sparsity,
    equations: &'a Equations,
    /// The unknowns beside the state: the force that holds a set flow rate, or the motion of a body on springs.
    pub(crate) border: Option<Border>,
}

impl<'a> Jacobian<'a> {
    /// The diagonal block of an element for p, u and v, including its coupling through its neighbours' viscous
    /// fluxes.
    pub fn block(&self, element: usize) -> Array2<f64> {
        self.derivatives(
            &[P, U, V],
            element,
            &self.viscous_neighbours(element).collect::<Vec<_>>(),
            &[],
            &[],
        )
    }

    /// The elements whose viscous fluxes `element` receives.
    fn viscous_neighbours(&self, element: usize) -> impl Iterator<Item = usize> {
        let received = self.equations.face_unknowns(element).map(|[_, received]| received);
        received.filter(|data| data.has_viscous_flux).map(|data| data.face.element as usize)
    }

    /// J v.
    pub fn apply(&self, v: &Nodal) -> Nodal {
        self.product(v, false)
    }

    /// Jᵀ w.
    pub fn apply_transpose(&self, w: &Nodal) -> Nodal {
        self.product(w, true)
    }

    /// Takes all the elements' derivatives, for the flow and the scalars that act on it, and keeps them.
    pub fn assemble(&self) -> AssembledJacobian<'a> {
        let (equations, sparsity) = (self.equations, self.equations.sparsity(0));
        let border = equations.constraint.as_ref().map(|held| held.border(equations.width()));
        AssembledJacobian { matrices: self.element_matrices(sparsity), sparsity, equations, border }
    }

    fn element_matrices(&self, sparsity: &Sparsity) -> Vec<Array2<f64>> {
        let elements = (0..sparsity.elements.len()).into_par_iter();
        elements.map(|element| self.element_matrix(sparsity, element, &|_| 0.0)).collect()
    }

    /// Solves `residual` + (J − D) δ = 0 for δ in one `group` of variables, in a third of the memory of
    /// [`ShiftedFactors`]. Once `interrupt` is set, it gives up with zeros.
    pub fn solve_once(
        &self,
        group: usize,
        shift: Shift,
        residual: &Nodal,
        interrupt: &AtomicBool,
    ) -> Nodal {
        let (sparsity, mut result) = (self.equations.sparsity(group), residual.clone());
        let matrices = |element| self.element_matrix(sparsity, element, shift);
        sparsity.on_vector(result.values_mut(), residual.width(), |x| {
            sparsity.trees[0].solve_once(&matrices, x, interrupt)
        });
        result
    }

    /// For an [`Self::element_matrix`]: its number of states, and the variable of each row and column.
    pub(crate) fn variables(
        &self,
        sparsity: &Sparsity,
        element: usize,
    ) -> (usize, [Vec<usize>; 2]) {
        let states = indices(&sparsity.elements[element].inner).count();
        let points = self.equations.level.points_per_face;
        let of_side = |side: usize| {
            let mut variables = sparsity.variables.repeat(states / sparsity.variables.len());
            for unknowns in sparsity.couplings(self.equations, element).map(|pair| pair[side]) {
                variables.extend(sparsity.variables.repeat(points));
                if unknowns.has_viscous_flux && !sparsity.folds {
                    variables.extend(
                        sparsity
                            .variables
                            .repeat(points)
                            .into_iter()
                            .filter(|&variable| variable != P),
                    );
                }
            }
            variables
        };
        (states, [0, 1].map(of_side))
    }

    /// An element's part of J − D within its patch, as a [`crate::linear::dissection::ElementMatrix`].
    pub(crate) fn element_matrix(
        &self,
        sparsity: &Sparsity,
        element: usize,
        shift: Shift,
    ) -> Array2<f64> {
        let (sent, mut received): (Vec<FaceUnknowns>, Vec<FaceUnknowns>) =
            sparsity.couplings(self.equations, element).map(Into::into).unzip();
        received.iter_mut().for_each(|unknowns| unknowns.has_viscous_flux &= !sparsity.folds);
        let is_outside = |&other: &usize| !sparsity.joins(&[element, other]);
        let outside: Vec<_> = self.viscous_neighbours(element).filter(is_outside).collect();
        let mut matrix = self.derivatives(&sparsity.variables, element, &outside, &sent, &received);
        let states = indices(&sparsity.elements[element].inner).count();
        if sparsity.folds {
            matrix = self.fold(&sparsity.variables, &matrix, states, &sent);
        }
        (0..states).for_each(|row| matrix[[row, row]] -= shift(sparsity.entry(element, row)));
        matrix
    }

    fn product(&self, vector: &Nodal, transpose: bool) -> Nodal {
        let sparsity = Sparsity::whole(self.equations, &Vec::from_iter(0..vector.width()));
        let (matrices, states, mut product) =
            (self.element_matrices(&sparsity), sparsity.states, vector.clone());
        sparsity.on_vector(product.values_mut(), vector.width(), |result| {
            let mut x = result.to_vec();
            for _ in 0..SWEEPS {
                for (unknowns, matrix) in sparsity.elements.iter().zip(&matrices) {
                    let (mut rows, mut columns) = (&unknowns.sent, &unknowns.received);
                    let mut matrix = matrix.view();
                    if transpose {
                        (matrix, rows, columns) = (matrix.reversed_axes(), columns, rows);
                    }
                    let after_state = |faces| indices(&unknowns.inner).chain(indices(faces));
                    let input = Array1::from_iter(after_state(columns).map(|i| x[i]));
                    after_state(rows).zip(matrix.dot(&input)).for_each(|(i, y)| result[i] = y);
                }
                x[states..].copy_from_slice(&result[states..]);
            }
        });
        product
    }
}
