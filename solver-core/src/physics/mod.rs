//! The incompressible Navier-Stokes equations under artificial compressibility, point by point.

mod boundary;
mod flux;

pub use flux::Fluid;

use crate::real::Real;
use crate::vector::Vector;

/// p, u and v at unit density, or anything that has a part for each of their equations.
pub type State<R> = Vector<R, 3>;

/// A vector in the plane.
pub type Pair<R> = Vector<R, 2>;

impl<R: Real> State<R> {
    /// Joins the parts.
    #[inline(always)]
    pub fn new(pressure: R, velocity: Pair<R>) -> Self {
        Vector([pressure, velocity[0], velocity[1]])
    }

    /// p.
    #[inline(always)]
    pub fn pressure(self) -> R {
        self[0]
    }

    /// (u, v).
    #[inline(always)]
    pub fn velocity(self) -> Pair<R> {
        Vector([self[1], self[2]])
    }

    /// The same pressure with another velocity.
    #[inline(always)]
    pub fn with_velocity(self, velocity: Pair<R>) -> Self {
        Self::new(self.pressure(), velocity)
    }
}
