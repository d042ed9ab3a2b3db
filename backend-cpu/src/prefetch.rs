//! Fetches a later block's data while the present one is worked on.
//!
//! A kernel's products hardly touch memory, and its loops over points then wait for it. The
//! hardware's prefetchers do not bridge that, as a block's part of a field is only some 30 lines.

use std::ops::Range;

use solver_core::backend::Survey;

use crate::storage::Stored;

const LINE: usize = 64;

/// The memory that a kernel touches in the blocks of one kind.
pub struct Plan {
    /// For each field: the address of the kind's first block, and the bytes of a block.
    fields: Vec<(usize, usize)>,
    /// The lines to ask for at each of the kernel's stages.
    lines_a_stage: usize,
}

impl Plan {
    pub fn new<Row: bytemuck::Pod>(survey: &Survey, fields: &[Stored<Row>], kind: usize) -> Self {
        let touched = survey.read.union(&survey.written).map(|field| &fields[field.0]);
        let place = |own: &Stored<Row>| {
            let first = own.memory.as_ptr().wrapping_add(own.kinds[kind].0);
            (first.addr(), own.size.rows(kind) * size_of::<Row>())
        };
        // The elements' own matrices are one long stream, which the hardware does follow.
        let fields: Vec<_> = touched.filter(|own| !own.size.bf16).map(place).collect();
        let lines: usize = fields.iter().map(|(_, bytes)| bytes.div_ceil(LINE)).sum();
        Self {
            fields,
            lines_a_stage: lines.div_ceil((survey.loops + survey.products.len()).max(1)),
        }
    }

    /// Starts on the block with this rank in the kind.
    #[inline(always)]
    pub fn start(&self, rank: usize) -> Prefetcher<'_> {
        Prefetcher {
            fields: &self.fields,
            lines_a_stage: self.lines_a_stage,
            rank,
            addresses: 0..0,
        }
    }
}

#[derive(Default)]
pub struct Prefetcher<'a> {
    fields: &'a [(usize, usize)],
    lines_a_stage: usize,
    rank: usize,
    /// What is left of the field in hand.
    addresses: Range<usize>,
}

impl Prefetcher<'_> {
    /// Asks for one stage's share.
    #[inline(never)]
    pub fn advance(&mut self) {
        let mut bytes = self.lines_a_stage * LINE;
        while bytes > 0 {
            if self.addresses.is_empty() {
                let Some(&(first, size)) = self.fields.split_off_first() else { return };
                self.addresses = first + self.rank * size..first + (self.rank + 1) * size;
            }
            let taken = self.addresses.len().next_multiple_of(LINE).min(bytes);
            (0..taken / LINE).for_each(|line| prefetch(self.addresses.start + line * LINE));
            self.addresses.start += taken;
            bytes -= taken;
        }
    }
}

#[inline(always)]
fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it is a hint that cannot fault.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
