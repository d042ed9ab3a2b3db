//! A sparse pipeline, with the rows of each product distributed among the ranks.
//!
//! The root distributes the rows, and each rank assembles a local pipeline from its rows. Before a
//! product that needs other ranks' entries, an extra product packs the entries to send and makes
//! room for those received. No rank but the root ever holds more than its rows.

mod distribute;

use std::ops::Range;

pub use distribute::{LocalRows, distribute};
use solver_core::backend::{Field, SparseMatrix, SparsePipeline};

use crate::messages;

const ABSENT: u32 = u32::MAX;

/// A point in a pipeline at which ranks exchange entries.
pub struct ExchangePoint {
    /// The number of [`SparsePipeline::steps`] before the exchange: the gather, and some products.
    pub steps: usize,
    /// The entries that are sent. The received entries follow them.
    pub sent: Range<usize>,
    /// (rank, number of entries) for each destination, and in `incoming` for each source.
    pub outgoing: Vec<(usize, usize)>,
    pub incoming: Vec<(usize, usize)>,
}

/// Where a local pipeline exchanges entries.
#[derive(Default)]
pub struct Schedule {
    pub exchanges: Vec<ExchangePoint>,
    /// The number of the pipeline's steps: the gather, the products and the scatter.
    pub steps: usize,
}

struct Builder<'a> {
    owners: &'a [u32],
    /// Where each entry of the whole pipeline lies in the local one.
    local_index: Vec<u32>,
    length: usize,
    products: Vec<SparseMatrix>,
    exchanges: Vec<ExchangePoint>,
}

/// Builds the pipeline of this rank's rows, from `input` to `output`. This is a collective call.
pub fn assemble(local: LocalRows, [input, output]: [Field<1>; 2]) -> (SparsePipeline, Schedule) {
    let LocalRows { owners, inputs, slots, stride, rows } = local;
    let local_index = vec![ABSENT; owners.len()];
    let mut builder =
        Builder { owners: &owners, local_index, length: 0, products: vec![], exchanges: vec![] };
    builder.append(inputs.clone());
    for block in rows {
        builder.fetch(block.columns.iter().copied());
        let terms = |ends: &[u32]| {
            let term = |k: usize| (builder.local_index[block.columns[k] as usize], block.values[k]);
            (ends[0] as usize..ends[1] as usize).map(term).collect()
        };
        let product = sparse(builder.length, block.starts.windows(2).map(terms));
        builder.products.extend((product.rows() > 0).then_some(product));
        builder.append(block.entries);
    }
    builder.fetch(slots.iter().map(|&[_, output]| output));

    let Builder { local_index, products, exchanges, .. } = builder;
    let entries = slots.iter().map(|ends| ends.map(|end| local_index[end as usize])).collect();
    let schedule = Schedule { exchanges, steps: products.len() + 2 };
    (SparsePipeline { input, output, entries, stride, inputs: inputs.len(), products }, schedule)
}

impl Builder<'_> {
    fn append(&mut self, entries: impl IntoIterator<Item = u32>) {
        for entry in entries {
            self.local_index[entry as usize] = self.length as u32;
            self.length += 1;
        }
    }

    /// Adds an exchange that brings any of `entries` that this rank lacks from their owners.
    fn fetch(&mut self, entries: impl Iterator<Item = u32>) {
        let mut missing: Vec<u32> =
            entries.filter(|&e| self.local_index[e as usize] == ABSENT).collect();
        missing.sort_unstable();
        missing.dedup();
        let mut wanted = vec![Vec::new(); messages::ranks()];
        missing.iter().for_each(|&entry| wanted[self.owners[entry as usize] as usize].push(entry));
        let asked = messages::all_to_all(&wanted);

        let packing =
            asked.iter().flatten().map(|&entry| vec![(self.local_index[entry as usize], 1.0)]);
        let product = sparse(self.length, packing.chain(missing.iter().map(|_| Vec::new())));
        if product.rows() == 0 {
            return;
        }
        let counts = |lists: &[Vec<u32>]| {
            lists.iter().map(Vec::len).enumerate().filter(|&(_, count)| count > 0).collect()
        };
        let sent = self.length..self.length + product.nnz();
        self.length = sent.end;
        self.products.push(product);
        let steps = self.products.len() + 1;
        self.exchanges.push(ExchangePoint {
            steps,
            sent,
            outgoing: counts(&asked),
            incoming: counts(&wanted),
        });
        self.append(wanted.into_iter().flatten());
    }
}

/// The matrix with these columns and values in each row.
fn sparse(width: usize, rows: impl Iterator<Item = Vec<(u32, f64)>>) -> SparseMatrix {
    let (mut starts, mut terms) = (vec![0], (Vec::new(), Vec::new()));
    for mut row in rows {
        row.sort_unstable_by_key(|&(column, _)| column);
        terms.extend(row);
        starts.push(terms.0.len() as u32);
    }
    SparseMatrix::new((starts.len() - 1, width), starts, terms.0, terms.1)
}
