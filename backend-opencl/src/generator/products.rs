//! Products of a small matrix with sources in local memory.

use ndarray::Array2;
use solver_core::backend::OperatorId;

use super::Argument;
use super::tape::{Tape, literal};

/// With this many lanes, the work-items that run in step all have the same rows.
const LANES_IN_STEP: usize = 32;

/// Beyond this many nonzeros, written-out weights would overflow the instruction cache.
const MOST_LITERALS: usize = 1000;

/// Which columns of one matrix a row's sum runs over.
enum Pattern {
    /// The same for all rows, so they are written into the code.
    Dense(Vec<usize>),
    /// This many for each row, looked up: the lines of a tensor product.
    SparseMatrix(usize),
}

/// An operator as a device reads it.
pub struct Tables {
    rows: usize,
    matrices: Vec<Array2<f64>>,
    /// Each matrix's pattern and its number of columns.
    parts: Vec<(Pattern, usize)>,
    /// The rows' weights in pairs, as [pair][row][2].
    pub weights: Vec<f64>,
    /// The looked-up columns in fours, as [four][row][4].
    pub columns: Vec<u8>,
}

/// Lays the rows' lists out in groups of `size`, so that one load fetches a group.
fn interleaved<T: Copy + Default>(lists: &[Vec<T>], size: usize) -> Vec<T> {
    let entry = |list: &Vec<T>, index: usize| list.get(index).copied().unwrap_or_default();
    let group = |g: usize| {
        lists.iter().flat_map(move |own| (0..size).map(move |k| entry(own, g * size + k)))
    };
    (0..lists[0].len().div_ceil(size)).flat_map(group).collect()
}

impl Tables {
    pub fn new(matrices: &[Array2<f64>]) -> Self {
        let rows = matrices[0].nrows();
        let (mut weights, mut columns) = (vec![Vec::new(); rows], vec![Vec::new(); rows]);
        let mut parts = Vec::new();
        for matrix in matrices {
            let all = || 0..matrix.ncols();
            let used: Vec<_> =
                all().filter(|&c| matrix.column(c).iter().any(|&x| x != 0.0)).collect();
            let nonzeros = |row| all().filter(move |&column| matrix[[row, column]] != 0.0);
            let longest = (0..rows).map(|row| nonzeros(row).count()).max().unwrap_or(0);
            let sparse = 2 * longest <= used.len() && matrix.ncols() <= usize::from(u8::MAX);
            for row in 0..rows {
                if sparse {
                    let padded =
                        nonzeros(row).map(Some).chain(std::iter::repeat(None)).take(longest);
                    for column in padded {
                        weights[row].push(column.map_or(0.0, |column| matrix[[row, column]]));
                        columns[row].push(column.unwrap_or(0) as u8);
                    }
                } else {
                    weights[row].extend(used.iter().map(|&column| matrix[[row, column]]));
                }
            }
            let pattern =
                if sparse { Pattern::SparseMatrix(longest) } else { Pattern::Dense(used) };
            parts.push((pattern, matrix.ncols()));
        }
        Self {
            rows,
            matrices: matrices.to_vec(),
            parts,
            weights: interleaved(&weights, 2),
            columns: interleaved(&columns, 4),
        }
    }

