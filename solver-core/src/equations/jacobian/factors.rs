//! Kept factors of J − D, which a few further unknowns may border.

use std::sync::atomic::AtomicBool;

use faer::linalg::solvers::{PartialPivLu, Solve};
use faer::{Col, Mat};
use ndarray::Array2;

use super::{AssembledJacobian, Shift, Sparsity};
use crate::linear::dissection::{Factors, indices};
use crate::linear::{Complex, Scalar};

/// The columns and the rows that further unknowns add to J.
pub(crate) struct Border {
    /// The derivative of R by each unknown, and that of each one's equation by the state.
    pub columns: Vec<Vec<f64>>,
    pub rows: Vec<Vec<f64>>,
    /// The derivatives of their equations by themselves.
    pub corner: Array2<f64>,
    /// Their entries of M.
    pub masses: Vec<f64>,
}

/// The factors of J − D, whose vectors are laid out as a state's values.
pub struct ShiftedFactors<'a, T> {
    factors: Factors<T>,
    sparsity: &'a Sparsity,
    width: usize,
    /// For the matrix and then for its transpose, if it has a border.
    borders: Vec<Eliminated<T>>,
}

struct Eliminated<T> {
    rows: Vec<Vec<f64>>,
    /// The solution for each column.
    responses: Vec<Vec<T>>,
    schur_complement: PartialPivLu<Complex>,
}

fn product<T: Scalar>(row: &[f64], values: &[T]) -> Complex {
    values.iter().zip(row).map(|(&value, weight)| value.into() * weight).sum()
}

impl<'a> AssembledJacobian<'a> {
    /// Factorises J − D. Gives up once `interrupt` is set.
    pub fn factorise<T: Scalar>(
        &self,
        shift: Shift<T>,
        interrupt: &AtomicBool,
    ) -> Option<ShiftedFactors<'a, T>> {
        self.factorise_with(shift, T::from(0.0), interrupt)
    }

    /// The same, where D is `of_border` times M on the border's unknowns.
    pub(crate) fn factorise_with<T: Scalar>(
        &self,
        shift: Shift<T>,
        of_border: T,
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
        if let Some(Border { columns, rows, corner, masses }) = &self.border {
            let eliminate = |columns: &[Vec<f64>], rows: &[Vec<f64>], transpose: bool| {
                let response = |column: &Vec<f64>| {
                    let mut response = Vec::from_iter(column.iter().map(|&entry| T::from(entry)));
                    factors.solve(&mut response, transpose);
                    response
                };
                let responses = Vec::from_iter(columns.iter().map(response));
                let complement = Mat::from_fn(rows.len(), rows.len(), |i, j| {
                    let shift = of_border.into() * (f64::from(i == j) * masses[i]);
                    corner[if transpose { [j, i] } else { [i, j] }]
                        - shift
                        - product(&rows[i], &responses[j])
                });
                Eliminated {
                    rows: rows.into(),
                    responses,
                    schur_complement: complement.partial_piv_lu(),
                }
            };
            factors.borders = vec![eliminate(columns, rows, false), eliminate(rows, columns, true)];
        }
        Some(factors)
    }
}

impl<T: Scalar> ShiftedFactors<'_, T> {
    /// Replaces the right-hand side `x` by the solution, which leaves any set flow rate as it is.
    pub fn solve(&self, x: &mut [T], transpose: bool) {
        self.solve_bordered(x, &mut [], transpose);
    }

    /// The same with the right-hand side of the border's equations, which is 0 where it is missing, and is replaced
    /// by the border's unknowns.
    pub(crate) fn solve_bordered(&self, x: &mut [T], of_border: &mut [T], transpose: bool) {
        self.sparsity.on_vector(x, self.width, |vector| self.factors.solve(vector, transpose));
        let Some(Eliminated { rows, responses, schur_complement }) =
            self.borders.get(usize::from(transpose))
        else {
            return;
        };
        let given = |row: usize| of_border.get(row).map_or(Complex::ZERO, |&value| value.into());
        let solution = schur_complement
            .solve(Col::from_fn(rows.len(), |row| given(row) - product(&rows[row], x)));
        for (&unknown, response) in solution.iter().zip(responses) {
            x.iter_mut()
                .zip(response)
                .for_each(|(value, &part)| *value += -(T::nearest(unknown) * part));
        }
        of_border.iter_mut().zip(solution.iter()).for_each(|(to, &from)| *to = T::nearest(from));
    }
}
