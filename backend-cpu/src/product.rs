//! Products of an operator, a small matrix that all elements share, with a block of elements.
//!
//! Rows with their nonzeros in the same columns form a panel, whose sums stay in registers while
//! each input value is loaded once. This one rule handles both a triangle's dense matrices and the
//! sparse tensor-product matrices of a quadrilateral.

use std::collections::BTreeMap;

use ndarray::Array2;
use pulp::{Simd, WithSimd};
use solver_core::backend::Scalar;

use crate::lanes::Lanes;
use crate::storage::View;

/// The maximum number of rows in a panel.
const MAX_HEIGHT: usize = 6;

struct Panel<F> {
    rows: Vec<usize>,
    /// For each input, the columns in which the rows have nonzeros.
    columns: Vec<Vec<u16>>,
    /// The nonzeros, column after column.
    weights: Vec<F>,
}

/// One matrix for each input, side by side, with the rows split into panels.
pub struct Operator<F> {
    /// The number of columns of each matrix.
    widths: Vec<usize>,
    /// Panels that fit the registers with up to two components at a point.
    tall_panels: Vec<Panel<F>>,
    /// Panels that fit the registers with three components.
    short_panels: Vec<Panel<F>>,
}

impl<F: Scalar> Operator<F> {
    pub fn new(parts: &[Array2<f64>], registers: usize) -> Self {
        let mut groups = BTreeMap::<Vec<Vec<u16>>, Vec<usize>>::new();
        for row in 0..parts[0].nrows() {
            let pattern = |part: &Array2<f64>| {
                // A matrix is dense if over 2/3 is nonzero. Its few zeros must not split panels.
                let is_dense = 3 * part.iter().filter(|&&x| x != 0.0).count() > 2 * part.len();
                let is_used = |column: usize| match is_dense {
                    true => part.column(column).iter().any(|&x| x != 0.0),
                    false => part[[row, column]] != 0.0,
                };
                (0..part.ncols()).filter(|&column| is_used(column)).map(|c| c as u16).collect()
            };
            groups.entry(parts.iter().map(pattern).collect()).or_default().push(row);
        }
        let [tall_panels, short_panels] = [2, 3].map(|components| {
            // Each row takes a register per component, besides the input values and two weights.
            let max_height = ((registers - components - 2) / components).min(MAX_HEIGHT);
            let panels = groups.iter().flat_map(|(columns, rows)| {
                let height = rows.len().div_ceil(rows.len().div_ceil(max_height));
                rows.chunks(height).map(|rows| Panel::new(parts, rows, columns))
            });
            panels.collect()
        });
        Self { widths: parts.iter().map(Array2::ncols).collect(), tall_panels, short_panels }
    }
}

impl<F: Scalar> Panel<F> {
    fn new(parts: &[Array2<f64>], rows: &[usize], columns: &[Vec<u16>]) -> Self {
        let mut weights = Vec::new();
        for (part, columns) in parts.iter().zip(columns) {
            for &column in columns {
                weights.extend(rows.iter().map(|&row| F::nearest(part[[row, column.into()]])));
            }
        }
        Self { rows: rows.to_vec(), columns: columns.to_vec(), weights }
    }
}

/// Sets `target` to the product. It is not inlined, so that all kernels share its code.
#[inline(never)]
pub fn apply<L: Lanes, const N: usize>(
    simd: L::Simd,
    operator: &Operator<L::Scalar>,
    inputs: &[View<L::Packed, N>],
    target: View<L::Packed, N>,
) {
    assert!(inputs.iter().map(|input| input.points()).eq(operator.widths.iter().copied()));
    let panels = if N > 2 { &operator.short_panels } else { &operator.tall_panels };
    simd.vectorize(Product::<L, N> { simd, panels, inputs, target });
}

struct Product<'a, L: Lanes, const N: usize> {
    simd: L::Simd,
    panels: &'a [Panel<L::Scalar>],
    inputs: &'a [View<'a, L::Packed, N>],
    target: View<'a, L::Packed, N>,
}

impl<L: Lanes, const N: usize> WithSimd for Product<'_, L, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { simd, panels, inputs, target } = self;
        for panel in panels {
            match panel.rows.len() {
                1 => multiply::<L, N, 1>(simd, panel, inputs, target),
                2 => multiply::<L, N, 2>(simd, panel, inputs, target),
                3 => multiply::<L, N, 3>(simd, panel, inputs, target),
                4 => multiply::<L, N, 4>(simd, panel, inputs, target),
                5 => multiply::<L, N, 5>(simd, panel, inputs, target),
                _ => multiply::<L, N, MAX_HEIGHT>(simd, panel, inputs, target),
            }
        }
    }
}

#[inline(always)]
fn multiply<L: Lanes, const N: usize, const HEIGHT: usize>(
    simd: L::Simd,
    panel: &Panel<L::Scalar>,
    inputs: &[View<L::Packed, N>],
    target: View<L::Packed, N>,
) {
    let zero = L::splat(simd, L::Scalar::default());
    let mut sums = [[zero.packed(); N]; HEIGHT];
    let mut weights = panel.weights.as_chunks::<HEIGHT>().0;
    for (input, columns) in inputs.iter().zip(&panel.columns) {
        let (input_weights, later_weights) = weights.split_at(columns.len());
        weights = later_weights;
        for (&column, weights) in columns.iter().zip(input_weights) {
            // SAFETY: `apply` checked that the input has a point for each column.
            let values = unsafe { input.get_unchecked(column.into()) };
            for row in 0..HEIGHT {
                let weight = L::splat(simd, weights[row]);
                for i in 0..N {
                    let sum = L::new(simd, sums[row][i]);
                    sums[row][i] = L::new(simd, values[i]).mul_add(weight, sum).packed();
                }
            }
        }
    }
    for (row, sums) in sums.into_iter().enumerate() {
        target.set(panel.rows[row], sums);
    }
}
