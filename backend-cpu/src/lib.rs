//! Internal to `solver`: runs the kernels of `solver-core` in SIMD lanes on rayon.
//!
//! Each SIMD lane holds one element, so every formula vectorises without shuffles. The kernels are
//! compiled ahead of time for each instruction set, with their sizes given at run time.

mod dense;
mod element_product;
mod engine;
mod gather;
mod lanes;
mod logarithm;
mod machine;
mod peak_rates;
mod pipeline;
mod prefetch;
mod product;
mod schedule;
mod storage;
mod tiling;

use pulp::Arch;
use solver_core::backend::Subdomain;
use solver_core::error::Result;
use solver_core::problem::Precision;

use crate::engine::Engine;
use crate::lanes::{Double, Single};

/// A backend on `threads` threads, with the widest vectors that this processor has.
pub fn open(threads: usize, precision: Precision) -> Box<dyn Subdomain> {
    fn open_on<S: pulp::Simd>(simd: S, threads: usize, precision: Precision) -> Box<dyn Subdomain> {
        match precision {
            Precision::Double => Box::new(Engine::<Double<S>>::new(simd, threads)),
            Precision::Single => Box::new(Engine::<Single<S>>::new(simd, threads)),
        }
    }
    match Arch::new() {
        #[cfg(target_arch = "x86_64")]
        Arch::V4(simd) => open_on(simd, threads, precision),
        #[cfg(target_arch = "x86_64")]
        Arch::V3(simd) => open_on(simd, threads, precision),
        #[cfg(target_arch = "aarch64")]
        Arch::Neon(simd) => open_on(simd, threads, precision),
        _ => open_on(pulp::Scalar::new(), threads, precision),
    }
}

/// The vector instructions that [`open`] picks.
pub fn instruction_set() -> &'static str {
    match Arch::new() {
        #[cfg(target_arch = "x86_64")]
        Arch::V4(_) => "AVX-512",
        #[cfg(target_arch = "x86_64")]
        Arch::V3(_) => "AVX2",
        #[cfg(target_arch = "aarch64")]
        Arch::Neon(_) => "NEON",
        _ => "no SIMD",
    }
}
