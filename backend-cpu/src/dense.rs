//! Runs the dense pipeline. Threads share the panels of each step, in parts of equal size.

use std::array::from_fn;
use std::ops::{Add, Mul, Range};

use bytemuck::Pod;
use pulp::{Simd, WithSimd};
use solver_core::backend::{DensePipeline, FieldId, PANEL_ROWS, PanelTables, Scalar};

use crate::Result;
use crate::lanes::{Lanes, vectorise_outlined};
use crate::machine::Resources;
use crate::prefetch::prefetch;
use crate::schedule::Chunk;
use crate::storage::Memory;

/// Independent sums over the columns hide the latency of an addition.
const SUMS: usize = 4;

/// How far ahead entries are prefetched. The hardware alone keeps too few loads in flight.
const PREFETCH_BYTES: usize = 2048;

/// A type in which the products are summed.
pub trait Number: Scalar + Pod + Add<Output = Self> + Mul<Output = Self> + From<f32> {
    /// `self * factor + term`, in one instruction if the instruction set `S` has it.
    fn multiply_add<S: Simd>(self, factor: Self, term: Self) -> Self;
}

macro_rules! number {
    ($($type:ty),*) => {$(
        impl Number for $type {
            #[inline(always)]
            fn multiply_add<S: Simd>(self, factor: Self, term: Self) -> Self {
                if S::IS_SCALAR { self * factor + term } else { self.mul_add(factor, term) }
            }
        }
    )*};
}

number!(f32, f64);

/// The pipeline with entries of 16 or of 64 bits.
pub enum Dense {
    Compact(Products<i16, f32>),
    Full(Products<f64, f64>),
}

/// Products with entries of type `E`, on a vector of type `N`.
pub struct Products<E: Pod, N> {
    field: FieldId,
    /// The length of the field.
    scalars: usize,
    solution: usize,
    tables: PanelTables,
    entries: Memory<[E; PANEL_ROWS]>,
    vector: Memory<N>,
}

impl Dense {
    pub fn new<L: Lanes>(pipeline: &DensePipeline, resources: &Resources<L>) -> Result<Self> {
        Ok(match pipeline.compact {
            true => Self::Compact(Products::new(pipeline, resources, DensePipeline::copy_compact)?),
            false => Self::Full(Products::new(pipeline, resources, DensePipeline::copy_full)?),
        })
    }

    /// The number of phases: the gather, the steps and the scatter.
    pub fn phases(&self) -> usize {
        2 + match self {
            Self::Compact(products) => products.tables.steps.len(),
            Self::Full(products) => products.tables.steps.len(),
        }
    }

    pub fn run<L: Lanes>(&self, resources: &Resources<L>, phase: usize, chunk: Chunk) {
        match self {
            Self::Compact(products) => products.run(resources, phase, chunk),
            Self::Full(products) => products.run(resources, phase, chunk),
        }
    }
}

impl<E: Pod + Into<N>, N: Number> Products<E, N> {
    fn new<L: Lanes>(
        pipeline: &DensePipeline,
        resources: &Resources<L>,
        copy: impl Fn(&DensePipeline, &mut [[E; PANEL_ROWS]]),
    ) -> Result<Self> {
        let (field, solution, layout) = (pipeline.field.0, pipeline.solution, &resources.layout);
        let (size, mut entries) =
            (&resources.field(field).size, Memory::zeros(pipeline.stored_columns())?);
        copy(pipeline, entries.as_mut_slice());
        let (tables, vector) = (pipeline.tables(layout, size), Memory::zeros(2 * solution)?);
        Ok(Self { field, scalars: layout.scalars(size), solution, tables, entries, vector })
    }

    fn run<L: Lanes>(&self, resources: &Resources<L>, phase: usize, chunk: Chunk) {
        let PanelTables { offsets, steps, panels, .. } = &self.tables;
        if let Some(step) = phase.checked_sub(1).and_then(|step| steps.get(step)) {
            let ([first, ..], [last, _, count, _]) = (panels[step.start], panels[step.end - 1]);
            let Range { start, end } = chunk.of((last + count - first) as usize);
            let [start, end] = [start, end].map(|column| {
                let is_before = |&[stored, ..]: &[u32; 4]| ((stored - first) as usize) < column;
                step.start + panels[step.clone()].partition_point(is_before)
            });
            return vectorise_outlined(
                resources.simd,
                Panels { products: self, panels: start..end },
            );
        }
        let field = resources.field(self.field).memory.scalars::<L::Scalar>(self.scalars);
        let vector = self.vector.view::<1>(0, 2 * self.solution);
        for entry in chunk.of(offsets.len()) {
            let offset = offsets[entry] as usize;
            match phase {
                0 => vector.set(entry, [N::nearest(field.get(offset)[0].into())]),
                _ => field
                    .set(offset, [Scalar::nearest(vector.get(self.solution + entry)[0].into())]),
            }
        }
    }
}

/// Some of the panels of one step.
struct Panels<'a, E: Pod, N> {
    products: &'a Products<E, N>,
    panels: Range<usize>,
}

impl<E: Pod + Into<N>, N: Number> WithSimd for Panels<'_, E, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Products { tables, entries, vector, solution, .. } = self.products;
        let vector = vector.view::<1>(0, 2 * solution);
        // The panels of one product share their inputs.
        let (mut inputs, mut gathered) = (Vec::new(), None);
        for panel in self.panels {
            let [stored, first, count, adds] = tables.panels[panel].map(|number| number as usize);
            if gathered.replace(first) != Some(first) {
                let columns = tables.columns[first..first + count].iter();
                inputs.clear();
                inputs.extend(columns.map(|&column| vector.get(column as usize)[0]));
            }
            let sums =
                panel_product::<S, E, N>(&entries.as_slice()[stored..stored + count], &inputs);
            for ((row, scale), sum) in
                tables.rows[panel].into_iter().zip(tables.scales[panel]).zip(sums)
            {
                if row != PanelTables::NO_ROW {
                    let before = if adds == 1 { vector.get(row as usize)[0] } else { N::default() };
                    vector.set(row as usize, [before + sum * scale.into()]);
                }
            }
        }
    }
}

#[inline(always)]
fn panel_product<S: Simd, E: Copy + Into<N>, N: Number>(
    columns: &[[E; PANEL_ROWS]],
    inputs: &[N],
) -> [N; PANEL_ROWS] {
    #[inline(always)]
    fn add<S: Simd, E: Copy + Into<N>, N: Number>(
        sums: &mut [N; PANEL_ROWS],
        column: &[E; PANEL_ROWS],
        input: N,
    ) {
        for row in 0..PANEL_ROWS {
            sums[row] = column[row].into().multiply_add::<S>(input, sums[row]);
        }
    }
    let ((columns, last_columns), (inputs, last_inputs)) =
        (columns.as_chunks::<SUMS>(), inputs.as_chunks::<SUMS>());
    let mut sums = [[N::default(); PANEL_ROWS]; SUMS];
    for (columns, inputs) in columns.iter().zip(inputs) {
        prefetch(columns.as_ptr().addr() + PREFETCH_BYTES);
        for k in 0..SUMS {
            add::<S, E, N>(&mut sums[k], &columns[k], inputs[k]);
        }
    }
    for (column, &input) in last_columns.iter().zip(last_inputs) {
        add::<S, E, N>(&mut sums[0], column, input);
    }
    from_fn(|row| (sums[0][row] + sums[1][row]) + (sums[2][row] + sums[3][row]))
}
