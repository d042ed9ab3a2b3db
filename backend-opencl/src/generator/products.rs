//! Generates the code and tables that multiply an operator's matrices by inputs in local memory.

use std::iter::repeat;

use ndarray::Array2;
use solver_core::backend::OperatorId;

use super::value::literal;
use super::{Argument, Writer};

/// With more nonzeros, weights written as literals would overflow the instruction cache.
const MAX_LITERALS: usize = 1000;

/// The columns of a matrix over which each row's sum runs.
enum Pattern {
    /// These columns for all rows, so their indices are written into the code.
    Dense(Vec<usize>),
    /// This many columns per row, whose indices are looked up, as for a tensor-product matrix.
    Sparse(usize),
}

/// An operator's matrices, and the tables from which a device reads them.
pub struct OperatorTables {
    rows: usize,
    matrices: Vec<Array2<f64>>,
    patterns: Vec<Pattern>,
    /// The weights, indexed as `[term / 2][row][term % 2]`, for `real2` loads.
    pub weights: Vec<f64>,
    /// The sparse matrices' columns, indexed as `[term / 4][row][term % 4]`, for `uchar4` loads.
    pub columns: Vec<u8>,
}

/// Pads each row's list with zeros to whole groups of `size`, and orders them `[group][row][size]`.
fn interleave<T: Copy + Default>(rows: &[Vec<T>], size: usize) -> Vec<T> {
    let mut table = Vec::new();
    for first in (0..rows[0].len()).step_by(size) {
        for row in rows {
            table.extend((first..first + size).map(|k| row.get(k).copied().unwrap_or_default()));
        }
    }
    table
}

impl OperatorTables {
    pub fn new(matrices: &[Array2<f64>]) -> Self {
        let rows = matrices[0].nrows();
        let (mut weights, mut columns) = (vec![Vec::new(); rows], vec![Vec::new(); rows]);
        let mut patterns = Vec::new();
        for matrix in matrices {
            let has_nonzero = |&c: &usize| matrix.column(c).iter().any(|&x| x != 0.0);
            let used: Vec<_> = (0..matrix.ncols()).filter(has_nonzero).collect();
            let nonzeros = |row| (0..matrix.ncols()).filter(move |&c| matrix[[row, c]] != 0.0);
            let longest = (0..rows).map(|row| nonzeros(row).count()).max().unwrap_or(0);
            // A look-up of columns, stored as bytes, is worthwhile if it at least halves the terms.
            let sparse = 2 * longest <= used.len() && matrix.ncols() <= usize::from(u8::MAX);
            for row in 0..rows {
                if sparse {
                    for column in nonzeros(row).map(Some).chain(repeat(None)).take(longest) {
                        weights[row].push(column.map_or(0.0, |column| matrix[[row, column]]));
                        columns[row].push(column.unwrap_or(0) as u8);
                    }
                } else {
                    weights[row].extend(used.iter().map(|&column| matrix[[row, column]]));
                }
            }
            patterns.push(if sparse { Pattern::Sparse(longest) } else { Pattern::Dense(used) });
        }
        let (weights, columns) = (interleave(&weights, 2), interleave(&columns, 4));
        Self { rows, matrices: matrices.to_vec(), patterns, weights, columns }
    }
}

/// One product of an operator with inputs of `width` components in local memory.
pub(super) struct Product<'a> {
    pub operator: OperatorId,
    pub tables: &'a OperatorTables,
    /// The offset in local memory at which each input starts.
    pub starts: Vec<usize>,
    pub width: usize,
}

