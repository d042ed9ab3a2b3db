//! Fetches what the neighbours of a block hold on its faces.

use pulp::{Simd, WithSimd};

use crate::lanes::{Lanes, words_mut};
use crate::storage::{Stored, View};

/// Fills `target` from the faces of `field` that the layout's `links` name, each turned to run
/// the way of the block's own. It is not inlined, so that all kernels share its code.
#[inline(never)]
pub fn faces<L: Lanes, const N: usize>(
    simd: L::Simd,
    field: &Stored<L::Row>,
    links: &[u32],
    target: View<L::Row, N>,
) {
    simd.vectorize(Gather::<L, N> { field, links, target });
}

struct Gather<'a, L: Lanes, const N: usize> {
    field: &'a Stored<L::Row>,
    links: &'a [u32],
    target: View<'a, L::Row, N>,
}

impl<L: Lanes, const N: usize> WithSimd for Gather<'_, L, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let per_face = self.field.points_per_face.expect("a field on faces");
        assert_eq!(self.field.size.width, N);
        for (face, links) in self.links.chunks_exact(L::COUNT).enumerate() {
            let mut sources = [self.field.memory.as_ptr().cast::<L::Word>(); 16];
            for (source, &link) in sources.iter_mut().zip(links) {
                let (slot, lane) = (link as usize / L::COUNT, link as usize % L::COUNT);
                *source = source.wrapping_add(slot * per_face * N * L::COUNT + lane);
            }
            for point in 0..per_face {
                let mut rows: [L::Row; N] = [bytemuck::Zeroable::zeroed(); N];
                for (i, row) in rows.iter_mut().enumerate() {
                    for (word, source) in words_mut::<L>(row).iter_mut().zip(sources) {
                        // SAFETY: the layout's links name faces within any field that has
                        // equally many points on each face, as this one has. The read is volatile
                        // so that it does not become a gather instruction, which is slower.
                        *word = unsafe { source.add((point * N + i) * L::COUNT).read_volatile() };
                    }
                }
                self.target.set((face + 1) * per_face - 1 - point, rows);
            }
        }
    }
}
