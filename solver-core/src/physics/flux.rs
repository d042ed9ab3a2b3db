//! Fluxes inside an element and between two.

use super::{Pair, State};
use crate::real::Real;

/// The parameters θ of the discrete equations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameters<R> {
    /// The kinematic viscosity ν.
    pub viscosity: R,
    /// The artificial compressibility ζ.
    pub compressibility: R,
    /// The penalty τ on jumps across a face.
    pub penalty: R,
    /// The ζ of far-field boundaries that do not state one.
    pub far_field_compressibility: R,
    /// The part of the penalty on a scalar's jumps that all scalars share.
    pub scalar_penalty: R,
}

impl<R: Real> Parameters<R> {
    /// The same parameters in another type of number.
    pub(crate) fn map<T>(self, convert: impl Fn(R) -> T) -> Parameters<T> {
        Parameters {
            viscosity: convert(self.viscosity),
            compressibility: convert(self.compressibility),
            penalty: convert(self.penalty),
            far_field_compressibility: convert(self.far_field_compressibility),
            scalar_penalty: convert(self.scalar_penalty),
        }
    }

    /// The inviscid flux along `n`, of any length: (ζ uₙ, **u** uₙ + p **n**).
    #[inline(always)]
    pub fn inviscid_flux(self, state: State<R>, n: Pair<R>) -> State<R> {
        let u_n = state.velocity().dot(n);
        State::new(
            self.compressibility * u_n,
            (n * state.pressure()).add_scaled(state.velocity(), u_n),
        )
    }

    /// The viscous flux of momentum along `n`, from the velocity's x- and y-derivatives.
    #[inline(always)]
    pub fn viscous_flux(self, [d_dx, d_dy]: [Pair<R>; 2], n: Pair<R>) -> Pair<R> {
        (d_dx * n[0]).add_scaled(d_dy, n[1]) * -self.viscosity
    }

    /// Rusanov's flux and the penalty, along the unit normal `n` from `inner` to `outer`.
    #[inline(always)]
    pub fn common_flux(self, inner: State<R>, outer: State<R>, n: Pair<R>) -> State<R> {
        let half = n[0].constant(0.5);
        let u_n = (inner.velocity().dot(n) + outer.velocity().dot(n)) * half;
        let fastest_wave = u_n.abs() + u_n.mul_add(u_n, self.compressibility).sqrt();
        let central = (self.inviscid_flux(inner, n) + self.inviscid_flux(outer, n)) * half;
        central.add_scaled(inner - outer, fastest_wave.mul_add(half, self.penalty))
    }
}
