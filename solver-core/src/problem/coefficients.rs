//! The flow's own speed and length, and the settings that default from them.

use super::Problem;
use crate::mesh::Mesh;

/// A problem's scales, and each setting as given or else as it follows from them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coefficients {
    /// A typical speed.
    pub speed: f64,
    /// A typical length.
    pub length: f64,
    /// The artificial compressibility ζ.
    pub compressibility: f64,
    /// The penalty τ at the top order.
    pub penalty: f64,
    /// The ζ of far-field boundaries that have none of their own.
    pub far_field_compressibility: f64,
    /// The pseudo-step Δτ.
    pub pseudo_step: f64,
    /// Where pseudo-time stops, for p, u and v.
    pub pseudo_tolerance: [f64; 3],
}

impl Coefficients {
    /// Works them out.
    pub fn new(_mesh: &Mesh, _problem: &Problem) -> Self {
        todo!()
    }
}
