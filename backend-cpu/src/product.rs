//! Products of a small matrix with a block of elements.
//!
//! Rows with their nonzeros in the same columns form panels, whose sums stay in registers while
//! each source value is loaded once. A triangle's dense matrices and the lines of a
//! quadrilateral's tensor products both come out of that one rule.

use std::collections::BTreeMap;

use ndarray::Array2;
use pulp::{Simd, WithSimd};
use solver_core::backend::Word;

use crate::lanes::Lanes;
use crate::storage::View;

/// The most rows of a panel.
const TALLEST: usize = 6;

struct Panel<W> {
    rows: Vec<usize>,
    /// For each source, its columns with nonzeros.
    columns: Vec<Vec<u16>>,
    /// Column after column.
    weights: Vec<W>,
}

/// Matrices side by side, cut into panels.
pub struct Operator<W> {
    widths: Vec<usize>,
    /// Cut to fit the registers: for up to two numbers at a point, and for more.
    panels: [Vec<Panel<W>>; 2],
}

impl<W: Word> Operator<W> {
    pub fn new(parts: &[Array2<f64>], registers: usize) -> Self {
        let mut groups = BTreeMap::<Vec<Vec<u16>>, Vec<usize>>::new();
        for row in 0..parts[0].nrows() {
            let pattern = |part: &Array2<f64>| {
                // A stray zero in a dense matrix must not split its panels.
                let dense = 3 * part.iter().filter(|&&x| x != 0.0).count() > 2 * part.len();
                let used = |column: usize| match dense {
                    true => part.column(column).iter().any(|&x| x != 0.0),
                    false => part[[row, column]] != 0.0,
                };
                (0..part.ncols()).filter(|&column| used(column)).map(|c| c as u16).collect()
            };
            groups.entry(parts.iter().map(pattern).collect()).or_default().push(row);
        }
        let panels = [2, 3].map(|numbers| {
            let tallest = ((registers - numbers - 1) / numbers).min(TALLEST);
            let cut = groups.iter().flat_map(|(columns, rows)| {
                let height = rows.len().div_ceil(rows.len().div_ceil(tallest));
                rows.chunks(height).map(|rows| Panel::new(parts, rows, columns))
            });
            cut.collect()
        });
        Self { widths: parts.iter().map(Array2::ncols).collect(), panels }
    }
}

impl<W: Word> Panel<W> {
    fn new(parts: &[Array2<f64>], rows: &[usize], columns: &[Vec<u16>]) -> Self {
        let mut weights = Vec::new();
        for (part, columns) in parts.iter().zip(columns) {
            for &column in columns {
                weights.extend(rows.iter().map(|&row| W::nearest(part[[row, column.into()]])));
            }
        }
        Self { rows: rows.to_vec(), columns: columns.to_vec(), weights }
    }
}

/// Sets `target` to the product. It is not inlined, so that all kernels share its code.
#[inline(never)]
pub fn apply<L: Lanes, const N: usize>(
    simd: L::Simd,
    operator: &Operator<L::Word>,
    sources: &[View<L::Row, N>],
    target: View<L::Row, N>,
) {
    assert!(sources.iter().map(|source| source.points()).eq(operator.widths.iter().copied()));
    let panels = &operator.panels[usize::from(N > 2)];
    simd.vectorize(Product::<L, N> { simd, panels, sources, target });
}

struct Product<'a, L: Lanes, const N: usize> {
    simd: L::Simd,
    panels: &'a [Panel<L::Word>],
    sources: &'a [View<'a, L::Row, N>],
    target: View<'a, L::Row, N>,
}

impl<L: Lanes, const N: usize> WithSimd for Product<'_, L, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { simd, panels, sources, target } = self;
        for panel in panels {
            match panel.rows.len() {
                1 => multiply::<L, N, 1>(simd, panel, sources, target),
                2 => multiply::<L, N, 2>(simd, panel, sources, target),
                3 => multiply::<L, N, 3>(simd, panel, sources, target),
                4 => multiply::<L, N, 4>(simd, panel, sources, target),
                5 => multiply::<L, N, 5>(simd, panel, sources, target),
                _ => multiply::<L, N, TALLEST>(simd, panel, sources, target),
            }
        }
    }
}

#[inline(always)]
fn multiply<L: Lanes, const N: usize, const HEIGHT: usize>(
    simd: L::Simd,
    panel: &Panel<L::Word>,
    sources: &[View<L::Row, N>],
    target: View<L::Row, N>,
) {
    let zero = L::splat(simd, L::Word::default());
    let mut sums = [[zero.row(); N]; HEIGHT];
    let mut weights = panel.weights.as_chunks::<HEIGHT>().0;
    for (source, columns) in sources.iter().zip(&panel.columns) {
        let (own, rest) = weights.split_at(columns.len());
        weights = rest;
        for (&column, weights) in columns.iter().zip(own) {
            // SAFETY: `apply` checked that the source has a point for each column.
            let values = unsafe { source.get_unchecked(column.into()) };
            for row in 0..HEIGHT {
                let weight = L::splat(simd, weights[row]);
                for i in 0..N {
                    let sum = L::new(simd, sums[row][i]);
                    sums[row][i] = L::new(simd, values[i]).mul_add(weight, sum).row();
                }
            }
        }
    }
    for (row, sums) in sums.into_iter().enumerate() {
        target.set(panel.rows[row], sums);
    }
}
