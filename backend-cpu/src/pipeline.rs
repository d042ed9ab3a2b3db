//! Runs the sparse pipeline: a sequence of SpMVs, whose rows are shared among the threads.

use solver_core::backend::{
    Field, FieldId, FieldSize, Layout, Scalar, SparseMatrix, SparsePipeline,
};

use crate::Result;
use crate::lanes::Lanes;
use crate::machine::Resources;
use crate::schedule::Chunk;
use crate::storage::Memory;

/// One matrix, in compressed sparse row (CSR) form.
struct Step<F> {
    row_starts: Vec<u32>,
    /// The column and the value of each nonzero.
    terms: Vec<(u32, F)>,
    columns: usize,
    /// The entry of the work vector at which the result begins.
    first: usize,
}

/// The first step reads the field `input`, and the last writes `output`. The steps between read
/// the work vector and append to it.
pub struct Pipeline<F> {
    input: FieldId,
    output: FieldId,
    steps: Vec<Step<F>>,
    pub vector: Memory<F>,
}

impl<F: Scalar + bytemuck::Pod> Pipeline<F> {
    pub fn new(pipeline: SparsePipeline, layout: &Layout, size: &FieldSize) -> Result<Self> {
        let (Field(input, _), Field(output, _), mut length) = (pipeline.input, pipeline.output, 0);
        let matrices = pipeline.steps(layout, size);
        let step = |matrix: &SparseMatrix| {
            length += matrix.rows();
            let values = matrix.data().iter().map(|&value| F::nearest(value));
            Step {
                row_starts: matrix.proper_indptr().into_owned(),
                terms: matrix.indices().iter().copied().zip(values).collect(),
                columns: matrix.cols(),
                first: length - matrix.rows(),
            }
        };
        let steps: Vec<_> = matrices.iter().map(step).collect();
        Ok(Self { input, output, vector: Memory::zeros(steps[steps.len() - 1].first)?, steps })
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// Computes one chunk of the rows of the step at `index`.
    pub fn run<L: Lanes<Scalar = F>>(&self, resources: &Resources<L>, index: usize, chunk: Chunk) {
        let Step { ref row_starts, ref terms, columns, first } = self.steps[index];
        let (rows, is_last) = (row_starts.len() - 1, index + 1 == self.len());
        let scalars = |field, count| resources.field(field).memory.scalars::<F>(count);
        let source =
            if index == 0 { scalars(self.input, columns) } else { self.vector.view(0, columns) };
        let target =
            if is_last { scalars(self.output, rows) } else { self.vector.view(first, rows) };
        for row in chunk.of(rows) {
            let terms = &terms[row_starts[row] as usize..row_starts[row + 1] as usize];
            let product =
                |&(column, value): &(u32, F)| source.get(column as usize)[0].into() * value.into();
            // Four independent sums hide the latency of an addition.
            let ((groups, remainder), mut sums) = (terms.as_chunks::<4>(), [0.0; 4]);
            for group in groups {
                sums.iter_mut().zip(group).for_each(|(sum, term)| *sum += product(term));
            }
            target.set(row, [F::nearest(remainder.iter().map(product).chain(sums).sum())]);
        }
    }
}
