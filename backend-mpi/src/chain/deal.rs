//! Decides which rank computes which rows of a chain, and sends them there.

use std::ops::Range;

use solver_core::backend::{Chain, FieldSize, Sparse};

use super::sparse;
use crate::messages::{self, LEADER, receive, send};
use crate::share::Share;

/// Some rows of one product. Entries are numbered as in the whole chain.
pub struct Rows {
    /// What they set.
    pub entries: Vec<u32>,
    pub starts: Vec<u32>,
    pub columns: Vec<u32>,
    pub values: Vec<f64>,
}

/// What one rank is dealt.
pub struct Hand {
    /// The rank that computes each entry.
    pub owners: Vec<u32>,
    /// The entries into which its elements' input goes. They lie behind the whole chain's own,
    /// and a first product adds them up across the ranks.
    pub inputs: Range<u32>,
    /// [`Chain::entries`] for its elements, flattened.
    pub slots: Vec<u32>,
    pub stride: usize,
    pub rows: Vec<Rows>,
}

/// Sends the others their hands of `chain`, whose fields have `size`, and returns the leader's.
pub fn deal(chain: Chain, size: &FieldSize, share: &Share) -> Hand {
    let length = chain.inputs + chain.products.iter().map(Sparse::rows).sum::<usize>();
    let (mut owners, mut addends) = (vec![0; length], vec![Vec::new(); chain.inputs]);
    let mut hands = Vec::new();
    for (rank, elements) in (0..).zip(share.of_each(messages::ranks())) {
        let (first, mut slots) = (owners.len() as u32, Vec::new());
        for element in elements.into_iter().map(|element| element as usize) {
            // An unused slot repeats a used one, so that it asks for nothing more.
            let used = &chain.entries[element * chain.stride..][..size.points[share.kind(element)]];
            for &[to, from] in used.iter().cycle().take(chain.stride) {
                let terms: &mut Vec<(u32, f64)> = &mut addends[to as usize];
                if terms.last().is_none_or(|&(entry, _)| entry < first) {
                    terms.push((owners.len() as u32, 1.0));
                    owners.push(rank);
                }
                slots.extend([terms[terms.len() - 1].0, from]);
            }
        }
        hands.push((first..owners.len() as u32, slots));
    }
    let sum = sparse(owners.len(), addends.into_iter());
    let products: Vec<&Sparse> = [&sum].into_iter().chain(&chain.products).collect();
    let choices = choose_rows(&products, &mut owners, hands.iter().map(|(_, slots)| &slots[..]));

    let owners = messages::broadcast(LEADER, owners);
    let mut own = None;
    for (rank, ((inputs, slots), chosen)) in hands.into_iter().zip(choices).enumerate() {
        let rows = products
            .iter()
            .zip(chosen)
            .map(|(product, (first, entries))| Rows::of(product, first, entries));
        if rank == LEADER {
            own = Some((inputs, slots, rows.collect()));
            continue;
        }
        send(rank, &[inputs.start, inputs.end, products.len() as u32, chain.stride as u32]);
        send(rank, &slots);
        rows.for_each(|rows| rows.send(rank));
    }
    let (inputs, slots, rows) = own.expect("the leader is one of the ranks");
    Hand { owners, inputs, slots, stride: chain.stride, rows }
}

/// For each rank and product: the product's first entry, and those that the rank computes.
///
/// A row goes to the owner of the entry that weighs most in it, and so stays near its inputs. But
/// the last product's go to all whose `slots` take them, which saves a halt.
fn choose_rows<'a>(
    products: &[&Sparse],
    owners: &mut [u32],
    slots: impl ExactSizeIterator<Item = &'a [u32]>,
) -> Vec<Vec<(u32, Vec<u32>)>> {
    let (mut choices, mut first) = (vec![Vec::new(); slots.len()], 0);
    for product in &products[..products.len() - 1] {
        let mut chosen = vec![Vec::new(); choices.len()];
        for (entry, row) in (first..).zip(product.outer_iterator()) {
            let heaviest = row.iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
            owners[entry as usize] = heaviest.map_or(0, |(column, _)| owners[column]);
            chosen[owners[entry as usize] as usize].push(entry);
        }
        choices.iter_mut().zip(chosen).for_each(|(all, own)| all.push((first, own)));
        first += product.rows() as u32;
    }
    for (all, slots) in choices.iter_mut().zip(slots) {
        let outputs = slots.iter().skip(1).step_by(2).copied();
        let mut own: Vec<u32> = outputs.filter(|&entry| entry >= first).collect();
        own.sort_unstable();
        own.dedup();
        all.push((first, own));
    }
    choices
}

impl Hand {
    /// The one that the leader deals to this rank.
    pub fn receive() -> Self {
        let owners = messages::broadcast(LEADER, Vec::new());
        let (numbers, slots) = (receive::<u32>(LEADER), receive(LEADER));
        let rows = (0..numbers[2]).map(|_| Rows::receive()).collect();
        Self { owners, inputs: numbers[0]..numbers[1], slots, stride: numbers[3] as usize, rows }
    }
}

impl Rows {
    /// Those that set `entries`, of a product that sets the entries from `first` on.
    fn of(product: &Sparse, first: u32, entries: Vec<u32>) -> Self {
        let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for &entry in &entries {
            let terms = product.indptr().outer_inds_sz((entry - first) as usize);
            columns.extend(&product.indices()[terms.clone()]);
            values.extend(&product.data()[terms]);
            starts.push(columns.len() as u32);
        }
        Self { entries, starts, columns, values }
    }

    fn send(&self, to: usize) {
        [&self.entries, &self.starts, &self.columns].into_iter().for_each(|list| send(to, list));
        send(to, &self.values);
    }

    fn receive() -> Self {
        let [entries, starts, columns] = [(); 3].map(|()| receive(LEADER));
        Self { entries, starts, columns, values: receive(LEADER) }
    }
}
