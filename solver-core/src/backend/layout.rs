//! The memory layout of fields, for backends that give each element a SIMD lane or a work-item.
//!
//! A block holds `lanes` elements of one kind, as rows with one value per element. The rows run
//! through the components of a point, then through the points. Padding lanes repeat the kind's last
//! element, so they stay finite as long as that element does. After a field's blocks come the rows
//! of one more face, all zeros, which are read across a boundary. Last comes the halo, with a lane
//! for the neighbour's side of each face on the MPI interface.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Domain, FieldSize, Fill, Reduction, Zone};
use crate::mesh::Face;
use crate::nodal::{Elements, Nodal};

/// The least work per thread in [`Layout::pack`] and in [`Layout::unpack`], to keep the overhead of
/// scheduling small.
const MIN_SCALARS_PER_TASK: usize = 4096;
const MIN_ELEMENTS_PER_TASK: usize = 2048;

/// A floating-point type in which fields are stored.
pub trait Scalar: Copy + Default + Send + Sync + Into<f64> + 'static {
    /// Rounds `value` to this type.
    fn nearest(value: f64) -> Self;
}

impl Scalar for f64 {
    #[inline(always)]
    fn nearest(value: f64) -> f64 {
        value
    }
}

impl Scalar for f32 {
    #[inline(always)]
    fn nearest(value: f64) -> f32 {
        value as f32
    }
}

/// bfloat16, the upper half of an `f32`, for the entries of per-element matrices. These matrices
/// are most of an iteration's memory traffic, and a preconditioner seldom needs more digits.
pub type Bf16 = half::bf16;

impl Scalar for Bf16 {
    fn nearest(value: f64) -> Self {
        Self::from_f32(value as f32)
    }
}

/// Where each element's values lie in a field.
#[derive(Clone, Debug)]
pub struct Layout {
    domain: Arc<Domain>,
    lanes: usize,
    /// The first block of each kind, followed by the total number of blocks.
    first_blocks: Vec<usize>,
    /// Each element's index among the elements of its kind.
    index_in_kind: Vec<u32>,
    /// How many blocks at the start of each kind have a face on the MPI interface.
    interface_blocks: Vec<usize>,
    interface_links: Vec<u32>,
}

impl Layout {
    /// The number of rows of [`Layout::links`] per block: one for each face of a quadrilateral.
    pub const LINK_ROWS: usize = 4;

    /// Puts `lanes` elements in each block.
    pub fn new(domain: Arc<Domain>, lanes: usize) -> Self {
        let mut first_blocks = vec![0];
        let mut index_in_kind = vec![0; domain.kind_of.len()];
        for (kind, elements) in domain.kinds.iter().enumerate() {
            first_blocks.push(first_blocks[kind] + elements.len().div_ceil(lanes));
            for (index, &element) in (0..).zip(elements) {
                index_in_kind[element as usize] = index;
            }
        }
        let mut interface_blocks = vec![0; domain.kinds.len()];
        for element in domain.interface.iter().map(|face| face.element as usize) {
            let blocks = &mut interface_blocks[usize::from(domain.kind_of[element])];
            *blocks = (*blocks).max(index_in_kind[element] as usize / lanes + 1);
        }
        let interface_links = Vec::new();
        let layout =
            Self { domain, lanes, first_blocks, index_in_kind, interface_blocks, interface_links };
        let slots = layout.face_slots();
        let links = layout.domain.interface.iter().map(|&face| layout.link(&slots, face));
        Self { interface_links: links.collect(), ..layout }
    }

    /// The elements and their neighbours.
    #[inline]
    pub fn domain(&self) -> &Domain {
        &self.domain
    }

    /// The number of elements in a block.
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

    /// The block that holds an element.
    pub fn block_of(&self, element: usize) -> usize {
        let kind = usize::from(self.domain.kind_of[element]);
        self.first_blocks[kind] + self.index_in_kind[element] as usize / self.lanes
    }