    /// Opens a loop over the rows of the product with sources of `width` numbers, which start at the
    /// words `firsts` of local memory. A row is in `sum[turn]`, with the `turn` that is returned.
    pub(super) fn open_loop(
        &self,
        tape: &mut Tape,
        id: OperatorId,
        firsts: &[usize],
        width: usize,
    ) -> &'static str {
        let nonzeros = self.matrices.iter().flatten().filter(|&&weight| weight != 0.0).count();
        let dense = self.parts.iter().any(|(pattern, _)| matches!(pattern, Pattern::Dense(_)));
        if dense && tape.lanes >= LANES_IN_STEP && nonzeros <= MOST_LITERALS {
            self.write_literal_sums(tape, firsts, width);
            tape.open_loop(self.rows);
            return "s";
        }
        if tape.is_serial() || tape.turns(self.rows) == 1 {
            tape.open_loop(self.rows);
            self.write_sums(tape, id, firsts, width, &["i".into()]);
            return "0";
        }
        // An item beyond the last row repeats it, and its sum is dropped.
        let row = |turn: usize| format!("min(item + {}, {}u)", turn * tape.items, self.rows - 1);
        let own_rows: Vec<_> = (0..tape.turns(self.rows)).map(row).collect();
        self.write_sums(tape, id, firsts, width, &own_rows);
        tape.open_loop(self.rows);
        "s"
    }

    /// Gives each item code of its own, with the weights written in. Loading them would cost a GPU
    /// as much as loading the values.
    fn write_literal_sums(&self, tape: &mut Tape, firsts: &[usize], width: usize) {
        let (lanes, items) = (tape.lanes, tape.items);
        tape.line(format!("real sum[{}][{width}] = {{{{0}}}};", tape.turns(self.rows)));
        tape.line("switch (item) {");
        for item in 0..items.min(self.rows) {
            tape.line(format!("case {item}:"));
            for (matrix, first) in self.matrices.iter().zip(firsts) {
                for (column, n) in (0..matrix.ncols()).flat_map(|c| (0..width).map(move |n| (c, n)))
                {
                    let word = first + (n * matrix.ncols() + column) * lanes;
                    let weights = matrix.column(column).into_iter().skip(item).step_by(items);
                    for (s, &weight) in weights.enumerate().filter(|(_, weight)| **weight != 0.0) {
                        let weight = literal(weight, tape.precision);
                        tape.line(format!("sum[{s}][{n}] += {weight} * staged[{word} + lane];"));
                    }
                }
            }
            tape.line("break;");
        }
        tape.line("}");
    }

    /// Sums an item's `own_rows` side by side, so that each value is read once for all of them.
    fn write_sums(
        &self,
        tape: &mut Tape,
        id: OperatorId,
        firsts: &[usize],
        width: usize,
        own_rows: &[String],
    ) {
        let (rows, lanes, turns) = (self.rows, tape.lanes, own_rows.len());
        tape.line(format!("real sum[{turns}][{width}] = {{{{0}}}};"));
        for (s, row) in own_rows.iter().enumerate() {
            tape.line(format!("const uint row{s} = {row};"));
        }
        let (mut term, mut lookup) = (0, 0);
        for ((pattern, points), first) in self.parts.iter().zip(firsts) {
            let count = match pattern {
                Pattern::Dense(columns) => columns.len(),
                Pattern::SparseMatrix(count) => *count,
            };
            for k in 0..count {
                for s in 0..turns {
                    let (pair, four) = (term / 2, lookup / 4);
                    if term % 2 == 0 {
                        let table = tape.argument(Argument::Weights(id));
                        tape.line(format!(
                            "const real2 w{pair}_{s} = a{table}[{} + row{s}];",
                            pair * rows
                        ));
                    }
                    let column = match pattern {
                        Pattern::Dense(columns) => columns[k].to_string(),
                        Pattern::SparseMatrix(_) => {
                            if lookup % 4 == 0 {
                                let table = tape.argument(Argument::Columns(id));
                                let load = format!("a{table}[{} + row{s}]", four * rows);
                                tape.line(format!("const uchar4 c{four}_{s} = {load};"));
                            }
                            format!("c{four}_{s}.s{}", lookup % 4)
                        }
                    };
                    for n in 0..width {
                        let value = format!(
                            "staged[{column} * {lanes} + lane + {}]",
                            first + n * points * lanes
                        );
                        tape.line(format!("sum[{s}][{n}] += w{pair}_{s}.s{} * {value};", term % 2));
                    }
                }
                term += 1;
                lookup += usize::from(matches!(pattern, Pattern::SparseMatrix(_)));
            }
        }
    }
}
