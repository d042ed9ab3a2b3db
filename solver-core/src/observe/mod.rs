//! Numbers taken from a flow, on the host: forces, samples, integrals, averages and statistics.

mod region;

pub use region::{Area, Figure, Region, Selection, Term, find_boundary};

/// The variables of expressions that are integrated or averaged, in the order of their arguments.
pub const OBSERVED_VARIABLES: [&str; 12] = [
    "x", "y", "t", "p", "u", "v", "grad_p_x", "grad_p_y", "grad_u_x", "grad_u_y", "grad_v_x",
    "grad_v_y",
];
