//! Matrix-vector products with a different matrix for each element.

use pulp::{Simd, WithSimd};
use solver_core::backend::{Bf16, Scalar};

use crate::lanes::{Lanes, scalars_mut};
use crate::storage::View;

/// An entry of a per-element matrix, which can be widened to `f32`.
pub trait Entry: Copy {
    fn widen(self) -> f32;
}

impl Entry for f32 {
    #[inline(always)]
    fn widen(self) -> f32 {
        self
    }
}

impl Entry for Bf16 {
    /// A shift vectorises; `half`'s conversion also checks for NaNs.
    #[inline(always)]
    fn widen(self) -> f32 {
        f32::from_bits(u32::from(self.to_bits()) << 16)
    }
}

/// Computes `target` = `matrices` × `input` for one block.
pub struct ElementProduct<'a, L: Lanes, E, const N: usize> {
    pub simd: L::Simd,
    pub matrices: &'a [E],
    pub input: View<'a, L::Packed, N>,
    pub target: View<'a, L::Packed, N>,
}

impl<L: Lanes, E: Entry, const N: usize> WithSimd for ElementProduct<'_, L, E, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { simd, matrices, input, target } = self;
        let zero = L::splat(simd, L::Scalar::default());
        let mut rows = matrices.chunks_exact(input.points() * N * L::COUNT);
        for point in 0..target.points() {
            let mut results = [zero.packed(); N];
            for (result, row) in results.iter_mut().zip(&mut rows) {
                let mut sums = [zero; N];
                for (column, entries) in row.chunks_exact(N * L::COUNT).enumerate() {
                    let values = input.get(column);
                    for (i, entries) in entries.chunks_exact(L::COUNT).enumerate() {
                        let mut widened = zero.packed();
                        for (scalar, &entry) in
                            scalars_mut::<L>(&mut widened).iter_mut().zip(entries)
                        {
                            *scalar = Scalar::nearest(entry.widen().into());
                        }
                        sums[i] = L::new(simd, widened).mul_add(L::new(simd, values[i]), sums[i]);
                    }
                }
                for sum in sums {
                    *result = (L::new(simd, *result) + sum).packed();
                }
            }
            target.set(point, results);
        }
    }
}
