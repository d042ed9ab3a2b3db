//! Finds a mode that is roughly known, with a shift beside its eigenvalue, and then its adjoint.

use super::{Disturbances, Inverse, Mode, Sensitivity};
use crate::error::FlowError;
use crate::linear::krylov::{Krylov, Ritz};
use crate::linear::{Complex, Scalar};

const MAX_STEPS: usize = 60;

/// The shift lies this share of the eigenvalue to its right, where fewer others are.
const OFFSET: f64 = 0.005;
/// Eigenvalues within this share of the guess count as equally near it.
const NEAR: f64 = 0.03;

/// A mode, as [`Disturbances::follow`] has found it.
pub struct Followed {
    /// The mode, with its pressure.
    pub mode: Mode,
    /// The cosine of its angle to the guess.
    pub likeness: f64,
    /// Its adjoint, if that was asked for and has converged.
    pub sensitivity: Option<Sensitivity>,
}

impl Disturbances<'_> {
    /// The mode that is most like the `guess`, if it converges. A guess that has no shape gives the nearest.
    pub fn follow(&self, guess: &Mode, with_adjoint: bool) -> Result<Option<Followed>, FlowError> {
        match guess.eigenvalue.im == 0.0 {
            true => self.follow_in::<f64>(guess, with_adjoint),
            false => self.follow_in::<Complex>(guess, with_adjoint),
        }
    }

    fn follow_in<T: Scalar>(
        &self,
        guess: &Mode,
        with_adjoint: bool,
    ) -> Result<Option<Followed>, FlowError> {
        let size = self.rates.size_of(guess.eigenvalue);
        let inverse = self.inverse(T::nearest(guess.eigenvalue + OFFSET * size))?;
        let shape = Vec::from_iter(guess.values().map(T::nearest));
        let start = if shape.is_empty() { inverse.noise() } else { self.vector_of(&shape) };
        let likeness =
            |ritz: &Ritz| if shape.is_empty() { 1.0 } else { ritz.coefficients[0].norm() };
        let merit =
            |ritz: &Ritz| likeness(ritz) / ((ritz.value - guess.eigenvalue).norm() + NEAR * size);
        let Some((ritz, state)) = inverse.converge(start, false, merit)? else {
            return Ok(None);
        };
        let mode = self.mode(ritz.value, &state);
        let mut sensitivity = None;
        if with_adjoint {
            // No adjoint is orthogonal to its own mode.
            let areas = self
                .weights
                .areas
                .values()
                .iter()
                .flat_map(|&area| std::iter::repeat_n(area, self.zeros.width()));
            let start = Vec::from_iter(
                mode.values().zip(areas).map(|(x, area)| T::nearest(x.conj() * area)),
            );
            let nearness = |other: &Ritz| -(other.value - ritz.value).norm();
            let found = inverse.converge(self.vector_of(&start), true, nearness)?;
            sensitivity = found.map(|(left, state)| {
                let left = self.mode(left.value, &state);
                Sensitivity::new(&mode, &left, self.equations, &self.weights.areas)
            });
        }
        Ok(Some(Followed { mode, likeness: likeness(&ritz), sensitivity }))
    }
}

impl<T: Scalar> Inverse<'_, T> {
    /// Arnoldi's method, until the Ritz value of the greatest `merit` has converged. Gives its whole state too.
    fn converge(
        &self,
        start: Vec<T>,
        transpose: bool,
        merit: impl Fn(&Ritz) -> f64,
    ) -> Result<Option<(Ritz, Vec<Complex>)>, FlowError> {
        let mut krylov = Krylov::new(start);
        // An eigenvalue may be a thousand times as sensitive as its residual, and these steps are cheap.
        let tolerance = 1e-3 * self.of.rates.tolerance();
        for step in 1..=MAX_STEPS {
            self.of.check_interrupt()?;
            krylov.step(self.shift, |vector| self.apply(vector, transpose));
            let proper =
                krylov.ritz().into_iter().filter(|ritz| !self.of.rates.is_symmetry(ritz.value));
            let Some(best) = proper.max_by(|a, b| merit(a).total_cmp(&merit(b))) else {
                break;
            };
            if best.residual < tolerance
                || step == MAX_STEPS && best.residual < self.of.rates.tolerance()
            {
                // One more solve restores the pressure.
                let vector = krylov.vector(&best);
                let solved = |factor: Complex| {
                    let part = Vec::from_iter(vector.iter().map(|x| T::nearest(x / factor)));
                    self.state(&part, transpose).into_iter().map(move |x| factor * x.into())
                };
                let mut state = Vec::from_iter(solved(Complex::ONE));
                if T::IS_REAL && best.value.im != 0.0 {
                    state.iter_mut().zip(solved(Complex::I)).for_each(|(sum, term)| *sum += term);
                }
                return Ok(Some((best, state)));
            }
        }
        Ok(None)
    }
}
