//! The incompressible Navier-Stokes equations under artificial compressibility, point by point.

mod boundary;
mod flux;
mod frame;
mod scalar;

pub use boundary::Condition;
pub use flux::Parameters;
pub(crate) use frame::MeshMotion;
pub(crate) use scalar::{Exchange, Transport};

use crate::real::Real;
use crate::variables::{NVARS, P, U, V};
use crate::vector::Vector;

/// p, u and v at unit density, or a flux or residual with one component per equation.
pub type State<R> = Vector<R, NVARS>;

/// A vector in the plane.
pub type Pair<R> = Vector<R, 2>;

impl<R: Real> State<R> {
    /// The state with this pressure and velocity.
    #[inline(always)]
    pub fn new(pressure: R, velocity: Pair<R>) -> Self {
        Vector([pressure, velocity[0], velocity[1]])
    }

    /// p.
    #[inline(always)]
    pub fn pressure(self) -> R {
        self[P]
    }

    /// (u, v).
    #[inline(always)]
    pub fn velocity(self) -> Pair<R> {
        Vector([self[U], self[V]])
    }

    /// The same pressure with another velocity.
    #[inline(always)]
    pub fn with_velocity(self, velocity: Pair<R>) -> Self {
        Self::new(self.pressure(), velocity)
    }
}
