//! The fluxes of a transported scalar T, which the flow's own mass flux carries.

use super::{Pair, Parameters};
use crate::real::Real;
use crate::vector::Vector;

/// How one scalar spreads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Transport<R> {
    /// The diffusivity κ.
    pub diffusivity: R,
    /// The penalty on its jumps, beside [`Parameters::scalar_penalty`].
    pub penalty: R,
}

/// What a boundary does to a scalar at one point. Each sort of condition is a choice of these numbers.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Exchange<R> {
    /// 1 where the scalar has the `value`, and else 0.
    pub is_fixed: R,
    /// That value, or the ambient one.
    pub value: R,
    /// The given flux into the fluid.
    pub flux: R,
    /// The transfer coefficient h, by which h (`value` − T) more enters.
    pub transfer: R,
}

impl<R: Real> Transport<R> {
    /// The diffusive flux along `n`, of any length.
    #[inline(always)]
    pub fn diffusive_flux(self, gradient: Pair<R>, n: Pair<R>) -> R {
        -self.diffusivity * gradient.dot(n)
    }

    /// The upwind flux and the penalty, from `inner` to `outer`, on a face that `mass_flux` leaves.
    #[inline(always)]
    pub fn common_flux(self, theta: Parameters<R>, mass_flux: R, [inner, outer]: [R; 2]) -> R {
        let damping = mass_flux.abs() * 0.5 + theta.scalar_penalty + self.penalty;
        damping.mul_add(inner - outer, mass_flux * (inner + outer) * 0.5)
    }
}

impl<R: Real> Exchange<R> {
    /// How many numbers it has.
    pub const WIDTH: usize = 4;

    #[inline(always)]
    pub fn new(Vector([is_fixed, value, flux, transfer]): Vector<R, 4>) -> Self {
        Self { is_fixed, value, flux, transfer }
    }

    pub fn numbers(self) -> [R; 4] {
        [self.is_fixed, self.value, self.flux, self.transfer]
    }

    /// The scalar's value on the boundary, from that on its `inner` side.
    #[inline(always)]
    pub fn outer_value(self, inner: R) -> R {
        self.is_fixed.mul_add(self.value - inner, inner)
    }

    /// The given diffusive flux out of the fluid.
    #[inline(always)]
    pub fn given_flux(self, inner: R) -> R {
        self.transfer * (inner - self.value) - self.flux
    }
}
