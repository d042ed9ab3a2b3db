//! Decides which rank computes which rows of a pipeline, and sends them there.

use std::ops::Range;

use solver_core::backend::{FieldSize, SparseMatrix, SparsePipeline};

use super::sparse;
use crate::local_mesh::LocalMesh;
use crate::messages::{self, ROOT, receive, send};

/// Some rows of one product, in CSR form. Entries are global indices into the work vector.
pub struct Rows {
    /// The entries that the rows set.
    pub entries: Vec<u32>,
    pub starts: Vec<u32>,
    pub columns: Vec<u32>,
    pub values: Vec<f64>,
}

/// One rank's rows of all the products.
pub struct LocalRows {
    /// The rank that computes each entry.
    pub owners: Vec<u32>,
    /// The entries that hold this rank's partial sums of the input. They are numbered after the
    /// global pipeline's entries, and an extra first product adds them up across the ranks.
    pub inputs: Range<u32>,
    /// [`SparsePipeline::entries`] for this rank's elements.
    pub slots: Vec<[u32; 2]>,
    pub stride: usize,
    pub rows: Vec<Rows>,
}

/// Sends the other ranks their rows of `pipeline`, whose fields have `size`; returns the root's.
pub fn distribute(pipeline: SparsePipeline, size: &FieldSize, mesh: &LocalMesh) -> LocalRows {
    let length = pipeline.inputs + pipeline.products.iter().map(SparseMatrix::rows).sum::<usize>();
    let (mut owners, mut addends) = (vec![0; length], vec![Vec::new(); pipeline.inputs]);
    let mut by_rank = Vec::new();
    for (rank, elements) in (0..).zip(mesh.elements_by_rank()) {
        let (first, mut slots) = (owners.len() as u32, Vec::new());
        for element in elements.into_iter().map(|element| element as usize) {
            // An unused slot repeats a used one, so that it adds no communication.
            let used =
                &pipeline.entries[element * pipeline.stride..][..size.points[mesh.kind(element)]];
            for &[to, from] in used.iter().cycle().take(pipeline.stride) {
                let terms: &mut Vec<(u32, f64)> = &mut addends[to as usize];
                if terms.last().is_none_or(|&(entry, _)| entry < first) {
                    terms.push((owners.len() as u32, 1.0));
                    owners.push(rank);
                }
                let (local_entry, _) = terms[terms.len() - 1];
                slots.push([local_entry, from]);
            }
        }
        by_rank.push((first..owners.len() as u32, slots));
    }
    let sum = sparse(owners.len(), addends.into_iter());
    let products: Vec<&SparseMatrix> = [&sum].into_iter().chain(&pipeline.products).collect();
    let choices = choose_rows(&products, &mut owners, by_rank.iter().map(|(_, slots)| &slots[..]));

    let owners = messages::broadcast(ROOT, owners);
    let mut of_root = None;
    for (rank, ((inputs, slots), chosen)) in by_rank.into_iter().zip(choices).enumerate() {
        let rows = products
            .iter()
            .zip(chosen)
            .map(|(product, (first, entries))| Rows::of(product, first, entries));
        if rank == ROOT {
            of_root = Some((inputs, slots, rows.collect()));
            continue;
        }
        send(rank, &[inputs.start, inputs.end, products.len() as u32, pipeline.stride as u32]);
        send(rank, slots.as_flattened());
        rows.for_each(|rows| rows.send(rank));
    }
    let (inputs, slots, rows) = of_root.expect("the root is one of the ranks");
    LocalRows { owners, inputs, slots, stride: pipeline.stride, rows }
}

/// For each rank and product: the product's first entry, and the entries that the rank computes.
///
/// For locality, a row goes to the rank that owns the column of its largest coefficient. But a row
/// of the last product goes to every rank that outputs it, which saves an exchange.
fn choose_rows<'a>(
    products: &[&SparseMatrix],
    owners: &mut [u32],
    slots: impl ExactSizeIterator<Item = &'a [[u32; 2]]>,
) -> Vec<Vec<(u32, Vec<u32>)>> {
    let (mut choices, mut first) = (vec![Vec::new(); slots.len()], 0);
    for product in &products[..products.len() - 1] {
        let mut chosen = vec![Vec::new(); choices.len()];
        for (entry, row) in (first..).zip(product.outer_iterator()) {
            let heaviest = row.iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
            owners[entry as usize] = heaviest.map_or(0, |(column, _)| owners[column]);
            chosen[owners[entry as usize] as usize].push(entry);
        }
        choices.iter_mut().zip(chosen).for_each(|(all, rows)| all.push((first, rows)));
        first += product.rows() as u32;
    }
    for (all, slots) in choices.iter_mut().zip(slots) {
        let outputs = slots.iter().map(|&[_, output]| output);
        let mut rows: Vec<u32> = outputs.filter(|&entry| entry >= first).collect();
        rows.sort_unstable();
        rows.dedup();
        all.push((first, rows));
    }
    choices
}

impl LocalRows {
    /// The rows that the root sends to this rank.
    pub fn receive() -> Self {
        let owners = messages::broadcast(ROOT, Vec::new());
        let [first, end, products, stride] = receive::<u32>(ROOT).try_into().expect("4 are sent");
        let (slots, rows) = (
            receive(ROOT).as_chunks().0.to_vec(),
            (0..products).map(|_| Rows::receive()).collect(),
        );
        Self { owners, inputs: first..end, slots, stride: stride as usize, rows }
    }
}

impl Rows {
    /// The rows that set `entries`, of a product that sets the entries from `first` on.
    fn of(product: &SparseMatrix, first: u32, entries: Vec<u32>) -> Self {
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
        let [entries, starts, columns] = [(); 3].map(|()| receive(ROOT));
        Self { entries, starts, columns, values: receive(ROOT) }
    }
}
