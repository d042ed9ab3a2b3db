//! Prefetches a later block's data while the present block is computed.
//!
//! A kernel's matrix products hardly touch memory, and its loops over points then stall on loads.
//! Hardware prefetchers do not help, as a block's part of a field is only about 30 cache lines.

use std::ops::Range;

use bytemuck::Pod;
use solver_core::backend::Survey;

use crate::storage::StoredField;

const CACHE_LINE: usize = 64;

/// The memory that a kernel touches in the blocks of one kind.
pub struct PrefetchPlan {
    /// For each field: the address of the kind's first block, and a block's size in bytes.
    fields: Vec<(usize, usize)>,
    /// How much to prefetch at each of the kernel's loops and products, in whole cache lines.
    bytes_per_stage: usize,
}

impl PrefetchPlan {
    pub fn new<Packed: Pod>(survey: &Survey, fields: &[StoredField<Packed>], kind: usize) -> Self {
        let touched = survey.read.union(&survey.written).map(|field| &fields[field.0]);
        let extent = |field: &StoredField<Packed>| {
            let (first_row, _) = field.kinds[kind];
            let first = field.memory.as_ptr().wrapping_add(first_row);
            (first.addr(), field.size.rows(kind) * size_of::<Packed>())
        };
        // Per-element matrices are one long stream, which the hardware does prefetch.
        let fields = Vec::from_iter(touched.filter(|f| f.size.matrix_type.is_none()).map(extent));
        let lines: usize = fields.iter().map(|(_, bytes)| bytes.div_ceil(CACHE_LINE)).sum();
        let stages = (survey.loops + survey.products.len()).max(1);
        Self { fields, bytes_per_stage: lines.div_ceil(stages) * CACHE_LINE }
    }

    /// A prefetcher for `block`, an index among the blocks of this plan's kind.
    #[inline(always)]
    pub fn start(&self, block: usize) -> Prefetcher<'_> {
        let Self { ref fields, bytes_per_stage } = *self;
        Prefetcher { fields, bytes_per_stage, block, addresses: 0..0 }
    }
}

/// Progress through the memory of one block, as a [`PrefetchPlan`] lists it.
#[derive(Default)]
pub struct Prefetcher<'a> {
    fields: &'a [(usize, usize)],
    bytes_per_stage: usize,
    block: usize,
    /// The addresses in the current field that are still to be prefetched.
    addresses: Range<usize>,
}

impl Prefetcher<'_> {
    /// Prefetches one stage's share of the block.
    #[inline(never)]
    pub fn advance(&mut self) {
        let mut bytes = self.bytes_per_stage;
        while bytes > 0 {
            if self.addresses.is_empty() {
                let Some(&(first, size)) = self.fields.split_off_first() else { return };
                self.addresses = first + self.block * size..first + (self.block + 1) * size;
            }
            let batch_bytes = self.addresses.len().next_multiple_of(CACHE_LINE).min(bytes);
            let start = self.addresses.start;
            (0..batch_bytes / CACHE_LINE).for_each(|line| prefetch(start + line * CACHE_LINE));
            self.addresses.start += batch_bytes;
            bytes -= batch_bytes;
        }
    }
}

#[inline(always)]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, which is a hint that cannot fault.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