    /// The blocks of a zone, as non-empty ranges.
    pub fn zone(&self, zone: Zone) -> Vec<Range<usize>> {
        let within_kind = |kind: usize| {
            let Range { start, end } = self.blocks_of(kind);
            let border = start + self.interface_blocks[kind];
            if zone == Zone::Interface { start..border } else { border..end }
        };
        (0..self.kinds()).map(within_kind).filter(|blocks| !blocks.is_empty()).collect()
    }

    /// The offset of a kind's blocks in a field; the end of all blocks if `kind == kinds()`.
    pub fn start(&self, size: &FieldSize, kind: usize) -> usize {
        (0..kind).map(|k| self.blocks_of(k).len() * size.rows(k) * self.lanes).sum()
    }

    /// The length of a field in scalars, halo included.
    pub fn scalars(&self, size: &FieldSize) -> usize {
        self.halo(size).end
    }

    /// The number of rows per face, in a field whose points lie on faces.
    pub fn face_rows(&self, size: &FieldSize) -> usize {
        size.rows(0).div_ceil(self.domain.faces[0]).max(1)
    }

    /// The scalars of a field's halo.
    pub fn halo(&self, size: &FieldSize) -> Range<usize> {
        let slot = self.face_rows(size) * self.lanes;
        let start = self.start(size, self.kinds()) + slot;
        start..start + self.domain.interface.len().div_ceil(self.lanes) * slot
    }

    /// The offset of an element's first value. The others follow with a stride of `lanes`.
    pub fn offset(&self, size: &FieldSize, element: usize) -> usize {
        let kind = usize::from(self.domain.kind_of[element]);
        let index = self.index_in_kind[element] as usize;
        let (block, lane) = (index / self.lanes, index % self.lanes);
        self.start(size, kind) + block * size.rows(kind) * self.lanes + lane
    }

    /// The scalars of the block that holds an element.
    pub fn block_scalars(&self, size: &FieldSize, element: usize) -> Range<usize> {
        let first = self.offset(size, element) / self.lanes * self.lanes;
        first..first + size.rows(self.domain.kind_of[element].into()) * self.lanes
    }

    /// The element in each lane of a block, where `block` counts from the kind's first block.
    fn lane_elements(&self, kind: usize, block: usize) -> impl Iterator<Item = usize> {
        let elements = &self.domain.kinds[kind];
        (0..self.lanes)
            .map(move |lane| elements[(block * self.lanes + lane).min(elements.len() - 1)] as usize)
    }

    /// For each block, face and lane: the address of the neighbour's face, as slot × lanes + lane.
    /// A slot holds one face of one block. With R rows per face, slot S begins at row S × R.
    pub fn links(&self) -> Vec<u32> {
        let slots = self.face_slots();
        let halo: HashMap<_, _> = self.domain.interface.iter().zip(self.halo(&slots)).collect();
        let zero_face = self.start(&slots, self.kinds());
        let mut links = vec![zero_face as u32; self.blocks() * Self::LINK_ROWS * self.lanes];
        links.par_chunks_mut(Self::LINK_ROWS * self.lanes).enumerate().for_each(|(block, rows)| {
            let kind = self.first_blocks.partition_point(|&first| first <= block) - 1;
            let elements = self.lane_elements(kind, block - self.first_blocks[kind]);
            for (lane, element) in elements.enumerate() {
                for (number, partner) in (0..).zip(self.domain.partners[element]) {
                    let in_halo = || halo.get(&Face { element: element as u32, number });
                    rows[usize::from(number) * self.lanes + lane] = match partner {
                        Some(partner) => self.link(&slots, partner),
                        None => *in_halo().unwrap_or(&zero_face) as u32,
                    };
                }
            }
        });
        links
    }

    /// The address of each face on the MPI interface, in the form of [`Layout::links`].
    pub fn interface_links(&self) -> &[u32] {
        &self.interface_links
    }

    /// The size of a field with one row per face, whose offsets are therefore the links.
    fn face_slots(&self) -> FieldSize {
        FieldSize { width: 1, points: self.domain.faces.clone(), matrix_type: None }
    }

    fn link(&self, slots: &FieldSize, face: Face) -> u32 {
        (self.offset(slots, face.element as usize) + usize::from(face.number) * self.lanes) as u32
    }

