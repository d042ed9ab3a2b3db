//! Runs a pipeline of sparse products, each shared among the threads like a kernel.

use solver_core::backend::{Field, SparseMatrix, SparsePipeline, Word};
use solver_core::error::BackendError;

use crate::lanes::Lanes;
use crate::machine::Resources;
use crate::schedule::Piece;
use crate::storage::Memory;

struct Step<W> {
    starts: Vec<u32>,
    terms: Vec<(u32, W)>,
    /// The entries that it reads, and the first that it sets.
    columns: usize,
    first: usize,
}

pub struct Steps<W> {
    ends: [Field<1>; 2],
    steps: Vec<Step<W>>,
    vector: Memory<W>,
}

impl<W: Word + bytemuck::Pod> Steps<W> {
    pub fn new<L: Lanes<Word = W>>(
        resources: &Resources<L>,
        pipeline: SparsePipeline,
    ) -> Result<Self, BackendError> {
        let (ends, mut length) = ([pipeline.input, pipeline.output], 0);
        let matrices = pipeline.steps(&resources.layout, &resources.fields[ends[0].0.0].size);
        let step = |matrix: &SparseMatrix| {
            length += matrix.rows();
            let values = matrix.data().iter().map(|&value| W::nearest(value));
            Step {
                starts: matrix.proper_indptr().into_owned(),
                terms: matrix.indices().iter().copied().zip(values).collect(),
                columns: matrix.cols(),
                first: length - matrix.rows(),
            }
        };
        let steps: Vec<_> = matrices.iter().map(step).collect();
        Ok(Self { ends, vector: Memory::zeros(steps[steps.len() - 1].first)?, steps })
    }

    pub fn vector(&mut self) -> &mut [W] {
        self.vector.as_mut_slice()
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// Does a piece of a step's rows.
    pub fn run<L: Lanes<Word = W>>(&self, resources: &Resources<L>, index: usize, piece: Piece) {
        let step = &self.steps[index];
        let rows = step.starts.len() - 1;
        let words =
            |end: usize, count| resources.fields[self.ends[end].0.0].memory.words::<W>(count);
        let source =
            if index == 0 { words(0, step.columns) } else { self.vector.view(0, step.columns) };
        let target = if index + 1 == self.len() {
            words(1, rows)
        } else {
            self.vector.view(step.first, rows)
        };
        for row in piece.of(rows) {
            let terms =
                &self.steps[index].terms[step.starts[row] as usize..step.starts[row + 1] as usize];
            let product =
                |&(column, value): &(u32, W)| source.get(column as usize)[0].into() * value.into();
            // Four sums in turn hide the latency of an addition.
            let ((fours, rest), mut sums) = (terms.as_chunks::<4>(), [0.0; 4]);
            for four in fours {
                sums.iter_mut().zip(four).for_each(|(sum, term)| *sum += product(term));
            }
            target.set(row, [W::nearest(rest.iter().map(product).chain(sums).sum())]);
        }
    }
}
