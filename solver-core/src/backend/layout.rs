//! Storage in blocks of elements, for backends that give each element a lane.
//!
//! A block holds `lanes` elements of one kind as rows of one number for each; the rows run
//! through a point's numbers, then through the points. Spare lanes repeat the kind's last
//! element, so they stay as finite as it does. Behind the blocks of every field lies one more
//! face's worth of rows, for what is across a boundary: zeros. Then comes the halo, with a lane
//! for what is across each face of the cut.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Domain, FieldSize, Fill, Reduction, Zone};
use crate::mesh::Face;
use crate::nodal::{Elements, Nodal};

/// A number as it is stored.
pub trait Word: Copy + Default + Send + Sync + Into<f64> + 'static {
    /// The nearest one to `value`.
    fn nearest(value: f64) -> Self;
}

impl Word for f64 {
    #[inline(always)]
    fn nearest(value: f64) -> f64 {
        value
    }
}

impl Word for f32 {
    #[inline(always)]
    fn nearest(value: f64) -> f32 {
        value as f32
    }
}

/// An entry of an element's own matrix: the upper half of an `f32`. Those matrices are most of an
/// iteration's memory traffic, and a preconditioner seldom needs more digits.
pub type Bf16 = half::bf16;

impl Word for Bf16 {
    fn nearest(value: f64) -> Self {
        Self::from_f32(value as f32)
    }
}

/// Where each element lies.
#[derive(Clone, Debug)]
pub struct Layout {
    domain: Arc<Domain>,
    lanes: usize,
    /// The first block of each kind, and the number of blocks.
    first_blocks: Vec<usize>,
    /// Each element's position within its kind.
    ranks: Vec<u32>,
    /// How many blocks at the start of each kind reach the cut.
    interface_blocks: Vec<usize>,
    interface_links: Vec<u32>,
}

impl Layout {
    /// The most faces of an element, and so the rows of [`Layout::links`] in a block.
    pub const LINK_ROWS: usize = 4;

    /// Puts `lanes` elements in each block.
    pub fn new(domain: Arc<Domain>, lanes: usize) -> Self {
        let mut first_blocks = vec![0];
        let mut ranks = vec![0; domain.kind_of.len()];
        for (kind, elements) in domain.kinds.iter().enumerate() {
            first_blocks.push(first_blocks[kind] + elements.len().div_ceil(lanes));
            elements.iter().zip(0..).for_each(|(&element, rank)| ranks[element as usize] = rank);
        }
        let mut interface_blocks = vec![0; domain.kinds.len()];
        for element in domain.interface.iter().map(|face| face.element as usize) {
            let blocks = &mut interface_blocks[usize::from(domain.kind_of[element])];
            *blocks = (*blocks).max(ranks[element] as usize / lanes + 1);
        }
        let layout =
            Self { domain, lanes, first_blocks, ranks, interface_blocks, interface_links: vec![] };
        let slots = layout.slots();
        let interface_links =
            layout.domain.interface.iter().map(|&face| layout.link(&slots, face)).collect();
        Self { interface_links, ..layout }
    }

    /// The elements.
    #[inline]
    pub fn domain(&self) -> &Domain {
        &self.domain
    }

    /// The elements in a block.
    #[inline]
    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// The number of kinds.
    pub fn kinds(&self) -> usize {
        self.domain.kinds.len()
    }

    /// The number of blocks.
    pub fn blocks(&self) -> usize {
        self.first_blocks[self.kinds()]
    }

    /// The blocks of a kind.
    #[inline]
    pub fn blocks_of(&self, kind: usize) -> Range<usize> {
        self.first_blocks[kind]..self.first_blocks[kind + 1]
    }

    /// The blocks of a zone, in stretches that are not empty.
    pub fn zone(&self, zone: Zone) -> Vec<Range<usize>> {
        let stretch = |kind: usize| {
            let Range { start, end } = self.blocks_of(kind);
            let border = start + self.interface_blocks[kind];
            if zone == Zone::Interface { start..border } else { border..end }
        };
        (0..self.kinds()).map(stretch).filter(|blocks| !blocks.is_empty()).collect()
    }

    /// The first word of a kind's blocks in a field; for `kind` = [`Layout::kinds`], their end.
    pub fn start(&self, size: &FieldSize, kind: usize) -> usize {
        (0..kind).map(|k| self.blocks_of(k).len() * size.rows(k) * self.lanes).sum()
    }

    /// The words of a field.
    pub fn words(&self, size: &FieldSize) -> usize {
        self.halo(size).end
    }

    /// The rows of one face in a field on faces.
    pub fn face_rows(&self, size: &FieldSize) -> usize {
        size.rows(0).div_ceil(self.domain.faces[0]).max(1)
    }

    /// The words of a field's halo.
    pub fn halo(&self, size: &FieldSize) -> Range<usize> {
        let slot = self.face_rows(size) * self.lanes;
        let start = self.start(size, self.kinds()) + slot;
        start..start + self.domain.interface.len().div_ceil(self.lanes) * slot
    }

    /// The word of an element's first number. Its others follow at a stride of the lanes.
    pub fn word(&self, size: &FieldSize, element: usize) -> usize {
        let (kind, rank) = (self.domain.kind_of[element] as usize, self.ranks[element] as usize);
        let block = rank / self.lanes;
        self.start(size, kind) + block * size.rows(kind) * self.lanes + rank % self.lanes
    }

