//! The types of boundary, and the ghost state and fluxes of each.
//!
//! `n` is the unit outward normal. No match here has a wildcard, so the compiler finds every place
//! that a new type must fill in.

use super::{Pair, Parameters, State};
use crate::real::Real;
use crate::vector::Vector;
use Condition::*;

/// Where fluid leaves through a far field that is not `sharp`, the ghost state's tangential
/// velocity differs from the given one by at most this multiple of the inner normal velocity.
const TANGENTIAL_LIMIT: f64 = 4.0;

/// A type of boundary. `docs/method.md` has the formulas.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    /// No slip on a wall that moves with the given velocity; PyFR's `no-slp-wall`.
    Wall,
    /// Zero normal velocity and zero shear stress.
    Slip,
    /// PyFR's `slp-wall`, which has no viscous flux at all.
    Mirror,
    /// The axis of an axisymmetric flow. It has no area, so no flux and no condition act there.
    Axis,
    /// The given velocity, with its viscous flux.
    Inflow,
    /// PyFR's `ac-in-fv`: the given velocity, without viscous flux.
    FixedVelocity,
    /// The directional do-nothing condition at the given pressure.
    Outflow,
    /// The do-nothing condition at the given static pressure, where fluid enters along the normal.
    Pressure,
    /// PyFR's `ac-out-fp`: the given pressure.
    FixedPressure,
    /// PyFR's `ac-char-riem-inv`: imposes the incoming Riemann invariant of the given state.
    FarField {
        /// The artificial compressibility ζ at this boundary, if it overrides the global one.
        compressibility: Option<f64>,
        /// The number of Newton iterations for the ghost state.
        iterations: usize,
        /// Whether the tangential velocity jumps between inflow and outflow, as in PyFR.
        sharp: bool,
    },
}

impl Condition {
    /// The ghost state on the far side, from the `inner` state and the `given` values. The mesh moves along `n` by `w_n`.
    #[inline(always)]
    pub(crate) fn outer_state<R: Real>(
        self,
        inner: State<R>,
        given: State<R>,
        (n, w_n): (Pair<R>, R),
        far_field_compressibility: R,
    ) -> State<R> {
        let velocity = inner.velocity();
        match self {
            Wall | Inflow => inner.with_velocity(given.velocity() + given.velocity() - velocity),
            Slip | Mirror => inner
                .with_velocity(velocity.add_scaled(n, (velocity - given.velocity()).dot(n) * -2.0)),
            Axis => inner,
            FixedVelocity => inner.with_velocity(given.velocity()),
            Outflow | Pressure | FixedPressure => given.with_velocity(velocity),
            FarField { iterations, sharp, .. } => characteristic_state(
                inner,
                given,
                (n, w_n),
                far_field_compressibility,
                iterations,
                sharp,
            ),
        }
    }

    /// Whether it is a solid wall. By default, walls get force output and set the reference length.
    pub fn is_wall(self) -> bool {
        match self {
            Wall => true,
            Axis
            | Inflow
            | FixedVelocity
            | Slip
            | Mirror
            | Outflow
            | Pressure
            | FixedPressure
            | FarField { .. } => false,
        }
    }

    /// Whether it is not meant to let fluid through.
    pub fn is_solid(self) -> bool {
        match self {
            Wall | Slip | Mirror | Axis => true,
            Inflow | FixedVelocity | Outflow | Pressure | FixedPressure | FarField { .. } => false,
        }
    }

    /// Whether it fixes the level of the pressure.
    pub fn sets_pressure(self) -> bool {
        match self {
            Outflow | Pressure | FixedPressure | FarField { .. } => true,
            Wall | Inflow | FixedVelocity | Slip | Mirror | Axis => false,
        }
    }

    /// Whether it constrains the velocity, wholly or in part.
    pub(crate) fn constrains_velocity(self) -> bool {
        match self {
            Wall | Inflow | FixedVelocity | Slip | Mirror | FarField { .. } => true,
            Outflow | Pressure | FixedPressure | Axis => false,
        }
    }

    /// Whether both components of the velocity are imposed in the viscous terms, as on a wall.
    pub fn imposes_full_velocity(self) -> bool {
        match self {
            Wall | Inflow => true,
            Axis
            | FixedVelocity
            | Slip
            | Mirror
            | Outflow
            | Pressure
            | FixedPressure
            | FarField { .. } => false,
        }
    }