impl Product<'_> {
    /// Emits the matrix product, then opens a loop over the output points for the caller to close.
    /// Returns the C expression for the result's components at the current point.
    pub fn emit(&self, writer: &mut Writer) -> &'static str {
        let OperatorTables { rows, ref matrices, ref patterns, .. } = *self.tables;
        let nonzeros = matrices.iter().flatten().filter(|&&weight| weight != 0.0).count();
        let dense = patterns.iter().any(|pattern| matches!(pattern, Pattern::Dense(_)));
        if writer.has_literals && dense && nonzeros <= MAX_LITERALS {
            self.sum_with_literals(writer);
        } else if writer.is_serial() || writer.iterations(rows) == 1 {
            writer.open_loop(rows);
            self.sum_with_tables(writer, &["i".into()]);
            return "sum[0]";
        } else {
            // A work-item beyond the last row repeats that row, and its sum is dropped.
            let row = |s: usize| format!("min(item + {}, {}u)", s * writer.items, rows - 1);
            let item_rows: Vec<_> = (0..writer.iterations(rows)).map(row).collect();
            self.sum_with_tables(writer, &item_rows);
        }
        writer.open_loop(rows);
        "sum[s]"
    }

    /// Writes separate code for each `item`, with the weights as literals. On a GPU, loading the
    /// weights would cost as much as loading the inputs.
    fn sum_with_literals(&self, writer: &mut Writer) {
        let (lanes, items, rows, width) =
            (writer.lanes, writer.items, self.tables.rows, self.width);
        writer.line(format!("real sum[{}][{width}] = {{{{0}}}};", writer.iterations(rows)));
        writer.line("switch (item) {");
        for item in 0..items.min(rows) {
            writer.line(format!("case {item}:"));
            for (matrix, start) in self.tables.matrices.iter().zip(&self.starts) {
                let points = matrix.ncols();
                for (column, n) in (0..points).flat_map(|c| (0..width).map(move |n| (c, n))) {
                    let offset = start + (n * points + column) * lanes;
                    let weights = matrix.column(column).into_iter().skip(item).step_by(items);
                    for (s, &weight) in weights.enumerate().filter(|(_, weight)| **weight != 0.0) {
                        let weight = literal(weight, writer.precision);
                        writer
                            .line(format!("sum[{s}][{n}] += {weight} * staged[{offset} + lane];"));
                    }
                }
            }
            writer.line("break;");
        }
        writer.line("}");
    }

    /// Sums all of a work-item's rows together, so that each input value is loaded once for them.
    /// `item_rows` are the C expressions for the rows' indices.
    fn sum_with_tables(&self, writer: &mut Writer, item_rows: &[String]) {
        let OperatorTables { rows, matrices, patterns, .. } = self.tables;
        let (lanes, width) = (writer.lanes, self.width);
        writer.line(format!("real sum[{}][{width}] = {{{{0}}}};", item_rows.len()));
        for (s, row) in item_rows.iter().enumerate() {
            writer.line(format!("const uint row{s} = {row};"));
        }
        // The number of terms in a row so far, and how many of them had their column looked up.
        let (mut terms, mut lookups) = (0, 0);
        for ((pattern, matrix), start) in patterns.iter().zip(matrices).zip(&self.starts) {
            let columns: Vec<Option<usize>> = match pattern {
                Pattern::Dense(columns) => columns.iter().copied().map(Some).collect(),
                Pattern::Sparse(count) => vec![None; *count],
            };
            for known_column in columns {
                let (pair, in_pair) = (terms / 2, terms % 2);
                let (group, in_group) = (lookups / 4, lookups % 4);
                for s in 0..item_rows.len() {
                    if in_pair == 0 {
                        let table = writer.argument(Argument::Weights(self.operator));
                        let load = format!("a{table}[{} + row{s}]", pair * rows);
                        writer.line(format!("const real2 w{pair}_{s} = {load};"));
                    }
                    if known_column.is_none() && in_group == 0 {
                        let table = writer.argument(Argument::Columns(self.operator));
                        let load = format!("a{table}[{} + row{s}]", group * rows);
                        writer.line(format!("const uchar4 c{group}_{s} = {load};"));
                    }
                    let looked_up = || format!("c{group}_{s}.s{in_group}");
                    let column = known_column.map_or_else(looked_up, |column| column.to_string());
                    for n in 0..width {
                        let first = start + n * matrix.ncols() * lanes;
                        let value = format!("staged[{column} * {lanes} + lane + {first}]");
                        writer.line(format!("sum[{s}][{n}] += w{pair}_{s}.s{in_pair} * {value};"));
                    }
                }
                terms += 1;
                lookups += usize::from(known_column.is_none());
            }
        }
    }
}
