//! Kept factors of J − D. A set flow rate borders that matrix with one row and one column.

use std::sync::atomic::AtomicBool;

use super::{AssembledJacobian, Shift, Sparsity};
use crate::linear::dissection::{Factors, indices};
use crate::linear::{Complex, Scalar};

/// The factors of J − D, whose vectors are laid out as a state's values.
pub struct ShiftedFactors<'a, T> {
    factors: Factors<T>,
    sparsity: &'a Sparsity,
    width: usize,
    /// For the matrix and then for its transpose, if the flow rate is set.
    borders: Vec<Border<T>>,
}

struct Border<T> {
    row: Vec<f64>,
    /// The solution for the column.
    response: Vec<T>,
}

impl<'a> AssembledJacobian<'a> {
    /// Factorises J − D. Gives up once `interrupt` is set.
    pub fn factorise<T: Scalar>(
        &self,
        shift: Shift<T>,
        interrupt: &AtomicBool,
    ) -> Option<ShiftedFactors<'a, T>> {
        let (sparsity, width) = (self.sparsity, self.equations.width());
        let shifted = |element: usize| {
            let mut matrix = self.matrices[element].mapv(T::from);
            let states = indices(&sparsity.elements[element].inner).count();
            (0..states).for_each(|row| matrix[[row, row]] += -shift(sparsity.entry(element, row)));
            matrix
        };
        let factors = sparsity.trees[0].factorise(&shifted, interrupt)?;
        let mut factors = ShiftedFactors { factors, sparsity, width, borders: Vec::new() };
        if let Some(constraint) = &self.equations.constraint {
            let [force, rate] = constraint.vectors(width);
            let border = |column: &[f64], row: &[f64], transpose| {
                let mut response = Vec::from_iter(column.iter().map(|&entry| T::from(entry)));
                factors.solve(&mut response, transpose);
                Border { row: row.into(), response }
            };
            factors.borders = vec![border(&force, &rate, false), border(&rate, &force, true)];
        }
        Some(factors)
    }
}

impl<T: Scalar> ShiftedFactors<'_, T> {
    /// Replaces the right-hand side `x` by the solution, which leaves any set flow rate as it is.
    pub fn solve(&self, x: &mut [T], transpose: bool) {
        self.solve_for_rate(x, transpose, 0.0);
    }

    /// The same for a solution with this flow `rate`. Returns the force that is added on the left-hand side.
    pub(crate) fn solve_for_rate(&self, x: &mut [T], transpose: bool, rate: f64) -> T {
        self.sparsity.on_vector(x, self.width, |vector| self.factors.solve(vector, transpose));
        let Some(Border { row, response }) = self.borders.get(usize::from(transpose)) else {
            return T::from(0.0);
        };
        let rate_of = |values: &[T]| {
            values.iter().zip(row).map(|(&value, weight)| value.into() * weight).sum::<Complex>()
        };
        let force = T::nearest((rate_of(x) - rate) / rate_of(response));
        x.iter_mut().zip(response).for_each(|(value, &part)| *value += -(force * part));
        force
    }
}