    /// The outer state's weight in the common value, from which gradients are taken.
    pub(crate) fn outer_weight(self) -> f64 {
        match self {
            Wall | Inflow | Slip | Axis => 0.5,
            FixedVelocity | Mirror | Outflow | Pressure | FixedPressure | FarField { .. } => 1.0,
        }
    }

    /// The inviscid flux, for the types that do not use [`Parameters::common_flux`].
    #[inline(always)]
    pub(crate) fn inviscid_flux_override<R: Real>(
        self,
        theta: Parameters<R>,
        inner: State<R>,
        outer: State<R>,
        n: Pair<R>,
    ) -> Option<State<R>> {
        let zero = n[0].constant(0.0);
        match self {
            Mirror => Some(Parameters { penalty: zero, ..theta }.common_flux(inner, outer, n)),
            Outflow => {
                // Braack and Mucha (2014): with this term, backflow brings in no energy.
                let backflow = inner.velocity().dot(n).min(zero) * -0.5;
                let flux = theta.inviscid_flux(outer, n);
                Some(flux.with_velocity(flux.velocity().add_scaled(inner.velocity(), backflow)))
            }
            Pressure => {
                // Fluid that enters needs one more condition: it brings no tangential momentum.
                let (u_n, along) = (inner.velocity().dot(n), n.perpendicular());
                let brought = u_n.min(zero) * inner.velocity().dot(along);
                let flux = theta.inviscid_flux(outer, n);
                Some(flux.with_velocity(flux.velocity().add_scaled(along, -brought)))
            }
            Wall | Inflow | FixedVelocity | Slip | Axis | FixedPressure | FarField { .. } => None,
        }
    }

    /// The viscous flux through the boundary, from the `inner` side's viscous flux.
    #[inline(always)]
    pub(crate) fn viscous_flux<R: Real>(self, inner: Pair<R>, n: Pair<R>) -> Pair<R> {
        match self {
            Wall | Inflow => inner,
            Slip => n * inner.dot(n),
            Axis
            | FixedVelocity
            | Mirror
            | Outflow
            | Pressure
            | FixedPressure
            | FarField { .. } => Vector([n[0].constant(0.0); 2]),
        }
    }
}

/// The state that has the outgoing Riemann invariant of `inner` and the incoming one of `given`.
#[inline(always)]
fn characteristic_state<R: Real>(
    inner: State<R>,
    given: State<R>,
    (n, w_n): (Pair<R>, R),
    zeta: R,
    iterations: usize,
    sharp: bool,
) -> State<R> {
    let (u_n_inner, u_n_given) = (inner.velocity().dot(n), given.velocity().dot(n));
    let (_, inner_gap) = wave_speed_and_gap(u_n_inner, zeta);
    let outgoing = inner.pressure() + (u_n_inner * u_n_inner + inner_gap) * 0.5;
    let (mut speed, mut gap) = wave_speed_and_gap(u_n_given, zeta);
    let incoming = given.pressure() + (u_n_given * u_n_given - gap) * 0.5;

    let mut u_n = u_n_given;
    for _ in 0..iterations {
        u_n = u_n - (gap + incoming - outgoing) / (speed * 2.0);
        (speed, gap) = wave_speed_and_gap(u_n, zeta);
    }
    let upwind = if sharp {
        inner.velocity().replaced_if_negative(u_n_inner - w_n, given.velocity())
    } else {
        // Continuous in uₙ, as a jump at uₙ = 0 can leave an implicit stage with no solution.
        let along = n.perpendicular();
        let limit = (u_n_inner - w_n).max(n[0].constant(0.0)) * TANGENTIAL_LIMIT;
        let departure = (inner.velocity() - given.velocity()).dot(along);
        given.velocity().add_scaled(along, departure.min(limit).max(-limit))
    };
    State::new(incoming - (u_n * u_n - gap) * 0.5, upwind.add_scaled(n, u_n - upwind.dot(n)))
}

/// The wave speed C = √(uₙ² + ζ), and the gap between the two invariants, uₙ C + ζ ln(uₙ + C).
#[inline(always)]
fn wave_speed_and_gap<R: Real>(u_n: R, zeta: R) -> (R, R) {
    let speed = u_n.mul_add(u_n, zeta).sqrt();
    (speed, u_n.mul_add(speed, zeta * (u_n + speed).ln()))
}
