//! A solve with kept factors, as a sequence of dense matrix-vector products.

use std::ops::Range;

use rayon::prelude::*;

use super::{Field, FieldSize, Layout, Scalar};
use crate::linear::dense::{DenseProduct, Entries, PANEL_ROWS};
use crate::variables::NVARS;

/// Gathers some elements of a field into a vector, applies dense products, and scatters the result
/// back to the same elements.
#[derive(Clone, Debug)]
pub struct DensePipeline {
    /// The field that is read and written.
    pub field: Field<NVARS>,
    /// The values that fill the start of the vector, one part after another.
    pub parts: Vec<Gathered>,
    /// The entry at which their results start, in the same order. The vector is twice as long.
    pub solution: usize,
    /// Whether the products' entries are [`Entries::Compact`]. The vector is then in single
    /// precision. Otherwise both are in double precision if the device has that, whatever the run's.
    pub compact: bool,
    /// The products of one step are independent of each other.
    pub steps: Vec<Vec<DenseProduct>>,
}

/// Some components of a field, element after element and point after point.
#[derive(Clone, Debug)]
pub struct Gathered {
    /// The elements.
    pub elements: Vec<usize>,
    /// The components at each point.
    pub columns: Vec<usize>,
}

/// The products of a [`DensePipeline`] as flat tables, in which a panel is the unit of work.
#[derive(Default)]
pub struct PanelTables {
    /// The offset in the field of each entry that is gathered or scattered.
    pub offsets: Vec<u32>,
    /// The panels of each step.
    pub steps: Vec<Range<usize>>,
    /// For each panel: the index of its first column among the stored ones, the index of that column
    /// in `columns`, its number of columns, and 1 if it adds to the vector.
    pub panels: Vec<[u32; 4]>,
    /// For each panel and row: the entry of the vector, or [`PanelTables::NO_ROW`].
    pub rows: Vec<[u32; PANEL_ROWS]>,
    /// For each panel and row: the factor on its sum.
    pub scales: Vec<[f32; PANEL_ROWS]>,
    /// The entries of the vector that each product reads.
    pub columns: Vec<u32>,
}

impl PanelTables {
    /// A row that only fills the last panel of a product.
    pub const NO_ROW: u32 = u32::MAX;
}

impl DensePipeline {
    /// Whether it has nothing to do.
    pub fn is_empty(&self) -> bool {
        self.parts.iter().all(|part| part.elements.is_empty())
    }

    /// The tables for a field of `size` in `layout`.
    pub fn tables(&self, layout: &Layout, size: &FieldSize) -> PanelTables {
        let (mut tables, mut stored) = (PanelTables::default(), 0);
        for Gathered { elements, columns } in &self.parts {
            for &element in elements {
                let (first, kind) =
                    (layout.offset(size, element), layout.domain().kind_of[element]);
                let of_point =
                    |point: usize| columns.iter().map(move |column| point * size.width + column);
                let rows = (0..size.points[usize::from(kind)]).flat_map(of_point);
                tables.offsets.extend(rows.map(|row| (first + row * layout.lanes()) as u32));
            }
        }
        for step in &self.steps {
            let first_panel = tables.panels.len();
            for DenseProduct { rows, columns, adds, scales, .. } in step {
                let (first_column, count) = (tables.columns.len() as u32, columns.len() as u32);
                tables.columns.extend(columns);
                for (rows, scales) in rows.chunks(PANEL_ROWS).zip(scales.chunks(PANEL_ROWS)) {
                    tables.panels.push([stored, first_column, count, u32::from(*adds)]);
                    tables.rows.push(padded(rows, PanelTables::NO_ROW));
                    tables.scales.push(padded(scales, 0.0));
                    stored += count;
                }
            }
            tables.steps.push(first_panel..tables.panels.len());
        }
        tables
    }

    /// The number of columns of all panels.
    pub fn stored_columns(&self) -> usize {
        self.steps.iter().flatten().map(stored_columns).sum()
    }

    /// Copies the columns of all panels of a compact pipeline to `target`.
    pub fn copy_compact(&self, target: &mut [[i16; PANEL_ROWS]]) {
        self.copy(target, |entries, target| {
            let Entries::Compact(columns) = entries else { unreachable!("it is compact") };
            target.copy_from_slice(columns);
        });
    }

    /// The same for a pipeline that is not compact.
    pub fn copy_full<F: Scalar>(&self, target: &mut [[F; PANEL_ROWS]]) {
        self.copy(target, |entries, target| {
            let Entries::Full(columns) = entries else { unreachable!("it is not compact") };
            target.iter_mut().zip(columns).for_each(|(to, from)| *to = from.map(F::nearest));
        });
    }

    fn copy<T: Send>(&self, mut target: &mut [T], copy: impl Fn(&Entries, &mut [T]) + Sync) {
        let with_target = |product| (product, target.split_off_mut(..stored_columns(product)));
        let parts: Vec<_> = self.steps.iter().flatten().map(with_target).collect();
        parts.into_par_iter().for_each(|(product, target)| {
            copy(&product.entries, target.expect("the target has room for all panels"));
        });
    }
}

fn stored_columns(product: &DenseProduct) -> usize {
    product.rows.len().div_ceil(PANEL_ROWS) * product.columns.len()
}

fn padded<T: Copy>(values: &[T], filler: T) -> [T; PANEL_ROWS] {
    std::array::from_fn(|row| values.get(row).copied().unwrap_or(filler))
}
