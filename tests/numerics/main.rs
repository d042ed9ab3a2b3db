//! The numerics, on the CPU backend and on OpenCL through PoCL. They fail where PoCL is missing.

#[macro_use]
mod flows;
mod agreement;
mod axis;
mod blow_up;
mod convergence;
mod drive;
mod exactness;
mod formulas;
mod jacobian;
mod motion;
mod oclgrind;
mod patchwork;
mod rusticl;
mod scalars;
mod small_buffers;
#[path = "../support/mod.rs"]
mod support;
mod unsteady;