    /// Gathers the values on the MPI interface from the `scalars` of a field on faces.
    pub fn unpack_interface<F: Scalar>(&self, size: &FieldSize, scalars: &[F]) -> Vec<f64> {
        let (rows, lanes) = (self.face_rows(size), self.lanes);
        let mut faces = Vec::with_capacity(self.interface_links.len() * rows);
        for link in self.interface_links.iter().map(|&link| link as usize) {
            let column =
                scalars[link / lanes * rows * lanes + link % lanes..].iter().step_by(lanes);
            faces.extend(column.take(rows).map(|&scalar| scalar.into()));
        }
        faces
    }

    /// Scatters the values received for the interface's `faces` into a field's [`Layout::halo`].
    pub fn pack_halo<F: Scalar>(&self, size: &FieldSize, faces: &[f64], halo: &mut [F]) {
        let (rows, lanes) = (self.face_rows(size), self.lanes);
        for (face, values) in faces.chunks_exact(rows).enumerate() {
            let column = halo[face / lanes * rows * lanes + face % lanes..].iter_mut();
            column
                .step_by(lanes)
                .zip(values)
                .for_each(|(scalar, &value)| *scalar = F::nearest(value));
        }
    }

    /// Fills a field's blocks with the values that `fill` gives for each element.
    pub fn pack<F: Scalar>(&self, size: &FieldSize, fill: Fill, scalars: &mut [F]) {
        for kind in (0..self.kinds()).filter(|&kind| size.rows(kind) > 0) {
            let rows = size.rows(kind);
            let blocks = &mut scalars[self.start(size, kind)..self.start(size, kind + 1)];
            let min_blocks_per_task = (MIN_SCALARS_PER_TASK / (rows * self.lanes)).max(1);
            let blocks = blocks.par_chunks_mut(rows * self.lanes).with_min_len(min_blocks_per_task);
            blocks.enumerate().for_each_init(
                || vec![0.0; rows],
                |values, (block, scalars)| {
                    for (lane, element) in self.lane_elements(kind, block).enumerate() {
                        fill(element, values);
                        let column = scalars[lane..].iter_mut().step_by(self.lanes);
                        column
                            .zip(&*values)
                            .for_each(|(scalar, &value)| *scalar = F::nearest(value));
                    }
                },
            );
        }
    }

    /// Copies `elements` out of a field. `scalars_from(i)` returns the field from offset `i`
    /// to at least the end of that scalar's block.
    pub fn unpack<'a, F: Scalar>(
        &self,
        size: &FieldSize,
        elements: Elements,
        scalars_from: impl Fn(usize) -> &'a [F] + Sync,
    ) -> Nodal {
        let selected = || elements.iter(self.index_in_kind.len());
        let points = selected().map(|element| size.points[self.domain.kind_of[element] as usize]);
        let mut nodal = Nodal::zeros(size.width, points);
        let copy = |element: usize, values: &mut [f64]| {
            if !values.is_empty() {
                let column = scalars_from(self.offset(size, element)).iter().step_by(self.lanes);
                values.iter_mut().zip(column).for_each(|(value, &scalar)| *value = scalar.into());
            }
        };
        if let Elements::All = elements {
            let all = nodal.elements_mut().into_par_iter().with_min_len(MIN_ELEMENTS_PER_TASK);
            all.enumerate().for_each(|(element, values)| copy(element, values));
        } else {
            selected().enumerate().for_each(|(index, e)| copy(e, nodal.element_mut(index)));
        }
        nodal
    }

    /// Reduces the per-block `values`, in block order so that the result is reproducible.
    pub fn reduce_totals(reductions: &[Reduction], values: &[f64]) -> Vec<f64> {
        let mut totals = vec![0.0; reductions.len()];
        // Plain sums vectorise, and a GPU idles during this loop in every Anderson iteration.
        let all_sums = reductions.iter().all(|&reduction| reduction == Reduction::Sum);
        for block in values.chunks_exact(reductions.len().max(1)) {
            for ((total, &value), reduction) in totals.iter_mut().zip(block).zip(reductions) {
                *total = if all_sums { *total + value } else { reduction.join(*total, value) };
            }
        }
        totals
    }
}
