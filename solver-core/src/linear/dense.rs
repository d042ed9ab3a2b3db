//! A dense matrix-vector product between scattered entries of one long vector.
//!
//! A solve with factors does two flops for each entry that it loads, so its time is that of the
//! loads. Entries are therefore stored in 16 bits where that is accurate enough.

use faer::MatRef;

/// A matrix is stored in panels of this many rows, each of them column after column.
pub const PANEL_ROWS: usize = 8;

/// vector[`rows`] = M vector[`columns`], or += if it `adds`. No row is also a column.
#[derive(Clone, Debug)]
pub struct DenseProduct {
    /// The entries of the vector that are written.
    pub rows: Vec<u32>,
    /// The entries of the vector that are read.
    pub columns: Vec<u32>,
    /// Whether the result is added to the vector.
    pub adds: bool,
    /// The factor on each row of `entries`.
    pub scales: Vec<f32>,
    /// M in panels. Zeros fill the last panel.
    pub entries: Entries,
}

/// The entries of a [`DenseProduct`].
#[derive(Clone, Debug)]
pub enum Entries {
    /// Rounded to 16 bits, relative to the largest of their row.
    Compact(Vec<[i16; PANEL_ROWS]>),
    /// As computed.
    Full(Vec<[f64; PANEL_ROWS]>),
}

impl DenseProduct {
    /// The product with `matrix`, whose columns must be contiguous.
    pub fn new(
        matrix: MatRef<f64>,
        [rows, columns]: [Vec<u32>; 2],
        adds: bool,
        compact: bool,
    ) -> Self {
        let mut scales = vec![1.0; rows.len()];
        let entries = if compact {
            let largest = largest_in_rows(matrix);
            scales = largest.iter().map(|x| (x / f64::from(i16::MAX)) as f32).collect();
            let inverse = |x: &f64| f64::from(i16::MAX) / x.max(f64::from(f32::MIN_POSITIVE));
            Entries::Compact(panels(matrix, &Vec::from_iter(largest.iter().map(inverse)), round))
        } else {
            Entries::Full(panels(matrix, &vec![1.0; rows.len()], |x| x))
        };
        Self { rows, columns, adds, scales, entries }
    }
}

/// A row of NaNs gives a NaN.
fn largest_in_rows(matrix: MatRef<f64>) -> Vec<f64> {
    let mut largest = vec![0.0; matrix.nrows()];
    for column in 0..matrix.ncols() {
        for (largest, x) in largest.iter_mut().zip(column_of(matrix, column)) {
            *largest = if x.abs() < *largest { *largest } else { x.abs() };
        }
    }
    largest
}

/// The nearest integer. Adding 1.5 × 2⁵² leaves it in the low bits, and unlike a cast vectorises.
fn round(x: f64) -> i16 {
    (x + 1.5 * (1u64 << 52) as f64).to_bits() as i16
}

fn panels<T: Copy + Default>(
    matrix: MatRef<f64>,
    row_factors: &[f64],
    convert: impl Fn(f64) -> T,
) -> Vec<[T; PANEL_ROWS]> {
    let (rows, columns) = matrix.shape();
    let mut panels = vec![[T::default(); PANEL_ROWS]; rows.div_ceil(PANEL_ROWS) * columns];
    let (factors, last_factors) = row_factors.as_chunks::<PANEL_ROWS>();
    for column in 0..columns {
        let (whole, last) = column_of(matrix, column).as_chunks::<PANEL_ROWS>();
        for (panel, (values, factors)) in whole.iter().zip(factors).enumerate() {
            panels[panel * columns + column] =
                std::array::from_fn(|row| convert(values[row] * factors[row]));
        }
        for (row, (value, factor)) in last.iter().zip(last_factors).enumerate() {
            panels[whole.len() * columns + column][row] = convert(value * factor);
        }
    }
    panels
}

fn column_of(matrix: MatRef<'_, f64>, column: usize) -> &[f64] {
    matrix.col(column).try_as_col_major().expect("columns are contiguous").as_slice()
}