    /// The words of the block that holds an element.
    pub fn block_words(&self, size: &FieldSize, element: usize) -> Range<usize> {
        let first = self.word(size, element) / self.lanes * self.lanes;
        first..first + size.rows(self.domain.kind_of[element].into()) * self.lanes
    }

    /// The element in each lane of a kind's block, counted within the kind.
    fn occupants(&self, kind: usize, block: usize) -> impl Iterator<Item = usize> {
        let elements = &self.domain.kinds[kind];
        (0..self.lanes)
            .map(move |lane| elements[(block * self.lanes + lane).min(elements.len() - 1)] as usize)
    }

    /// For each block, face and lane: where the neighbour's face lies, as slot × lanes + lane.
    /// In a field with R rows to a face, slot S begins at row S × R.
    pub fn links(&self) -> Vec<u32> {
        let slots = self.slots();
        let halo: HashMap<_, _> = self.domain.interface.iter().zip(self.halo(&slots)).collect();
        let outside = self.start(&slots, self.kinds());
        let mut links = vec![outside as u32; self.blocks() * Self::LINK_ROWS * self.lanes];
        links.par_chunks_mut(Self::LINK_ROWS * self.lanes).enumerate().for_each(|(block, rows)| {
            let kind = self.first_blocks.partition_point(|&first| first <= block) - 1;
            for (lane, element) in self.occupants(kind, block - self.first_blocks[kind]).enumerate()
            {
                for (number, partner) in (0..).zip(self.domain.partners[element]) {
                    let beyond = || halo.get(&Face { element: element as u32, number });
                    rows[usize::from(number) * self.lanes + lane] = match partner {
                        Some(partner) => self.link(&slots, partner),
                        None => *beyond().unwrap_or(&outside) as u32,
                    };
                }
            }
        });
        links
    }

    /// Where each face of the cut lies, in the form of [`Layout::links`].
    pub fn interface_links(&self) -> &[u32] {
        &self.interface_links
    }

    /// A field with one row to a face.
    fn slots(&self) -> FieldSize {
        FieldSize { width: 1, points: self.domain.faces.clone(), bf16: false }
    }

    fn link(&self, slots: &FieldSize, face: Face) -> u32 {
        (self.word(slots, face.element as usize) + usize::from(face.number) * self.lanes) as u32
    }

    /// Collects the faces of the cut from the `words` of a field on faces.
    pub fn unpack_interface<W: Word>(&self, size: &FieldSize, words: &[W]) -> Vec<f64> {
        let (rows, lanes) = (self.face_rows(size), self.lanes);
        let mut faces = Vec::with_capacity(self.interface_links.len() * rows);
        for link in self.interface_links.iter().map(|&link| link as usize) {
            let column = words[link / lanes * rows * lanes + link % lanes..].iter().step_by(lanes);
            faces.extend(column.take(rows).map(|&word| word.into()));
        }
        faces
    }

    /// Fills the words of a field's [`Layout::halo`] with `faces`.
    pub fn pack_halo<W: Word>(&self, size: &FieldSize, faces: &[f64], halo: &mut [W]) {
        let (rows, lanes) = (self.face_rows(size), self.lanes);
        for (face, values) in faces.chunks_exact(rows).enumerate() {
            let column = halo[face / lanes * rows * lanes + face % lanes..].iter_mut();
            column.step_by(lanes).zip(values).for_each(|(word, &value)| *word = W::nearest(value));
        }
    }

    /// Fills the blocks of a field.
    pub fn pack<W: Word>(&self, size: &FieldSize, fill: Fill, words: &mut [W]) {
        for kind in (0..self.kinds()).filter(|&kind| size.rows(kind) > 0) {
            let rows = size.rows(kind);
            let blocks = &mut words[self.start(size, kind)..self.start(size, kind + 1)];
            let work_worth_a_thread = (4096 / (rows * self.lanes)).max(1);
            let blocks = blocks.par_chunks_mut(rows * self.lanes).with_min_len(work_worth_a_thread);
            blocks.enumerate().for_each_init(
                || vec![0.0; rows],
                |values, (block, words)| {
                    for (lane, element) in self.occupants(kind, block).enumerate() {
                        fill(element, values);
                        let column = words[lane..].iter_mut().step_by(self.lanes);
                        column.zip(&*values).for_each(|(word, &value)| *word = W::nearest(value));
                    }
                },
            );
        }
    }

    /// Collects elements of a field. `words_from` gives the words from a position on, at least
    /// to the end of its block.
    pub fn unpack<'a, W: Word>(
        &self,
        size: &FieldSize,
        elements: Elements,
        words_from: impl Fn(usize) -> &'a [W],
    ) -> Nodal {
        let chosen = || elements.iter(self.ranks.len());
        let points = chosen().map(|element| size.points[self.domain.kind_of[element] as usize]);
        let mut nodal = Nodal::zeros(size.width, points);
        for (index, element) in chosen().enumerate() {
            let values = nodal.element_mut(index);
            if !values.is_empty() {
                let column = words_from(self.word(size, element)).iter().step_by(self.lanes);
                values.iter_mut().zip(column).for_each(|(value, &word)| *value = word.into());
            }
        }
        nodal
    }

    /// Joins the totals of each block, in the order of the blocks.
    pub fn join_totals(reductions: &[Reduction], of_blocks: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut totals = vec![0.0; reductions.len()];
        for (value, index) in of_blocks.zip((0..reductions.len()).cycle()) {
            totals[index] = reductions[index].join(totals[index], value);
        }
        totals
    }
}
