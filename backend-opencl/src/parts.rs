//! A field in as many buffers as the device's largest allocation asks for, which is mostly one.
//!
//! A driver need not allow a buffer more than a quarter of the memory. The cuts lie between blocks,
//! so a work-group finds all of its block in one part.

use std::ops::Range;

use bytemuck::Pod;
use solver_core::backend::{FieldSize, Layout};
use solver_core::error::BackendError;

use crate::Result;
use crate::pool::Pool;
use crate::runtime::{Buffer, Device, TOO_LARGE_HELP};

/// The scalars of the field that each buffer holds, in ascending order.
pub struct Parts(Vec<(Range<usize>, Buffer)>);

impl Parts {
    /// A field of zeros, whose scalars have `scalar_bytes` each.
    pub fn allocate(
        device: &mut Device,
        pool: &mut Pool,
        layout: &Layout,
        (size, scalar_bytes): (&FieldSize, usize),
    ) -> Result<Self> {
        let (blocks, length) = (layout.blocks(), layout.scalars(size));
        // What follows the blocks counts as one more.
        let start_of = |block: usize| {
            let before = |kind| {
                layout.blocks_of(kind).len().min(block.saturating_sub(layout.blocks_of(kind).start))
            };
            let rows = (0..layout.kinds()).map(|kind| before(kind) * size.rows(kind));
            if block > blocks { length } else { rows.sum::<usize>() * layout.lanes() }
        };
        let mut parts = Vec::new();
        for blocks in cut(blocks + 1, device.max_buffer() / scalar_bytes, start_of) {
            let scalars = start_of(blocks.start)..start_of(blocks.end);
            let buffer = pool.buffer(device, scalars.len() * scalar_bytes)?;
            parts.push((scalars, buffer));
        }
        Ok(Self(parts))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Range<usize>, Buffer)> {
        self.0.iter().cloned()
    }

    pub fn buffer(&self, part: usize) -> Buffer {
        self.0[part].1
    }

    /// The first scalar of each part but the first.
    pub fn cuts(&self) -> Vec<usize> {
        self.0[1..].iter().map(|(scalars, _)| scalars.start).collect()
    }

    /// The only buffer, for a pipeline. Those act on fields of which a run has dozens, so such a
    /// field is cut only if the largest allocation is far less than OpenCL promises.
    pub fn whole(&self) -> Result<Buffer> {
        let [(_, buffer)] = self.0[..] else {
            let cause = "one state of the case exceeds the device's largest buffer";
            return Err(BackendError(format!("{cause}\n  help: {TOO_LARGE_HELP}")));
        };
        Ok(buffer)
    }

    /// Divides `values`, which stand for the field from the scalar `first` on, among the buffers.
    /// Each share comes with its offset in bytes.
    pub fn divide<'a, T: Pod>(
        &self,
        first: usize,
        mut values: &'a mut [T],
    ) -> impl Iterator<Item = (Buffer, usize, &'a mut [T])> {
        let end = first + values.len();
        self.iter().filter_map(move |(scalars, buffer)| {
            let shared = first.max(scalars.start)..end.min(scalars.end);
            let share = values.split_off_mut(..shared.len()).filter(|share| !share.is_empty())?;
            Some((buffer, (shared.start - scalars.start) * size_of::<T>(), share))
        })
    }
}

/// Cuts `count` items into few ranges whose sizes are at most `limit`, unless one item is larger.
/// `start_of` gives the size of all items before an index.
pub fn cut(count: usize, limit: usize, start_of: impl Fn(usize) -> usize) -> Vec<Range<usize>> {
    let (mut ranges, mut first) = (Vec::new(), 0);
    while start_of(count) - start_of(first) > limit && first + 1 < count {
        let last_fitting = start_of(first) + limit;
        let end = (first + 1..count).find(|&item| start_of(item + 1) > last_fitting);
        ranges.push(first..end.expect("the last item ends beyond the limit"));
        first = ranges[ranges.len() - 1].end;
    }
    ranges.push(first..count);
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_range_takes_as_many_items_as_fit() {
        let cuts = |limit| cut(5, limit, |item| [0, 4, 8, 8, 16, 20][item]);
        assert_eq!(cuts(20), vec![0..5; 1]);
        assert_eq!(cuts(19), [0..4, 4..5]);
        assert_eq!(cuts(8), [0..3, 3..4, 4..5]);
        assert_eq!(cuts(3), [0..1, 1..2, 2..3, 3..4, 4..5]);
    }
}
