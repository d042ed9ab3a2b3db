//! Numbers taken from a flow, on the host: forces, samples, integrals, averages and statistics.

mod average;
mod forces;
mod geometry;
mod integrals;
mod region;
mod sampler;
mod signal;
mod statistics;
mod surface;
mod volume;

pub use average::{Average, Averager};
pub use forces::{FlowMeter, ForceMeter, Load, Traction};
pub use integrals::{ErrorMeter, ErrorNorms, IntegralMeter, residual_norms};
pub use region::{Area, Figure, Region, Selection, Term, find_boundary};
pub use sampler::Sampler;
pub use signal::Extreme;
pub use statistics::{Extremes, ForceHistory, Moments, Periods, Regime};
pub use surface::SurfacePoint;

/// The variables of expressions that are integrated or averaged, in the order of their arguments.
pub const OBSERVED_VARIABLES: [&str; 12] = [
    "x", "y", "t", "p", "u", "v", "grad_p_x", "grad_p_y", "grad_u_x", "grad_u_y", "grad_v_x",
    "grad_v_y",
];
