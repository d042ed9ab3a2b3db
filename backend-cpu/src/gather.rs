//! Gathers the neighbours' values on the faces of a block's elements.

use pulp::{Simd, WithSimd};

use crate::lanes::{Lanes, scalars_mut};
use crate::storage::{StoredField, View};

/// The number of lanes in the widest vector: single precision in AVX-512.
const MAX_LANES: usize = 16;

/// Fills `target` from the faces of `field` that the layout's `links` name. Each face's points are
/// reversed, as a neighbour runs along the shared face the other way.
pub struct Gather<'a, L: Lanes, const N: usize> {
    pub field: &'a StoredField<L::Packed>,
    /// The first of the field's components that is gathered.
    pub first: usize,
    pub links: &'a [u32],
    pub target: View<'a, L::Packed, N>,
}

impl<L: Lanes, const N: usize> WithSimd for Gather<'_, L, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let per_face = self.field.points_per_face.expect("a field on faces");
        let width = self.field.size.width;
        assert!(self.first + N <= width);
        for (face, links) in self.links.chunks_exact(L::COUNT).enumerate() {
            let mut sources = [self.field.memory.as_ptr().cast::<L::Scalar>(); MAX_LANES];
            for (source, &link) in sources.iter_mut().zip(links) {
                let (slot, lane) = (link as usize / L::COUNT, link as usize % L::COUNT);
                *source =
                    source.wrapping_add((slot * per_face * width + self.first) * L::COUNT + lane);
            }
            for point in 0..per_face {
                let mut rows: [L::Packed; N] = [bytemuck::Zeroable::zeroed(); N];
                for (i, row) in rows.iter_mut().enumerate() {
                    for (scalar, source) in scalars_mut::<L>(row).iter_mut().zip(sources) {
                        // SAFETY: the layout's links are valid in any field with the same number of
                        // points on each face, like this one. The read is volatile so that it does
                        // not become a gather instruction, which is slower.
                        *scalar =
                            unsafe { source.add((point * width + i) * L::COUNT).read_volatile() };
                    }
                }
                self.target.set((face + 1) * per_face - 1 - point, rows);
            }
        }
    }
}
