//! Measures the processor's peak memory bandwidth and flop rate.

use std::hint::black_box;
use std::time::Instant;

use pulp::{Simd, WithSimd};
use rayon::prelude::*;
use solver_core::backend::{PeakRates, Scalar};

use crate::lanes::Lanes;

/// Several times the size of the largest caches.
const COPIED_BYTES: usize = 1 << 29;

/// Enough independent sums to keep two FMA units busy, and few enough for 16 registers.
const ACCUMULATORS: usize = 12;
const ROUNDS: usize = 1 << 22;

/// Measures on rayon's global pool, whose size must be `threads`.
pub fn measure<L: Lanes>(simd: L::Simd, threads: usize) -> PeakRates {
    let (from, mut to) = (vec![1u8; COPIED_BYTES], vec![2u8; COPIED_BYTES]);
    let copy_seconds = shortest_seconds(|| {
        let share = COPIED_BYTES.div_ceil(threads);
        let pairs = black_box(&mut to).par_chunks_mut(share).zip(from.par_chunks(share));
        pairs.for_each(|(to, from)| to.copy_from_slice(from));
    });
    let fma_seconds = shortest_seconds(|| {
        let start = L::splat(simd, black_box(Scalar::nearest(0.5)));
        (0..threads).into_par_iter().for_each(|_| simd.vectorize(MultiplyAdds(start)));
    });
    let flops = (2 * threads * ROUNDS * ACCUMULATORS * L::COUNT) as f64 / fma_seconds;
    PeakRates { bytes: (2 * COPIED_BYTES) as f64 / copy_seconds, flops }
}

/// The shortest time that `work` takes in a few trials.
fn shortest_seconds(mut work: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    (0..4).map(time).fold(f64::INFINITY, f64::min)
}

struct MultiplyAdds<L>(L);

impl<L: Lanes> WithSimd for MultiplyAdds<L> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self(x) = self;
        let mut sums = black_box([x; ACCUMULATORS]);
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = sum.mul_add(x, x);
            }
        }
        black_box(sums);
    }
}
