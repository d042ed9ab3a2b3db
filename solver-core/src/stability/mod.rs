//! Linear stability of a steady flow: the eigenvalues of J q = λ M q. It runs on the host, and
//! `docs/stability.md` explains it.
//!
//! A Krylov vector holds only velocities and the scalars that act on them, as M has no pressure. Passive scalars only
//! decay, and are 0 in a mode.

mod basis;
pub(crate) mod body;
mod follow;
mod mode;
mod rates;
mod search;
mod wake;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use follow::Followed;
pub use mode::{Mode, Sensitivity};
pub use rates::Rates;
pub use search::{Spectrum, Wanted};
pub(crate) use wake::{Place, places};

use crate::equations::{AssembledJacobian, Equations, Pins, PointWeights, ShiftedFactors};
use crate::error::FlowError;
use crate::linear::{Complex, Scalar};
use crate::nodal::Nodal;
use crate::variables::{P, mass};

/// The equations of small disturbances to a steady flow.
pub struct Disturbances<'a> {
    /// The rates among which the flow's modes lie.
    pub rates: Rates,
    equations: &'a Equations,
    jacobian: AssembledJacobian<'a>,
    weights: &'a PointWeights,
    pins: Pins,
    interrupt: Arc<AtomicBool>,
    zeros: Nodal,
    /// The unit of each variable over that of the velocity.
    units: Vec<f64>,
    /// For each entry of a Krylov vector: its index in a state, and its scale.
    entries: Vec<(usize, f64)>,
    /// The place of each.
    places: Vec<Place>,
}

/// (J − s M)⁻¹ M, for one shift s.
struct Inverse<'a, T> {
    of: &'a Disturbances<'a>,
    shift: T,
    factors: ShiftedFactors<'a, T>,
}

impl<'a> Disturbances<'a> {
    pub(crate) fn new(
        equations: &'a Equations,
        jacobian: AssembledJacobian<'a>,
        weights: &'a PointWeights,
        (rates, speed): (Rates, f64),
        places: &[Place],
        interrupt: Arc<AtomicBool>,
    ) -> Self {
        let (width, units) = (equations.width(), equations.scalars.units(speed * speed, speed));
        let zeros = Nodal::zeros(width, equations.points());
        let is_moving =
            |variable: usize| variable != P && equations.scalars.groups[0].contains(&variable);
        let moving = (0..zeros.values().len()).filter(|index| is_moving(index % width));
        let of_points = |(element, &place): (usize, &Place)| {
            weights
                .in_norm
                .element(element)
                .iter()
                .map(move |weight| (place.weight * weight.sqrt(), place))
        };
        let points = Vec::from_iter(places.iter().enumerate().flat_map(of_points));
        let (mut entries, mut places): (Vec<_>, Vec<_>) = moving
            .map(|index| {
                ((index, points[index / width].0 / units[index % width]), points[index / width].1)
            })
            .unzip();
        let of_body = equations.body.iter().flat_map(|body| body::scales(body, rates.typical));
        entries.extend((zeros.values().len()..).zip(of_body));
        places.resize(entries.len(), Place { weight: 1.0, noise: 1.0, is_near: true });
        let pins = Pins::new(equations, weights);
        Self { rates, equations, jacobian, weights, pins, interrupt, zeros, units, entries, places }
    }

    fn inverse<T: Scalar>(&self, shift: T) -> Result<Inverse<'_, T>, FlowError> {
        let diagonal = |entry @ [.., variable]: [usize; 3]| {
            shift * T::from(mass(variable)) + T::from(self.pins.at(entry))
        };
        let factors = self
            .jacobian
            .factorise_with(&diagonal, shift, &self.interrupt)
            .ok_or(FlowError::Interrupted)?;
        Ok(Inverse { of: self, shift, factors })
    }

    /// The entries of M on the unknowns of any body.
    fn masses(&self) -> &[f64] {
        self.jacobian
            .border
            .as_ref()
            .filter(|_| self.equations.body.is_some())
            .map_or(&[], |border| &border.masses)
    }

    fn check_interrupt(&self) -> Result<(), FlowError> {
        if self.interrupt.load(Ordering::Relaxed) { Err(FlowError::Interrupted) } else { Ok(()) }
    }

    /// The values of a state with the velocities of a Krylov `vector`, and no pressure.
    fn state_of<T: Scalar>(&self, vector: &[T]) -> Vec<T> {
        let mut state = vec![T::from(0.0); self.zeros.values().len() + self.masses().len()];
        self.entries
            .iter()
            .zip(vector)
            .for_each(|(&(index, scale), &x)| state[index] = x * T::from(scale.recip()));
        state
    }

    fn vector_of<T: Scalar>(&self, state: &[T]) -> Vec<T> {
        self.entries.iter().map(|&(index, scale)| state[index] * T::from(scale)).collect()
    }

    /// A Krylov vector of white noise, with a variance of 1 near the walls. It is the same on each call.
    fn noise<T: Scalar>(&self) -> Vec<T> {
        // Knuth's linear congruential generator.
        let mut seed = 1u64;
        let next = |place: &Place| {
            seed = seed
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            T::from(3f64.sqrt() * place.noise * (seed as i64 as f64 / i64::MAX as f64))
        };
        self.places.iter().map(next).collect()
    }

    fn mode(&self, eigenvalue: Complex, state: &[Complex]) -> Mode {
        Mode::new(self.rates.rounded(eigenvalue), state, &self.zeros, &self.units)
    }
}

impl<T: Scalar> Inverse<'_, T> {
    /// The whole state, with its pressure, that a Krylov `vector` is mapped to.
    fn state(&self, vector: &[T], transpose: bool) -> Vec<T> {
        let mut state = self.of.state_of(vector);
        let (of_flow, of_body) = state.split_at_mut(self.of.zeros.values().len());
        of_body.iter_mut().zip(self.of.masses()).for_each(|(value, &mass)| *value *= T::from(mass));
        self.factors.solve_bordered(of_flow, of_body, transpose);
        state
    }

    fn apply(&self, vector: &[T], transpose: bool) -> Vec<T> {
        self.of.vector_of(&self.state(vector, transpose))
    }

    /// Noise that is free of divergence, and so has no part of the infinite eigenvalues.
    fn noise(&self) -> Vec<T> {
        let once = self.apply(&self.of.noise(), false);
        self.apply(&once, false)
    }
}
