//! What each kind of boundary puts in the place of a neighbour. `n` is the unit outward normal.

use super::{Fluid, Pair, State};
use crate::problem::Condition;
use crate::real::Real;
use crate::vector::Vector;

/// What leaves through a far field departs from the given tangential velocity by at most this
/// multiple of its normal speed.
const SLANT: f64 = 4.0;

impl Condition {
    /// The state on the far side. `wave_speed_squared` is a far field's own ζ.
    #[inline(always)]
    pub(crate) fn outer_state<R: Real>(
        self,
        inner: State<R>,
        given: State<R>,
        n: Pair<R>,
        wave_speed_squared: R,
    ) -> State<R> {
        let velocity = inner.velocity();
        match self {
            Self::Wall | Self::Inflow => {
                inner.with_velocity(given.velocity() + given.velocity() - velocity)
            }
            Self::Slip | Self::Mirror => {
                inner.with_velocity(velocity.plus(n, velocity.dot(n) * -2.0))
            }
            Self::FixedVelocity => inner.with_velocity(given.velocity()),
            Self::Outflow | Self::FixedPressure => given.with_velocity(velocity),
            Self::FarField { iterations, sharp, .. } => {
                characteristic_state(inner, given, n, wave_speed_squared, iterations, sharp)
            }
        }
    }

    /// Whether it fixes the level of the pressure.
    pub fn sets_pressure(self) -> bool {
        matches!(self, Self::FarField { .. } | Self::FixedPressure | Self::Outflow)
    }

    /// Whether the velocity is imposed as on a wall, so that the viscous flux is kept.
    pub fn is_no_slip(self) -> bool {
        matches!(self, Self::Wall | Self::Inflow)
    }

    /// The outer state's share in the common value, from which gradients are taken.
    pub(crate) fn outer_share(self) -> f64 {
        match self {
            Self::Wall | Self::Inflow | Self::Slip => 0.5,
            _ => 1.0,
        }
    }

    /// The flux without its viscous part, where it is not that between two elements.
    #[inline(always)]
    pub(crate) fn own_flux<R: Real>(
        self,
        fluid: Fluid<R>,
        inner: State<R>,
        outer: State<R>,
        n: Pair<R>,
    ) -> Option<State<R>> {
        let zero = n[0].constant(0.0);
        match self {
            Self::Mirror => Some(Fluid { penalty: zero, ..fluid }.common_flux(inner, outer, n)),
            Self::Outflow => {
                // Braack and Mucha (2014): with this term, backflow brings in no energy.
                let backflow = inner.velocity().dot(n).min(zero) * -0.5;
                let flux = fluid.inviscid_flux(outer, n);
                Some(flux.with_velocity(flux.velocity().plus(inner.velocity(), backflow)))
            }
            _ => None,
        }
    }

    /// The viscous flux through the boundary, from the `inner` side's.
    #[inline(always)]
    pub(crate) fn viscous_flux<R: Real>(self, inner: Pair<R>, n: Pair<R>) -> Pair<R> {
        match self {
            Self::Wall | Self::Inflow => inner,
            Self::Slip => n * inner.dot(n),
            _ => Vector([n[0].constant(0.0); 2]),
        }
    }
}

/// The state that has the outgoing Riemann invariant of `inner` and the incoming one of `given`.
#[inline(always)]
fn characteristic_state<R: Real>(
    inner: State<R>,
    given: State<R>,
    n: Pair<R>,
    zeta: R,
    iterations: usize,
    sharp: bool,
) -> State<R> {
    let (v_inner, v_given) = (inner.velocity().dot(n), given.velocity().dot(n));
    let outgoing = inner.pressure() + (v_inner * v_inner + wave(v_inner, zeta).1) * 0.5;
    let (mut speed, mut spread) = wave(v_given, zeta);
    let incoming = given.pressure() + (v_given * v_given - spread) * 0.5;

    let mut v = v_given;
    for _ in 0..iterations {
        v = v - (spread + incoming - outgoing) / (speed * 2.0);
        (speed, spread) = wave(v, zeta);
    }
    let upwind = if sharp {
        inner.velocity().replaced_where(v_inner, given.velocity())
    } else {
        // With a jump where the flow runs along the boundary, a stage may have no solution.
        let (along, most) = (Vector([-n[1], n[0]]), v_inner.max(n[0].constant(0.0)) * SLANT);
        let departure = (inner.velocity() - given.velocity()).dot(along);
        given.velocity().plus(along, departure.min(most).max(-most))
    };
    State::new(incoming - (v * v - spread) * 0.5, upwind.plus(n, v - upwind.dot(n)))
}

/// At the normal velocity V: the wave speed C = √(V² + ζ), and the difference of the two
/// invariants, V C + ζ ln(V + C).
#[inline(always)]
fn wave<R: Real>(v: R, zeta: R) -> (R, R) {
    let speed = v.mul_add(v, zeta).sqrt();
    (speed, v.mul_add(speed, zeta * (v + speed).ln()))
}
