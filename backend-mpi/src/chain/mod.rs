//! A chain of sparse products, with the rows of each shared among the ranks.
//!
//! The leader deals the rows out. Each rank makes a chain of its own from them, in which a product
//! that needs other ranks' entries follows one that lines up what is sent and makes room for what
//! arrives. No rank but the leader ever holds more than its rows.

mod deal;

use std::ops::Range;

pub use deal::{Hand, deal};
use solver_core::backend::{Chain, Field, Sparse};

use crate::messages;

const ABSENT: u32 = u32::MAX;

/// A halt in a chain, for entries to change ranks.
pub struct Halt {
    /// How many of [`Chain::steps`] come before it.
    pub steps: usize,
    /// The entries that leave. Those that arrive follow them.
    pub sent: Range<usize>,
    /// How many go to each rank, and how many come from it.
    pub outgoing: Vec<(usize, usize)>,
    pub incoming: Vec<(usize, usize)>,
}

/// When a rank's chain stops for the others.
#[derive(Default)]
pub struct Timetable {
    pub halts: Vec<Halt>,
    /// All its steps.
    pub steps: usize,
}

/// A rank's chain, as it grows.
struct Builder<'a> {
    owners: &'a [u32],
    /// Where each entry of the whole chain lies in this one.
    places: Vec<u32>,
    length: usize,
    products: Vec<Sparse>,
    halts: Vec<Halt>,
}

/// The chain of this rank's `hand`, from `input` to `output`. All ranks call it together.
pub fn assemble(hand: Hand, [input, output]: [Field<1>; 2]) -> (Chain, Timetable) {
    let Hand { owners, inputs, slots, stride, rows } = hand;
    let places = vec![ABSENT; owners.len()];
    let mut builder =
        Builder { owners: &owners, places, length: 0, products: vec![], halts: vec![] };
    builder.append(inputs.clone());
    for own in rows {
        builder.fetch(own.columns.iter().copied());
        let terms = |ends: &[u32]| {
            let place = |k: usize| (builder.places[own.columns[k] as usize], own.values[k]);
            (ends[0] as usize..ends[1] as usize).map(place).collect()
        };
        let product = sparse(builder.length, own.starts.windows(2).map(terms));
        builder.products.extend((product.rows() > 0).then_some(product));
        builder.append(own.entries);
    }
    builder.fetch(slots.iter().skip(1).step_by(2).copied());

    let Builder { places, products, halts, .. } = builder;
    let entries =
        slots.as_chunks().0.iter().map(|ends| ends.map(|end| places[end as usize])).collect();
    let timetable = Timetable { halts, steps: products.len() + 2 };
    (Chain { input, output, entries, stride, inputs: inputs.len(), products }, timetable)
}

impl Builder<'_> {
    fn append(&mut self, entries: impl IntoIterator<Item = u32>) {
        for entry in entries {
            self.places[entry as usize] = self.length as u32;
            self.length += 1;
        }
    }

    /// Has those of `entries` that are not yet here sent by their owners.
    fn fetch(&mut self, entries: impl Iterator<Item = u32>) {
        let mut missing: Vec<u32> =
            entries.filter(|&e| self.places[e as usize] == ABSENT).collect();
        missing.sort_unstable();
        missing.dedup();
        let mut wanted = vec![Vec::new(); messages::ranks()];
        missing.iter().for_each(|&entry| wanted[self.owners[entry as usize] as usize].push(entry));
        let asked = messages::swap(&wanted);

        let picks = asked.iter().flatten().map(|&entry| vec![(self.places[entry as usize], 1.0)]);
        let product = sparse(self.length, picks.chain(missing.iter().map(|_| Vec::new())));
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
        self.halts.push(Halt { steps, sent, outgoing: counts(&asked), incoming: counts(&wanted) });
        self.append(wanted.into_iter().flatten());
    }
}

/// The matrix with these columns and values in each row.
fn sparse(width: usize, rows: impl Iterator<Item = Vec<(u32, f64)>>) -> Sparse {
    let (mut starts, mut terms) = (vec![0], (Vec::new(), Vec::new()));
    for mut row in rows {
        row.sort_unstable_by_key(|&(column, _)| column);
        terms.extend(row);
        starts.push(terms.0.len() as u32);
    }
    Sparse::new((starts.len() - 1, width), starts, terms.0, terms.1)
}
