//! Internal to solver: runs the kernels of solver-core in SIMD lanes on rayon
