//! Internal to solver: runs the kernels of solver-core as OpenCL C
